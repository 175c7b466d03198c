"""Models on tasks whose anchors lie in several folds."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from medomni.bench.models import built_in
from medomni.bench.models.runner import ModelRunner
from medomni.bench.runners.base import Batch
from medomni.core.built import ANCHORS_FILE, BuiltTask
from medomni.core.contracts.built_task import TRAINING_PREDICTION_TIME
from medomni.core.errors import MedOmniError
from medomni.core.files import file_sha256
from medomni.core.splits import Split
from tests.bench.built import write_task
from tests.bench.models.data import Ward, add_recipe, write_dataset, write_labels

N = 300
FOLD = np.arange(N) % 3


@pytest.fixture(scope="module")
def ward():
    return Ward(N, moment=TRAINING_PREDICTION_TIME)


def folded(workspace, events, truth, *, persons=range(N), cases=None, cross_validated=True, split=None):
    """Everyone is scored, in three folds."""

    def training(folder):
        write_dataset(folder, events, dict.fromkeys(range(N), "held_out"), shards=2)
        labels = pl.DataFrame({"subject_id": range(N), "prediction_time": TRAINING_PREDICTION_TIME})
        write_labels(folder / "labels/death/held_out", labels.with_columns(boolean_value=pl.lit(None, bool)))

    task = write_task(workspace, {"death": (truth + 0).tolist()}, training=training)
    anchors = task.anchors.with_columns(fold=pl.Series(FOLD, dtype=pl.Int32), person=pl.Series(persons))
    anchors.write_parquet(task.folder / ANCHORS_FILE)
    content, manifest = task.content.model_dump(mode="json"), task.manifest.model_dump(mode="json")
    cases = cases or int(truth.sum())
    content["targets"][0]["pool_counts"], content["cross_validated"] = [N - cases, cases], cross_validated
    (task.folder / "content.json").write_text(json.dumps(content | {"split": split and str(split)}))
    manifest["files"] |= {name: file_sha256(task.folder / name) for name in (ANCHORS_FILE, "content.json")}
    (task.folder / "manifest.json").write_text(json.dumps(manifest))
    return Batch(BuiltTask.open(workspace, task.name), None)


def test_no_answer_reaches_the_predictions_of_its_own_fold(workspace, ward):
    truth, runner = ward.truth["binary"], ModelRunner(workspace, "logistic")
    first, flipped = (
        runner.predict(folded(workspace, ward.events, answers, cases=100))
        for answers in (truth, truth ^ (FOLD == 0))
    )
    is_same = first.values["death"] == flipped.values["death"]
    assert (is_same == (FOLD == 0)).all()
    assert "cross-fitted" in first.flags
    assert roc_auc_score(truth, first.values["death"]) > 0.75


@pytest.mark.parametrize("model", ["gbm", "logistic"])
def test_folds_that_differ_in_prevalence_get_the_same_level_of_risk(workspace, ward, model):
    """With nothing to learn, a fit predicts the others' prevalence, which here would give an AUC of 0.25."""
    truth = np.random.default_rng(0).random(N) < np.array([0.1, 0.3, 0.6])[FOLD]
    events = ward.events.filter(code="UNIT").with_columns(text_value=pl.lit("the same"))
    risks = ModelRunner(workspace, model).predict(folded(workspace, events, truth)).values["death"]
    assert np.unique(risks) == pytest.approx([truth.mean()])


def test_a_site_that_is_scored_in_turn_does_not_even_lend_its_prevalence(workspace, ward):
    truth, runner = ward.truth["binary"], ModelRunner(workspace, "logistic")
    first, sicker = (
        runner.predict(folded(workspace, ward.events, answers, split=Split(by="site"))).values["death"]
        for answers in (truth, truth | (FOLD == 0))
    )
    assert ((first == sicker) == (FOLD == 0)).all()


def test_a_model_that_one_feature_beats_is_flagged(workspace, ward, monkeypatch):
    batch, flag = folded(workspace, ward.events, ward.risk > -1), "one feature ranks death better"
    assert flag not in ModelRunner(workspace, "logistic").predict(batch).flags
    monkeypatch.setattr(built_in, "calibrated", lambda kind, calibration, scores: scores % 1)
    assert flag in ModelRunner(workspace, "logistic").predict(batch).flags


def test_a_person_in_two_folds_stops_the_run(workspace, ward):
    batch = folded(workspace, ward.events, ward.truth["binary"], persons=np.arange(N) // 2)
    with pytest.raises(MedOmniError, match="a person in two folds"):
        ModelRunner(workspace, "logistic").predict(batch)


def test_an_outside_recipe_gets_each_fold_with_only_the_others_answers(workspace, ward):
    add_recipe(
        workspace,
        "learned = pl.read_parquet([*labels.glob('train/*'), *labels.glob('tuning/*')])\n"
        "events = pl.read_parquet(dataset / 'data/held_out/*.parquet')\n"
        "assert set(events['subject_id']) == set(rows['subject_id']) and learned.height == 200\n"
        "assert not any(dataset.parents[2].rglob('predictions.parquet'))\n"
        "learned, odd = pl.read_parquet(labels / 'train/*'), pl.col('boolean_value') * 1e-6\n"
        "rows = rows.with_columns(predicted_boolean_probability=learned['boolean_value'].mean() + odd)",
    )
    truth = np.random.default_rng(0).random(N) < np.array([0.1, 0.3, 0.6])[FOLD]
    risks = ModelRunner(workspace, "outside").predict(folded(workspace, ward.events, truth)).values["death"]
    assert risks == pytest.approx(truth.mean(), abs=1e-5)
    assert roc_auc_score(truth, risks > truth.mean() + 1e-7) == pytest.approx(0.5, abs=0.1)


def test_an_outside_recipe_gets_no_answer_where_only_built_in_models_take_turns(workspace, ward):
    add_recipe(workspace, "")
    batch = folded(workspace, ward.events, ward.truth["binary"], cross_validated=False)
    with pytest.raises(MedOmniError, match="Too few training patients: 0 in class 0"):
        ModelRunner(workspace, "outside").predict(batch)
