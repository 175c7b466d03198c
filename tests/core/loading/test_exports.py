"""Habits of hospital exports that would otherwise give a wrong event with no word."""

from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest

from medomni.core.errors import MedOmniError
from tests.core.loading.test_times import LAB, STAY, STAY_COLUMNS, midnight, moments, stays


@pytest.mark.parametrize(
    ("no", "yes", "odd", "where"),
    [
        (0, 1, 9, "died = 1"),
        (0, 1, -1, "died <> 0"),
        ("no", "yes", "?", "died = 'yes'"),
        ("alive", "dead", "Unknown", "died <> 'alive'"),
        ("Home", "Expired", "EXPIRED", "died LIKE 'Exp%'"),
        ("false", "true", "True", "died = TRUE"),
    ],
)
def test_an_outcome_that_is_neither_yes_nor_no_is_in_doubt(load_rows, no, yes, odd, where):
    rows = [row | {"died": {1: odd, 2: yes}.get(row["id"], no)} for row in stays(20)]
    death = {"code": "MEDS_DEATH", "known": "went", "where": where}
    loaded = load_rows(rows, [death], times=["went"], numbers=["died"] if no == 0 else [])
    assert set(loaded.by_subject("MEDS_DEATH")) == {2}
    assert loaded.doubts.select("subject_id", "code").rows() == [(1, "MEDS_DEATH")]


def test_nine_among_other_numbers_and_an_unknown_that_is_asked_for_are_answers(load_rows):
    rows = [row | {"ward": row["id"], "way": "unknown"} for row in stays(20)]
    rules = [
        {"code": "ICU", "known": "came", "where": "ward = 1"},
        {"code": "UNASKED", "known": "came", "where": "way = 'unknown'"},
    ]
    loaded = load_rows(rows, rules, times=["came"], numbers=["ward"])
    assert (len(loaded.events), len(loaded.doubts)) == (21, 0)


@pytest.mark.parametrize("alive", ["9999-12-31", "2030-12-31"])
def test_a_far_date_of_death_is_no_death_and_no_doubt(load_rows, alive):
    rows = [row | {"dod": row["went"] if row["id"] <= 20 else alive} for row in stays()]
    rules = [*STAY[1:3], {"code": "MEDS_DEATH", "known": "dod"}]
    loaded = load_rows(rows, rules, times=["came", "went", "dod"])
    assert (set(loaded.by_subject("MEDS_DEATH")), len(loaded.doubts)) == (set(range(1, 21)), 0)


def test_a_sites_own_early_placeholder_is_a_doubt_and_years_with_no_month_are_not(load_rows):
    rows = [{"id": n, "test": "a", "at": at} for n, at in enumerate(moments(60), 1)]
    for years, doubted in (([2000, 2000], {1, 2}), ([1991, 1991, 1995, 2004], set())):
        early = [row | {"at": f"{year}-01-01"} for row, year in zip(rows, years, strict=False)]
        loaded = load_rows(early + rows[len(years) :], [LAB], times=["at"])
        assert set(loaded.doubts["subject_id"]) == doubted
        assert set(loaded.by_subject("LAB//a")) == set(range(1, 61)) - doubted


def test_a_few_stays_that_end_on_the_day_of_the_export_are_open(load_rows):
    rows = stays(60)
    for row, end in zip(rows, ["2021-01-05"] * 8 + [rows[9]["went"]], strict=False):
        row["went"] = end
    assert set(load_rows(rows, STAY, **STAY_COLUMNS).by_subject("DISCHARGE")) == set(range(9, 61))


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/London"])
def test_midnights_turned_into_utc_are_refused(load_rows, zone):
    def written(day):
        return day.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC).replace(tzinfo=None)

    rows = [{"id": n, "test": "a", "at": written(midnight(at))} for n, at in enumerate(moments(60), 1)]
    with pytest.raises(MedOmniError, match=r"column 'at' of rows is .* only days.*`dates`.*`exact_times`"):
        load_rows(rows, [LAB], times=["at"])
    assert load_rows(rows, [LAB], times=["at"], exact_times=["at"]).by_subject("LAB//a")[1] == rows[0]["at"]


@pytest.mark.parametrize("hours", [(12,), (8, 9)])
def test_rounds_at_fixed_hours_are_real_times(load_rows, hours):
    times = [midnight(at) + timedelta(hours=hours[n % len(hours)]) for n, at in enumerate(moments(60))]
    rows = [{"id": n, "test": "a", "at": at} for n, at in enumerate(times, 1)]
    assert load_rows(rows, [LAB], times=["at"]).by_subject("LAB//a") == dict(enumerate(times, 1))


def test_a_result_with_a_flag_keeps_its_number(load_rows):
    cells = ["5.9 H", "2.5(L)", "7*", "3 plus"]
    rows = [{"id": n, "test": "a", "at": "2020-03-04", "v": cell} for n, cell in enumerate(cells, 1)]
    values = load_rows(rows, [LAB | {"value": "v"}], times=["at"]).by_subject("LAB//a", "numeric_value")
    assert values == {1: pytest.approx(5.9), 2: 2.5, 3: 7, 4: None}


@pytest.mark.parametrize(
    ("files", "pattern"),
    [
        (["rows.csv", "rows (1).csv"], "rows*"),
        (["rows_2020.csv", "rows_2021.csv"], "rows*"),
        (["rows.csv.csv"], "rows*"),
        (["rows/a.csv", "rows/b.csv"], "rows/*"),
    ],
)
def test_a_part_of_a_table_is_never_passed_over(load_rows, files, pattern):
    def write(folder):
        for n, name in enumerate(files, 1):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(f"id,test,at\n{n},a,2020-03-04\n")

    with pytest.raises(MedOmniError, match="looks like a part") as refusal:
        load_rows(write, [LAB], times=["at"])
    assert f'`file: "{pattern}"`' in str(refusal.value)
    assert len(load_rows(write, [LAB], times=["at"], file=pattern).events) == len(files)
