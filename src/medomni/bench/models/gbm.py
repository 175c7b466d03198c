"""Gradient-boosted trees.

Each booster has one thread, and the candidates run side by side. LightGBM's own threads spin while they
wait, which stalls a busy machine, and their number changes the result.
"""

import lightgbm
import numpy as np
from scipy import sparse

from medomni.bench.models.features import Matrix
from medomni.bench.models.learner import Fit, Problem, Weights
from medomni.core.cluster import on_threads
from medomni.core.timeline.series import Floats

LOSSES = {"binary": "binary", "ordinal": "l2", "number": "l1"}
LEARNING_RATE = 0.05
MIN_TREES, UNTUNED_TREES, MAX_TREES, PATIENCE = 50, 100, 1000, 30
LEAVES = ((4, 0), (16, 400), (64, 20_000))  # Each with the training samples that it needs.
NEAR_ZERO = 1e-30


def _for_lightgbm(matrix: Matrix) -> sparse.csr_matrix:
    """It takes every zero for a missing value, so a measured zero becomes almost zero."""
    values = np.where(matrix.data == 0, np.float32(NEAR_ZERO), matrix.data)
    return sparse.csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)


def fit(problem: Problem) -> Fit:
    n_samples, n_features = problem.train.matrix.shape
    shared = {
        "objective": LOSSES[problem.objective.kind],
        "learning_rate": LEARNING_RATE,
        "min_data_in_leaf": int(np.clip(n_samples // 25, 1, 20)),
        "lambda_l2": 5,
        "feature_fraction": float(np.clip(30 / n_features, 0.2, 0.8)),
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "max_bin": 127,
        "bin_construct_sample_cnt": 30_000,
        "zero_as_missing": True,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "seed": problem.seed % 2**31,
        "verbosity": -1,
    }
    train = lightgbm.Dataset(_for_lightgbm(problem.train.matrix), problem.train.labels, params=shared)
    train.construct()
    tuning = None
    if problem.tuning:
        tuning = train.create_valid(
            _for_lightgbm(problem.tuning.matrix), problem.tuning.labels, params=shared
        )
        tuning.construct()
    candidates = [leaves for leaves, needed in LEAVES if n_samples >= needed][: None if tuning else 1]
    grown = on_threads(lambda leaves: _grow(shared | {"num_leaves": leaves}, train, tuning), candidates)
    _, trees, booster = min(grown, key=lambda result: result[0])
    return Fit(
        {"trees": np.frombuffer(booster.model_to_string(num_iteration=trees).encode(), np.uint8)},
        {"leaves": booster.params["num_leaves"], "trees": trees},
        booster.feature_importance("gain", trees).astype(np.float64),
    )


def _grow(
    params: dict[str, object], train: lightgbm.Dataset, tuning: lightgbm.Dataset | None
) -> tuple[float, int, lightgbm.Booster]:
    """Add trees until the tuning loss stops falling; return its lowest and the number of trees there."""
    booster = lightgbm.Booster(params, train)  # In this thread, since LightGBM's verbosity is per thread.
    if tuning is None:
        for _ in range(UNTUNED_TREES):
            booster.update()
        return np.inf, UNTUNED_TREES, booster
    booster.add_valid(tuning, "tuning")
    best = (np.inf, MIN_TREES)
    for trees in range(1, MAX_TREES + 1):
        booster.update()
        if trees >= MIN_TREES:
            best = min(best, (booster.eval_valid()[0][2], trees))
        if trees >= best[1] + PATIENCE:
            break
    return *best, booster


def scores(weights: Weights, matrix: Matrix) -> Floats:
    booster = lightgbm.Booster(model_str=weights["trees"].tobytes().decode())
    return np.asarray(booster.predict(_for_lightgbm(matrix), raw_score=True, num_threads=1))
