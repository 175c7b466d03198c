"""A file of hourly rows for each patient, which repeat a fact of the stay beside an outcome."""

import random

import pytest

from tests.clinic import TASK, Clinic, write_csv

PACKAGE = """
description: Hourly rows.
subjects: hours
subject: id
origin: 2100-01-01 00:00:00
time_unit: hours
tables:
  hours:
    tree: "p{id}.csv"
    stacked: true
    numbers: [hour, died, pulse]
    events:
      - {code: ADMISSION, known: "0", once: true}
      - {code: "WARD//{ward}", known: "0", once: true}
      - {code: PULSE, known: hour, value: pulse}
      - {code: DISCHARGE, known: hour, where: hour = 36}
      - {code: MEDS_DEATH, known: hour, where: hour = 36 AND died = 1}
"""


@pytest.mark.parametrize("is_in_every_row", [True, False])
def test_only_an_outcome_that_every_row_repeats_casts_doubt(workspace, tmp_path, is_in_every_row):
    clinic, draw = Clinic(workspace, tmp_path / "copy", patients=1), random.Random(0)
    clinic.write("package.yaml", PACKAGE)
    for number in range(1, 121):
        dies = number % 2
        ward = "ab"[dies if draw.random() < 0.8 else 1 - dies]
        rows = [
            {"hour": hour, "ward": ward, "pulse": draw.randrange(60, 99)}
            | {"died": int(dies and (is_in_every_row or hour == 36))}
            for hour in range(3, 37, 3)
        ]
        write_csv(clinic.path / f"p{number}.csv", rows)
    result = clinic.try_build()
    assert not result.refused
    assert ("also holds an outcome, died" in result.failed.get(TASK, "")) == is_in_every_row
