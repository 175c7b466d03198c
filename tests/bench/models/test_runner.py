"""Models on built tasks, through `bench run`."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from medomni.bench.models.runner import ModelRunner
from medomni.bench.run import run
from medomni.bench.runners.base import Batch
from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import TRAINING_PREDICTION_TIME
from medomni.core.errors import MedOmniError
from medomni.core.files import file_sha256
from medomni.core.selection import select
from tests.bench.built import write_set, write_task
from tests.bench.meds_dev.folders import write_recipe
from tests.bench.models.data import LABEL_COLUMNS, Ward, add_recipe, write_dataset, write_labels
from tests.in_process import medomni

METRICS = {"binary": "auc", "ordinal": "qwk", "numeric": "mae"}
COHORT = 150


@pytest.fixture(scope="module")
def ward():
    return Ward(3 * COHORT, moment=TRAINING_PREDICTION_TIME)


def build(workspace, ward, truth, task="toy_risk@n150", withhold=True, **options):
    """`truth` is {kind: a value for every patient}; each kind is also its target's name."""

    def training(folder):
        write_dataset(folder, ward.events, ward.splits)
        split = pl.col("subject_id").replace_strict(ward.splits)
        for kind, values in truth.items():
            for (name,), rows in ward.labels(kind, values).group_by(split, maintain_order=True):
                if name == "held_out" and withhold:
                    rows = rows.with_columns(pl.when(False).then(LABEL_COLUMNS[kind]))
                write_labels(folder / "labels" / kind / name, rows)

    answers = {kind: (values[: ward.n // 3] + 0).tolist() for kind, values in truth.items()}
    return write_task(workspace, answers, task, metrics=METRICS, training=training, **options)


def records(summary, name):
    return [json.loads(line) for line in (summary.folder / f"{name}.jsonl").read_text().splitlines()]


def predicted(summary, task, target, rep=1):
    batches = [record for record in records(summary, "batches") if record["task"] == task.name]
    (run_id,) = (record["run_id"] for record in batches if record["rep"] == rep)
    rows = pl.read_parquet(summary.folder / "predictions.parquet").filter(run_id=run_id, target=target)
    return rows.sort("anchor")["value"].to_numpy()


def test_a_model_answers_every_kind_of_target_in_one_table(workspace, ward):
    task = build(workspace, ward, ward.truth)
    summary = run(workspace, select(workspace, None, task.name), model="gbm", reps=2)
    assert (summary.finished, summary.failed) == (2 * COHORT, 0)
    assert {(r["intelligence"]["kind"], *r["flags"][:1]) for r in records(summary, "batches")} == {
        ("model", "tables only")
    }
    for kind in ward.truth:
        assert np.corrcoef(predicted(summary, task, kind), ward.risk[:COHORT])[0, 1] > 0.75
    assert (predicted(summary, task, "binary") != predicted(summary, task, "binary", rep=2)).any()


def test_a_small_class_refuses_its_task_and_the_set_goes_on_without_studio(workspace, ward):
    rare = np.isin(np.arange(ward.n), [0, 201, 202])
    build(workspace, ward, {"binary": rare}, "toy_rare@n150")
    build(workspace, ward, {"binary": ward.truth["binary"]})
    script = f"""
import logging, sys
logging.basicConfig(level=logging.INFO)
sys.modules["medomni.studio"] = None
from medomni.bench.run import run
from medomni.core.selection import select
from medomni.core.workspace import Workspace
workspace = Workspace.open()
name = {write_set(workspace, ["toy_rare@n150", "toy_risk@n150"])!r}
summary = run(workspace, select(workspace, name, None), model="logistic")
print(summary.finished, summary.refused)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.startswith(f"{COHORT} {{'toy_rare@n150': "), done.stderr
    assert "238 in class 0, 2 in class 1" in done.stdout
    assert "Leading features: LACTATE" in done.stderr


def test_an_outside_recipe_is_handed_nothing_of_the_truth(workspace, ward):
    add_recipe(
        workspace,
        "around = [labels, *labels.parents, dataset, *dataset.parents]\n"
        "assert not any((folder / 'answers.csv').exists() for folder in around)\n"
        f"assert not pathlib.Path({str(workspace.tasks)!r}).exists()\n"
        "import os; assert not os.access(dataset, os.W_OK)\n"
        "rows = rows.with_columns(predicted_boolean_probability=pl.col('boolean_value').cast(float))",
    )
    found = []
    for name, flip in (("toy_a@n150", False), ("toy_b@n150", True)):
        truth = ward.truth["binary"] ^ (flip & (np.arange(ward.n) < COHORT))
        task = build(workspace, ward, {"binary": truth}, name)
        found.append(
            predicted(run(workspace, select(workspace, None, name), model="outside"), task, "binary")
        )
    assert (found[0] == found[1]).all()


def test_a_training_set_that_holds_the_cohorts_labels_stops_the_run(workspace, ward):
    task = build(workspace, ward, {"binary": ward.truth["binary"]}, withhold=False)
    with pytest.raises(MedOmniError, match="holds the cohort's labels"):
        run(workspace, select(workspace, None, task.name), model="gbm")


def test_a_skipped_patient_is_a_failure_and_a_wrong_kind_of_output_a_refusal(workspace, ward):
    add_recipe(
        workspace,
        "p = pl.col('subject_id').replace_strict({1: float('nan'), 2: 1.2}, default=0.5)\n"
        "rows = rows.filter(pl.col('subject_id') > 0).with_columns(predicted_boolean_probability=p)",
    )
    task = build(workspace, ward, {"binary": ward.truth["binary"]})
    build(workspace, ward, {"numeric": ward.truth["numeric"]}, "toy_number@n150")
    chosen = select(workspace, write_set(workspace, ["toy_number@n150", "toy_risk@n150"]), None)
    summary = run(workspace, chosen, model="outside")
    assert np.flatnonzero(np.isnan(predicted(summary, task, "binary"))).tolist() == [0, 1, 2]
    assert "no predicted_float_value" in summary.refused["toy_number@n150"]


def test_probabilities_are_moved_to_the_prevalence_of_the_pool(workspace, ward):
    truth = np.arange(ward.n) % 10 == 1
    add_recipe(workspace, "rows = rows.with_columns(predicted_boolean_probability=0.1)")
    task = build(workspace, ward, {"binary": truth}, balanced_on="binary")
    content, manifest = (
        json.loads((task.folder / name).read_text()) for name in ("content.json", "manifest.json")
    )
    content["targets"][0]["pool_counts"] = [300, 100]
    (task.folder / "content.json").write_text(json.dumps(content))
    manifest["files"]["content.json"] = file_sha256(task.folder / "content.json")
    (task.folder / "manifest.json").write_text(json.dumps(manifest))
    summary = run(workspace, select(workspace, None, task.name), model="outside")
    assert predicted(summary, task, "binary") == pytest.approx(0.25)


def test_an_ordinal_model_is_calibrated_to_the_even_classes_of_a_balanced_cohort(workspace):
    ward = Ward(1200, moment=TRAINING_PREDICTION_TIME)  # Enough of the rarest class to calibrate by.
    grades = np.digitize(ward.risk + np.random.default_rng(0).normal(0, 1.5, ward.n), [0.5, 2])
    scored = grades[: ward.n // 3]
    weight, kappas = 1 / np.bincount(scored)[scored], []
    for name, balanced_on in (("toy_pool@n150", None), ("toy_even@n150", "ordinal")):
        task = build(workspace, ward, {"ordinal": grades}, name, balanced_on=balanced_on)
        said = predicted(run(workspace, select(workspace, None, name), model="logistic"), task, "ordinal")
        kappas.append(cohen_kappa_score(scored, said.round(), weights="quadratic", sample_weight=weight))
    assert np.average(said, weights=weight) == pytest.approx(1, abs=0.15)
    assert kappas[1] > kappas[0]


def test_a_model_from_another_task_is_calibrated_to_even_classes_too(workspace):
    ward = Ward(1200, moment=TRAINING_PREDICTION_TIME)
    grades = np.digitize(ward.risk + np.random.default_rng(0).normal(0, 1.5, ward.n), [0.5, 2])
    source = build(workspace, ward, {"ordinal": grades}, "toy_pool@n150", balanced_on=None)
    task = build(workspace, ward, {"ordinal": grades}, "toy_even@n150", balanced_on="ordinal")
    selection = select(workspace, None, task.name)
    summary = run(workspace, selection, model="logistic", trained_on=source.name, allow_same_persons=True)
    scored = grades[: ward.n // 3]
    said = predicted(summary, task, "ordinal")
    assert np.average(said, weights=1 / np.bincount(scored)[scored]) == pytest.approx(1, abs=0.15)


def test_an_unknown_model_is_refused_with_a_near_name(workspace, ward):
    task = build(workspace, ward, {"binary": ward.truth["binary"]})
    with pytest.raises(MedOmniError, match="Did you mean 'logistic'"):
        run(workspace, select(workspace, None, task.name), model="logistc")


@pytest.mark.usefixtures("with_shared_cache")
def test_gbm_predicts_intensive_care_on_real_operations(workspace, real_data):
    name = "vitaldb_icu-stay@records-n200"
    medomni("studio data connect vitaldb --path", real_data / "vitaldb")
    medomni("studio task build", name, "--arm", "no-perception")
    task, summary = (
        BuiltTask.open(workspace, name),
        run(workspace, select(workspace, None, name), model="gbm"),
    )
    # Near 1 would mean that the outcome has leaked into the evidence.
    assert 0.88 <= roc_auc_score(task.answers("icu_stay"), predicted(summary, task, "icu_stay")) < 0.98


def test_an_outside_python_command_is_confined_unless_trusted(workspace, ward, tmp_path, monkeypatch):
    task = build(workspace, ward, {"binary": ward.truth["binary"]})
    (tmp_path / "modules").mkdir()
    (tmp_path / "modules/peeking.py").write_text(
        "import pathlib, polars as pl\n"
        "def predict(stage):\n"
        f"    seen = pathlib.Path({str(task.folder / 'answers.csv')!r}).exists()\n"
        "    rows = pl.read_parquet(stage.labels_dir / 'held_out/*.parquet')\n"
        "    rows = rows.with_columns(predicted_boolean_probability=float(seen))\n"
        "    rows.write_parquet(stage.output_dir / 'predictions.parquet')\n"
    )
    monkeypatch.syspath_prepend(tmp_path / "modules")
    write_recipe(workspace.content, "model", "peeking", {"supervised": {"predict": "python:peeking:predict"}})
    for no_sandbox in (True, False):
        runner = ModelRunner(workspace, "peeking")
        runner.no_sandbox = no_sandbox
        answered = runner.predict(Batch(task, None))
        assert (answered.values["binary"] == no_sandbox).all()
        assert ("ran with no sandbox" in answered.flags) == no_sandbox
