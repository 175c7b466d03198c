"""Finds the times in a table by their values: as dates, as text, or as numbers that count from somewhere.

A time is a float of microseconds since 1970, and NaN where there is none.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from medomni.core.errors import MedOmniError
from medomni.core.loading.values import TIME, TimeReader
from medomni.core.timeline.days import DAY, LAST_SECOND
from medomni.core.timeline.series import HOUR, Floats
from medomni.studio.build.leaks.ranks import correlation, p_above, ranks

SECOND = 1e6
UNITS = {"milliseconds": 1e3, "seconds": SECOND, "minutes": 60 * SECOND, "hours": HOUR, "days": DAY}
EPOCHS = (0.0, -3653 * DAY, -25569 * DAY)  # Of Unix, of SAS and Stata, and of spreadsheets.

_LIKE_A_DATE = (
    r"^\s*(\d+[-/.年 ] ?\w+[-/.月 ] ?\d+|\d\d[A-Za-z]{3}\d{4}|[A-Za-z]+ +\d+,? \d{4}"
    r"|\d{4}년|\d\d?\.? (de )?\p{L}+\.? (de )?\d{4}|(19|2[0-2])\d\d[01]\d[0-3]\d)"
)
_MONTHS = (
    "jan|jän|ene|gen", "feb|f[eé]v", "m[aä]r|mrz|maa|mrt", "a[pbv]r", "ma[yig]|mei", "jun|juin|giu",
    "jul|juil|lug", "aug|ago|ao[uû]", "se[pt]", "o[ckut]t", "nov", "d[eéi][cz]",
)  # fmt: skip
_BETWEEN = r"(?:[-/. ]+|\s+de\s+)"
# Spellings that a package would have to state. For finding a column of times, a fair reading is enough.
_RESPELLINGS = {
    r"[年月년월] ?": "-",
    r"[日일] ?": " ",
    r"(\d)[时時](\d\d)分?": "${1}:${2}",
    **{
        rf"(?i)^(\d\d?){_BETWEEN}(?:{month})\p{{L}}*{_BETWEEN}(\d\d)": f"${{1}}.{n}.${{2}}"
        for n, month in enumerate(_MONTHS, 1)
    },
    r"^(\d\d?[-/.]\d\d?[-/.])(\d\d)\b": "${1}20${2}",
    r"(\d)[- ](\d\d?)\.(\d\d)\.(\d\d)(?:\.\d+)?": "${1} ${2}:${3}:${4}",
    r"^(\d{4})(\d\d)(\d\d) ?(\d\d)(\d\d)$": "${1}-${2}-${3} ${4}:${5}",
    r"^([A-Za-z]{3}) +(\d\d?) (\d{4}) +(\d\d?:\d\d) ?([AP]M)": "${1} ${2}, ${3} ${4} ${5}",
    r" Uhr$": "",
}
_NEEDS_RESPELLING = r"[年년]|^\d\d?[-/. ]|-\d\d\.\d\d\.|^\d{8} ?\d{4}$|\d[AP]M$"
_CLOCK = r"^\s*([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?\s*$"
_FIRST, _LAST = -70 * 365 * DAY, 330 * 365 * DAY  # About 1900 and 2300.
_MOST_COMPARED, _FEWEST_COMPARED = 4_000, 10


def as_floats(column: pl.Series) -> Floats:
    """Numbers or times; NaN for anything else."""
    if column.dtype.is_temporal():
        column = column.cast(TIME).cast(pl.Int64)
    elif column.dtype == pl.String:
        column = column.str.strip_chars().str.replace(",", ".", literal=True)
    numbers = column.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def as_numbers(column: pl.Series) -> Floats | None:
    """None unless most of what it holds are numbers."""
    if column.dtype.is_temporal() or not column.count():
        return None
    numbers = as_floats(column)
    return numbers if np.count_nonzero(~np.isnan(numbers)) >= 0.5 * column.count() else None


def written_times(column: pl.Series, reader: TimeReader) -> Floats | None:
    """A column's dates and times, however they are spelled; None if it holds something else.

    A bare date is taken at its start: it must not count against a time of the same day.
    """
    times = column if column.dtype.is_temporal() else _parsed(column, reader)
    if times is None:
        return None
    moments = as_floats(times)
    return np.where(moments % DAY == LAST_SECOND, moments - LAST_SECOND, moments)


def _parsed(column: pl.Series, reader: TimeReader) -> pl.Series | None:
    text = column.cast(pl.String)
    first = text.drop_nulls().head(200)
    if not first.str.contains(_LIKE_A_DATE).any():
        return None
    for pattern, plain in _RESPELLINGS.items() if first.str.contains(_NEEDS_RESPELLING).any() else ():
        text = text.str.replace_all(pattern, plain)
    for order in dict.fromkeys((reader.date_order or "dmy", "dmy", "mdy")):
        with suppress(MedOmniError):
            times = replace(reader, date_order=order, timezone=reader.timezone or "UTC").read(text, "")
            moments, digits = as_floats(times), int(text.str.contains(r"\d").sum())
            return times if np.count_nonzero((moments > _FIRST) & (moments < _LAST)) > 0.8 * digits else None
    return None


def times_of_day(column: pl.Series) -> Floats | None:
    """From midnight, for a column that holds only clock times such as 14:30."""
    if column.dtype != pl.String or not column.drop_nulls().head(20).str.contains(_CLOCK).any():
        return None
    hours, minutes, seconds = map(as_floats, column.str.extract_groups(_CLOCK).struct.unnest())
    clock = hours * HOUR + (60 * minutes + np.nan_to_num(seconds)) * SECOND
    return clock if np.count_nonzero(~np.isnan(clock)) >= 0.8 * column.count() else None


def are_days(times: Floats) -> bool:
    return bool(np.all(times[~np.isnan(times)] % DAY == 0))


def soon_after(times: Floats, clock: Floats) -> Floats | None:
    """A clock time as the next such moment after each time, if it mostly comes within six hours of it."""
    lag = (clock - times + HOUR) % DAY - HOUR
    known = lag[~np.isnan(lag)]
    is_near = len(known) >= 2 * _FEWEST_COMPARED and np.mean(known < 6 * HOUR) >= 0.7
    # The same must not hold of another row's time, as it does where all is done in the morning.
    by_chance = np.mean((clock - np.roll(times, len(times) // 2) + HOUR) % DAY < 7 * HOUR)
    return times + lag if is_near and by_chance < 0.6 else None


def counted_from(base: Floats | float, unit: float, numbers: Floats) -> Floats:
    """A whole number of hours or days may count from 1, so it is taken at its earliest."""
    is_coarse = unit >= HOUR and not np.any(numbers % 1 > 0)
    return base + unit * (numbers - is_coarse)


class RowClock:
    """A row's known time, as counted from one base. Tells whether a column of numbers keeps step with it."""

    def __init__(self, times: Floats, base: Floats | float) -> None:
        self.base, self._step = base, max(1, len(times) // _MOST_COMPARED)
        self._elapsed = (times - base)[:: self._step]
        self._ranks = ranks(self._elapsed)

    def unit_of(self, numbers: Floats) -> float | None:
        """The unit in which these numbers are a second time of each row, if there is one."""
        numbers = numbers[:: self._step]
        if not _rise_together(self._ranks, ranks(numbers)):
            return None
        both = ~np.isnan(numbers + self._elapsed)
        # Rows that repeat one setting of one patient are no further evidence.
        elapsed, numbers = np.unique([self._elapsed[both], numbers[both]], axis=1)
        if not _rise_together(ranks(elapsed), ranks(numbers)):
            return None
        return next((unit for unit in UNITS.values() if _keeps_step(elapsed, unit * numbers - elapsed)), None)


def _rise_together(ranked: Floats, other: Floats) -> bool:
    rho, pairs = correlation(ranked, other)
    return pairs >= _FEWEST_COMPARED and p_above(rho, pairs) <= 1e-3


def _keeps_step(elapsed: Floats, lag: Floats) -> bool:
    """The lag is small beside the spread of the times, or is never negative and has one floor."""
    if abs(np.median(lag)) > 90 * DAY:
        return False
    early, late = np.quantile(elapsed, [1 / 3, 2 / 3])
    if np.quantile(np.abs(lag), 0.6) < 0.1 * (late - early):
        return True
    first, last = elapsed <= early, elapsed >= late
    drift = abs(np.quantile(lag[last], 0.1) - np.quantile(lag[first], 0.1))
    return bool(np.mean(lag >= 0) >= 0.95 and drift < 0.3 * (elapsed[last].mean() - elapsed[first].mean()))


def counted_times(numbers: Floats, clocks: Sequence[RowClock], known: Collection[Floats]) -> Floats | None:
    """The numbers as times, if they keep step with one of the clocks and do not just restate a known time."""
    for clock in clocks:
        if unit := clock.unit_of(numbers):
            precision = unit / 10 ** _decimals(numbers)
            if any(restates(clock.base + unit * numbers, times, precision) for times in known):
                return None
            return counted_from(clock.base, unit, numbers)
    return None


def _decimals(numbers: Floats) -> int:
    return next((n for n in range(4) if not np.any(np.abs(numbers - numbers.round(n)) > 1e-9)), 4)


def restates(times: Floats, other: Floats, precision: float) -> bool:
    gaps = np.abs(times - other)[~np.isnan(times)]
    return bool(np.all(gaps <= precision))
