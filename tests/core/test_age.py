from datetime import datetime

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from medomni.core.age import age_in_years

moments = st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1))


@given(moments, moments)
@example(datetime(2000, 2, 29, 23), datetime(2018, 2, 28, 23))
@example(datetime(2000, 2, 29, 23), datetime(2018, 3, 1))
@example(datetime(1950, 6, 1, 23, 59), datetime(2020, 6, 1, 1))
def test_age_counts_birthdays(born, at):
    expected = at.year - born.year - ((at.month, at.day) < (born.month, born.day))
    microseconds = np.array([born, at], "datetime64[us]").astype(np.int64)
    assert age_in_years(born, at) == age_in_years(microseconds[:1], microseconds[1:])[0] == expected


def test_no_birth_gives_no_age():
    assert np.isnan(age_in_years([None], [datetime(2020, 1, 1)])).all()
