import gzip
import json
import shutil
from datetime import datetime
from unittest.mock import Mock

import meds
import polars as pl
import pyarrow.parquet as pq
import pytest

from medomni.core.contracts.dataset import DatasetPackage
from medomni.core.contracts.workspace import DatasetCopy
from medomni.core.errors import MedOmniError
from medomni.core.loading import loader
from medomni.core.loading.copy import Copy
from medomni.core.loading.loader import load
from medomni.core.loading.package import find_package
from medomni.studio.data import check_copy, connect, load_dataset
from medomni.studio.preview.dummy import write_dummy

CODE = pl.col("code")


@pytest.mark.usefixtures("with_shared_cache")
def test_the_demo_is_valid_meds_in_the_published_spelling(workspace, real_data):
    table = load_dataset(workspace, "mimic-iv", real_data / "mimic-iv-demo")
    for shard in table.shards:
        meds.DataSchema.validate(pq.read_table(shard))
    meds.CodeMetadataSchema.validate(pq.read_table(table.root / meds.code_metadata_filepath))
    meds.SubjectSplitSchema.validate(pq.read_table(table.root / meds.subject_splits_filepath))
    meds.DatasetMetadataSchema.validate(json.loads((table.root / meds.dataset_metadata_filepath).read_text()))

    ours, published = (
        table.scan().collect(),
        pl.read_parquet(real_data / "mimic-iv-demo-rebuilt/meds/data/*/*.parquet"),
    )
    # The published ETL keeps a blank unit, where we write UNK.
    published = published.with_columns(CODE.str.replace(r"// +$", "//UNK"))
    shared = CODE.str.contains(
        r"^(LAB//5\d{4}//|HOSPITAL_|ICU_|MEDS_|GENDER|DIAGNOSIS|ED_|TRANSFER|INFUSION_(START|END))"
    )
    assert set(ours.filter(shared).select("subject_id", "code").rows()) == set(
        published.filter(shared).select("subject_id", "code").rows()
    )
    # The published ETL times a lab by its draw, and merges equal rows.
    labs = [
        set(
            frame.filter(CODE.str.contains(r"^LAB//5\d{4}//"))
            .select("subject_id", time, "code", "numeric_value")
            .rows()
        )
        for frame, time in ((ours, "occurred_at"), (published, "time"))
    ]
    assert labs[0] == labs[1]
    births = [
        frame.filter(CODE == "MEDS_BIRTH").select("subject_id", "time").sort("subject_id")
        for frame in (ours, published)
    ]
    assert births[0].equals(births[1])
    assert (ours["occurred_at"] <= ours["time"]).all()


@pytest.mark.usefixtures("with_shared_cache")
def test_no_vitaldb_outcome_is_timed_before_the_case_ends(workspace, real_data):
    table = load_dataset(workspace, "vitaldb", real_data / "vitaldb")
    cases = pl.read_csv(real_data / "vitaldb/clinical_data.csv", columns=["caseid", "subjectid", "caseend"])
    late = table.scan().filter(CODE.str.contains("ICU_DAYS|DEATH|DISCHARGE|intraop_")).collect()
    late = late.join(cases, left_on="subject_id", right_on="caseid")
    assert late["subject_id"].n_unique() == 6388
    assert ((late["time"] - datetime(2100, 1, 1)).dt.total_seconds() >= late["caseend"]).all()
    splits = pl.read_parquet(table.root / "metadata/subject_splits.parquet").join(
        cases, left_on="subject_id", right_on="caseid"
    )
    assert splits.group_by("subjectid").agg(pl.col("split").n_unique())["split"].max() == 1


def test_editions_and_their_policies(workspace, real_data, tmp_path):
    def recognised():
        checked = check_copy(workspace, "mimic-iv", tmp_path / "download")
        return checked.edition, checked.policy.routes.cloud

    copy = tmp_path / "download/physionet.org/files/mimiciv/3.1"
    shutil.copytree(real_data / "mimic-iv-demo", copy, copy_function=shutil.copyfile)
    copy.chmod(0o755)
    assert recognised() == ("demo-2.2", "allow")
    patients = copy / "hosp/patients.csv.gz"
    patients.write_bytes(
        gzip.compress(gzip.decompress(patients.read_bytes()) + b"19999999,F,50,2150,2014 - 2016,\n")
    )
    assert recognised() == ("unrecognised", "deny")
    for changes, edition in (("MIMIC-IV v2.2", "2.2"), ("MIMIC-IV v3.1\nMIMIC-IV v2.2", "3.1")):
        (copy / "CHANGELOG.txt").write_text(changes)
        assert recognised() == (edition, "conditional")
    shutil.copytree(copy, copy.with_name("2.2"))
    with pytest.raises(MedOmniError, match="twice"):
        recognised()


