"""The open datasets: answers recomputed from the publishers' files, and no label in what is shown."""

import ast
import csv
import io
import itertools
import json
import re
import shutil
import tarfile
from pathlib import Path

import polars as pl
import pytest

from medomni.core.built import BuiltTask
from medomni.core.errors import MedOmniError
from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.build.sets import build
from medomni.studio.contracts.dummy import CANARY
from medomni.studio.data import connect, load_dataset
from medomni.studio.datasets import download
from medomni.studio.datasets.download_list import DownloadList
from medomni.studio.datasets.draft import NewDataset
from medomni.studio.datasets.fetch import fetch_dataset
from medomni.studio.preview.dummy import write_dummy
from tests.in_process import medomni
from tests.studio.meds_dev.publisher import Publisher

OPEN = "medomni-bench/open"
CHALLENGE = "/files/challenge-2012/1.0.0/"
SUPERCLASSES = {
    "normal": "NORM",
    "myocardial_infarction": "MI",
    "st_t_change": "STTC",
    "conduction_disturbance": "CD",
    "hypertrophy": "HYP",
}


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def deaths(copy, part="b"):
    rows = rows_of(copy / f"Outcomes-{part}.txt")
    return {int(row["RecordID"]): {"death": int(row["In-hospital_death"])} for row in rows}


def diagnoses(copy):
    statements = copy / "scp_statements.csv"
    classes = {"NORM": "NORM", "NDT": "STTC", "IMI": "MI", "CRBBB": "CD", "LVH": "HYP"}  # Of the dummy data.
    if statements.exists():
        classes = {row[""]: row["diagnostic_class"] for row in rows_of(statements) if row["diagnostic"]}
    found = {
        int(row["ecg_id"]): {classes[code] for code in ast.literal_eval(row["scp_codes"]) if code in classes}
        for row in rows_of(copy / "ptbxl_database.csv")
        if row["strat_fold"] == "10"
    }
    return {ecg: {t: int(c in its) for t, c in SUPERCLASSES.items()} for ecg, its in found.items() if its}


def rhythms(copy):
    codes = {
        int(p.stem[2:]): re.search("#Dx: (.*)", p.read_text())[1].split(",") for p in copy.rglob("*.hea")
    }
    return {n: {"atrial_fibrillation": int("164889003" in dx)} for n, dx in codes.items() if n <= 10646}


def acidoses(copy):
    ph = {int(p.stem): float(re.search(r"#pH +(\S+)", p.read_text())[1]) for p in copy.glob("*.hea")}
    return {record: {"acidosis": int(value < 7.15)} for record, value in ph.items()}


# For each task: its answers by subject, the codes that it may show, and words that give a label away.
TASKS = {
    "physionet-2012_death@a-to-b": (
        deaths,
        r"AGE|ICU_ADMISSION|(GENDER|ICU_TYPE|VITAL|LAB|SUPPORT)//.*",
        "SAPS|SOFA",
    ),
    "ptb-xl_diagnosis@fold10": (
        diagnoses,
        r"AGE|ECG_END|GENDER//.|FILE//.*",
        "NORM|AFIB|sinusrhythmus|linkstyp",
    ),
    "chapman_rhythm@external": (rhythms, r"AGE|ECG_END|GENDER//.|FILE//.*", "164889003|426783006|Dx:|JS0"),
    "ctu-uhb_acidosis@cv5": (acidoses, r"AGE|CTG_END|PREGNANCY//.*|FILE//.*", "pH  ?|Apgar|BDecf|Deliv"),
}


def answers(task):
    return dict(
        zip(
            task.anchors["subject"],
            task.anchor_answers.select(t.name for t in task.content.targets).to_dicts(),
            strict=True,
        )
    )


