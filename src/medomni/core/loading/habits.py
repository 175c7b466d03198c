"""Learns from all of a table's times which midnights are only days, and which dates are placeholders.

No one value shows either, so the first pass of a load counts and the second applies what was learnt.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta

import polars as pl
from pydantic import Field

from medomni.core.contracts.base import Contract
from medomni.core.contracts.dataset import DatasetPackage, Table
from medomni.core.contracts.event_table import BIRTH, STAY_END
from medomni.core.errors import MedOmniError
from medomni.core.loading.contradictions import Consistency, ConsistencyCounter
from medomni.core.loading.doubts import MARK, doubt_of, with_mark
from medomni.core.loading.expressions import code_sources, time_sources
from medomni.core.loading.flags import FlagCounter
from medomni.core.loading.values import FIRST_REAL_TIME, LAST_REAL_TIME, end_of_day
from medomni.core.timeline.days import DAY, LAST_SECOND

HABITS_FILE = "metadata/times.json"

# Where programs' calendars begin or end, and what people type for "never". A zone can move each by a day.
_EPOCHS = "1800-01-01 1840-12-31 1858-11-17 1899-12-31 1901-01-01 1901-12-13 1904-01-01 1960-01-01 1970-01-01"
_NEVERS = "2038-01-19 2049-12-31 2079-06-06 2099-01-01 2099-12-31 2199-12-31 2222-02-22 2262-04-11 2299-12-31"
_SUSPECTS = {
    date.fromisoformat(day) + timedelta(shift)
    for day in f"{_EPOCHS} {_NEVERS}".split()
    for shift in (-1, 0, 1)
}
_UNIX_EPOCH, _FIRST_LIVING_BIRTH = date(1970, 1, 1), date(1905, 1, 1)
_NEAR = timedelta(days=730)
_FEW_DAYS, _MANY_DAYS = 10, 30

_SLOT, _MINUTES = DAY // 48, 1440  # Real midnights are like other half hours.
_BUSIER_AT_MIDNIGHT = 1.5
_LOG_CHANCE = -4.6  # One in a hundred, for all of a column's keys together.
_FEW_SLOTS, _PARTS_HELD = 4, 50
_SLOTS_IN_HOUR, _SLOTS_IN_DAY = 2, 48


def written_day_of(column: str) -> str:
    """The mark that holds the end of the day, where a time is written as midnight with a zone."""
    return f"{MARK}day {column}"


def _is_midnight(rows: pl.DataFrame, column: str) -> pl.Expr:
    local = pl.col(column).cast(pl.Int64) % DAY == 0
    written = written_day_of(column)
    return local | pl.col(written).is_not_null() if written in rows.columns else local


def _key(columns: tuple[str, ...]) -> pl.Expr:
    return pl.concat_str(
        pl.lit(""), *(pl.col(c).cast(pl.String).fill_null("") for c in columns), separator="|"
    )


class TimeHabit(Contract):
    """How one column's times are to be taken."""

    keys: tuple[str, ...] = ()  # The columns that tell its codes apart.
    days_in: tuple[str, ...] = ()  # The keys whose midnights are only days.
    days_in_all: bool = False
    unknown: tuple[date, ...] = ()  # Placeholders that may hide a time.
    never: tuple[date, ...] = ()  # Placeholders for what has not happened or ended.


class Habits(Contract):
    times: dict[str, TimeHabit] = Field(default_factory=dict)
    mostly_filled: tuple[str, ...] = ()
    mostly_days: tuple[str, ...] = ()  # Columns of times, most of which have no time of day.
    yes_or_no: tuple[str, ...] = ()  # Columns of 0 and 1, but for codes that stand for neither.
    consistency: Consistency = Consistency()

    def settle(self, rows: pl.DataFrame, problems: Counter[str]) -> pl.DataFrame:
        """Placeholders become empty, and a midnight that is only a day becomes the end of that day.

        Rows that then contradict themselves or each other are marked.
        """
        for column, habit in self.times.items():
            rows = _without_placeholders(rows, column, habit, problems)
            if habit.days_in_all or habit.days_in:
                is_day = _is_midnight(rows, column) & pl.col(column).is_not_null()
                is_day &= habit.days_in_all or _key(habit.keys).is_in(habit.days_in)
                days = rows.select(is_day).to_series()
                ends = end_of_day(rows[column])
                if written_day_of(column) in rows.columns:
                    ends = rows[written_day_of(column)].fill_null(ends)
                rows = rows.with_columns(pl.when(days).then(ends).otherwise(column).alias(column))
                problems[f"{column} is a day written as midnight: read as the end of that day"] += int(
                    days.sum()
                )
        return self.consistency.marked(rows)


