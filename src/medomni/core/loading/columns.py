"""Gives each column of a table its type: a time, a number, an id or text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.core.contracts.dataset import EventRule, RowSource, Table, placeholders
from medomni.core.contracts.spelling import Spelling
from medomni.core.errors import MedOmniError
from medomni.core.loading import values
from medomni.core.loading.doubts import (
    MARK,
    doubt_of,
)
from medomni.core.loading.expressions import compared_words, fill, roots, sql, value_column
from medomni.core.loading.habits import written_day_of
from medomni.core.loading.readings import as_bound, bound_of
from medomni.core.loading.trees import (
    HEADER_SECONDS,
    HEADER_START,
)
from medomni.core.loading.unread import (
    A_DURATION,
    A_JOINED_TIME,
    A_NUMBER,
    A_TIME,
    AN_ID,
    MOST_UNREAD,
    UnreadCells,
    unclear_mark,
)
from medomni.core.storage import cells
from medomni.core.storage.database import Relation

WRITTEN_ID = f"{MARK}id"  # The subject, as the file spells it.
_WITH_UNIT = r"^\s*(-?\d+(?:[.,]\d+)?)\s*([^\d\s.,].*?)\s*$"
_SYNONYMS = dict.fromkeys(["1.0", "y", "yes", "true"], "1") | dict.fromkeys(["0.0", "n", "no", "false"], "0")


@dataclass
class ColumnTyper:
    source: RowSource
    required: set[str]
    ids: set[str]
    subject: str
    times: values.TimeReader
    spelling: Spelling
    seconds_in_unit: float
    problems: Counter[str]
    unread: UnreadCells

    @property
    def _rules(self) -> Sequence[EventRule]:
        return self.source.rules if isinstance(self.source, Table) else ()

    @property
    def _clocks(self) -> dict[str, str]:
        return self.source.clocks if isinstance(self.source, Table) else {}

    @cached_property
    def _readings(self) -> set[str]:
        """Columns that are an event's value, so may hold numbers among their text."""
        return set(filter(None, map(value_column, self._rules)))

    @cached_property
    def _only_readings(self) -> set[str]:
        """Of those, the ones that no test or calculation reads, so that a bound in them loses nothing."""
        sums = (rule.value for rule in self._rules if value_column(rule) not in self.required)
        texts = (text for rule in self._rules for text in (rule.where, rule.text, rule.occurred, *rule.known))
        return self._readings - roots(*self.source.derived.values(), *sums, *texts)

    @cached_property
    def _units(self) -> dict[str, str]:
        """Of those, the ones to which every rule gives the same `unit`, with its pattern."""
        units: dict[str, set[str | None]] = {}
        for rule in self._rules:
            units.setdefault(value_column(rule) or "", set()).add(rule.unit)
        return {
            name: unit
            for name in self._only_readings
            if len(units[name]) == 1 and (unit := units[name].pop())
        }

    @cached_property
    def _compared(self) -> dict[str, set[str]]:
        return compared_words(self.source) if isinstance(self.source, Table) else {}

    @property
    def _numbers(self) -> set[str]:
        tally = self.source.tally if isinstance(self.source, Table) else None
        return {
            *self.source.numbers,
            *(tally.classes if tally else ()),
            *([HEADER_SECONDS] if isinstance(self.source, Table) and self.source.tree else ()),
        }

    def typed(self, batch: pl.DataFrame, path: Path | Relation, decimal_comma: bool) -> pl.DataFrame:
        """The same rows, with the marks of what could not be read."""
        columns, unread = list[pl.Series](), dict[str, pl.Series]()
        batch = self._with_clocks(batch, path)
        for raw in batch:
            place = f"{path}, column {raw.name!r},"
            if raw.dtype.is_nested():
                raise MedOmniError(f"{place} holds lists or records. Save one value in each cell.")
            raw = _without_words(raw, self.source.empty.get(raw.name, ()))
            if raw.dtype == pl.String and raw.name in self._units:
                raw = _without_unit(raw, self._units[raw.name], batch)
            if raw.name in self.source.dates and raw.name not in self._clocks:
                kind, column = A_TIME, self._days(raw, place)
            elif raw.name in (*self.source.times, *self._clocks, HEADER_START):
                kind = A_JOINED_TIME if raw.name in self._clocks else A_TIME
                column, *marks = self._times(raw, place)
                columns += marks
            elif isinstance(self.source, Table) and raw.name in self.source.elapsed:
                kind, column = A_DURATION, values.read_elapsed(raw) / self.seconds_in_unit
            elif raw.name in self._numbers:
                mark = self.spelling.decimal_mark
                kind, column = A_NUMBER, cells.read_numbers(raw, decimal_comma=decimal_comma, stated=mark)
            elif raw.name in self.ids:
                kind, column = AN_ID, values.read_ids(raw)
            else:
                columns += self._with_misspellings(self._text(raw, place, decimal_comma))
                continue
            columns.append(column)
            self.unread.count_read(raw.name, kind, column.count())
            if column.null_count() > raw.null_count():
                unread[raw.name] = cells.unread(raw, column)
                if kind == A_NUMBER and raw.name in self._only_readings and unread[raw.name].any():
                    bounds = pl.select(as_bound(pl.lit(cells.trimmed(raw.cast(pl.String))))).to_series()
                    columns.append(bounds.alias(bound_of(raw.name)))
                    unread[raw.name] &= bounds.is_null()
        if self.subject:
            columns.append(batch[self.subject].alias(WRITTEN_ID))
        rows = self._without_open_ends(pl.DataFrame(columns), unread)
        for name, mask in unread.items():
            if mask.any():
                rows = self.unread.marked(rows, batch[name], mask, f"{path}, column {name!r},")
        return rows

    def _times(self, raw: pl.Series, place: str) -> list[pl.Series]:
        """The column, and any mark of the days that are written as midnight with a zone."""
        times = self.times.read(raw, place)
        days = values.zoned_day_ends(raw) if self.times.timezone else None
        return [times] if days is None else [times, days.alias(written_day_of(raw.name))]

    def _days(self, raw: pl.Series, place: str) -> pl.Series:
        """The end of each day that is written, whatever its time and zone."""
        times, *written = self._times(raw, place)
        ends = values.end_of_day(times)
        return written[0].fill_null(ends).alias(raw.name) if written else ends

    def _with_clocks(self, batch: pl.DataFrame, path: Path | Relation) -> pl.DataFrame:
        """Writes each time of day after its date, so that the two are read and checked as any time is."""
        for pair in self._clocks.items():
            if all(name in batch.columns and not batch.schema[name].is_nested() for name in pair):
                if isinstance(batch.schema[pair[1]], pl.Duration):  # As pandas saves a database's TIME.
                    batch = batch.with_columns((pl.col(pair[1]) + values.FIRST_REAL_TIME).alias(pair[1]))
                date, clock = (_without_words(batch[name], self.source.empty.get(name, ())) for name in pair)
                joined = values.with_clock(self._days(date, f"{path}, column {date.name!r},"), clock)
                batch = batch.with_columns(joined.fill_null(date.cast(pl.String)).alias(date.name))
        return batch

    def _without_open_ends(self, rows: pl.DataFrame, unread: dict[str, pl.Series]) -> pl.DataFrame:
        ongoing = self.source.ongoing if isinstance(self.source, Table) else None
        if ongoing is None:
            return rows
        try:
            is_open = rows.with_columns(sql(ongoing.where).fill_null(False).alias(MARK))[MARK]
        except pl.exceptions.PolarsError as error:
            raise MedOmniError(f"The `ongoing` test {ongoing.where!r} failed: {error}. Correct it.") from None
        unread.update({name: unread[name] & ~is_open for name in unread.keys() & ongoing.columns})
        self.problems["Stays that are marked as ongoing, whose end is read as empty"] += int(is_open.sum())
        ends = [name for name in ongoing.columns if name in rows.columns]
        return rows.with_columns(pl.when(~is_open).then(pl.col(name)).alias(name) for name in ends)

    def _with_misspellings(self, text: pl.Series) -> list[pl.Series]:
        """The column, and a mark where a rule asks for 'Y' and would pass over `y` or `Yes`."""
        words = self._compared.get(text.name)
        if not words:
            return [text]
        meanings = {_meaning(word) for word in words}
        short = text.filter(text.str.len_chars() <= max(*map(len, words), *map(len, _SYNONYMS)))
        odd = [word for word in short.unique() if word not in words and _meaning(word) in meanings]
        if not odd:
            return [text]
        is_odd = text.is_in(odd)
        asked = ", ".join(map(repr, sorted(words)))
        self.problems[f"{text.name} spells {asked} in another way"] += int(is_odd.sum())
        return [
            text,
            pl.select(
                pl.when(is_odd).then(pl.lit("unreadable_value")).alias(doubt_of(text.name))
            ).to_series(),
        ]

    def _text(self, raw: pl.Series, place: str, decimal_comma: bool) -> pl.Series:
        if raw.dtype.is_float():
            # An id column with gaps is stored as floats by pandas; `50912.0` would make another code.
            return raw.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        text = cells.trimmed(raw.cast(pl.String))
        if raw.name not in self._readings:
            return text.str.replace(r"^(-?\d+),(\d+)$", "$1.$2") if decimal_comma else text
        plain = cells.plain_numbers(text, decimal_comma=decimal_comma, stated=self.spelling.decimal_mark)
        if plain.null_count() == text.null_count():
            return plain
        unclear = text.filter(plain.is_null()).drop_nulls()
        if decimal_comma or "." in unclear[0] or len(unclear) > max(10, MOST_UNREAD * text.count()):
            raise unclear_mark(place, unclear[0])
        # Doses and results that staff typed have a few of these, in tables that users must not edit.
        self.problems[f"{raw.name} is written like 1,234: kept as text"] += len(unclear)
        return plain.fill_null(text)


