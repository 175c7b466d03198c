"""Reads times and ids as people write them. What cannot be read is counted, never guessed."""

import re
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from medomni.core.errors import MedOmniError
from medomni.core.files import stable_rank
from medomni.core.storage.cells import GAPS, filled, without
from medomni.core.timeline.days import DAY

TIME = pl.Datetime("us")
FIRST_HASHED_ID = 2**62
# A spreadsheet rounds a long id to 1.23457E+11, which many patients then share. 1.000 is one or a thousand.
_SPOILED_ID = r"^-?\d+([.,]\d+([eE][-+]?\d+)?|[eE]\+\d+)$"
_GROUPED_ID = rf"^[1-9]\d{{0,2}}([.,{GAPS}]\d{{3}})+$"

# Shifted years lie within these. Placeholders such as 0001, 1753, 2999 and 9999 lie outside.
FIRST_REAL_TIME, LAST_REAL_TIME = datetime(1800, 1, 1), datetime(2400, 1, 1)
_FIRST_TIME = datetime(1000, 1, 1)
_NO_DATE = r"^(000[01][-/.]0[01][-/.]0[01]|0?[01][-/.]0?[01][-/.]000[01]|0000000[01]|00010101)([ T]|$)"
_ZONED_MIDNIGHT = r"^\s*(\d{4})\D?(\d\d)\D?(\d\d)[T ]00:?00(?::?00(?:[.,]0+)?)? ?(?:Z|UTC|GMT|[-+]\d)"
_ELAPSED = r"^(?<sign>[-+]?)(?<hours>[0-9]+):(?<minutes>[0-5][0-9])(?::(?<seconds>[0-5][0-9](?:\.[0-9]+)?))?$"
_DAY_ZERO = {"excel": datetime(1899, 12, 30), "excel-1904": datetime(1904, 1, 1)}
_TWO_DIGIT_YEARS_FROM = 1970
_MINUTE = 60_000_000  # In microseconds.
_CLOCKS = (" %H:%M:%S%.f", " %H:%M", " %I:%M:%S%.f %p", " %I:%M %p")
_PLAIN_DATES = ("%Y-%m-%d", "%d-%b-%Y", "%d %B %Y", "%B %d, %Y", "%B %d %Y")
_ORDERS = {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y"}
_RESPELLINGS = {
    r"^(\d{4})(\d\d)(\d\d)[T ]?(\d\d)(\d\d)(\d\d)": "$1-$2-$3 $4:$5:$6",
    r"^(\d{4})(\d\d)(\d\d)\b": "$1-$2-$3",
    r"^(\d\d)([A-Za-z]{3})(\d{4})(:|\b)": "$1-$2-$3 ",  # SAS
    r"^(\d+)[/.] ?(\d+|[A-Za-z]{3})[/.] ?(\d+)": "$1-$2-$3",
    r"(\d)(?:T|, )(\d\d?:)": "$1 $2",
    r"(:\d\d),(\d)": "$1.$2",
    r"(Z| UTC| GMT)$": "+00:00",
}


def end_of_day(times: pl.Series) -> pl.Series:
    return times.dt.truncate("1d").dt.offset_by("23h59m59s")


def read_ids(raw: pl.Series) -> pl.Series:
    """Whole numbers, also as a spreadsheet or pandas leaves them: `17.0`. Text such as `P-17` is hashed."""
    if raw.dtype.is_float():
        exact = (raw == raw.round()) & (raw.abs() < 2 ** (53 if raw.dtype == pl.Float64 else 24))
        return without(raw, ~exact).cast(pl.Int64)
    raw = raw if raw.dtype.is_numeric() else raw.cast(pl.String)
    ids = raw.cast(pl.Int64, strict=False)
    if ids.null_count() == raw.null_count():
        return ids
    written = raw.filter(ids.is_null()).drop_nulls().unique()
    text = filled(written)
    digits = text.str.replace(r"[.,]0+$", "").zip_with(
        ~text.str.contains(_GROUPED_ID), text.str.replace_all(r"\D", "")
    )
    whole = without(digits.cast(pl.Int64, strict=False), text.str.contains(r"^\d{1,3}[.,]000$"))
    words = without(text, text.str.contains(_SPOILED_ID) | whole.is_not_null())
    hashed = pl.Series([word and FIRST_HASHED_ID + stable_rank(word) // 4 for word in words], dtype=pl.Int64)
    return ids.fill_null(raw.replace_strict(written, whole.fill_null(hashed), default=None))


def folded_ids(written: pl.Series) -> pl.Series:
    """Alike for ids that differ only in letter case, punctuation or leading zeros."""
    text = written.cast(pl.String).str.to_lowercase().str.replace_all(r"[\W_]+", "")
    return text.str.replace_all(r"(^|\D)0+(\d)", "${1}${2}")


def read_elapsed(raw: pl.Series) -> pl.Series:
    """The seconds in each H:MM or H:MM:SS, which may be negative or past 24 hours."""
    if isinstance(raw.dtype, pl.Duration):
        return raw.dt.total_microseconds() / 1e6
    raw = raw.cast(pl.String)
    written = raw.drop_nulls().unique()
    parts = filled(written).str.extract_groups(_ELAPSED).struct.unnest()
    hours, minutes, seconds = (pl.col(name).cast(pl.Float64) for name in ("hours", "minutes", "seconds"))
    size = 3600 * hours + 60 * minutes + seconds.fill_null(0)
    read = parts.select(pl.when(pl.col("sign") == "-").then(-size).otherwise(size)).to_series()
    return raw.replace_strict(written, read, default=None, return_dtype=pl.Float64).cast(pl.Float64)


def _parse(text: pl.Series, dates: list[str]) -> pl.Series:
    times = text.clear(len(text)).cast(TIME)
    for date in dates:
        for clock in ("", *_CLOCKS):
            if times.null_count() == text.null_count():
                return times
            parsed = text.str.strptime(TIME, date + clock, strict=False)
            times = times.fill_null(parsed if clock else end_of_day(parsed))
    return times


def _day_numbers(text: pl.Series, zero: datetime) -> pl.Series:
    days = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    seconds = (without(days, ~days.is_between(0, 2_958_466)) * 86_400).round().cast(pl.Int64)
    return pl.select(pl.lit(zero, TIME) + pl.duration(seconds=pl.lit(seconds))).to_series()


def _in_century(times: pl.Series, first_year: int) -> pl.Series:
    shift = (times.dt.year() - first_year) // 100 * -100
    return times.dt.offset_by(shift.cast(pl.String) + "y")


def zoned_day_ends(raw: pl.Series) -> pl.Series:
    """The end of the day that is written, for each time that is midnight in a zone of its own."""
    if isinstance(raw.dtype, pl.Datetime):
        written = raw.dt.replace_time_zone(None).cast(TIME)
        return end_of_day(without(written, written != written.dt.truncate("1d")))
    parts = raw.cast(pl.String).str.extract_groups(_ZONED_MIDNIGHT).struct.unnest()
    days = parts.select(pl.concat_str(pl.all())).to_series()
    return end_of_day(days.str.strptime(TIME, "%Y%m%d", strict=False))


def with_clock(days: pl.Series, clock: pl.Series) -> pl.Series:
    """Each day as text, and after it the time of day where there is one."""
    # Spreadsheets and some databases keep a time of day on a made-up date.
    written = filled(clock).str.replace(r"^\d{4}-\d\d-\d\d[ T]", "")
    day = days.dt.strftime("%Y-%m-%d")
    return (day + " " + written).fill_null(day)


def _wall_times(zoned: pl.Series, zone: str) -> pl.Series:
    """The times on the zone's clocks, in their true order.

    Where clocks are set back, the repeated time is pressed into the last minute before the change. So no time
    passes an earlier one, and none ties with it, which would show it as known at that one.
    """

    def on_the_wall(utc: pl.Series) -> pl.Series:
        return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)

    def in_utc(times: pl.Series) -> pl.Series:
        return times.dt.convert_time_zone("UTC").dt.replace_time_zone(None).cast(TIME)

    utc = in_utc(zoned)
    wall = on_the_wall(utc)
    places = (wall.dt.replace_time_zone(zone, ambiguous="null").is_null() & wall.is_not_null()).arg_true()
    if places.is_empty():
        return wall
    first, second = (
        in_utc(wall[places].dt.replace_time_zone(zone, ambiguous=which)).cast(pl.Int64)
        for which in ("earliest", "latest")
    )
    ahead, before, change = wall[places].cast(pl.Int64) - first, first, second
    while (change - before > 1).any():  # Bisects for the moment of the change.
        middle = (before + change) // 2
        is_before = on_the_wall(middle.cast(TIME)).cast(pl.Int64) - middle == ahead
        before, change = middle.zip_with(is_before, before), change.zip_with(is_before, middle)
    start = change - _MINUTE
    since = utc[places].cast(pl.Int64) - start
    pressed = start + ahead + since * _MINUTE // (second - first + _MINUTE)
    return wall.scatter(places.filter(since > 0), pressed.filter(since > 0).cast(TIME))


@dataclass(frozen=True)
class TimeReader:
    dataset: str
    date_order: str | None = None
    timezone: str | None = None
    date_format: tuple[str, ...] = ()
    two_digit_years_from: int | None = None

    def read(self, raw: pl.Series, place: str) -> pl.Series:
        if raw.dtype == pl.Date:
            return end_of_day(raw.cast(TIME))
        if isinstance(raw.dtype, pl.Datetime):
            return self._local(raw, place) if raw.dtype.time_zone else raw.cast(TIME)
        text = raw.cast(pl.String)
        times = text.str.strptime(TIME, "%Y-%m-%d %H:%M:%S", strict=False)
        # A two-digit year is read as the first century, and its real century cannot be known.
        times = without(times, times < _FIRST_TIME)
        if times.null_count() > raw.null_count():
            rest = text.filter(times.is_null()).drop_nulls().unique(maintain_order=True)
            written = filled(rest)
            read = self._as_stated(written, place)
            others = self._other_spellings(without(written, read.is_not_null()), place)
            read = read.fill_null(without(others, others < _FIRST_TIME))
            read = read.scatter(written.str.contains(_NO_DATE).arg_true(), datetime.min)
            times = times.fill_null(text.replace_strict(rest, read, default=None))
        return times

    def _as_stated(self, text: pl.Series, place: str) -> pl.Series:
        times = text.clear(len(text)).cast(TIME)
        for form in self.date_format:
            try:
                read = self._in_format(text, form, place)
            except pl.exceptions.PolarsError as error:
                raise MedOmniError(
                    f"The `date_format` {form!r} cannot be used: {str(error).splitlines()[0]} Correct it."
                ) from None
            for both in text.filter(read != times):
                raise MedOmniError(f"{place} holds {both!r}, which fits two of its `date_format`. Keep one.")
            times = times.fill_null(read)
        return times

    def _in_format(self, text: pl.Series, form: str, place: str) -> pl.Series:
        if form in _DAY_ZERO:
            return _day_numbers(text, _DAY_ZERO[form])
        has_clock = re.search(r"%[-_0]?[HIklTRXrsc+]", form)
        times = (
            text.str.strptime(pl.Datetime("us"), form, strict=False) if has_clock else _parse(text, [form])
        )
        if isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone:
            times = self._local(times, place)
        if re.search("%[yDx]", form):
            return _in_century(times, self.two_digit_years_from or _TWO_DIGIT_YEARS_FROM)
        return without(times, times < _FIRST_TIME)

    def _other_spellings(self, text: pl.Series, place: str) -> pl.Series:
        for pattern, plain in _RESPELLINGS.items():
            text = text.str.replace(pattern, plain)
        text = text.str.strip_chars()
        next_day = text.str.contains(r" 24:00(:00)?$").cast(pl.Int64).cast(pl.Duration("us")) * DAY
        text = text.str.replace(r" 24:00(:00)?$", " 00:00")
        times = _parse(text, [*self._day_and_month(text, place), *_PLAIN_DATES])
        for clock in ("%H:%M:%S%.f", "%H:%M"):
            zoned = text.str.strptime(pl.Datetime("us", "UTC"), f"%Y-%m-%d {clock}%#z", strict=False)
            times = times.fill_null(self._local(zoned, place)) if zoned.count() else times
        return times + next_day

    def _day_and_month(self, text: pl.Series, place: str) -> list[str]:
        """The form of dates that end with the year, if there are any."""
        days = text.str.extract(r"^(\d\d?-\d\d?-\d{4})\b").drop_nulls()
        if days.is_empty():
            return []
        if self.date_order is None:
            raise self._needs(
                "date_order: dmy` or `date_order: mdy` or a `date_format",
                place,
                "dates that end with the year",
            )
        unfit = days.filter(_parse(days, [_ORDERS[self.date_order]]).is_null())
        for other in _ORDERS.keys() - {self.date_order}:
            for day in unfit.filter(_parse(unfit, [_ORDERS[other]]).is_not_null()):
                raise self._needs(f"date_order: {other}", place, f"{day}, which is not {self.date_order}")
        return [_ORDERS[self.date_order]]

    def _local(self, times: pl.Series, place: str) -> pl.Series:
        if self.timezone is None:
            raise self._needs(
                "timezone: <the zone of the times without one, or UTC>", place, "times with a zone"
            )
        try:
            return _wall_times(times, self.timezone)
        except pl.exceptions.ComputeError:
            raise self._needs("timezone: <a name such as Europe/Paris>", place, "times with a zone") from None

    def _needs(self, setting: str, place: str, what: str) -> MedOmniError:
        return MedOmniError(
            f"{place} holds {what}. Set `{setting}` under datasets.{self.dataset} in workspace.yaml. "
            "If the copy is not yet connected, write its `path` or `url` there too."
        )