class CopyHabits(Contract):
    """metadata/times.json"""

    tables: dict[str, Habits] = Field(default_factory=dict)


def _without_placeholders(
    rows: pl.DataFrame, column: str, habit: TimeHabit, problems: Counter[str]
) -> pl.DataFrame:
    time = pl.col(column)
    unknown, never = time < FIRST_REAL_TIME, time >= LAST_REAL_TIME
    unknown |= time.dt.date().is_in(habit.unknown) if habit.unknown else False
    never |= time.dt.date().is_in(habit.never) if habit.never else False
    found = rows.select(time.filter(unknown | never).dt.strftime("%Y-%m-%d")).to_series()
    if found.is_empty():
        return rows
    # Another date could be a slip in one patient's own, which no report may hold.
    named = found.is_in([str(day) for day in (*habit.unknown, *habit.never)])
    named |= found.str.contains("-(01-01|12-31)$")
    for day, count in Counter(found.set(~named, "").to_list()).items():
        problems[f"{column} holds the placeholder {day or 'of a far year'}: read as empty"] += count
    rows = with_mark(rows, doubt_of(column), unknown, "placeholder_time")
    return rows.with_columns(pl.when(~(unknown | never)).then(time).alias(column))


def _too_many_midnights(usual: float) -> pl.Expr:
    """Whether there are more than at the busiest other time, and beyond chance by Chernoff's bound."""
    seen, due = (
        pl.col("midnights"),
        pl.max_horizontal("busiest", pl.col("rows") * usual) * _BUSIER_AT_MIDNIGHT,
    )
    return (seen > due) & (seen - due - seen * (seen / due).log() < _LOG_CHANCE - pl.len().log())


def _by_key(slots: pl.DataFrame) -> pl.DataFrame:
    count, slot = pl.col("len").cast(pl.Float64), pl.col("slot")
    return (
        slots.group_by("key", "slot")
        .agg(pl.col("len").sum())
        .group_by("key")
        .agg(
            rows=count.sum(),
            midnights=count.filter(slot == 0).sum(),
            busiest=count.filter(slot > 0).max().fill_null(0),
        )
    )


def _is_round_the_clock(slots: pl.DataFrame) -> bool:
    return slots["slot"].drop_nulls().n_unique() >= _FEW_SLOTS


def _days_written_as_midnight(slots: pl.DataFrame) -> tuple[tuple[str, ...], bool]:
    """The keys that have them, and whether the other keys, taken together, have too."""
    whole = _by_key(slots.with_columns(key=pl.lit("")))
    usual = max(1 / _MINUTES, float(whole["busiest"].sum()) / max(1, float(whole["rows"].sum())))
    keys = _by_key(slots).filter(_too_many_midnights(usual))["key"].sort()
    others = _by_key(slots.filter(~pl.col("key").is_in(keys.implode())).with_columns(key=pl.lit("")))
    in_all = len(others.filter(_too_many_midnights(1 / _MINUTES))) > 0
    return () if in_all else tuple(keys), in_all


def _refuse_midnights_in_utc(place: str, slots: pl.DataFrame, seasons: set[tuple[int, int]]) -> None:
    """Local midnights that were turned into UTC fall on one hour in January, and on the next in July."""
    found = slots["slot"].unique().sort().to_list()
    an_hour = (_SLOTS_IN_HOUR, _SLOTS_IN_DAY - _SLOTS_IN_HOUR)
    if None in found or len(found) != 2 or found[1] - found[0] not in an_hour:
        return
    if seasons in ({(1, found[0]), (7, found[1])}, {(1, found[1]), (7, found[0])}):
        clocks = " or ".join(f"{slot // _SLOTS_IN_HOUR:02}:{slot % _SLOTS_IN_HOUR * 30:02}" for slot in found)
        raise MedOmniError(
            f"Every time in {place} is {clocks}, by the season, so it may hold only days. If each date is "
            "the right day, list the column under `dates`; if they are midnights in UTC, export them with "
            "their zone; if the times are real, list it under `exact_times`."
        )


