import json

import numpy as np
import pydicom
import pytest
from PIL import ExifTags, Image
from pydicom import examples

from medomni.core.families.conformance import problems
from medomni.core.families.data import Pixels, UnreadableFile
from medomni.core.families.formats.dicom import dataset_of, write_pixels
from medomni.core.families.probe import probe
from medomni.core.families.reading import read
from medomni.core.families.staging import stage, why_not
from tests.core.families.sources import CGM

CXR, FAF = "cxr-radiograph-2d", "fundus-faf-mono8-2d"


@pytest.mark.parametrize(
    "text",
    [b'{"body": {"cgm": [', b'{"body": 3}', b'{"body": [{}]}', b"\xff{}", b"[" * 100_000],
    ids=range(5),
)
def test_broken_json_is_named(tmp_path, text):
    (path := tmp_path / "a.json").write_bytes(text)
    assert "a.json cannot be read as omh" in why_not(CGM, path)
    with pytest.raises(UnreadableFile, match="Check that the file is whole"):
        read(CGM, path)


def test_glucose_words_zones_and_units(tmp_path):
    readings = [
        ("2023-05-06T00:10:07-07:00", "High", "mg/dL"),
        ("2023-05-06T07:00:00Z", "Low", "mg/dL"),
        ("2023-05-06T07:05:00Z", 5, "mmol/L"),
    ]
    records = [
        {
            "effective_time_frame": {"time_interval": {"start_date_time": time}},
            "blood_glucose": {"value": value, "unit": unit},
            "transmitter_id": "T-1234",
        }
        for time, value, unit in readings
    ]
    (tmp_path / "a.json").write_text(json.dumps({"header": {"patient_id": "P-77"}, "body": {"cgm": records}}))
    staged = stage(CGM, tmp_path / "a.json", tmp_path, "0")
    series = read(CGM, staged.path).series["cgm"]
    assert series.seconds.tolist() == [0, 300, 607]
    assert series.values.tolist() == pytest.approx([40, 90.08, 400])
    assert not any(text in staged.path.read_text() for text in ("2023", "P-77", "T-1234"))


