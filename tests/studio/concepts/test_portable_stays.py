"""The portable tasks on an export with its own codes and units, against answers worked out by hand."""

from datetime import datetime, timedelta

import polars as pl
import pytest

from medomni.core.meds.labels import read_labels
from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import compile_task
from medomni.studio.build.cohorts.datasets import Datasets
from medomni.studio.build.cohorts.definition import find_task
from medomni.studio.build.cohorts.listing import buildable_tasks
from medomni.studio.build.cohorts.pool import answer, find_pool
from medomni.studio.build.export import export_labels
from medomni.studio.build.sets import build
from medomni.studio.data import connect
from tests.clinic import write_csv

START, HOUR = datetime(2023, 1, 1, 7, 20), timedelta(hours=1)
PACKAGE = """
description: A unit.
subjects: stays
subject: id
tables:
  stays:
    file: stays
    times: [came, left]
    numbers: [died]
    events:
      - {code: IN, known: came}
      - {code: YEARS, known: came, value: years}
      - {code: "SEX//{sex}", known: came}
      - {code: OUT, known: left, needs: left}
      - {code: MEDS_DEATH, known: left, where: died = 1}
  labs:
    file: labs
    times: [drawn, reported]
    events: [{code: KREA, known: reported, occurred: drawn, value: result}]
"""
MAPPING = """
concepts:
  {icu_admission: IN, icu_discharge: OUT, age: YEARS, female: SEX//K, male: SEX//M,
   creatinine: {codes: KREA, unit: umol/L}}
"""
# In hours: the admission, the discharge, and whether it was a death.
STAYS = {
    "late result": [(0, 30, 0)],
    "moved twice": [(0, 10, 0), (10, 40, 0), (40, 70, 1)],
    "no length": [(0, 0, 0), (50, 80, 1)],
    "open": [(0, None, 0)],
}
# Drawn, reported, and the result. The rise of 26.5 is KDIGO's limit in this unit.
LABS = {"late result": [(1, 2, 88.4), (20.5, 26, 114.9)], "open": [(1, 2, 80), (40, 40, 80)]}


@pytest.fixture
def unit(workspace, tmp_path):
    stays = [
        {"id": who, "came": START + came * HOUR, "left": None if left is None else START + left * HOUR}
        | {"died": died, "years": 50 + len(who), "sex": "KM"[len(theirs) % 2]}
        for who, theirs in STAYS.items()
        for came, left, died in theirs
    ]
    labs = [
        {"id": who, "drawn": START + drawn * HOUR, "reported": START + reported * HOUR, "result": result}
        for who, theirs in LABS.items()
        for drawn, reported, result in theirs
    ]
    write_csv(tmp_path / "copy/stays.csv", stays)
    write_csv(tmp_path / "copy/labs.csv", labs)
    (folder := workspace.content / "datasets/unit").mkdir(parents=True)
    (folder / "package.yaml").write_text(PACKAGE)
    (folder / "concepts.yaml").write_text(MAPPING)
    connect(workspace, "unit", tmp_path / "copy")
    return Workspace.open(workspace.home)


def answers(workspace, name):
    task = compile_task(find_task(workspace, f"unit_{name}@all"))
    table = Datasets(workspace).table_for(task)
    who, rows = dict(table.copy.text_ids().rows()), find_pool(workspace, task, table).rows
    rows = rows.select("subject", pl.col("time").cast(pl.Datetime), answer(task.targets[0]))
    return {(who[subject], (time - START) / HOUR): value for subject, time, value in rows.rows()}


def test_a_stay_that_begins_as_another_ends_is_a_stay_of_its_own(unit):
    assert answers(unit, "icu-death") == {
        ("late result", 24): 0,
        ("moved twice", 34): 0,
        ("moved twice", 64): 1,
        ("no length", 74): 1,
    }
    assert answers(unit, "remaining-stay") == {
        (who, hour): left - hour
        for who, stays in STAYS.items()
        for came, left, _ in stays
        for hour in range(came + 1, left or 0)
    }


def test_a_rise_in_micromoles_counts_from_its_draw(unit):
    assert answers(unit, "kidney-injury") == {("late result", hour): hour >= 15 for hour in range(6, 21)}


def test_an_export_leads_back_to_text_ids_and_subgroups_come_from_concepts(unit, tmp_path):
    task, out = "unit_time-to-death@all", tmp_path / "labels"
    (built,) = build(unit, select(unit, task=task), ("no-perception",), training=False).built
    export_labels(unit, task, out)
    ids = pl.read_parquet(out / "source_ids.parquet")
    labels = read_labels(out / "death").join(ids, on="subject_id").drop("subject_id")
    assert sorted((who, (t - START) / HOUR, hours, event) for t, hours, event, who in labels.rows()) == [
        ("late result", 24, 6, 2),
        ("moved twice", 34, 6, 2),
        ("moved twice", 64, 6, 1),
        ("no length", 74, 6, 1),
        ("open", 24, 16, 0),
    ]
    anchors = built.anchors.join(ids, left_on="subject", right_on="subject_id")
    assert set(anchors.select("source_id", "sex", "age").rows()) == {
        (who, "female" if who == "no length" else "male", 50 + len(who)) for who in STAYS
    }


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["mimic-iv", "omop", "eicu"])
def test_each_listed_portable_task_has_patients_in_the_dummy_data(workspace, dataset):
    datasets = Datasets(workspace)
    listed = [t.name for t in buildable_tasks(workspace) if t.is_portable and t.template.dataset == dataset]
    assert len(listed) >= 5
    for name in listed:
        task = compile_task(find_task(workspace, f"{name}-dummy"))
        task.check_codes(table := datasets.table_for(task))
        assert find_pool(workspace, task, table).rows[answer(task.targets[0])].n_unique() > 1, name
