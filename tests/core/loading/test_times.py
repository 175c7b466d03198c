"""Times that are not what they seem: days written as midnight, placeholders, and open stays."""

import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from medomni.core.errors import MedOmniError

LAB = {"code": "LAB//{test}", "known": "at"}
STAY = [
    {"code": "MEDS_BIRTH", "known": "born"},
    {"code": "ADMISSION", "known": "came"},
    {"code": "DISCHARGE", "known": "went"},
    {"code": "MEDS_DEATH", "known": "went", "where": "died = 1"},
]
STAY_COLUMNS = {"times": ["born", "came", "went"], "numbers": ["died"]}


def moments(count, *, step=1, year=2020):
    """None is midnight, unless `step` is a whole hour."""
    draw = random.Random(0)
    return [
        datetime(year, 1, 1)
        + timedelta(days=draw.randrange(300), minutes=draw.randrange(step % 60, 1440, step))
        for _ in range(count)
    ]


def midnight(time):
    return time.replace(hour=0, minute=0)


def day_end(time):
    return time.replace(hour=23, minute=59, second=59)


def stays(count=200, year=2020):
    return [
        {
            "id": n,
            "born": f"{year - 25 - n % 60}-06-{n % 28 + 1:02}",
            "came": at,
            "went": at + timedelta(3),
            "died": 0,
        }
        for n, at in enumerate(moments(count, year=year), 1)
    ]


@pytest.mark.parametrize("by_day", [400, 40], ids=["all rows", "a tenth"])
def test_days_written_as_midnight_are_known_at_their_end(load_rows, by_day):
    times = dict(enumerate(moments(400), 1))
    rows = [{"id": n, "test": "a", "at": midnight(at) if n <= by_day else at} for n, at in times.items()]
    known = load_rows(rows, [LAB], times=["at"]).by_subject("LAB//a")
    assert known == {n: day_end(at) if n <= by_day else at for n, at in times.items()}


def test_one_code_is_by_the_day_while_anothers_midnights_are_real(load_rows):
    hourly = dict(enumerate(moments(400, step=60), 1))
    assert any(at == midnight(at) for at in hourly.values())
    rows = [{"id": n, "test": "pulse", "at": at} for n, at in hourly.items()]
    rows += [{"id": n, "test": "weight", "at": midnight(hourly[n])} for n in range(1, 9)]
    loaded = load_rows(rows, [LAB], times=["at"])
    assert loaded.by_subject("LAB//pulse") == hourly
    assert loaded.by_subject("LAB//weight") == {n: day_end(hourly[n]) for n in range(1, 9)}


def test_a_package_can_say_what_midnight_means(load_rows):
    at = datetime(2020, 3, 4)
    rows = [{"id": n, "test": "a", "at": at + timedelta(hours=n - 1)} for n in range(1, 25)]
    assert load_rows(rows, [LAB], times=["at"], midnight_days=["at"]).by_subject("LAB//a")[1] == day_end(at)
    assert load_rows(rows[:1], [LAB], times=["at"], exact_times=["at"]).by_subject("LAB//a")[1] == at


@pytest.mark.parametrize("kind", ["times", "dates"])
@pytest.mark.parametrize("typed", [False, True], ids=["text", "parquet"])
def test_a_midnight_with_a_zone_stays_on_its_day(load_rows, kind, typed):
    def write(folder):
        rows = pl.DataFrame({"id": [1], "test": "a", "at": datetime(2020, 3, 4, tzinfo=UTC)})
        rows.write_parquet(folder / "rows.parquet") if typed else rows.write_csv(folder / "rows.csv")

    loaded = load_rows(write, [LAB], copy={"timezone": "America/New_York"}, **{kind: ["at"]})
    assert loaded.by_subject("LAB//a") == {1: datetime(2020, 3, 4, 23, 59, 59)}


@pytest.mark.parametrize("end", [None, "9999-12-31 00:00:00", "2999-01-01", "2099-12-31", "2021-03-01 06:10"])
def test_a_stay_that_has_not_ended_has_no_discharge(load_rows, end):
    rows = stays()
    for row in rows[:50]:
        row["went"] = end
    rows[0]["died"] = 1
    loaded = load_rows(rows, STAY, **STAY_COLUMNS)
    assert loaded.by_subject("DISCHARGE") == {row["id"]: row["went"] for row in rows[50:]}
    assert loaded.doubts.select("subject_id", "code", "earliest").rows()[0][:2] == (1, "MEDS_DEATH")
    assert len(loaded.doubts) == 1


def test_a_flag_can_mark_a_stay_as_ongoing_and_what_waits_for_its_end_is_in_doubt(load_rows):
    rows = stays(20)
    for row in rows:
        row["state"], row["went"] = ("open", "still in") if row["id"] <= 10 else ("closed", row["went"])
    bills = {"lookups": [{"table": "rows", "columns": "went"}], "events": [{"code": "BILL", "known": "went"}]}
    ongoing = {"where": "state = 'open'", "columns": "went"}
    loaded = load_rows(
        rows, STAY, ongoing=ongoing, more={"bills": ({"id": range(1, 21)}, bills)}, **STAY_COLUMNS
    )
    assert len(loaded.by_subject("ADMISSION")) == 20
    assert set(loaded.by_subject("DISCHARGE")) == set(loaded.by_subject("BILL")) == set(range(11, 21))
    assert loaded.doubts.select("subject_id", "code", "expected").rows() == [
        (n, "BILL", True) for n in range(1, 11)
    ]


