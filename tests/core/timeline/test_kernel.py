import itertools
import re
from unittest import mock

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medomni.core.errors import MedOmniError
from medomni.core.timeline import excerpt
from medomni.core.timeline.arrays import strings, to_arrow, to_numpy
from medomni.core.timeline.codes import fewest_searches, match_codes, rows_with
from medomni.core.timeline.portions import Span
from medomni.core.timeline.predicates import AnyEvent, Match, RecordEdge
from medomni.core.timeline.series import NO_TIME
from medomni.core.timeline.shard import Shard
from tests.core.timeline import oracle, strategies
from tests.core.timeline.oracle import Row


def assert_agrees(shard, rows, predicate, clock, by_visit, inclusive=(True, True)):
    owners = list(itertools.product([*strategies.SUBJECTS, 99], [7, 8, 9] if by_visit else [0]))
    subjects, visits = np.array(owners).T
    keys = shard.visit_keys(subjects, visits) if by_visit else subjects
    series = shard.series(predicate, clock, by_visit=by_visit)
    records = [[r for r in rows if r.subject_id == s and (r.visit == v or not by_visit)] for s, v in owners]
    events = [oracle.events(predicate, record, clock) for record in records]
    for start, end in [(None, None), (None, 1), (0, None), (0, 2), (1, 1), (2, 0), (-4, 9)]:
        bounds = [None if bound is None else np.full(len(keys), bound) for bound in (start, end)]
        windows = series.window(keys, *bounds, start_inclusive=inclusive[0], end_inclusive=inclusive[1])
        expected = [oracle.within(found, start, end, *inclusive) for found in events]
        assert windows.count().tolist() == [len(found) for found in expected]
        assert windows.first_time().tolist() == [found[0][0] if found else NO_TIME for found in expected]
        assert windows.last_time().tolist() == [found[-1][0] if found else NO_TIME for found in expected]
        index, position = windows.members()
        members = list(zip(index.tolist(), series.times[position].tolist(), strict=True))
        assert members == [(i, time) for i, found in enumerate(expected) for time, _ in found]
        for summary in strategies.SUMMARIES:
            values = [None if np.isnan(value) else value for value in windows.summarise(summary).tolist()]
            assert values == [oracle.summarise(found, summary) for found in expected]


@settings(max_examples=200)
@given(strategies.rows, strategies.predicates, strategies.clocks, st.booleans(), st.booleans(), st.booleans())
def test_windows_agree_with_the_oracle(rows, predicate, clock, by_visit, start_inclusive, end_inclusive):
    assert_agrees(
        Shard(oracle.table(rows)), rows, predicate, clock, by_visit, (start_inclusive, end_inclusive)
    )


@settings(max_examples=120)
@given(
    strategies.rows,
    strategies.predicates | st.builds(RecordEdge, st.booleans()),
    strategies.clocks,
    st.booleans(),
    st.sampled_from([7, 1000]),
    st.sampled_from([5, 16, 1000]),
)
def test_an_excerpt_agrees_with_the_oracle(tmp_path_factory, rows, predicate, clock, by_visit, group, batch):
    path = tmp_path_factory.getbasetemp() / "excerpt.parquet"
    pq.write_table(oracle.table(rows), path, row_group_size=group)
    reader = excerpt.ExcerptReader(
        [predicate], {"numeric_value", clock, "visit" if by_visit else clock} - {"time"}
    )
    with mock.patch.object(excerpt, "BATCH_ROWS", batch):
        part = reader.read(Span(path))
    assert part.subjects.tolist() == sorted({row.subject_id for row in rows})
    assert_agrees(Shard(part.table), rows, predicate, clock, by_visit)


@settings(max_examples=40)
@given(strategies.rows, strategies.predicates, st.booleans(), st.integers(-4, 6))
def test_next_and_previous_events_in_a_file(tmp_path_factory, rows, predicate, inclusive, time):
    path = tmp_path_factory.getbasetemp() / "whole.parquet"
    pq.write_table(oracle.table(rows), path, row_group_size=9)
    series = Shard(path).series(predicate)
    for subject in strategies.SUBJECTS:
        found = oracle.events(predicate, [row for row in rows if row.subject_id == subject], "time")
        later, earlier = (
            oracle.within(found, *ends, inclusive, inclusive) for ends in [(time, None), (None, time)]
        )
        owners, times = np.array([subject] * 2), np.array([time, NO_TIME])
        assert list(series.window(owners, start=times, start_inclusive=inclusive).first_time()) == [
            later[0][0] if later else NO_TIME,
            NO_TIME,
        ]
        assert list(series.window(owners, end=times, end_inclusive=inclusive).last_time()) == [
            earlier[-1][0] if earlier else NO_TIME,
            NO_TIME,
        ]


