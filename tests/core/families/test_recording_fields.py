"""The fields of EDF, WFDB, HDF5 and Open mHealth that change what a value or a time means."""

import json
from datetime import date, datetime, time

import edfio
import h5py
import numpy as np
import pytest
import wfdb

from medomni.core.families.probe import probe
from medomni.core.families.reading import read
from medomni.core.families.staging import why_not
from tests.core.families.sources import ABP, CGM, ECG, LIMB, to_wfdb

RAMP = np.arange(600.0) - 300


@pytest.fixture
def edf(tmp_path):
    def write(*changes, plus=True, day=date(2020, 3, 4), clock=time(22)):
        signal = edfio.EdfSignal(
            RAMP,
            200,
            label="lat",
            physical_dimension="unit",
            physical_range=(-500, 500),
            digital_range=(-1000, 1000),
        )
        recording = edfio.Recording(startdate=day)
        data = edfio.Edf(
            [signal], recording=recording, starttime=clock, annotations=[] if plus else None
        ).to_bytes()
        for old, new in changes:
            assert old in data and len(old) == len(new)
            data = data.replace(old, new, 1)
        (tmp_path / "a.edf").write_bytes(data.replace(b"unit", b"uV  "))
        return tmp_path / "a.edf"

    return write


def leg(path):
    return read(LIMB, path).channels["leg-left"].values


@pytest.mark.parametrize(
    ("unit", "factor"),
    [
        ("\u00b5V".encode(), 1),
        ("\u03bcV".encode(), 1),
        (b"\xb5V", 1),
        ("\u03bcV".encode("shift-jis"), 1),
        (b"nV", 1e-3),
    ],
)
def test_edf_units(edf, unit, factor):
    np.testing.assert_allclose(leg(edf((b"unit", unit.ljust(4)))), RAMP * factor)


@pytest.mark.filterwarnings("ignore:EDF header indicates")
def test_edf_negative_gain_and_unknown_count(edf):
    path = edf((b"-500    500 ", b"500     -500"), (b"3       1   ", b"-1      1   "), plus=False)
    np.testing.assert_array_equal(leg(path), -RAMP)
    np.testing.assert_allclose(leg(path), edfio.read_edf(path).signals[0].data, atol=1e-9)


def test_an_edf_that_denies_its_gap_keeps_its_clock(edf):
    values = leg(edf((b"+2\x14\x14", b"+4\x14\x14")))
    np.testing.assert_array_equal(values, np.insert(RAMP, 400, [np.nan] * 400))


def test_edf_times_are_found_wherever_their_signal_stands(edf):
    path = edf((b"+2\x14\x14", b"+4\x14\x14"))
    data, expected = path.read_bytes(), leg(path)
    swapped, at = data[:256], 256
    for width in (16, 80, 8, 8, 8, 8, 8, 80, 8, 32):
        swapped += data[at + width : at + 2 * width] + data[at : at + width]
        at += 2 * width
    records = np.frombuffer(data[at:], np.uint8).reshape(3, -1)
    path.write_bytes(swapped + np.roll(records, -400, axis=1).tobytes())
    assert np.isnan(expected).sum() == 400
    np.testing.assert_array_equal(leg(path), expected)


def test_edf_starts(edf):
    def start(*changes, **fields):
        return probe(edf(*changes, **fields), []).start

    assert start(clock=time(22, 0, 0, 250_000)) == datetime(2020, 3, 4, 22, 0, 0, 250_000)
    plain = (b"Startdate", b"Lab three")
    assert start(plain, (b"04.03.20", b"04.03.84"), plus=False).year == 2084
    assert start(plain, (b"04.03.20", b"04.03.85"), plus=False).year == 1985
    assert start((b"04.03.20", b"04.03.yy"), (b"MAR-2020", b"MAR-2150")) == datetime(2150, 3, 4, 22)
    assert start(day=None) is None
    assert start(plain, day=None, plus=False) is None


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ((b"0       ", b"\xffBIOSEMI"), "BDF"),
        ((b"unit    ", b"Filtered"), "logarithms"),
        ((b"-500", b"500 "), "minimum equal to its maximum"),
        ((b"+2\x14\x14", b"+1\x14\x14"), "overlap"),
    ],
)
def test_edf_refusals(edf, change, named):
    assert named in why_not(LIMB, edf(change))


@pytest.fixture
def record(tmp_path):
    def write(signal, first="r 1 125 100", before=b""):
        (tmp_path / "r.dat").write_bytes(before + np.append(np.arange(99), -32768).astype("<i2").tobytes())
        (tmp_path / "r.hea").write_text(f"{first}\nr.dat {signal}\n")
        return tmp_path / "r.hea"

    return write