def test_a_meds_folder_needs_no_package_and_gets_the_strictest_policy(workspace, real_data):
    checked = connect(workspace, "ours", real_data / "mimic-iv-demo-meds")
    assert (checked.subjects, checked.policy.routes.cloud) == (20, "deny")
    with pytest.raises(MedOmniError, match="Did you mean 'mimic-iv'"):
        connect(workspace, "mimic", real_data / "mimic-iv-demo")


@pytest.fixture
def dummy(workspace, tmp_path):
    write_dummy(workspace, "mimic-iv", tmp_path / "dummy", subjects=40)
    return tmp_path / "dummy"


def test_dummy_data_is_dummy_only_until_it_is_changed(workspace, dummy):
    assert check_copy(workspace, "mimic-iv", dummy).edition == "dummy"
    (dummy / "hosp/omr.csv.gz").unlink()
    assert check_copy(workspace, "mimic-iv", dummy).edition == "unrecognised"
    with pytest.raises(MedOmniError, match="not dummy data"):
        write_dummy(workspace, "mimic-iv", dummy)


def test_the_shard_count_changes_no_event(workspace, dummy, tmp_path):
    tables = []
    for shard_bytes in (10**9, 10**5):
        out = tmp_path / str(shard_bytes)
        out.mkdir()
        load(Copy(find_package(workspace, "mimic-iv"), DatasetCopy(path=dummy)), out, shard_bytes=shard_bytes)
        shards = sorted(out.glob("data/*/*.parquet"))
        tables.append((len(shards), pl.read_parquet(shards).sort("subject_id", maintain_order=True)))
    assert tables[0][0] < tables[1][0]
    assert tables[0][1].equals(tables[1][1])


def test_a_wide_table_gets_more_shards_but_not_for_ever_more():
    def shards(columns):
        rules = [{"code": f"C{i}", "known": "static", "value": f"c{i}"} for i in range(columns)]
        tables = {"rows": {"file": "rows", "events": rules}}
        config = DatasetPackage(description="", subjects="rows", subject="id", tables=tables)
        return loader._shard_count(Mock(package=Mock(config=config)), {"rows": 1000}, 100)

    assert [*map(shards, (1, 10, 40, 100, 300))] == [10, 10, 40, 100, 100]


def test_when_mimic_facts_become_known(workspace, tmp_path):
    day = "2150-03-03"
    tables = {
        "hosp/patients": "subject_id,gender,anchor_age,anchor_year,dod\n1,F,60,2150,2150-03-06",
        "hosp/admissions": (
            "subject_id,hadm_id,admittime,dischtime,deathtime,hospital_expire_flag,admission_type,admission_location,"
            "discharge_location,insurance,language,marital_status,race,edregtime,edouttime\n"
            "1,9,2150-03-02 08:00:00,2150-03-06 00:00:00,2150-03-06 17:00:00,1,URGENT,ED,DIED,,,,,,"
        ),
        "hosp/labevents": (
            "subject_id,hadm_id,itemid,charttime,storetime,value,valuenum,valueuom,comments\n"
            f"1,9,1,{day} 10:00:00,{day} 12:00:00,1,1,u,\n1,9,2,{day} 14:00:00,{day} 13:40:00,1,1,u,\n"
            f"1,9,3,{day} 10:00:00,,1,1,u,"
        ),
        "hosp/omr": f"subject_id,chartdate,result_name,result_value\n1,{day},Blood Pressure,120/80",
        "hosp/procedures_icd": f"subject_id,hadm_id,chartdate,icd_code,icd_version\n1,9,{day},0066,9",
    }
    for name, text in tables.items():
        (tmp_path / "raw" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "raw" / f"{name}.csv").write_text(text)
    (workspace.home / "workspace.yaml").write_text(
        f"datasets: {{mimic-iv: {{path: {tmp_path}/raw, delays: {{coding: 2d}}}}}}"
    )
    events = load_dataset(workspace.open(), "mimic-iv").scan().collect()
    assert {
        code: time and str(time)[5:]
        for code, time in events.select("code", "time").rows()
        if code != "MEDS_BIRTH"
    } == {
        "GENDER//F": None,
        "HOSPITAL_ADMISSION//URGENT//ED": "03-02 08:00:00",
        "LAB//1//u": "03-03 12:00:00",
        "LAB//2//u": "03-03 14:00:00",
        "LAB//3//u": "03-04 10:00:00",
        "Blood Pressure": "03-03 23:59:59",
        "HOSPITAL_DISCHARGE//DIED": "03-06 17:00:00",
        "MEDS_DEATH": "03-06 17:00:00",
        "PROCEDURE//ICD//9//0066": "03-08 17:00:00",
    }
