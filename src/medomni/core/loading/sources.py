"""Reads one table of a copy as typed batches."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from medomni.core.contracts.dataset import Source, Table
from medomni.core.contracts.workspace import DatasetCopy
from medomni.core.errors import MedOmniError
from medomni.core.loading import values
from medomni.core.loading.expressions import dictionary_columns, raw_columns
from medomni.core.loading.layout import Layout
from medomni.core.loading.package import Package
from medomni.core.loading.readers import Header, header_problems, read_batches, read_header
from medomni.core.loading.tallies import Tallier
from medomni.core.loading.trees import HEADER_START, read_tree, tree_columns

# Past this share a column is in another format, and is not merely dirty.
_MOST_UNREAD = 0.05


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
            yield self._with_owners(tree, self._typed(rows, folder / tree.tree[0], False))
            return
        for path in self.files:
            header = read_header(path, self.required)
            for batch in read_batches(path, header, wanted, plain_tabs=self.source.plain_tabs):
                yield self.typed(batch, path, header)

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
        batch = batch.with_columns(
            _blank_as_null(name) for name, kind in batch.schema.items() if kind == pl.String
        )
        batch = batch.filter(pl.any_horizontal(pl.all().is_not_null()))
        self.rows += len(batch)
        return self._typed(batch, path, header.separator == ";")

    def _typed(self, batch: pl.DataFrame, path: Path, decimal_comma: bool) -> pl.DataFrame:
        columns, untimed = [], pl.zeros(len(batch), pl.Boolean, eager=True)
        for raw in batch:
            place = f"{path}, column {raw.name!r},"
            is_time = raw.name in (*self.source.times, *self.source.dates, HEADER_START)
            if is_time:
                kind, column = "time", self.times.read(raw, place)
                column = values.end_of_day(column) if raw.name in self.source.dates else column
            elif raw.name in self._numbers:
                kind, column = "number", values.read_numbers(raw, decimal_comma=decimal_comma)
            elif raw.name in self.ids:
                kind, column = "whole number or name", values.read_ids(raw)
            else:
                text = _as_text(raw)
                columns.append(text.str.replace(r"^(-?\d+),(\d+)$", "$1.$2") if decimal_comma else text)
                continue
            columns.append(column)
            unread = values.unread(raw, column)
            if count := int(unread.sum()):
                filled = len(raw) - raw.null_count()
                if count == filled or count > max(10, _MOST_UNREAD * filled):
                    example = raw.filter(unread)[0]
                    raise MedOmniError(
                        f"{place} holds {example!r}, and more, where a {kind} is expected. Correct it."
                    )
                self.problems[
                    f"{raw.name} is not a {kind}: {'row dropped' if is_time else 'left empty'}"
                ] += count
                if is_time:
                    untimed |= unread
        # An unreadable time must not pass for an empty one, which a rule may replace by an earlier time.
        return pl.DataFrame(columns).filter(~untimed)


def _blank_as_null(name: str) -> pl.Expr:
    trimmed = pl.col(name).str.strip_chars()
    return pl.when(trimmed != "").then(trimmed)


def _as_text(raw: pl.Series) -> pl.Series:
    # An id column with gaps is stored as floats by pandas; `50912.0` would make another code.
    return raw.cast(pl.String).str.strip_suffix(".0") if raw.dtype.is_float() else raw.cast(pl.String)
