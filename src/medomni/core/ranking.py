"""How well values put two classes in order, for checks and cards. A task's scores come from Bench."""

import numpy as np
from numpy.typing import NDArray

from medomni.core.timeline.series import Floats


def auc(values: Floats, is_positive: NDArray[np.bool_], weights: Floats | float = 1.0) -> float:
    """The weighted share of (positive, negative) pairs that are in order. A tie counts one half."""
    levels, level = np.unique(values, return_inverse=True)
    yes, no = (np.bincount(level, weights * side, len(levels)) for side in (is_positive, ~is_positive))
    return float(yes @ (np.cumsum(no) - no / 2) / (yes.sum() * no.sum()))
