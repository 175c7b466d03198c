"""Refuses SQL that adds hours to a date, where the sum would not be what was meant.

A date stands for the end of its day. A delay may count from there, but a time of day must not, and neither
the SQL nor the numbers show which of the two a column holds.
"""

from collections.abc import Iterator, Mapping

import polars as pl

from medomni.core.contracts.dataset import STATIC, DatasetPackage
from medomni.core.loading.expressions import roots, sql, type_of
from medomni.core.loading.habits import Habits
from medomni.core.loading.values import TIME
from medomni.core.timeline.days import DAY

CLOCKS = "To join a date and a time of day, write `clocks: {<date column>: <clock column>}` under the table"


def day_columns(config: DatasetPackage, name: str, habits: Mapping[str, Habits]) -> set[str]:
    """The columns that mostly hold only a day, with those that are looked up in them or made from them."""
    table, days = config.tables[name], set(habits.get(name, Habits()).mostly_days)
    for lookup in table.lookups:
        days |= day_columns(config, lookup.table, habits).intersection(lookup.columns)
    return days | {column for column, text in table.derived.items() if roots(text) & days}


def _is_an_offset(text: pl.Expr) -> bool:
    """Polars keeps a constant INTERVAL as text, such as `2d` or `28800s`."""
    return not text.meta.root_names() and bool(pl.select(text.str.contains(r"^-?(\d+[a-z]+)+$")).item())


def _sums(expression: pl.Expr, rows: pl.DataFrame) -> Iterator[tuple[pl.Expr, pl.Expr]]:
    """Each time, with the length that is added to it or taken from it."""
    parts = expression.meta.pop()
    if len(parts) == 2:
        kinds = {type_of(part, rows).base_type(): part for part in parts}
        if pl.Duration in kinds:
            yield from ((kinds[kind], kinds[pl.Duration]) for kind in (pl.Date, pl.Datetime) if kind in kinds)
        elif kinds.keys() == {pl.Date, pl.String} and _is_an_offset(offset := kinds[pl.String]):
            start = kinds[pl.Date].cast(TIME)
            yield kinds[pl.Date], start.dt.offset_by(offset) - start
    for part in parts:
        yield from _sums(part, rows)


def unclear_sum(text: str, rows: pl.DataFrame, days: set[str]) -> str | None:
    """What is wrong with this SQL on these rows, and how to write it; None if nothing is."""
    for time, length in () if text == STATIC else _sums(sql(text), rows):
        has_hours, read = (length.dt.total_microseconds() % DAY != 0).any(), time.meta.root_names()
        if type_of(time, rows) == pl.Date:
            is_unclear, why = has_hours, "SQL drops them from a DATE"
        elif length.meta.root_names() and days.intersection(read):
            # Whole minutes may have been added to the day's end; SQL that goes back to midnight is clear.
            is_unclear = has_hours & ((time.dt.second() == 59).mean() >= 0.5)
            why = "a date stands for the end of its day, so a time of day would come out a day late"
        else:
            continue
        if len(rows) and rows.select(is_unclear).item():
            midnight = f"CAST(CAST({read[0] if len(read) == 1 else '<date>'} AS DATE) AS TIMESTAMP)"
            return (
                f"{text!r} adds hours or minutes to a date, but {why}. {CLOCKS}, and name the date alone. "
                f"Add a number that counts from midnight to {midnight}, and one that counts from an unknown "
                f"time of that day to {midnight} + INTERVAL '1 day'."
            )
    return None
