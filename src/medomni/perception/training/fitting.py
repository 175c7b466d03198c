"""Fits boosted trees to one label, and measures how well predictions rank held-out patients."""

import numpy as np
from numpy.typing import NDArray

from medomni.perception.encoders.trained import Matrix

Floats = NDArray[np.float64]

ROUNDS = 300
RESAMPLES = 1000
# Many small steps, each on a few features, suit hundreds of related measurements and few patients.
_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.04,
    "num_leaves": 24,
    "min_data_in_leaf": 10,
    "lambda_l2": 3,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,  # So that any machine makes the same trees.
    "seed": 0,
    "verbose": -1,
}


def fit(rows: Matrix, answers: Floats) -> str:
    """The trees, in LightGBM's text form."""
    import lightgbm

    settings = _SETTINGS | {"feature_fraction": min(max(0.1, 10 / rows.shape[1]), 1)}
    return lightgbm.train(
        settings, lightgbm.Dataset(rows, answers, params=settings), ROUNDS
    ).model_to_string()


def auc_with_interval(risks: Floats, answers: Floats, persons: NDArray[np.int64]) -> tuple[float, ...]:
    """The AUC, and its 95% interval by the Bayesian bootstrap of persons. Both classes must be present."""
    levels, level = np.unique(risks, return_inverse=True)
    distinct, person = np.unique(persons, return_inverse=True)

    def auc(weights: Floats) -> float:
        yes, no = (np.bincount(level, weights * side, len(levels)) for side in (answers, 1 - answers))
        return float(yes @ (np.cumsum(no) - no / 2) / (yes.sum() * no.sum()))

    random = np.random.default_rng(0)
    again = [auc(random.exponential(size=len(distinct))[person]) for _ in range(RESAMPLES)]
    return auc(np.ones(len(risks))), *np.percentile(again, [2.5, 97.5]).tolist()
