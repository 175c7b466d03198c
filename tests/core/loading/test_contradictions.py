"""Cells that could be right by themselves, and that the rest of their table shows to be wrong."""

from datetime import timedelta

import pytest

from medomni.core.errors import MedOmniError
from tests.core.loading.test_times import LAB, STAY, STAY_COLUMNS, moments, stays

DEATH = {"code": "MEDS_DEATH", "known": "went"}


def doubted(loaded, code):
    return set(loaded.doubts.filter(code=code)["subject_id"])


@pytest.mark.parametrize("change", [{"died": 1}, {"went": "2020-12-01 10:10"}, {"went": None}])
def test_two_endings_of_one_stay_are_both_in_doubt(load_rows, change):
    rows = stays(20)
    later = rows[2] | {"came": "2020-11-20 09:10", "went": "2020-11-22 08:20", "died": 1}
    loaded = load_rows([*rows, rows[0] | change, rows[1], later], STAY, **STAY_COLUMNS)
    assert set(loaded.by_subject("DISCHARGE")) == set(range(2, 21))
    assert set(loaded.by_subject("MEDS_DEATH")) == {3}
    assert set(loaded.doubts["subject_id"]) == doubted(loaded, "DISCHARGE") == {1}
    assert doubted(loaded, "MEDS_DEATH") == ({1} if "died" in change else set())
    assert loaded.account.dropped == {"rows_disagree": 2}


def test_two_dates_of_one_death_are_in_doubt(load_rows):
    rows = stays(20)
    loaded = load_rows([*rows, rows[0] | {"went": "2021-02-03 10:10"}], [DEATH], times=["went"])
    assert (doubted(loaded, "MEDS_DEATH"), set(loaded.by_subject("MEDS_DEATH"))) == ({1}, set(range(2, 21)))


def test_many_stays_that_disagree_stop_the_load(load_rows):
    rows = stays(100)
    with pytest.raises(MedOmniError, match="Keep one row for each stay"):
        load_rows([*rows, *(row | {"died": 1} for row in rows[:5])], STAY, **STAY_COLUMNS)


def test_other_visits_and_the_hours_of_one_stay_do_not_disagree(load_rows):
    rows = [row | {"stay": row["id"]} for row in stays(20)]
    visits = load_rows([*rows, rows[0] | {"stay": 99, "died": 1}], STAY, visit="stay", **STAY_COLUMNS)
    hourly = [row | {"went": row["went"] + timedelta(hours=h), "died": h} for row in rows for h in (0, 1)]
    hours = load_rows(hourly, STAY, **STAY_COLUMNS)
    assert (len(visits.doubts), len(hours.doubts), len(hours.by_subject("MEDS_DEATH"))) == (0, 0, 20)


@pytest.mark.parametrize(
    ("where", "twos", "in_doubt", "dead"),
    [
        ("died = 1", 1, {1}, {40}),
        ("died = '1'", 1, {1}, {40}),
        ("died = 1", 10, set(), {40}),
        ("died > 0", 1, set(), {1, 40}),
    ],
    ids=["stray", "stray text", "a third code", "a count"],
)
def test_a_two_among_zeros_and_ones(load_rows, where, twos, in_doubt, dead):
    rows = [row | {"died": 2 if row["id"] <= twos else int(row["id"] == 40)} for row in stays(40)]
    numbers = [] if "'" in where else ["died"]
    loaded = load_rows(rows, [DEATH | {"where": where}], times=["went"], numbers=numbers)
    assert (doubted(loaded, "MEDS_DEATH"), set(loaded.by_subject("MEDS_DEATH"))) == (in_doubt, dead)


def test_a_stay_that_ends_a_year_early_has_no_known_end(load_rows):
    rows = stays(20)
    rows[0]["went"] -= timedelta(365)
    rows[1]["went"] = rows[1]["came"] - timedelta(hours=2)
    loaded = load_rows(rows, STAY, **STAY_COLUMNS)
    assert set(loaded.by_subject("DISCHARGE")) == set(range(2, 21))
    assert loaded.doubts.filter(code="DISCHARGE").select("subject_id", "latest").rows() == [(1, None)]
    assert loaded.account.dropped == {"end_before_start": 1}


@pytest.mark.parametrize("known", ["told", "COALESCE(told, at)"])
def test_a_result_of_a_year_before_is_not_known_when_it_was_drawn(load_rows, known):
    rows = [
        {"id": n, "test": "a", "at": at, "told": at + timedelta(hours=5) - timedelta(365 * (n == 1))}
        for n, at in enumerate(moments(20), 1)
    ]
    loaded = load_rows(rows, [LAB | {"known": known, "occurred": "at"}], times=["at", "told"])
    assert loaded.by_subject("LAB//a") == {row["id"]: row["told"] for row in rows[1:]}
    assert doubted(loaded, "LAB//a") == {1}


def test_what_is_booked_long_ahead_is_no_mistake(load_rows):
    rows = [
        {"id": n, "test": "a", "at": at + timedelta(20 * n), "told": at}
        for n, at in enumerate(moments(20), 1)
    ]
    loaded = load_rows(rows, [LAB | {"known": "told", "occurred": "at"}], times=["at", "told"])
    assert (len(loaded.events), len(loaded.doubts)) == (20, 0)


def test_one_long_course_among_those_of_a_day_is_no_mistake(load_rows):
    rows = [
        {"id": n, "test": "a", "at": at.date(), "until": at + timedelta(200 * (n == 1))}
        for n, at in enumerate(moments(20), 1)
    ]
    loaded = load_rows(rows, [LAB | {"known": ["at", "until"]}], times=["at", "until"])
    assert (len(loaded.events), len(loaded.doubts)) == (20, 0)


@pytest.mark.parametrize("numbers", [[], ["v"]])
@pytest.mark.parametrize("unit", ["mg/dL", "{unit}"])
def test_a_number_with_its_own_unit_is_that_number(load_rows, unit, numbers):
    cells = ["1.5", "2.5 mg/dL", "3MG/DL", "256 umol/L", "2 mg/dL or so"]
    rows = [
        {"id": n, "test": "a", "at": "2020-03-04", "v": cell, "unit": "mg/dL"}
        for n, cell in enumerate(cells, 1)
    ]
    loaded = load_rows(rows, [LAB | {"value": "v", "unit": unit}], times=["at"], numbers=numbers)
    assert loaded.by_subject("LAB//a", "numeric_value") == {1: 1.5, 2: 2.5, 3: 3, 4: None, 5: None}
