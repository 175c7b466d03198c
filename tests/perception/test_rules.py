"""The encoders that work by rule, against answers known by construction or from another library."""

import csv
import gzip
from collections import Counter
from datetime import datetime

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage, stats

from medomni.core.contracts.model_card import Option
from medomni.core.families.data import Pixels
from medomni.core.families.formats.dicom import write_pixels
from medomni.perception import api
from medomni.perception.encoder import Job, Unusable
from medomni.perception.encoders.note_search import PASSAGE_WORDS, encode, passages

HEADER = "hours,code,description,value,unit,text\n"
LABS = (
    HEADER + ",AGE,,70,y,\n0,CR,Creatinine,3,mg/dL,\n-48,CR,Creatinine,1,mg/dL,\n-24,CR,Creatinine,2,mg/dL,\n"
)
CR = "CR (Creatinine)"
TRENDS = "clinical-measurement-irregular__lab-trends"


def measured(path, encoder, **options):
    evidence = api.encode(path, encoder, options)
    assert evidence.healthy, evidence.notes
    items = evidence.outputs.labels.items
    return {(item.label, item.source) if item.source else item.label: item.value for item in items}


def refusal(path, encoder, **options):
    evidence = api.encode(path, encoder, options)
    assert not evidence.healthy and evidence.outputs.labels is None
    return " ".join(evidence.notes)


@pytest.fixture
def events(tmp_path):
    def write(text):
        (tmp_path / "events.csv").write_text(text)
        return tmp_path / "events.csv"

    return write


def test_a_text_option_is_bounded():
    option = Option(type="text", description="What to look for.")
    assert option.convert("a" * 2000) == "a" * 2000
    with pytest.raises(ValueError, match="at most 2000 characters"):
        option.convert("a" * 2001)


def test_too_many_passages_are_refused_before_the_model_is_loaded(events, tmp_path):
    path = events(HEADER + "".join(f"-1,NOTE,,,,Day {number}.\n" for number in range(10_001)))
    with pytest.raises(Unusable, match="over 10,000 passages"):
        encode(Job(path, "clinical-free-text", {"query": "day"}, weights=tmp_path))


def test_lab_trends_go_by_time_and_not_by_row(events):
    expected = {
        "count": 3,
        "last": 3,
        "last_hours": 0,
        "mean": 2,
        "lowest": 1,
        "highest": 3,
        "change": 2,
        "slope": 1,
    }
    assert measured(events(LABS), "lab-trends") == {(label, CR): value for label, value in expected.items()}


def test_lab_trends_give_no_slope_from_two_readings_and_never_mix_units(events):
    recent = measured(events(LABS), TRENDS, hours=24)
    assert recent["change", CR] == 1 and ("slope", CR) not in recent
    mixed = api.encode(events(LABS + "-1,CR,Creatinine,250,umol/L,\n"), TRENDS).outputs.labels.items
    assert {(item.value, item.unit) for item in mixed if item.label == "last"} == {
        (3, "mg/dL"),
        (250, "umol/L"),
    }


def test_lab_trends_say_what_they_left_out(events):
    path = events(LABS + "-5,NA,Sodium,140,,\n-5,K,Potassium,4,,\n")
    assert "1 most measured of 3" in api.encode(path, TRENDS, {"top": 1}).notes[0]
    assert {source for _, source in measured(path, TRENDS, match="SODIUM, creat")} == {
        CR,
        "NA (Sodium)",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER, "no timed numeric"),
        (HEADER + "-1,CR,,nan,,\n", "no timed numeric"),
        (HEADER + "-1,CR,,high,,\n", "value of row 1"),
        ("a,b\n1,2\n", "no column 'hours'"),
    ],
)
def test_lab_trends_name_what_is_wrong_with_a_table(events, text, cause):
    assert cause in refusal(events(text), TRENDS)


def test_lab_trends_keep_codes_that_look_like_numbers(events):
    found = measured(events(HEADER + "-1,038,,1,,\n-1,38,,2,,\n"), TRENDS)
    assert (found["last", "038"], found["last", "38"]) == (1, 2)


def test_trends_of_a_monitor_count_back_from_its_last_reading(events):
    path = events("hours,HR [bpm],SpO2 [%],NBP\n0,60,0,120\n6,70,0,\n12,80,0,\n")
    found = measured(path, "numeric-observation__lab-trends")
    by_name = {(label, source.lower()): value for (label, source), value in found.items()}
    assert (by_name["slope", "hr"], by_name["mean", "hr"], by_name["last_hours", "nbp"]) == (40, 70, -12)
    assert {source for _, source in by_name} == {"hr", "nbp"}


def test_lab_trends_match_scipy_on_a_real_record(real_data, events):
    with gzip.open(real_data / "mimic-iv-demo/hosp/labevents.csv.gz", "rt") as file:
        rows = [
            row for row in csv.DictReader(file) if row["valuenum"] and row["itemid"] in ("50912", "51222")
        ]
    ((subject, _),) = Counter(row["subject_id"] for row in rows).most_common(1)
    own = [
        (row["itemid"], datetime.fromisoformat(row["charttime"]).timestamp() / 3600, float(row["valuenum"]))
        for row in rows
        if row["subject_id"] == subject
    ]
    end = max(hours for _, hours, _ in own)
    found = measured(events(HEADER + "".join(f"{h - end},L{c},,{v},,\n" for c, h, v in own)), TRENDS)
    for item in ("50912", "51222"):
        days, values = np.array(sorted((hours / 24, value) for code, hours, value in own if code == item)).T
        assert found["slope", f"L{item}"] == pytest.approx(stats.linregress(days, values).slope, rel=1e-4)
        assert (found["last", f"L{item}"], found["count", f"L{item}"]) == (values[-1], len(values))


