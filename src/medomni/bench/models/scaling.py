"""Puts features on one scale, for the learners that need it. It is fitted on the training split."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from medomni.bench.models.features import Matrix
from medomni.bench.models.learner import Weights
from medomni.core.contracts.saved_model import Feature

TAIL = 0.005  # Values beyond this share of either end are drawn in.


def fit_scaling(matrix: Matrix, features: Sequence[Feature]) -> Weights:
    logged = np.array([feature.summary in ("count", "hours_since") for feature in features])
    by_column, scaling = matrix.tocsc(), np.zeros((4, len(features)))
    for column, values in enumerate(np.split(by_column.data, by_column.indptr[1:-1])):
        if len(values):
            ordered = np.sort(np.log1p(values) if logged[column] else values).astype(np.float64)
            low, high = ordered[[int(TAIL * len(values)), -1 - int(TAIL * len(values))]]
            ordered = ordered.clip(low, high)
            scaling[:, column] = low, high, ordered.mean(), 1 / ordered.std() if high > low else 0
    return {"logged": logged, "scaling": scaling}


def standardised(matrix: Matrix, weights: Weights) -> Matrix:
    """Absent entries stay absent, which now stands for the mean."""
    columns, values = matrix.indices, matrix.data.astype(np.float64)
    low, high, mean, inverse_spread = weights["scaling"]
    np.log1p(matrix.data, out=values, where=weights["logged"][columns])
    np.maximum(values, low[columns], out=values)
    np.minimum(values, high[columns], out=values)
    values -= mean[columns]
    values *= inverse_spread[columns]
    return with_values(matrix, values)


def with_values(matrix: Matrix, values: NDArray[np.floating]) -> Matrix:
    return Matrix((values, matrix.indices, matrix.indptr), matrix.shape)
