"""Faults that users of similar tools have reported, each shown in what an agent would be given."""

from datetime import datetime, timedelta

import pytest

from medomni.core.workspace import Workspace
from medomni.studio.preview.dummy_files import Patient, write_family
from tests.studio.build.test_leak_proofs import ECG, add_recordings, failures
from tests.studio.datasets.test_mimic import evidence_at

DAY = "2150-03-03"
RECORD = {
    "hosp/patients": ["subject_id,gender,anchor_age,anchor_year,dod", "{id},F,60,2150,"],
    "hosp/admissions": [
        "subject_id,hadm_id,admittime,dischtime,deathtime,hospital_expire_flag,admission_type,"
        "admission_location,discharge_location,insurance,language,marital_status,race,edregtime,edouttime",
        "{id},{id}0,2150-03-02 08:00:00,2150-03-05 16:00:00,,0,A,B,HOME,,,,,,",
    ],
    "hosp/labevents": [
        "subject_id,hadm_id,itemid,charttime,storetime,value,valuenum,valueuom,comments",
        "{id},{id}0,1,{day} 10:00:00,{day} 12:00:00,1,1,stored_late,",
        "{id},{id}0,2,{day} 10:00:00,,1,1,never_stored,",
    ],
    "icu/chartevents": [
        "subject_id,hadm_id,stay_id,itemid,charttime,storetime,value,valuenum,valueuom",
        "{id},{id}0,{id}00,3,{day} 14:00:00,{day} 13:40:00,1,1,stored_early",
    ],
    "hosp/omr": ["subject_id,chartdate,result_name,result_value", "{id},{day},date_only,1"],
    "hosp/procedures_icd": ["subject_id,hadm_id,chartdate,icd_code,icd_version", "{id},{id}0,{day},billed,9"],
    "hosp/diagnoses_icd": ["subject_id,hadm_id,icd_code,icd_version", "{id},{id}0,coded,10"],
    "note/note/discharge": [
        "subject_id,hadm_id,charttime,storetime,text",
        "{id},{id}0,2150-03-05 00:00:00,2150-03-05 18:00:00,summary",
    ],
}
# A time at which each fact must still be hidden, and one by which it must be shown.
HIDDEN_THEN_SHOWN = {
    "stored_late": (f"{DAY} 11:00", f"{DAY} 12:30"),
    "stored_early": (f"{DAY} 13:50", f"{DAY} 14:00"),
    "never_stored": ("2150-03-04 09:59", "2150-03-04 10:00"),
    "date_only": (f"{DAY} 12:00", "2150-03-04 00:00"),
    "billed": ("2150-03-05 16:00", "2150-03-07 16:00"),
    "coded": ("2150-03-05 16:00", "2150-03-07 16:00"),
    "summary": ("2150-03-05 17:00", "2150-03-06 00:00"),
}


def test_no_mimic_fact_is_shown_before_clinicians_could_see_it(workspace, tmp_path):
    cases = [(fact, time) for fact, times in HIDDEN_THEN_SHOWN.items() for time in times]
    twins = {number: datetime.fromisoformat(time) for number, (_, time) in enumerate(cases, 1)}
    for name, (header, *rows) in RECORD.items():
        path = tmp_path / "raw" / f"{name}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join([header, *(row.format(id=id_, day=DAY) for id_ in twins for row in rows)]))
    (workspace.home / "workspace.yaml").write_text(
        f"datasets: {{mimic-iv: {{path: {tmp_path}/raw, delays: {{coding: 2d}}}}}}"
    )
    evidence = evidence_at(Workspace.open(), tmp_path / "raw", twins, tmp_path)
    shown = {case: case[0].encode() in events for case, (events, _) in zip(cases, evidence, strict=True)}
    assert shown == {(fact, time): time == HIDDEN_THEN_SHOWN[fact][1] for fact, time in cases}


@pytest.mark.parametrize("balance", ["true", "false"])
def test_a_cohort_of_one_class_does_not_pass(clinic, balance):
    for stay in clinic.stays[1:]:
        stay["died"] = 0
    # The one death is before T, so the code exists and nobody in the cohort has it.
    clinic.stays[0].update(died=1, left=clinic.stays[0]["admitted"] + timedelta(hours=1))
    clinic.save()
    clinic.edit("n10.yaml", "n: 10", f"n: 10, balance: {balance}")
    result = clinic.try_build()
    faults = result.refused or failures(clinic, build=False)
    assert any("death = 1" in fault or "same answer" in fault for fault in faults.values()), faults


def test_an_ecg_inside_its_clock_margin_is_withheld_and_counted(clinic):
    add_recordings(clinic, [])
    clinic.edit("package.yaml", "if_supplied: true", "margin: 2h")
    clinic.edit("n10.yaml", "n: 10", "n: 80, balance: false")
    for stay, minutes_before_t in zip(clinic.stays, (10, 130), strict=False):
        (clinic.path / f"ecg/{stay['id']}").mkdir(parents=True)
        start = stay["admitted"] + timedelta(hours=24, minutes=-minutes_before_t)
        write_family(ECG, clinic.path / f"ecg/{stay['id']}/r", Patient(stay["id"], 0, "x"), 12, start)
    built = clinic.build()
    arm = built.manifest.arms[0]
    staged = [a.subject for a in built.content.atoms if any(built.atom_folder(arm, a.atom).rglob("*.hea"))]
    assert (staged, built.manifest.files_withheld) == ([clinic.stays[1]["id"]], {ECG: 1})
