"""Any scikit-learn estimator as a learner. It alone is saved as a pickle, which can run code when read."""

import importlib.util
import pickle
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medomni.bench.models.features import Matrix
from medomni.bench.models.learner import Fit, Learner, Problem, Weights
from medomni.bench.models.scaling import fit_scaling, standardised, with_values
from medomni.bench.stats.calibration import log_odds
from medomni.core.errors import MedOmniError
from medomni.core.timeline.series import Floats

FILE_NAME = "estimator.py"
_MODULE = "_medomni_estimator"


def of_estimators(classifier: Any = None, regressor: Any = None) -> Learner:
    """The classifier takes binary targets, and the regressor ordinal and numeric ones."""
    return Learner(partial(_fit, classifier, regressor), _scores, is_dense=True)


def of_folder(folder: Path) -> Learner:
    """From the `classifier` and `regressor` of a model folder's estimator.py."""
    spec = importlib.util.spec_from_file_location(_MODULE, folder / FILE_NAME)
    if not (spec and spec.loader and (folder / FILE_NAME).is_file()):
        raise MedOmniError(f"{folder} has no {FILE_NAME}. Write one that sets `classifier` or `regressor`.")
    # Under a fixed name, so that a pickle finds the classes that the file defines.
    module = sys.modules[_MODULE] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except ModuleNotFoundError as error:
        raise MedOmniError(f"{folder / FILE_NAME}: {error}. Install its package beside MedOmni.") from None
    return of_estimators(getattr(module, "classifier", None), getattr(module, "regressor", None))


def _inputs(matrix: Matrix, weights: Weights) -> NDArray[np.float32]:
    """Each feature's standardised value, with 0 for none; then whether those that can be absent are there."""
    present = with_values(matrix, np.ones(matrix.nnz, np.float32))[:, weights["can_be_absent"]]
    return np.hstack([standardised(matrix, weights).astype(np.float32).toarray(), present.toarray()])


def _fit(classifier: Any, regressor: Any, problem: Problem) -> Fit:
    from sklearn.base import clone  # type: ignore[import-untyped]

    kind, matrix, labels = problem.objective.kind, problem.train.matrix, problem.train.labels
    if kind == "time_to_event":
        raise MedOmniError("An estimator takes no time to event. Use gbm or logistic.")
    role, given = ("classifier", classifier) if kind == "binary" else ("regressor", regressor)
    if not hasattr(given, "get_params"):
        raise MedOmniError(f"A {kind} target needs a `{role}`. Set it to a scikit-learn estimator.")
    estimator = clone(given)
    unseeded = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, problem.seed))
    counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
    weights = {**fit_scaling(matrix, problem.features), "can_be_absent": counts < len(labels)}
    inputs = _inputs(matrix, weights)
    estimator.fit(inputs, labels.astype(np.int64) if kind == "binary" else labels)
    # Estimators share no measure of importance, so it is how far each input moves with the scores.
    own = _scores_of(estimator, inputs)
    moves = np.abs((own - own.mean()) @ inputs) / np.maximum(inputs.std(axis=0), 1e-9)
    importance = moves[: len(counts)]
    importance[weights["can_be_absent"]] += moves[len(counts) :]
    return Fit({**weights, "pickle": np.frombuffer(pickle.dumps(estimator), np.uint8)}, {}, importance)


def _scores_of(estimator: Any, inputs: NDArray[np.float32]) -> Floats:
    if not len(inputs):
        return np.empty(0)
    if hasattr(estimator, "predict_proba"):
        scores = log_odds(estimator.predict_proba(inputs)[:, 1].astype(float))
    else:
        scores = getattr(estimator, "decision_function", estimator.predict)(inputs)
    return np.asarray(scores, np.float64).ravel()


def _scores(weights: Weights, matrix: Matrix) -> Floats:
    return _scores_of(pickle.loads(weights["pickle"].tobytes()), _inputs(matrix, weights))


LEARNER = of_estimators()
