"""Reads one table of a copy as typed batches."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.core.contracts.dataset import Source, Table
from medomni.core.contracts.workspace import DatasetCopy
from medomni.core.errors import MedOmniError
from medomni.core.loading import values
from medomni.core.loading.expressions import dictionary_columns, raw_columns
from medomni.core.loading.layout import Layout
from medomni.core.loading.package import Package
from medomni.core.loading.tallies import Tallier
from medomni.core.loading.trees import HEADER_START, read_tree, tree_columns
from medomni.core.storage import cells
from medomni.core.storage.readers import Header, header_problems, read_batches, read_header

# Past this share a column is in another format, and is not merely dirty.
_MOST_UNREAD = 0.05
_TIME, _NUMBER, _ID = "time", "number", "whole number or name"
_REMEDIES = {
    _TIME: "Save times like 2020-03-04 16:50:00, with all four digits of the year.",
    _NUMBER: "Correct it, or take the column out of the package's `numbers`, which keeps such text.",
    _ID: "A spreadsheet rounds long ids: export it again, with this column as text.",
}


@dataclass
class _Count:
    """How one column of the current file has read so far."""

    kind: str
    read: int = 0
    unread: int = 0
    example: str = ""


@dataclass
class TableSource:
    source: Source
    files: list[Path]
    required: set[str]
    ids: set[str]
    times: values.TimeReader
    layout: Layout
    subject: str = ""  # A dictionary has none.
    tallier: Tallier | None = None
    owners: "TableSource | None" = None  # Names the subject of each file, where a tree's paths do not.
    rows: int = 0
    problems: Counter[str] = field(default_factory=Counter)
    _counts: dict[str, _Count] = field(default_factory=dict)

    @classmethod
    def of(cls, package: Package, name: str, layout: Layout, settings: DatasetCopy) -> "TableSource":
        config, files = package.config, layout.files[name]
        times = values.TimeReader(package.name, settings.date_order, settings.timezone)
        if dictionary := config.dictionaries.get(name):
            return cls(dictionary, files, dictionary_columns(config, name), set(), times, layout)
        table = config.tables[name]
        subject = table.subject or config.subject
        ids = {subject, table.visit or config.visit, config.person if name == config.subjects else None}
        source = cls(table, files, raw_columns(config, name), set(filter(None, ids)), times, layout, subject)
        if table.tree and table.tally:
            source.tallier = Tallier(package.name, table.tally, settings.classes)
        if table.tree and table.lookups and table.lookups[0].on and subject not in tree_columns(table):
            source.owners = cls.of(package, table.lookups[0].table, layout, settings)
        return source

    @property
    def _tree(self) -> Table | None:
        return self.source if isinstance(self.source, Table) and self.source.tree else None

    @cached_property
    def _readings(self) -> set[str]:
        """Columns that are an event's value, so may hold numbers among their text."""
        rules = self.source.rules if isinstance(self.source, Table) else []
        return {rule.value.lower() for rule in rules if rule.value}

    @property
    def _numbers(self) -> set[str]:
        tally = self.source.tally if isinstance(self.source, Table) else None
        return {*self.source.numbers, *(tally.classes if tally else ())}

    def header_problems(self) -> list[str]:
        required = self.required - set(self.source.optional)
        if tree := self._tree:
            lacking = required - tree_columns(tree) - ({self.subject} if self.owners else set())
            problems = [f"The tree {tree.tree[0]} gives no column {name!r}." for name in sorted(lacking)]
            if self.tallier and (in_files := [p for path in self.files for p in self.tallier.problems(path)]):
                problems.append(f"{in_files[0]} Files like it: {len(in_files):,} of {len(self.files):,}.")
            return problems
        return [
            p for path in self.files for p in header_problems(path, read_header(path, required), required)
        ]

    def empty(self) -> pl.DataFrame:
        return self._typed(
            pl.DataFrame(schema=dict.fromkeys(sorted(self.required | self.ids), pl.String)), Path(), False
        )

    def batches(self) -> Iterator[pl.DataFrame]:
        wanted = self.required | self.ids
        if tree := self._tree:
            self.rows, folder = len(self.files), self.layout.modules[tree.module]
            rows = read_tree(tree, self.files, self.layout.root, folder, wanted, self.problems, self.tallier)
            rows = self._typed(rows, folder / tree.tree[0], False)
            self._require_mostly_read(at_end=True)
            yield self._with_owners(tree, rows)
            return
        for path in self.files:
            header = read_header(path, self.required)
            for batch in read_batches(path, header, wanted, plain_tabs=self.source.plain_tabs):
                rows = self.typed(batch, path, header)
                self._require_mostly_read(at_end=False)
                yield rows
            self._require_mostly_read(at_end=True)

    def _with_owners(self, tree: Table, rows: pl.DataFrame) -> pl.DataFrame:
        if self.owners is None:
            return rows
        on = list(tree.lookups[0].on)
        listed = pl.concat([self.owners.empty(), *self.owners.batches()])
        listed = listed.select(*on, pl.col(self.owners.subject).alias(self.subject)).drop_nulls().unique()
        if listed.select(on).is_duplicated().any():
            raise MedOmniError(
                f"{self.owners.files[0]} gives one {' and '.join(on)} to two subjects, "
                "so it is not known whose its files are. Correct it."
            )
        return (
            rows.drop(self.subject).join(listed, on, how="left", maintain_order="left").select(rows.columns)
        )

    def typed(self, batch: pl.DataFrame, path: Path, header: Header) -> pl.DataFrame:
        self.rows += len(batch)
        rows = self._typed(batch, path, header.separator == ";")
        if all(column.has_nulls() for column in rows):
            filled = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
            self.rows -= len(rows) - len(filled)
            return filled
        return rows

    def _typed(self, batch: pl.DataFrame, path: Path, decimal_comma: bool) -> pl.DataFrame:
        columns, untimed = [], []
        for raw in batch:
            place = f"{path}, column {raw.name!r},"
            if raw.dtype.is_nested():
                raise MedOmniError(f"{place} holds lists or records. Save one value in each cell.")
            if raw.name in (*self.source.times, *self.source.dates, HEADER_START):
                kind, column = _TIME, self.times.read(raw, place)
                column = values.end_of_day(column) if raw.name in self.source.dates else column
            elif raw.name in self._numbers:
                kind, column = _NUMBER, cells.read_numbers(raw, decimal_comma=decimal_comma)
            elif raw.name in self.ids:
                kind, column = _ID, values.read_ids(raw)
            else:
                columns.append(self._text(raw, place, decimal_comma))
                continue
            columns.append(column)
            count = self._counts.setdefault(raw.name, _Count(kind))
            count.read += column.count()
            if column.null_count() > raw.null_count() and (unread := cells.unread(raw, column)).any():
                self._count_unread(count, raw.filter(unread).cast(pl.String), place)
                untimed += [unread] if kind == _TIME else []
        # An unreadable time must not pass for an empty one, which a rule may replace by an earlier time.
        return pl.DataFrame(columns).remove(pl.any_horizontal(untimed)) if untimed else pl.DataFrame(columns)

    def _text(self, raw: pl.Series, place: str, decimal_comma: bool) -> pl.Series:
        if raw.dtype.is_float():
            # An id column with gaps is stored as floats by pandas; `50912.0` would make another code.
            return raw.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        text = cells.trimmed(raw.cast(pl.String))
        if raw.name not in self._readings:
            return text.str.replace(r"^(-?\d+),(\d+)$", "$1.$2") if decimal_comma else text
        plain = cells.plain_numbers(text, decimal_comma=decimal_comma)
        if plain.null_count() == text.null_count():
            return plain
        unclear = text.filter(plain.is_null()).drop_nulls()
        if decimal_comma or "." in unclear[0] or len(unclear) > max(10, _MOST_UNREAD * text.count()):
            raise _unclear_mark(place, unclear[0])
        # Doses and results that staff typed have a few of these, in tables that users must not edit.
        self.problems[f"{raw.name} is written like 1,234: kept as text"] += len(unclear)
        return plain.fill_null(text)

    def _count_unread(self, count: _Count, unread: pl.Series, place: str) -> None:
        if count.kind == _NUMBER:
            # To leave these empty would drop just the large values.
            for text in unread.filter(cells.trimmed(unread).str.contains(cells.THOUSANDS_OR_DECIMALS)):
                raise _unclear_mark(place, text)
        count.unread += len(unread)
        count.example = count.example or f"{place} holds {unread[0][:60]!r}"
        fate = "row dropped" if count.kind == _TIME else "left empty"
        self.problems[f"{unread.name} is not a {count.kind}: {fate}"] += len(unread)

    def _require_mostly_read(self, *, at_end: bool) -> None:
        for count in self._counts.values():
            allowed = 0 if at_end and not count.read else max(10, _MOST_UNREAD * (count.read + count.unread))
            if count.unread > allowed:
                raise MedOmniError(
                    f"{count.example}, and more, where a {count.kind} is expected. {_REMEDIES[count.kind]}"
                )
        if at_end:
            self._counts.clear()


def _unclear_mark(place: str, text: str) -> MedOmniError:
    return MedOmniError(
        f"{place} holds {text!r}, whose mark could be for thousands or for decimals. "
        "Save it with commas between columns, decimal points and no mark for thousands."
    )
