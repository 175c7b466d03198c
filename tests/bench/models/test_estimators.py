"""Scikit-learn's estimators as models."""

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from medomni.bench.meds_dev.run import run_model
from medomni.bench.models.estimator import of_estimators
from medomni.bench.models.predicting import leading_features, predict
from medomni.bench.models.training import train
from medomni.core.errors import MedOmniError
from tests.bench.models.data import Ward

RECIPE = """
metadata: {description: A forest, contacts: [{name: Tests}]}
commands:
  supervised:
    train: python:medomni.bench.models.stages:train_estimator
    predict: python:medomni.bench.models.stages:predict_estimator
"""
OWN_CLASS = """
from sklearn.ensemble import RandomForestClassifier

class Forest(RandomForestClassifier):
    pass

classifier = Forest(20, min_samples_leaf=5)
"""


@pytest.fixture(scope="module")
def ward():
    return Ward()


def test_a_folder_with_an_estimator_is_a_model(workspace, tmp_path, ward):
    (folder := workspace.content / "models/forest").mkdir(parents=True)
    (folder / "model.yaml").write_text(RECIPE)
    (folder / "estimator.py").write_text(OWN_CLASS)
    dataset, labels = ward.write(tmp_path)
    predicted = run_model("forest", dataset, tmp_path / "out", labels_dir=labels, workspace=workspace)[-1]
    rows = pl.read_parquet(predicted / "predictions.parquet")
    assert roc_auc_score(rows["boolean_value"], rows["predicted_boolean_probability"]) > 0.75


def test_a_pickle_is_read_only_when_asked_and_a_seed_repeats_the_fit(tmp_path, ward):
    data, model = ward.write(tmp_path, "numeric"), of_estimators(regressor=ExtraTreesRegressor(10))
    first, again = (train(model, *data, tmp_path / name) for name in ("model", "again"))
    assert first.importance == again.importance
    assert leading_features(first, 1)[0]["feature"].startswith("LACTATE")
    with pytest.raises(MedOmniError, match="pickled estimator"):
        predict(tmp_path / "model", *data, tmp_path / "out.parquet")
    predict(tmp_path / "model", *data, tmp_path / "out.parquet", allow_pickle=True)
    rows = pl.read_parquet(tmp_path / "out.parquet")
    assert np.abs(rows["float_value"] - rows["predicted_float_value"]).mean() < 9  # A constant gives 14.5.
    with pytest.raises(MedOmniError, match="target needs a `regressor`"):
        train(of_estimators(LinearSVC()), *data, tmp_path / "wrong")