@dataclass
class HabitCounter:
    """Counts a table's times, batch by batch: by code and time of day, and by day."""

    table: Table
    flags: FlagCounter
    consistency: ConsistencyCounter
    _slots: dict[str, list[pl.DataFrame]] = field(default_factory=dict)
    _days: dict[str, list[pl.DataFrame]] = field(default_factory=dict)
    _seasons: dict[str, set[tuple[int, int]]] = field(default_factory=dict)  # Each month and slot seen.
    _filled: Counter[str] = field(default_factory=Counter)
    _day_ends: Counter[str] = field(default_factory=Counter)
    _zoned: set[str] = field(default_factory=set)
    _rows: int = 0

    @classmethod
    def of(cls, config: DatasetPackage, name: str, columns: pl.Schema) -> "HabitCounter":
        table = config.tables[name]
        ids = (config.subject_column(name), config.visit_column(name))
        present = tuple(dict.fromkeys(column for column in ids if column and column in columns))
        return cls(
            table, FlagCounter(table), ConsistencyCounter(table, present, columns, bool(config.origin))
        )

    def _codes_timed_by(self, column: str) -> list[str]:
        return [rule.code for rule in self.table.rules if column in time_sources(self.table, rule)]

    def _keys(self, column: str, rows: pl.DataFrame) -> tuple[str, ...]:
        rules = (rule for rule in self.table.rules if column in time_sources(self.table, rule))
        named = {name for rule in rules for name in code_sources(self.table, rule)}
        return tuple(sorted(name for name in named if rows.schema.get(name) == pl.String))

    def add(self, rows: pl.DataFrame) -> None:
        self.flags.add(rows)
        self.consistency.add(rows)
        self._rows += len(rows)
        self._filled.update({one.name: one.count() for one in rows if not one.name.startswith(MARK)})
        for column in {*self.table.times, *self.table.dates}.intersection(rows.columns):
            self._day_ends[column] += int((rows[column].cast(pl.Int64) % DAY == LAST_SECOND).sum())
            if column in self.table.exact_times:
                continue
            if written_day_of(column) in rows.columns and rows[written_day_of(column)].count():
                self._zoned.add(column)
            time, keys = pl.col(column), self._keys(column, rows)
            real = rows.lazy().filter(time.is_between(FIRST_REAL_TIME, LAST_REAL_TIME, closed="left"))
            clock = time.cast(pl.Int64) % DAY
            slot = pl.when(_is_midnight(rows, column)).then(0).when(clock % _SLOT == 0).then(clock // _SLOT)
            slots = real.group_by(*keys, slot.alias(MARK)).agg(pl.len().alias(f"{MARK}len"))
            slots = slots.select(key=_key(keys), slot=MARK, len=pl.col(f"{MARK}len").cast(pl.Int64))
            days = real.group_by(day=time.dt.date()).agg(pl.len().cast(pl.Int64))
            for held, counted in zip((self._slots, self._days), pl.collect_all([slots, days]), strict=True):
                parts = held.setdefault(column, [])
                parts.append(counted)
                if len(parts) > _PARTS_HELD:
                    parts[:] = [_summed(parts)]
            if self._slots[column][-1]["slot"].n_unique() <= 2:
                seen = real.select(month=time.dt.month(), slot=slot).filter(pl.col("month").is_in([1, 7]))
                self._seasons.setdefault(column, set()).update(seen.unique().collect().rows())

    def habits(self, name: str, empty: pl.DataFrame) -> Habits:
        """What the counts show of the table. `empty` has its columns."""
        days: dict[str, dict[date, int]] = {c: dict(_summed(parts).rows()) for c, parts in self._days.items()}
        births = {column for column in days if BIRTH in self._codes_timed_by(column)}
        of_table = {day for column in days.keys() - births for day in days[column]} - _SUSPECTS
        times, filled, day_ends = {}, self._filled.copy(), self._day_ends.copy()
        for column, counts in sorted(days.items()):
            slots = _summed(self._slots[column])
            if len(counts) >= _MANY_DAYS and column not in {*births, *self.table.midnight_days}:
                seasons = self._seasons.get(column, set())
                _refuse_midnights_in_utc(f"the column {column!r} of {name}", slots, seasons)
            days_in, days_in_all = _days_written_as_midnight(slots)
            # With a zone a day can fall on the day before, so there it is a real midnight that needs showing.
            if column in self.table.midnight_days or (
                column in self._zoned and not _is_round_the_clock(slots)
            ):
                days_in, days_in_all = (), True
            is_day = (pl.col("slot") == 0) & (pl.col("key").is_in(days_in) | days_in_all)
            day_ends[column] += int(slots.filter(is_day)["len"].sum())
            if column in births:
                placeholders = _placeholder_births(counts)
            else:
                placeholders = _far_suspects(counts, counts.keys() - _SUSPECTS or of_table)
            never = {day for day in placeholders if day.year > 2000 and column not in births}
            if column not in births:
                early, late = _far_ends_of_years(counts, placeholders)
                placeholders, never = placeholders | early | late, never | late
            if any(re.search(STAY_END, code) for code in self._codes_timed_by(column)):
                never |= _day_of_export({day: n for day, n in counts.items() if day not in placeholders})
            filled[column] = sum(
                n for day, n in counts.items() if day not in placeholders and day not in never
            )
            times[column] = TimeHabit(
                keys=self._keys(column, empty),
                days_in=days_in,
                days_in_all=days_in_all,
                unknown=tuple(sorted(placeholders - never)),
                never=tuple(sorted(never)),
            )
        return Habits(
            times=times,
            mostly_filled=tuple(sorted(column for column, n in filled.items() if n >= 0.9 * self._rows)),
            mostly_days=tuple(sorted(c for c, n in day_ends.items() if n and 2 * n >= filled[c])),
            yes_or_no=self.flags.yes_or_no(),
            consistency=self.consistency.consistency(),
        )


def _summed(parts: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts).group_by(pl.exclude("len")).agg(pl.col("len").sum())


def _stands_out(day: date, counts: dict[date, int]) -> bool:
    others = [count for other, count in counts.items() if other != day]
    return len(others) >= _FEW_DAYS and counts[day] > 1.5 * max(others) + 3


def _far_suspects(counts: dict[date, int], ordinary: set[date]) -> set[date]:
    """A dataset whose years are shifted has ordinary dates near its own."""
    return {
        day for day in counts.keys() & _SUSPECTS if not any(abs(day - near) <= _NEAR for near in ordinary)
    }


def _far_ends_of_years(counts: dict[date, int], known: set[date]) -> tuple[set[date], set[date]]:
    """A site's own placeholders, such as 2000-01-01 or 2030-12-31: those before its dates, and those after.

    Where there are many such days, they are years with no month.
    """
    edges = {day for day in counts.keys() - known if (day.month, day.day) in ((1, 1), (12, 31))}
    ordinary = counts.keys() - known - edges
    if len(ordinary) < _FEW_DAYS:
        return set(), set()
    first, last = min(ordinary) - _NEAR, max(ordinary) + _NEAR
    far = {day for day in edges if not first <= day <= last}
    far = {day for day in far if counts[day] > 1 and len(far) <= 2}
    return {day for day in far if day < first}, {day for day in far if day > last}


def _placeholder_births(counts: dict[date, int]) -> set[date]:
    """People were born on 1 January 1970, but not many more than on any other day."""
    far = _far_suspects(counts, counts.keys() - _SUSPECTS)
    common = {day for day in counts.keys() & _SUSPECTS if day <= _UNIX_EPOCH and _stands_out(day, counts)}
    return common | {day for day in far if not _FIRST_LIVING_BIRTH < day <= _UNIX_EPOCH + timedelta(1)}


def _day_of_export(counts: dict[date, int]) -> set[date]:
    """Some systems end each open stay on the day of the export, so that day is the last and the busiest."""
    return {max(counts)} if counts and _stands_out(max(counts), counts) else set()
