"""The checks on a real dataset, with a package as a new user writes it. Its times are minutes."""

import json

import polars as pl

from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.build.sets import build
from medomni.studio.data import connect
from medomni.studio.datasets.draft import NewDataset
from tests.studio.datasets.helpers import events_of

TASK = "ours_death@n20"
OUT = "hospitaldischargeoffset * 60"
PATIENT = {
    "file": "patient",
    "numbers": ["hospitaldischargeoffset", "unitdischargeoffset"],
    "events": [
        {"code": "GENDER//{gender}", "known": "static"},
        {"code": "AGE", "known": "static", "value": "age"},
        {"code": "ICU_ADMISSION//{unittype}", "known": "0"},
        {"code": "SOURCE//{unitadmitsource}", "known": "0"},
        {"code": "REASON//{apacheadmissiondx}", "known": "0"},
        {"code": "WEIGHT", "known": "0", "value": "admissionweight"},
        {"code": "ICU_DISCHARGE", "known": "unitdischargeoffset * 60"},
        {"code": "DISCHARGE", "known": OUT},
        {"code": "MEDS_DEATH", "known": OUT, "where": "hospitaldischargestatus = 'Expired'"},
    ],
}


def urine(*offsets):
    known = [f"{offset} * 60" for offset in offsets]
    rule = {"code": "URINE", "known": known, "value": "cellvaluenumeric", "where": "celllabel = 'Urine'"}
    return {"file": "intakeOutput", "numbers": offsets, "events": [rule]}


def apache(known):
    return {
        "file": "apachePatientResult",
        "lookups": [{"table": "patient", "columns": "hospitaldischargeoffset"}],
        "events": [{"code": "APACHE", "known": known, "value": "apachescore"}],
    }


def checks_of(workspace, real_data, **tables):
    package = {"description": "eICU.", "subjects": "patient", "subject": "patientunitstayid"}
    label = {
        "exists": {"codes": "MEDS_DEATH", "from": "T"},
        "follow_up": {"until": "out", "death": "positive"},
    }
    files = {
        "package.yaml": package | {"origin": "2100-01-01", "tables": {"patient": PATIENT, **tables}},
        "labels.yaml": {
            "moments": {"out": {"codes": "DISCHARGE"}},
            "labels": {"death": {"question": "Will the patient die?", **label}},
        },
        "tasks/ours_death/template.yaml": {
            "template_id": "ours_death",
            "dataset": "ours",
            "targets": [{"name": "death"}],
            "input": {"codes": "*"},
            "agent": {"statement": "Judge the risk."},
        },
        "tasks/ours_death/cohorts/n20.yaml": {
            "version": "1.0",
            "anchor": {"event": "ICU_ADMISSION//*", "plus": "24h"},
            "require": [{"name": "still there", "none": {"codes": ["ICU_DISCHARGE", "DISCHARGE"]}}],
            "select": {"n": 20},
        },
    }
    for name, value in files.items():
        path = workspace.content / "datasets/ours" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value))
    connect(workspace, "ours", real_data / "eicu-demo")
    workspace = Workspace.open(workspace.home)
    result = build(workspace, select(workspace, task=TASK), ["no-perception"], training=False)
    assert not result.refused, result.refused
    return result.checks[TASK]


def test_an_honest_package_passes(workspace, real_data):
    drugs = {
        "file": "medication",
        "numbers": ["drugorderoffset"],
        "events": [{"code": "DRUG//{drugname}", "known": "drugorderoffset * 60", "needs": "drugname"}],
    }
    fluids = urine("intakeoutputoffset", "intakeoutputentryoffset")
    checks = checks_of(workspace, real_data, fluids=fluids, apache=apache(OUT), drugs=drugs)
    assert checks.failures == ()
    trusted = {fact.code for fact in checks.trusted}
    assert {"REASON//{apacheadmissiondx}", "DRUG//{drugname}"} <= trusted and "URINE" not in trusted


def test_an_ignored_entry_offset_and_an_early_outcome_table_fail_by_name(workspace, real_data):
    active = {"code": "STILL_ACTIVE", "known": "diagnosisoffset * 60", "value": "activeupondischarge"}
    diagnoses = {"file": "diagnosis", "numbers": ["diagnosisoffset"], "events": [active]}
    fluids = urine("intakeoutputoffset")
    checks = checks_of(workspace, real_data, fluids=fluids, apache=apache("0"), diagnoses=diagnoses)
    found = {outcome.check: outcome.detail for outcome in checks.failures}
    assert "URINE" in found["times in rows"] and "intakeoutputentryoffset" in found["times in rows"]
    assert "APACHE" in found["asserted times"] and "apachePatientResult" in found["asserted times"]
    assert "activeupondischarge" in found["asserted times"]


def test_a_draft_times_a_row_by_its_latest_offset(workspace, real_data, tmp_path):
    (tmp_path / "raw").mkdir()
    for name in ("patient", "pastHistory", "apachePatientResult", "carePlanEOL"):
        (tmp_path / f"raw/{name}.csv.gz").symlink_to(real_data / f"eicu-demo/{name}.csv.gz")
    NewDataset(tmp_path / "raw", "patientUnitStayID", "minutes").run(workspace, "draft")
    assert connect(workspace, "draft", tmp_path / "raw").subjects == 2520
    events, raw = events_of("draft"), pl.read_csv(tmp_path / "raw/pastHistory.csv.gz")
    minutes = (pl.col("time") - pl.datetime(2100, 1, 1)).dt.total_minutes()
    loaded = events.filter(pl.col("code").str.starts_with("PASTHISTORY//pasthistorynotetype"))
    latest = raw.select(
        "patientunitstayid", pl.max_horizontal("pasthistoryoffset", "pasthistoryenteredoffset")
    )
    assert set(loaded.select("subject_id", minutes).rows()) == set(latest.rows())
    assert events.filter(pl.col("code").str.starts_with("APACHEPATIENTRESULT")).is_empty()
    assert events.filter(pl.col("code").str.contains("historyid|systemstayid|activeupon")).is_empty()