def test_passages_keep_every_word_and_numbers_whole():
    note = "Creatinine 1.9 today. Seen by renal.\n\nplan: " + "word " * 100
    cut = list(passages(note))
    assert cut[:2] == ["Creatinine 1.9 today.", "Seen by renal."]
    assert " ".join(cut).split() == note.split() and max(len(one.split()) for one in cut) == PASSAGE_WORDS


def quality(tmp_path, image):
    image.save(tmp_path / "image.png", compress_level=1)
    return measured(tmp_path / "image.png", "cxr-radiograph-2d__image-quality")


def test_quality_follows_blur_noise_and_exposure_on_real_radiographs(real_data, tmp_path):
    paths = sorted((real_data / "cxr-nih").glob("*.png"))
    assert len(paths) == 6
    for path in paths[::2]:
        image = Image.open(path).convert("L").resize((512, 512))
        sharpness = [
            quality(tmp_path, image.filter(ImageFilter.GaussianBlur(r)))["sharpness"] for r in (0, 1, 4)
        ]
        assert sharpness[0] > sharpness[1] > sharpness[2] > 0.95
        noisy = np.asarray(image) * 0.6 + 50 + np.random.default_rng(0).normal(0, 10, image.size)
        noise = quality(tmp_path, Image.fromarray(noisy.clip(0, 255).astype(np.uint8)))["noise"]
        assert noise == pytest.approx(10 / 2.55, rel=0.1)
        assert quality(tmp_path, image.point(lambda level: min(255, 2 * level)))["overexposed"] > 20


def test_a_cameras_black_frame_is_not_underexposure(tmp_path):
    image = Image.new("L", (400, 400))
    ImageDraw.Draw(image).ellipse((0, 0, 399, 399), fill=102)
    found = quality(tmp_path, image)
    assert found["field"] == pytest.approx(100 * np.pi / 4, abs=4)
    assert (found["brightness"], found["underexposed"]) == (pytest.approx(40), 0)


def test_flat_and_tiny_images_are_unhealthy(tmp_path):
    for image, cause in [
        (Image.new("RGB", (64, 64), "red"), "flat"),
        (Image.linear_gradient("L").resize((4, 4)), "under 16"),
    ]:
        image.save(tmp_path / "image.png")
        assert cause in refusal(tmp_path / "image.png", "fundus-photography-2d__image-quality")


def surfaces():
    """Layers 20 and 50 pixels thick on a tilt, with the inner one 5 thick in the centre."""
    rows, columns = np.mgrid[-1:1:60j, -1:1:240j]
    bottom = 300 + 40 * columns
    return np.float32([bottom - 50 - np.where(np.hypot(rows, columns) < 0.2, 5, 20), bottom - 50, bottom])


def test_layer_thickness_is_in_micrometres_whatever_the_order_of_surfaces(tmp_path):
    depths = surfaces()
    depths[0, :5], depths[2, -5:] = 0, np.nan
    for order, inner in [([0, 1, 2], "surfaces 1 to 2"), ([2, 0, 1], "surfaces 2 to 3")]:
        path = write_pixels(
            tmp_path / "map", Pixels(depths[order], (0.1, 0.025), frames=True, value_mm=0.004)
        )
        found = measured(path, "layer-thickness")
        assert (found["thickness_centre", "total"], found["thickness_outer", "total"]) == (220, 280)
        assert (found["thickness_centre", inner], found["thickness_outer", inner]) == (20, 80)


def test_layer_thickness_invents_no_spacing(tmp_path):
    """A height map's rows are B-scans, so their spacing says nothing of depth."""
    path = write_pixels(tmp_path / "map", Pixels(surfaces(), (0.1, 0.025), frames=True))
    assert {item.unit for item in api.encode(path, "layer-thickness").outputs.labels.items} == {"pixels"}
    assert measured(path, "layer-thickness", depth_um=2)["thickness_outer", "total"] == 140


@pytest.mark.parametrize("count", [30, 120])
def test_vessel_density_recovers_the_drawn_area(tmp_path, count):
    random, image = np.random.default_rng(count), Image.new("1", (300, 300))
    for ends in random.uniform(-50, 350, (count, 4)):
        ImageDraw.Draw(image).line(ends.tolist(), fill=1, width=3)
    ImageDraw.Draw(image).ellipse((120, 120, 180, 180), fill=0)
    vessels = np.asarray(image)
    scan = 40 + 130 * ndimage.gaussian_filter(vessels * 1.0, 0.6) + random.normal(0, 15, vessels.shape)
    scan = scan.clip(0, 255).astype(np.uint8)
    found = measured(
        write_pixels(tmp_path / "slab", Pixels(scan)), "octa-enface-slab-mono8-2d__vessel-density"
    )
    assert found["vessel_density"] == pytest.approx(100 * vessels.mean(), abs=2)
    assert found["vessel_density_centre"] < 1

    cube = np.zeros((300, 4, 300), np.uint8)
    cube[:, 2] = scan
    path = write_pixels(tmp_path / "cube", Pixels(cube, frames=True))
    assert measured(path, "octa-flowcube-mono8-3d__vessel-density") == found


def test_noise_has_no_vessel_density(tmp_path):
    noise = np.random.default_rng(0).normal(np.linspace(60, 160, 200), 20, (200, 200)).clip(0, 255)
    path = write_pixels(tmp_path / "slab", Pixels(noise.astype(np.uint8)))
    assert "only noise" in refusal(path, "octa-enface-slab-mono8-2d__vessel-density")