@pytest.mark.parametrize(
    ("signal", "first_value"),
    [
        ("16 100(20)/mV 16 50", -0.2),
        ("16 100(0)/mV 16 50", 0),
        ("16 100/mV 16 50", -0.5),
        ("16 -100/mV 16 50", 0.5),
        ("16 0 16 50", -0.25),
        ("16:3 100/mV 16 0", 0.03),
        ("16+6 100/mV 16 0", 0),
    ],
)
def test_wfdb_calibration_skew_and_offset(record, signal, first_value):
    path = record(f"{signal} 0 0 0 II", before=b"header" * ("+" in signal))
    values = read(ECG, path).channels["ii"].values
    assert values[0] == first_value and np.isnan(values[-1])
    np.testing.assert_array_equal(values, wfdb.rdrecord(path.with_suffix("")).p_signal[:, 0])
    np.testing.assert_array_equal(read(ECG, path, start=0.08, until=0.4).channels["ii"].values, values[10:50])


@pytest.mark.parametrize("format_", ["80", "212", "24", "32", "508", "524"])
def test_each_wfdb_format_has_its_own_invalid_sample(tmp_path, format_):
    values = [0.5, np.nan, -1, 1.25]
    path = to_wfdb(tmp_path, {"II": values}, 250, "mV", fmt=format_)
    np.testing.assert_array_equal(read(ECG, path).channels["ii"].values, values)


def test_wfdb_refusals(record, tmp_path):
    assert "gain 0" in why_not(ABP, record("16 0/mmHg 16 0 0 0 0 ABP"))
    assert "signal format 17" in why_not(ECG, record("17 100 16 0 0 0 0 II"))
    record("16 100 16 0 0 0 0 II")
    for lines, named in (("250 100\nr 100", "a frequency of its own"), ("125 200\nr 200", "shorter")):
        (tmp_path / "whole.hea").write_text(f"whole/1 1 {lines}\n")
        assert named in why_not(ECG, tmp_path / "whole.hea")


@pytest.mark.parametrize("clock", ["10:00:00", "10:00:00 00/00/0000", "10:00:00 02/03/99"])
def test_a_wfdb_time_with_no_whole_date_is_no_start(record, clock):
    assert probe(record("16", f"r 1 125 100 {clock}"), []).start is None


@pytest.mark.parametrize(("counter", "second"), [("1000(250)", 0.25), ("0", 4)])
def test_numerics_follow_the_counter(record, tmp_path, counter, second):
    record("16", f"r 1 125/{counter} 100")
    (tmp_path / "rn.csv").write_text("time,HR [bpm]\n500,60\n")
    assert read("numeric-observation", tmp_path / "rn.csv").series["HR"].seconds.tolist() == [second]


def test_hdf5_units_zone_and_foreign_scaling(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.attrs["meas_date"] = "2020-03-04T22:00:00+00:00"
        file.create_dataset("signals/lat", data=RAMP / 1000).attrs.update(fs=200, units="mV")
    np.testing.assert_allclose(leg(path), RAMP)
    assert str(probe(path, []).start) == "2020-03-04 22:00:00+00:00"
    with h5py.File(path, "a") as file:
        file["signals/lat"].attrs["scale_factor"] = 2
    assert "scale_factor" in why_not(LIMB, path)


def test_open_mhealth_statistics_and_zones(tmp_path):
    def write(*records):
        body = [
            {
                "effective_time_frame": {"date_time": f"2020-03-04T{clock}"},
                "blood_glucose": {"value": value, "unit": "mg/dL"},
                **more,
            }
            for clock, value, more in records
        ]
        (tmp_path / "a.json").write_text(json.dumps({"body": body}))
        return tmp_path / "a.json"

    spread = {"descriptive_statistic": "standard deviation"}
    path = write(("10:00:00-05:00", 100, {}), ("15:05:00Z", 110, {}), ("15:06:00Z", 45, spread))
    series = read(CGM, path).series["cgm"]
    assert (series.seconds.tolist(), series.values.tolist()) == ([0, 300], [100, 110])
    assert str(probe(path, []).start) == "2020-03-04 10:00:00-05:00"
    mixed = write(("10:00:00-05:00", 100, {}), ("10:05:00", 110, {}))
    assert read(CGM, mixed).series["cgm"].seconds.tolist() == [0, 300]