def check_task(workspace, name, copy):
    answers_from, allowed, telling = TASKS[name]
    connect(workspace, name.partition("_")[0], copy)
    workspace = Workspace.open(workspace.home)
    result = build(workspace, select(workspace, task=name))
    result.require_success()
    (task,) = result.built
    assert answers(task) == answers_from(copy)

    evidence = [p for p in workspace.tasks.glob("encoders/*/environment/data/**/*") if p.is_file()]
    training = workspace.tasks / "_content" / name / "training"
    shards = pl.concat(map(pl.read_parquet, training.glob("data/**/*.parquet")))
    codes = {row["code"] for p in evidence if p.name == "events.csv" for row in rows_of(p)}
    codes |= {*shards["code"], *pl.read_parquet(training / "metadata/codes.parquet")["code"]}
    assert "AGE" in codes
    assert {code for code in codes if not re.fullmatch(allowed, code)} == set()
    headers = [p for p in (*evidence, *training.rglob("*")) if p.suffix == ".hea"]
    assert bool(headers) == ("FILE" in allowed)
    texts = [p.read_text() for p in (*headers, *evidence) if p.suffix in (".hea", ".csv", ".jsonl")]
    assert not re.search(f"{telling}|{CANARY}", "\n".join([*texts, *shards["text_value"].drop_nulls()]))
    assert not any("#" in path.read_text() for path in headers)
    return task


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * ("chapman" not in name)) for name in TASKS]
)
def test_on_dummy_data_the_answers_are_the_sources_and_none_is_shown(workspace, tmp_path, name):
    write_dummy(workspace, name.partition("_")[0], tmp_path / "copy")
    check_task(workspace, name, tmp_path / "copy")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "patients"), list(zip(TASKS, (4000, 252, 400, 552), strict=True)))
def test_on_real_data_the_answers_are_the_publishers_and_none_is_shown(
    workspace, tmp_path, real_data, name, patients
):
    copy = real_data / name.partition("_")[0]
    if archives := sorted(copy.glob("*.tar.xz")):
        copy = Path(shutil.copytree(copy, tmp_path / "copy"))
        for archive in archives:
            with tarfile.open(archive) as tar:
                tar.extractall(copy, filter="data")
    assert len(check_task(workspace, name, copy).anchors) == patients


def test_an_ecg_at_both_rates_is_read_once_at_the_higher(workspace, tmp_path):
    write_dummy(workspace, "ptb-xl", copy := tmp_path / "copy", subjects=3)
    (copy / "records100/00000").mkdir(parents=True)
    for number in (1, 2):
        shutil.copy(copy / "records500/00000/00001_hr.hea", copy / f"records100/00000/0000{number}_lr.hea")
    (copy / "records500/00000/00002_hr.hea").unlink()
    files = load_dataset(workspace, "ptb-xl", copy).scan().filter(pl.col("code").str.starts_with("FILE"))
    assert sorted(Path(path).stem for path in files.collect()["text_value"]) == [
        "00001_hr",
        "00002_lr",
        "00003_hr",
    ]


@pytest.mark.slow
def test_a_damaged_header_or_signal_leaves_out_only_its_patient(workspace, tmp_path):
    write_dummy(workspace, "ctu-uhb", copy := tmp_path / "copy")
    expected = {record: answer for record, answer in acidoses(copy).items() if record not in (1003, 1004)}
    (copy / "1003.hea").write_text((copy / "1003.hea").read_text().partition("#pH")[0])
    (copy / "1004.dat").write_bytes((copy / "1004.dat").read_bytes()[:100])
    medomni("studio data connect ctu-uhb --path", copy)
    told = medomni("studio task build ctu-uhb_acidosis@cv5").err
    assert answers(BuiltTask.open(workspace, "ctu-uhb_acidosis@cv5")) == expected
    assert "1 of 160 rows dropped for a damaged file" in told
    assert "1004.hea" in told


