"""eICU and the 2019 challenge: answers and times recomputed from the publishers' files."""

import csv
import gzip
import itertools
import tarfile
from datetime import datetime, timedelta

import polars as pl
import pytest

import medomni as mo
from medomni.core.built import BuiltTask
from medomni.core.leak_checks import leak_standing
from medomni.core.workspace import Workspace
from medomni.studio.datasets.download_list import DownloadList
from medomni.studio.preview.dummy import write_dummy

START, HOUR = datetime(2100, 1, 1), timedelta(hours=1)


def rows_of(copy, table):
    with gzip.open(copy / f"{table}.csv.gz", "rt") as file:
        return list(csv.DictReader(file))


def built(task):
    mo.build(task)
    task = BuiltTask.open(Workspace.open(), task)
    assert leak_standing(task).state == "passed"
    return task, task.anchors.hstack(task.anchor_answers.drop(task.anchors.columns, strict=False))


@pytest.fixture
def challenge(real_data, tmp_path):
    """Some real stays of each hospital under `training/`, and each one's label by hour."""
    for site in "AB":
        with tarfile.open(real_data / f"physionet-2019/training_set{site}.tar.xz") as archive:
            for member in itertools.islice(archive, 120):
                archive.extract(member, tmp_path / "copy/training", filter="data")
    labels = {}
    for path in tmp_path.glob("copy/*/*/*.psv"):
        rows = csv.DictReader(path.read_text().splitlines(), delimiter="|")
        labels[int(path.stem[1:])] = {int(row["ICULOS"]): int(row["SepsisLabel"]) for row in rows}
    mo.connect("physionet-2019", tmp_path / "copy")
    return labels


def by_hour(rows):
    return {
        (row["subject"], (row["prediction_time"] - START) / HOUR): row["sepsis"] for row in rows.to_dicts()
    }


def test_every_row_of_hospital_b_has_the_challenges_label_and_none_shows_it(challenge):
    task, rows = built("physionet-2019_sepsis@a-to-b")
    of_b = {stay: hours for stay, hours in challenge.items() if stay > 100_000}
    assert by_hour(rows) == {(stay, h): label for stay, hours in of_b.items() for h, label in hours.items()}
    assert set(rows["site"]) == {"B"} and rows["sepsis"].sum() > 20
    assert [one.check for one in leak_standing(task).departures] == ["label open at T"]
    shown = "".join(path.read_text() for path in Workspace.open().tasks.rglob("events.csv"))
    assert "VITAL//hr" in shown and "sepsis" not in shown.lower() and "SITE" not in shown


def test_the_at_risk_cohort_ends_before_the_onset(workspace, tmp_path):
    write_dummy(workspace, "physionet-2019", tmp_path / "copy", 100)
    mo.connect("physionet-2019", tmp_path / "copy")
    task, rows = built("physionet-2019_sepsis@at-risk")
    expected = {}
    for stay in set(rows["subject"]):
        hours = pl.read_csv(next(tmp_path.glob(f"copy/*/p{stay}.psv")), separator="|")
        hours = hours.filter(pl.col("ICULOS") > 6, pl.col("SepsisLabel").cum_sum() <= 6)
        expected |= {(stay, hour): label for hour, label in hours.select("ICULOS", "SepsisLabel").rows()}
    assert by_hour(rows) == expected and any(expected.values())
    assert not leak_standing(task).departures


def test_the_challenges_files_are_listed_from_its_checksums(workspace, tmp_path):
    copy = workspace.home / "downloads/physionet-2019"
    copy.mkdir(parents=True)
    (copy / "SHA256SUMS.txt").write_text("a1 training/training_setB/p100001.psv\nb2 papers/one.pdf\n")
    DownloadList().run(workspace, "physionet-2019", tmp_path)
    assert (tmp_path / "core.tsv").read_text().split()[2:] == ["training/training_setB/p100001.psv"] * 2


def test_the_demo_has_the_publishers_deaths_persons_regions_and_apache(real_data, tmp_path):
    copy = tmp_path / "copy"
    copy.mkdir()
    for table in ("patient", "hospital", "apachePatientResult"):
        (copy / f"{table}.csv.gz").symlink_to(real_data / f"eicu-demo/{table}.csv.gz")
    assert mo.connect("eicu", copy).edition == "demo-2.0.1"
    _, rows = built("eicu_hospital-death@apache")
    regions = {row["hospitalid"]: row["region"] or None for row in rows_of(copy, "hospital")}
    risks = {
        row["patientunitstayid"]: float(row["predictedhospitalmortality"])
        for row in rows_of(copy, "apachePatientResult")
        if row["apacheversion"] == "IVa"
    }
    stays = {
        int(row["patientunitstayid"]): row | {"risk": risks[row["patientunitstayid"]]}
        for row in rows_of(copy, "patient")
        if risks.get(row["patientunitstayid"], -1) >= 0 and int(row["unitdischargeoffset"]) > 1440
        if int(row["age"].strip("> ") or 0) >= 18 and row["hospitaldischargestatus"]
    }
    assert set(rows["subject"]) == set(stays)
    for row in rows.to_dicts():
        stay = stays[row["subject"]]
        assert row["death"] == ("Expired" in (stay["hospitaldischargestatus"], stay["unitdischargestatus"]))
        assert (row["site"], row["region"]) == (stay["hospitalid"], regions[stay["hospitalid"]])
        assert row["apache"] == pytest.approx(stay["risk"], rel=1e-6)
    folds = {(stays[subject]["uniquepid"], fold) for subject, fold in rows.select("subject", "fold").rows()}
    assert len(folds) == rows["person"].n_unique() < len(rows)
    assert not any("APACHE//" in path.read_text() for path in Workspace.open().tasks.rglob("events.csv"))


def test_a_fact_is_known_when_it_was_entered_or_revised(workspace, tmp_path):
    write_dummy(workspace, "eicu", tmp_path / "copy", 20)
    mo.connect("eicu", tmp_path / "copy")
    events = mo.load("eicu").scan().collect()
    for table, code, occurred, known in [
        ("lab", "LAB//", "labresultoffset", "labresultrevisedoffset"),
        ("nurseCharting", "CHART//", "nursingchartoffset", "nursingchartentryoffset"),
        ("intakeOutput", "FLUIDS//", "intakeoutputoffset", "intakeoutputentryoffset"),
        ("respiratoryCharting", "RESPIRATORY//", "respchartoffset", "respchartentryoffset"),
    ]:
        expected = [
            (int(row["patientunitstayid"]), *(START + int(row[c]) * HOUR / 60 for c in (occurred, known)))
            for row in rows_of(tmp_path / "copy", table)
        ]
        found = events.filter(pl.col("code").str.starts_with(code))
        assert expected and sorted(found.select("subject_id", "occurred_at", "time").rows()) == sorted(
            expected
        )
    assert set(events.filter(pl.col("code").str.starts_with("APACHE"))["time"]) == {START + 24 * HOUR}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["icu-death", "time-to-death", "remaining-stay", "sepsis"])
def test_a_portable_task_passes_its_checks_on_the_demo(real_data, name):
    mo.connect("eicu", real_data / "eicu-demo")
    assert len(built(f"eicu_{name}@all")[1]) > 1000
