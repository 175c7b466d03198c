"""A patient's age, as evidence, models and labels all count it."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

Times = date | Sequence[date | None] | NDArray[np.datetime64] | NDArray[np.int64]

AGE = "AGE"  # The code of an age that a dataset states, or that evidence shows for a birth.


def age_in_years(born: Times, at: Times) -> NDArray[np.float64]:
    """How many birthdays have come by `at`. Both are datetimes, or microseconds; NaN where one is missing.

    Whole years, since a fraction would tell the day of the year on which `at` falls.
    """
    birth, now = (np.asarray(times, "datetime64[us]").astype("datetime64[D]") for times in (born, at))
    birth_month, month = birth.astype("datetime64[M]"), now.astype("datetime64[M]")
    months = (month - birth_month) / np.timedelta64(1, "M") - (now - month < birth - birth_month)
    years: NDArray[np.float64] = np.floor(months / 12)
    return years
