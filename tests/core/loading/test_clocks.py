"""A date with its clock in another column, SQL that adds to a date, and the hour that autumn repeats."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from medomni.core.errors import MedOmniError
from medomni.core.loading.values import TimeReader

CAME = {"code": "CAME", "known": "day"}
MIDNIGHT = "CAST(CAST(day AS DATE) AS TIMESTAMP)"


def at(*clock, day=4):
    return datetime(2021, 3, day, *clock)


def days(written="2021-03-04"):
    return [{"id": n, "day": written, "clock": "08:30", "wait": 2} for n in range(1, 41)]


@pytest.mark.parametrize("kind", ["times", "dates"])
@pytest.mark.parametrize("written", ["2021-03-04", "04.03.2021", "2021-03-04 00:00:00", "20210304"])
def test_a_clock_is_joined_to_its_date(load_rows, kind, written):
    expected = {
        "08:30": at(8, 30),
        "8:05:07": at(8, 5, 7),
        "2:30 PM": at(14, 30),
        "00:00": at(0, 0),
        "24:00": at(0, 0, day=5),
        "1899-12-30 17:45:00": at(17, 45),
        None: at(23, 59, 59),
        "unknown": at(23, 59, 59),
    }
    rows = [{"id": n, "day": written, "clock": clock} for n, clock in enumerate([*expected, "8h3"], 1)]
    fields = {kind: ["day"], "clocks": {"day": "clock"}, "empty": {"clock": "unknown"}}
    loaded = load_rows(rows, [CAME], copy={"date_order": "dmy"}, **fields)
    assert loaded.by_subject("CAME") == dict(enumerate(expected.values(), 1))
    assert loaded.account.dropped == {"unreadable_time": 1}


@pytest.mark.parametrize("clock", [time(8, 30), timedelta(hours=8.5)])
def test_a_typed_clock_is_joined_and_a_lookup_brings_the_whole_time(load_rows, clock):
    def write(folder):
        pl.DataFrame({"id": [1], "day": date(2021, 3, 4), "clock": clock}).write_parquet(
            folder / "rows.parquet"
        )

    pulse = {"code": "PULSE", "known": "day + minutes * INTERVAL '1 minute'"}
    fields = {"numbers": ["minutes"], "lookups": [{"table": "rows", "columns": "day"}], "events": [pulse]}
    more = {"charts": ({"id": [1], "minutes": [45]}, fields)}
    loaded = load_rows(write, [CAME], times=["day"], clocks={"day": "clock"}, more=more)
    assert loaded.events["time"].to_list() == [at(8, 30), at(9, 15)]


def test_a_clock_that_cannot_be_joined_is_refused(load_rows):
    with pytest.raises(ValueError, match="Take it out of"):
        load_rows(days(), [CAME], times=["day"], elapsed=["clock"], clocks={"day": "clock"})
    with pytest.raises(ValueError, match="list day under `times`"):
        load_rows(days(), [CAME], clocks={"day": "clock"})
    with pytest.raises(MedOmniError, match=r"'2021-03-04 2'.*must be written as 14:30"):
        load_rows(days(), [CAME], times=["day"], clocks={"day": "wait"})


@pytest.mark.parametrize("written", ["2021-03-04", "2021-03-04 00:00:00"])
@pytest.mark.parametrize(
    "known",
    [
        "day + clock * INTERVAL '1 second'",
        "INTERVAL '1 second' * clock + day",
        "day + wait * INTERVAL '1 hour'",
        "day - INTERVAL '1 hour' + clock * INTERVAL '1 second'",
        "COALESCE(day + clock * INTERVAL '1 second', day)",
        "CAST(day AS DATE) + clock * INTERVAL '1 second'",
        "day::date + INTERVAL '8 hours'",
        "day::date - INTERVAL '1 day 30 minutes'",
        "day + clock",
        "clock",
    ],
)
def test_sql_that_would_misplace_a_clock_is_refused(load_rows, known, written):
    columns = {"times": ["day"], "elapsed": ["clock"], "numbers": ["wait"]}
    for rule, derived in ((known, {}), ("came", {"came": known})):
        with pytest.raises(MedOmniError, match="write `clocks: "):
            load_rows(days(written), [{"code": "CAME", "known": rule}], derived=derived, **columns)


def test_it_is_refused_for_a_date_that_is_looked_up(load_rows):
    pulse = {"code": "PULSE", "known": "day + clock * INTERVAL '1 second'"}
    fields = {"elapsed": ["clock"], "lookups": [{"table": "rows", "columns": "day"}], "events": [pulse]}
    with pytest.raises(MedOmniError, match=r"in charts, .* a day late"):
        load_rows(days(), [CAME], dates=["day"], more={"charts": ({"id": [1], "clock": ["08:30"]}, fields)})


@pytest.mark.parametrize(
    ("known", "expected"),
    [
        ("day + INTERVAL '2 days'", at(23, 59, 59, day=6)),
        ("day + wait * INTERVAL '1 day'", at(23, 59, 59, day=6)),
        ("day + INTERVAL '6 hours'", at(5, 59, 59, day=5)),
        ("CAST(day AS DATE) - INTERVAL '1 week' + INTERVAL '9 days'", at(23, 59, 59, day=6)),
        ("CAST(day AS DATE)", at(23, 59, 59)),
        ("CAST(day AS DATE) + INTERVAL '2 days'", at(23, 59, 59, day=6)),
        ("CAST(day AS DATE) + wait * INTERVAL '1 day'", at(23, 59, 59, day=6)),
        (f"{MIDNIGHT} + clock * INTERVAL '1 second'", at(8, 30)),
        (f"{MIDNIGHT} + INTERVAL '1 day' + wait * INTERVAL '1 hour'", at(2, day=5)),
    ],
)
def test_sql_that_is_clear_is_loaded(load_rows, known, expected):
    columns = {"times": ["day"], "elapsed": ["clock"], "numbers": ["wait"]}
    assert load_rows(days(), [{"code": "CAME", "known": known}], **columns).by_subject("CAME")[1] == expected


def test_a_length_counts_from_the_end_of_the_few_days_among_real_times(load_rows):
    rows = [*days("2021-03-04 10:07")[1:], days()[0]]
    rule = {"code": "WENT", "known": "day + wait * INTERVAL '1 hour'"}
    went = load_rows(rows, [rule], times=["day"], numbers=["wait"]).by_subject("WENT")
    assert (went[1], went[2]) == (at(1, 59, 59, day=5), at(12, 7))


@pytest.mark.parametrize("typed", [False, True], ids=["text", "parquet"])
@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Europe/Berlin", datetime(2021, 10, 31, 1)),
        ("Europe/Berlin", datetime(2021, 3, 28, 1)),
        ("America/Sao_Paulo", datetime(2018, 2, 18, 2)),  # At midnight.
        ("Australia/Lord_Howe", datetime(2021, 4, 3, 15)),  # By half an hour.
    ],
)
def test_times_keep_their_order_when_the_clocks_change(zone, change, typed):
    steps = [timedelta(seconds=s, milliseconds=ms) for s in range(-7200, 7200, 20) for ms in (-1, 0, 1)]
    moments = [change.replace(tzinfo=UTC) + step for step in steps]
    written = pl.Series(moments if typed else [moment.isoformat() for moment in moments])
    read = TimeReader("ward", timezone=zone).read(written, "").to_list()
    assert read == sorted(set(read))
    for step, moment, found in zip(steps, moments, read, strict=True):
        local = moment.astimezone(ZoneInfo(zone))
        if local.fold:
            assert found >= local.replace(tzinfo=None) - timedelta(minutes=1)
        elif not -timedelta(minutes=1) < step < timedelta():
            assert found == local.replace(tzinfo=None)


def test_a_result_in_the_repeated_hour_follows_one_in_the_first(load_rows):
    rows = [{"id": 1, "day": "2021-10-31T00:40:00Z"}, {"id": 2, "day": "2021-10-31T02:10:00+01:00"}]
    came = load_rows(rows, [CAME], times=["day"], copy={"timezone": "Europe/Berlin"}).by_subject("CAME")
    # 11 of the 61 minutes that are pressed into one.
    assert came == {1: datetime(2021, 10, 31, 2, 40), 2: datetime(2021, 10, 31, 2, 59, 10, 819672)}
