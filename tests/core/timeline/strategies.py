"""Small ranges, so that ties, window edges and missing values are the usual case."""

import random

from hypothesis import strategies as st

from medomni.core.timeline.predicates import AllOf, AnyEvent, AnyOf, Match, RecordEdge
from tests.core.timeline.oracle import Row

SUBJECTS = (-5, 1, 2, 2**62)
CODES = ("A", "AB", "B", "C")
NUMBERS = (-2.0, 0.0, 1.1, 1.3, 2.0)
SUMMARIES = ("first", "last", "min", "max", "sum", "mean")


def random_rows(seed, size, order):
    rng = random.Random(seed)

    def row():
        time = rng.choice([None, *range(-3, 6)])
        return Row(
            rng.choice(SUBJECTS),
            time,
            rng.choice(CODES),
            rng.choice([None, float("nan"), *NUMBERS]),
            None if time is None else rng.choice([None, time, time, time - 1, time - 3]),
            rng.choice([None, 7, 7, 8]),
            rng.choice([None, "mg", "g"]),
        )

    rows = [row() for _ in range(size)]
    if order != "shuffled":
        sign = 1 if order == "sorted" else -1
        rows.sort(key=lambda row: (sign * row.subject_id, row.time is not None, row.time))
    return rows


rows = st.builds(
    random_rows,
    st.integers(0, 10_000),
    st.sampled_from([60, 30, 12, 3, 1, 0]),
    st.sampled_from(["shuffled", "sorted", "grouped"]),
)
clocks = st.sampled_from(["time", "occurred_at", "static"])
_bounds = st.sampled_from([None] * 8 + list(NUMBERS))
matches = st.builds(
    Match,
    codes=st.sampled_from([("A",), ("B", "C"), CODES, ("absent",), ()]),
    pattern=st.sampled_from([None, None, "B", "^A", "^(A|C)$"]),
    low=_bounds,
    high=_bounds,
    low_inclusive=st.booleans(),
    high_inclusive=st.booleans(),
    columns=st.sampled_from([(), (), (), (("unit", "mg"),)]),
    nan_is_highest=st.booleans(),
)
_leaves = st.one_of(matches, matches, st.sampled_from([AnyEvent(), RecordEdge(False), RecordEdge(True)]))


def _combined(parts):
    several = st.lists(parts, min_size=2, max_size=3).map(tuple)
    return st.builds(AllOf, several) | st.builds(AnyOf, several)


predicates = st.one_of(_leaves, st.recursive(_leaves, _combined, max_leaves=4))
