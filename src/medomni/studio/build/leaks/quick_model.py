"""A quick model, to say how much each fact that is taken on trust adds to the rest of the evidence."""

from collections.abc import Sequence

import numpy as np

from medomni.core.timeline.series import Floats
from medomni.studio.build.leaks.ranks import Bools, auc, ranks

MOST_FEATURES = 60  # Of the proved evidence, and again of each fact.
_PENALTY = 10.0


def _standardised(x: Floats) -> Floats:
    ranked = ranks(x)
    spread = float(np.nanstd(ranked)) if not np.isnan(x).all() else 0
    return np.nan_to_num((ranked - np.nanmean(ranked)) / spread) if spread else np.zeros(len(x))


def _score(columns: Sequence[Floats], is_positive: Bools) -> float:
    """The AUC of a ridge regression, with each patient predicted from all the others."""
    if not columns:
        return 0.5
    x, y = np.column_stack(columns), is_positive - is_positive.mean()
    weights = np.linalg.solve(x.T @ x + _PENALTY * np.eye(len(columns)), x.T).T
    leverage = (weights * x).sum(axis=1)
    left_out = (x @ (weights.T @ y) - leverage * y) / (1 - leverage)
    return max(0.5, auc(ranks(left_out.round(9)), is_positive))


def gains(proved: Sequence[Floats], facts: Sequence[Sequence[Floats]], is_positive: Bools) -> list[float]:
    """For each fact, the AUC with its features and the proved ones, less that with the proved ones alone."""
    base = [_standardised(x) for x in proved]
    alone = _score(base, is_positive)
    return [round(_score([*base, *map(_standardised, fact)], is_positive) - alone, 3) for fact in facts]