def test_an_excerpt_holds_only_what_is_asked_about(tmp_path):
    rows = [Row(subject, time, "A" if time == 50 else "B") for subject in (1, 2) for time in range(100)]
    pq.write_table(oracle.table(rows), tmp_path / "0.parquet")
    part = (
        excerpt.ExcerptReader([Match(("A",)), RecordEdge(last=True)], ())
        .read(Span(tmp_path / "0.parquet"))
        .table
    )
    assert part.column_names == ["subject_id", "time", "code"]
    assert part["time"].cast(pa.int64()).to_pylist() == [0, 50, 99] * 2


def test_a_huge_value_does_not_round_another_windows_sum():
    series = Shard(oracle.table([Row(1, 0, "A", 3e38), Row(2, 0, "A", 1.0), Row(2, 1, "A", 2.0)])).series(
        Match(("A",))
    )
    assert series.window(np.array([2])).summarise("sum").tolist() == [3.0]


def test_without_occurred_at_there_is_one_clock():
    shard = Shard(oracle.table([Row(1, 4, "A", occurred_at=2)]).drop_columns("occurred_at"))
    assert shard.series(AnyEvent(), "occurred_at").times.tolist() == [4]


@pytest.mark.parametrize(
    "pattern",
    [
        r"^LAB//\d+//\w+/L$",
        "(?i)µMOL",
        "(?x) L A B",
        "[A-Z&&[^L]]AB",
        "[a-z--m]ol",
        r"\<L\>",
        r"\bmol",
        "[[:upper:]]{3}",
    ],
)
def test_patterns_follow_rusts_syntax(pattern):
    for codes in (["LAB//1//mmol/L", "CAB", "&AB", "mol", "L"], ["LAB//1//µmol/L", "éol"]):
        expected = pl.Series(codes).str.contains(pattern).to_list()
        assert match_codes(strings(codes), Match(pattern=pattern)).tolist() == expected


def test_a_broken_pattern_is_named():
    with pytest.raises(MedOmniError, match=r"'LAB\(' cannot be used.*unclosed group"):
        match_codes(strings(["A"]), Match(pattern="LAB("))


@given(
    st.lists(st.none() | st.booleans(), max_size=20), st.integers(0, 20), st.sampled_from([bool, np.int64])
)
def test_conversions_respect_slices_chunks_and_nulls(values, cut, dtype):
    whole = pa.array(values, pa.bool_()).cast(pa.from_numpy_dtype(dtype))
    filled = [True if value is None else value for value in values]
    assert to_numpy(whole[cut:], dtype, null=1).tolist() == filled[cut:]
    assert to_numpy(pa.chunked_array([whole[:cut], whole[cut:]]), dtype, null=1).tolist() == filled
    assert to_arrow(np.array(filled, dtype)[::2]).to_pylist() == filled[::2]


@pytest.mark.parametrize("kind", [pa.int32(), pa.float64(), pa.string()])
def test_an_array_of_another_type_is_never_reinterpreted(kind):
    with pytest.raises(TypeError, match="cannot be read as int64"):
        to_numpy(pa.array([1, 2]).cast(kind), np.int64)


@given(st.lists(st.sampled_from(["^A/", "B$", "^A|C$", "A.*C", "(?i)^b", "A.B", "^$", "[BC]{2}", "é"])))
def test_joined_searches_find_the_codes_that_each_pattern_finds(patterns):
    codes = ["".join(letters) for size in range(4) for letters in itertools.product("AaBbC/é", repeat=size)]
    searches = fewest_searches([Match(("a",)), *(Match(("bb",), pattern) for pattern in patterns)])
    found = np.any([match_codes(strings(codes), search) for search in searches], axis=0)
    listed = ["a", "bb"] if patterns else ["a"]
    assert found.tolist() == [c in listed or any(re.search(p, c) for p in patterns) for c in codes]


def test_patterns_that_are_wrong_alone_are_not_mended_by_joining():
    searches = fewest_searches([Match(pattern=pattern) for pattern in ("(A", "B)", "^C", "D$")])
    assert [search.pattern for search in searches] == ["^C|D$", "(A", "B)"]


@pytest.mark.parametrize("position", [-1, 2])
def test_a_code_index_outside_its_dictionary_is_refused(position):
    with pytest.raises(pa.ArrowIndexError):
        rows_with(np.array([True, False]), np.array([0, position], np.int32))


@pytest.mark.parametrize("form", ["^L{}/", ".*L{}/...................."])
def test_thousands_of_valid_patterns_are_not_refused_for_their_joint_size(form):
    searches = fewest_searches([Match(pattern=form.format(i)) for i in range(10_000)])
    codes = strings([f"L{i}/{'x' * 20}" for i in (0, 9_999, 10_000)])
    assert np.any([match_codes(codes, search) for search in searches], axis=0).tolist() == [True, True, False]
