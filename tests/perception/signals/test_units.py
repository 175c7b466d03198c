"""A value is never reported in a unit that the file did not give it."""

import pytest

from medomni.perception import api
from medomni.studio.preview.dummy_files import Patient, write_family
from tests.perception.signals.reading import ABP, CGM, ECG, TWELVE, VENOUS, labels


def in_another_unit(tmp_path, encoder, unit):
    path = write_family(encoder.partition("__")[0], tmp_path / "a", Patient(1))
    path.write_text(path.read_text().replace(unit, "NU"))
    return api.encode(path, encoder)


@pytest.mark.parametrize(
    ("encoder", "unit"), [(ABP, "mmHg"), (VENOUS, "mmHg"), (TWELVE, "mV"), (CGM, "mg/dL")]
)
def test_an_uncalibrated_channel_gives_no_level(tmp_path, encoder, unit):
    evidence = in_another_unit(tmp_path, encoder, unit)
    assert not evidence.healthy and f"does not convert to {unit}" in evidence.notes[0]


def test_timing_needs_no_unit(tmp_path):
    assert 70 < labels(in_another_unit(tmp_path, ECG, "mV"))["heart_rate"] < 86