def archive_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.fixture
def publisher(monkeypatch):
    with Publisher() as server:
        monkeypatch.setenv(download.MIRROR, server.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server


@pytest.mark.parametrize("answer", ["n\n", ""], ids=["no", "no terminal"])
def test_nothing_is_asked_of_a_host_before_the_user_agrees(publisher, monkeypatch, answer):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    done = medomni("demo --real", code=1)
    assert re.search(rf"ptb-xl +550 MB.*CC-BY-4.0 +{publisher.url}/files/ptb-xl", done.out)
    assert "--yes" in done.err
    assert publisher.requests == []


def test_a_file_that_is_not_the_known_one_is_refused_where_the_publisher_lists_none(workspace, publisher):
    names = [
        f"{stem}-{part}.{ending}"
        for stem, ending in (("set", "tar.gz"), ("Outcomes", "txt"))
        for part in "abc"
    ]
    publisher.files |= {CHALLENGE + name: b"other" for name in names}
    with pytest.raises(MedOmniError, match="wrong checksum"):
        fetch_dataset(workspace, "physionet-2012")


def test_an_archive_cannot_write_outside_the_copy(workspace, publisher, tmp_path):
    publisher.publish(CHALLENGE, {"set-a.tar.gz": archive_of({"../outside.txt": b"x"})})
    with pytest.raises(MedOmniError, match="outside the dataset's folder"):
        fetch_dataset(workspace, "physionet-2012", out=tmp_path / "copy")
    assert not (tmp_path / "outside.txt").exists()


@pytest.mark.slow
def test_one_command_goes_from_nothing_to_a_report_and_says_what_it_skipped(workspace, publisher, tmp_path):
    for dataset in ("physionet-2012", "ctu-uhb"):
        write_dummy(workspace, dataset, tmp_path / dataset)
    copy, files = tmp_path / "physionet-2012", {}
    for part in "ab":
        records = {f"set-{part}/{p.name}": p.read_bytes() for p in (copy / f"set-{part}").iterdir()}
        files[f"set-{part}.tar.gz"] = archive_of(records)
        files[f"Outcomes-{part}.txt"] = (copy / f"Outcomes-{part}.txt").read_bytes()
    publisher.publish(CHALLENGE, files)
    publisher.publish(
        "/files/ctu-uhb-ctgdb/1.0.0/", {p.name: p.read_bytes() for p in (tmp_path / "ctu-uhb").glob("1*")}
    )

    command = "demo --real --yes --no-agent --no-open --dataset physionet-2012 --dataset ctu-uhb"
    done = medomni(command)
    (report,) = workspace.home.glob("reports/*/*.html")
    for text in (done.err, report.read_text()):
        assert "Skipped physionet-2012_death@challenge. There is no set" in text
        assert "Skipped chapman_rhythm@external. No copy of chapman" in text
    records = map(json.loads, workspace.results.read_text().splitlines())
    scored = {(r["task"], r["arm"] == "encoders") for r in records if r.get("min_sensitivity_precision")}
    assert scored == set(
        itertools.product(["physionet-2012_death@a-to-b", "ctu-uhb_acidosis@cv5"], [True, False])
    )
    publisher.requests.clear()
    medomni(command)
    assert publisher.requests == []


def test_a_partial_set_with_nothing_to_build_fails_and_says_what_to_connect():
    assert "data connect ptb-xl" in medomni(f"studio task build --set {OPEN}", code=1).err
    assert "Not built" in medomni(f"bench run --model gbm --set {OPEN}", code=1).err


def test_the_records_of_a_dataset_with_no_table_are_listed_from_its_checksums(workspace):
    def listed():
        DownloadList().run(workspace, "chapman")
        lines = (workspace.home / "download-lists/chapman/core.tsv").read_text().splitlines()[1:]
        return [line.partition("\t")[0].rpartition("/")[2] for line in lines]

    assert "SHA256SUMS.txt" in listed()
    names = [f"WFDBRecords/11/111/JS{n}.{ending}" for n in (10646, 10647, 45551) for ending in ("hea", "mat")]
    (workspace.home / "downloads/chapman").mkdir(parents=True)
    (workspace.home / "downloads/chapman/SHA256SUMS.txt").write_text(
        "".join(f"{'0' * 64} {n}\n" for n in names)
    )
    assert listed() == ["ConditionNames_SNOMED-CT.csv", "JS10646.hea", "JS10646.mat"]


def test_a_folder_of_one_file_for_each_patient_is_drafted_and_loads(workspace, tmp_path):
    write_dummy(workspace, "physionet-2012", copy := tmp_path / "copy", subjects=30)
    NewDataset(copy).run(workspace, "own")
    loaded = (
        load_dataset(workspace, "own", copy).scan().filter(pl.col("code").str.ends_with("//HR")).collect()
    )
    hours = (loaded["time"] - loaded["time"].dt.truncate("1y")).dt.total_minutes()
    assert sorted(zip(loaded["subject_id"], hours, loaded["numeric_value"], strict=True)) == sorted(
        (int(path.stem), 60 * int(row["Time"][:2]) + int(row["Time"][3:]), float(row["Value"]))
        for path in copy.glob("set-*/*.txt")
        for row in rows_of(path)
        if row["Parameter"] == "HR"
    )


def test_a_draft_of_hourly_files_loads_no_label_and_no_nan(workspace, tmp_path):
    for number in range(12):
        path = tmp_path / f"copy/site{'AB'[number % 2]}/p{number:06}.psv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"HR|Lactate|ICULOS|SepsisLabel\n{70 + number}|NaN|1|0\nNaN|NaN|2|0\n66|NaN|3|1\n")
    NewDataset(tmp_path / "copy", offsets="hours", offset_columns=["ICULOS"]).run(workspace, "own")
    events = load_dataset(workspace, "own", tmp_path / "copy").scan().collect()
    assert not events["code"].str.contains("(?i)label|lactate").any()
    pulses = events.filter(pl.col("code").str.ends_with("hr"), subject_id=11)
    assert pulses.select(pl.col("time").dt.hour(), "numeric_value").rows() == [(1, 81), (3, 66)]