@pytest.mark.parametrize(
    "text",
    [
        "time,glucose\n2020-03-04 10:00:00,90.5\n2020-03-04 10:05:00,101\n",
        "\ufeffTime;Glucose (mg/dL)\r\n2020-03-04 10:00;90,5\r\n;\r\n2020-03-04 10:05;101\r\n\r\n",
        "TIMESTAMP\t GL \n2020-03-04T10:05:00\t101\n2020-03-04T10:00:00\t 90.5\n",
        "Sensor export, March\r\rtime,glucose\r2020/03/04 10:00,90.5\r  \r2020/03/04 10:05,101\r",
        "minutes,name,value,unit\n0,glucose,90.5,mg/dL\n5,glucose,101,mg/dL\n5,steps,3,\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8", newline="")
    series = read(CGM, tmp_path / "a.csv").series["cgm"]
    assert (series.seconds.tolist(), series.values.tolist()) == ([0, 300], [90.5, 101])


def test_an_ambiguous_date_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("time,glucose\n03/04/2020 10:00,90\n")
    assert "dates like" in why_not(CGM, tmp_path / "a.csv")


def test_a_spoilt_number_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("minutes,glucose\n0,90\n5,about 100\n10,n/a\n")
    assert "'about 100' is not a number" in why_not(CGM, tmp_path / "a.csv")


def test_a_comma_between_thousands_is_not_a_decimal_mark(tmp_path):
    (tmp_path / "a.csv").write_text('seconds,steps\n0,"1,200"\n60,30\n')
    assert "'1,200'" in why_not("numeric-observation", tmp_path / "a.csv")


def test_a_row_of_the_wrong_width_is_not_shifted(tmp_path):
    (tmp_path / "a.csv").write_text("seconds,HR [bpm],SpO2 [%]\n0,60,98\n1,97\n")
    assert "has 2 columns" in why_not("numeric-observation", tmp_path / "a.csv")


def test_times_before_zero_and_a_measure_in_two_units_are_kept(tmp_path):
    (tmp_path / "a.csv").write_text("hours,code,value,unit\n-2,temp,37,C\n-1,temp,99,F\n")
    series = read("numeric-observation", tmp_path / "a.csv").series
    assert {name: one.seconds[0] for name, one in series.items()} == {"temp": -7200, "temp [F]": -3600}


def test_a_real_dicom_keeps_its_pixels_and_loses_every_other_tag(tmp_path):
    source = examples.rgb_color
    source.save_as(tmp_path / "a.dcm")
    staged = pydicom.dcmread(stage("fundus-photography-2d", tmp_path / "a.dcm", tmp_path, "0").path)
    np.testing.assert_array_equal(staged.pixel_array, source.pixel_array)
    assert {element.keyword for element in staged if element.tag.group not in (0x28, 0x7FE0)} == {
        "SOPClassUID",
        "SOPInstanceUID",
    }
    assert staged.SOPInstanceUID != source.SOPInstanceUID


def test_autofluorescence_stored_in_colour_becomes_one_plane(tmp_path):
    examples.jpeg2k.save_as(tmp_path / "a.dcm")
    assert problems(FAF, tmp_path / "a.dcm") == ["It has 3 colour planes, not 1."]
    staged = stage(FAF, tmp_path / "a.dcm", tmp_path, "0")
    expected = np.array(Image.fromarray(examples.jpeg2k.pixel_array).convert("L"))
    np.testing.assert_allclose(read(FAF, staged.path).values.astype(int), expected, atol=1)
    assert problems(FAF, staged.path) == []


def test_spacing_inversion_and_burned_in_text(tmp_path):
    source = pydicom.dcmread(examples.get_path("ct"))
    source.save_as(tmp_path / "a.dcm")
    plain = read(CXR, tmp_path / "a.dcm")
    assert (plain.spacing_mm, plain.values.dtype) == (tuple(source.PixelSpacing), np.uint8)
    source.PhotometricInterpretation, source.BurnedInAnnotation = "MONOCHROME1", "YES"
    source.save_as(tmp_path / "a.dcm")
    np.testing.assert_allclose(read(CXR, tmp_path / "a.dcm").values.astype(int), 255 - plain.values, atol=1)
    assert "burned" in why_not(CXR, tmp_path / "a.dcm")
    assert "2 axes, not 3" in why_not("oct-volume-raster-mono8-3d", tmp_path / "a.dcm")


def test_an_image_is_turned_upright_and_is_withheld_if_taken_later(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("L", (8, 4)).save(tmp_path / "a.jpg", exif=exif)
    staged = Image.open(stage(CXR, tmp_path / "a.jpg", tmp_path, "0").path)
    assert (staged.size, staged.info) == ((4, 8), {})
    assert "after the span" in why_not(CXR, tmp_path / "a.jpg", until=-1)


def test_no_id_or_date_is_staged_as_a_measure(tmp_path):
    (tmp_path / "a.csv").write_text(
        "seconds,HR [bpm],hadmid,Serial Number,dob,Unix time [s],Date [ymd],MRN [no],pain\n"
        "0,60,2222222,3333333,19400506,1600000000,20200913,4444444,3\n"
    )
    staged = stage("numeric-observation", tmp_path / "a.csv", tmp_path, "0")
    assert staged.path.read_text() == "seconds,name,value,unit\n0.0,HR,60.0,bpm\n"
    assert "hadmid, pain" in staged.notes[0]
    chosen = stage("numeric-observation", tmp_path / "a.csv", tmp_path, "0", channels={"pain": "pain"})
    assert list(read("numeric-observation", chosen.path).series) == ["pain"]


def test_glucose_in_mmol_is_converted_or_refused_but_never_taken_for_mg(tmp_path):
    rows = "0,5\n5,7\n10,12\n15,6\n20,Low\n"
    (tmp_path / "a.csv").write_text("minutes,glucose (mmol/L)\n" + rows)
    assert read(CGM, tmp_path / "a.csv").series["cgm"].values[[0, -1]] == pytest.approx([90.08, 40])
    (tmp_path / "a.csv").write_text("minutes,glucose\n" + rows)
    assert "State its unit" in why_not(CGM, tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("tags", "known"),
    [
        ({"AcquisitionDateTime": "20200304"}, "2020-03-04 23:59:59"),
        ({"AcquisitionDateTime": "2020030410+0100"}, "2020-03-04 10:59:59+01:00"),
        ({"StudyDate": "20200304", "TimezoneOffsetFromUTC": "-0500"}, "2020-03-04 23:59:59-05:00"),
        ({"AcquisitionDateTime": "20200304101112.5"}, "2020-03-04 10:11:12.500000"),
        ({"ContentDate": "20200304", "ContentTime": "1011", "StudyDate": "20200303"}, "2020-03-04 10:11:59"),
    ],
)
def test_a_dicom_time_that_stops_early_is_known_at_its_end(tmp_path, tags, known):
    file = dataset_of(Pixels(np.zeros((2, 2), np.uint8)))
    file.update(tags)
    file.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert str(probe(tmp_path / "a.dcm", []).start) == known


def test_signed_pixels_stay_signed(tmp_path):
    values = np.int16([[-1000, 40]])
    np.testing.assert_array_equal(
        pydicom.dcmread(write_pixels(tmp_path / "a", Pixels(values))).pixel_array, values
    )
