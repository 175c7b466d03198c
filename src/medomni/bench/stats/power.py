"""How many persons it takes to detect a difference."""

import math

from scipy.special import ndtri

from medomni.bench.stats.intervals import Z

POWER = 0.8
WORTH_DETECTING = 0.2  # Of the way from chance to perfect: 0.1 in AUC.
DETECTABLE = Z + float(ndtri(POWER))  # The standard errors in a difference that is found with that power.


def persons_needed(difference: float, error: float, persons: int, size: float) -> int:
    """To detect `difference`, where `persons` of this mix give the standard error `error`.

    They are worth `size` degrees of freedom. A small sample pays for estimating its own variance.
    """
    return math.ceil(persons * ((DETECTABLE * error / difference) ** 2 + Z**2 / size))