def _meaning(word: str) -> str:
    return _SYNONYMS.get(word.lower(), word.lower())


def _without_unit(raw: pl.Series, unit: str, batch: pl.DataFrame) -> pl.Series:
    """`2.9 mg/dL` becomes `2.9` in a row whose unit is mg/dL."""
    places = raw.str.contains(_WITH_UNIT).arg_true()
    if places.is_empty() or not set(placeholders(unit)) <= set(batch.columns):
        return raw
    number, written = (raw[places].str.extract(_WITH_UNIT, group) for group in (1, 2))
    stated = batch[places].with_columns(fill(unit, empty=None).alias(MARK))[MARK].str.strip_chars()
    is_same = (written.str.to_lowercase() == stated.str.to_lowercase()).fill_null(False)
    return raw.clone().scatter(places.filter(is_same), number.filter(is_same)) if is_same.any() else raw


def _without_words(raw: pl.Series, words: tuple[str, ...]) -> pl.Series:
    """Empties the cells that hold one of the words, even with `.0` or a time of day added."""
    if not words:
        return raw
    pattern = rf"(?i)^\s*({'|'.join(map(pl.escape_regex, words))})(\.0+|[ T]\d\d?:.*)?\s*$"
    is_listed = raw.cast(pl.String).str.contains(pattern).fill_null(False)
    return pl.select(pl.when(~is_listed).then(raw).alias(raw.name)).to_series()