@pytest.mark.parametrize(
    ("column", "code", "written"),
    [
        ("came", "ADMISSION", "1970-01-01 00:00:00"),
        ("came", "ADMISSION", "1899-12-30"),
        ("went", "DISCHARGE", "0001-01-01 00:00:00"),
        ("went", "DISCHARGE", "1753-01-01"),
        ("born", "MEDS_BIRTH", "1900-01-01"),
    ],
)
def test_an_early_placeholder_is_a_doubt_and_many_stop_the_load(load_rows, column, code, written):
    rows = stays()
    rows[0][column] = written
    loaded = load_rows(rows, STAY, **STAY_COLUMNS)
    assert set(loaded.by_subject(code)) == set(range(2, 201))
    assert loaded.doubts.select("subject_id", "code", "cause").rows() == [(1, code, "placeholder_time")]
    for row in rows[:9]:
        row[column] = written
    with pytest.raises(MedOmniError, match=rf"(?s){column} holds the placeholder {written[:10]}.*`empty`"):
        load_rows(rows, STAY, **STAY_COLUMNS)


def test_a_placeholder_never_lets_a_result_be_known_when_it_was_drawn(load_rows):
    rows = [{"id": n, "drawn": at, "at": at + timedelta(hours=2)} for n, at in enumerate(moments(30), 1)]
    rows[0]["at"] = "1900-01-01 00:00:00"
    loaded = load_rows(rows, [{"code": "LAB", "known": "at", "occurred": "drawn"}], times=["drawn", "at"])
    assert 1 not in loaded.by_subject("LAB")
    assert loaded.doubts.select("earliest", "latest").rows() == [(rows[0]["drawn"], None)]


def test_shifted_years_and_real_births_are_no_placeholders(load_rows):
    shifted, present = stays(year=2099), stays()
    shifted[0]["went"] = datetime(2099, 12, 31, 9)
    present[0]["born"], present[1]["born"] = "1970-01-01", "1960-01-01"
    for rows in (shifted, present):
        loaded = load_rows(rows, STAY, **STAY_COLUMNS)
        assert (len(loaded.events), len(loaded.doubts)) == (600, 0)


def test_two_digit_years_need_a_format_and_births_a_century(load_rows):
    rows = [{"id": n, "born": f"3/4/{50 + n}", "came": "12/13/23 8:05"} for n in range(1, 13)]
    stated = {"date_format": "%m/%d/%y"}
    for copy, setting in (({}, "date_format"), (stated, "two_digit_years_from")):
        with pytest.raises(MedOmniError, match=setting):
            load_rows(rows, STAY[:2], times=["born", "came"], copy=copy)
    loaded = load_rows(rows, STAY[:2], times=["born", "came"], copy=stated, two_digit_years_from=1930)
    assert loaded.by_subject("MEDS_BIRTH")[1] == datetime(1951, 3, 4, 23, 59, 59)
    assert loaded.by_subject("ADMISSION")[1] == datetime(2023, 12, 13, 8, 5)


@pytest.mark.parametrize(
    ("form", "written"),
    [("excel", "43894.701388889"), ("excel-1904", "42432.701388889"), ("%d%m%Y %Hh%M", "04032020 16h50")],
)
def test_a_stated_date_format(load_rows, form, written):
    rows = [{"id": 1, "test": "a", "at": written}, {"id": 2, "test": "a", "at": "2020-03-04 16:50"}]
    known = load_rows(rows, [LAB], times=["at"], package={"date_format": form}).by_subject("LAB//a")
    assert known == dict.fromkeys((1, 2), datetime(2020, 3, 4, 16, 50))


def test_a_date_that_fits_two_formats_is_refused(load_rows):
    with pytest.raises(MedOmniError, match="'03/04/20', which fits two"):
        load_rows(
            [{"id": 1, "test": "a", "at": "03/04/20"}],
            [LAB],
            times=["at"],
            date_format=["%d/%m/%y", "%m/%d/%y"],
        )


def test_a_visit_after_the_death_is_set_aside(load_rows):
    came = datetime(2020, 3, 4, 8, 5)
    rows = [
        {"id": n, "stay": 10 * n + i, "came": came + gap, "went": came + gap + timedelta(1), "died": 1 - i}
        for n, later in ((1, 2), (2, 90))
        for i, gap in enumerate((timedelta(), timedelta(later)))
    ]
    loaded = load_rows(rows, STAY[1:], times=["came", "went"], numbers=["died"], visit="stay")
    assert set(loaded.events["visit"]) == {10, 20}
    assert loaded.account.dropped == {"after_death": 2}
    assert loaded.doubts.select("subject_id", "code").rows() == [(2, "MEDS_DEATH")]
