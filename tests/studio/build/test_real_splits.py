"""Five folds and a held-out department on the real VitalDB, from build to score."""

import polars as pl
import pytest

from medomni.core.built import BuiltTask
from medomni.core.workspace import Workspace
from medomni.studio.data import connect
from tests.in_process import medomni

pytestmark = pytest.mark.slow

COHORT = """version: "1.0"
anchor: {event: SURGERY_END}
input: {codes: [AGE, CASE//asa, SURGERY_DURATION]}
select: {n: all, sample: 20}
"""
BY_DEPARTMENT = """split: {by: department, test: Thoracic surgery}
attributes: {department: {codes: "CASE//department//*"}}"""


@pytest.mark.parametrize("split", ["split: {folds: 5}", BY_DEPARTMENT], ids=["folds", "department"])
def test_a_split_runs_to_a_score(workspace, real_data, split):
    connect(workspace, "vitaldb", real_data / "vitaldb")
    path = workspace.content / "datasets/vitaldb/tasks/vitaldb_icu-stay/cohorts/mine.yaml"
    path.parent.mkdir(parents=True)
    path.write_text(COHORT + split)
    name = "vitaldb_icu-stay@mine"
    medomni(f"studio task build {name} --arm no-perception")

    task = BuiltTask.open(Workspace.open(workspace.home), name)
    cases = pl.read_csv(next((real_data / "vitaldb").glob("clinical_data.csv*")), infer_schema=False)
    cases = cases.with_columns(pl.col("caseid", "icu_days").cast(pl.Int64))
    rows = task.anchors.with_columns(task.anchor_answers).join(
        cases, left_on="subject", right_on="caseid", suffix="_raw"
    )
    assert (rows["icu_stay"] == (rows["icu_days"] > 0).cast(pl.Float64)).all()
    assert rows["subjectid"].is_unique().all() and len(task.content.atoms) == 20
    if split == BY_DEPARTMENT:
        assert set(rows["department"]) == set(rows["department_raw"]) == {"Thoracic surgery"}
        cases = cases.filter(department="Thoracic surgery")
    else:
        assert rows["fold"].n_unique() == 5
    assert len(rows) > 0.95 * cases["subjectid"].n_unique()

    medomni(f"bench run --model logistic --task {name}")
    medomni(f"bench score --task {name}")
    score = pl.read_ndjson(workspace.home / "results.jsonl").filter(metric="auc").row(0, named=True)
    assert score["n_atoms"] == len(rows) and score["value"] > 0.6
