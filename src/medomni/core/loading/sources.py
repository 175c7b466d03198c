"""Reads one table of a copy as typed batches."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from medomni.core.contracts.dataset import DatasetPackage, Source, Table, placeholders
from medomni.core.errors import MedOmniError
from medomni.core.loading import values
from medomni.core.loading.expressions import raw_columns
from medomni.core.loading.layout import Layout
from medomni.core.loading.readers import Header, header_problems, read_batches, read_header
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
    rows: int = 0
    problems: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, config: DatasetPackage, name: str, layout: Layout, times: values.TimeReader) -> "TableSource":
        files = layout.files[name]
        if dictionary := config.dictionaries.get(name):
            rules = [
                rule for table in config.tables.values() for rule in table.rules if rule.dictionary == name
            ]
            wanted = {
                c
                for rule in rules
                for c in set(placeholders(rule.description or "")) - set(placeholders(rule.code))
            }
            return cls(dictionary, files, {*wanted, *dictionary.key}, set(), times, layout)
        table = config.tables[name]
        ids = {table.subject or config.subject, table.visit or config.visit}
        ids.add(config.person if name == config.subjects else None)
        return cls(table, files, raw_columns(config, name), {name for name in ids if name}, times, layout)

    @property
    def _tree(self) -> Table | None:
        return self.source if isinstance(self.source, Table) and self.source.tree else None

    def header_problems(self) -> list[str]:
        required = self.required - set(self.source.optional)
        if tree := self._tree:
            return [
                f"The tree {tree.tree[0]} gives no column {name!r}." for name in required - tree_columns(tree)
            ]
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
            rows = read_tree(tree, self.files, self.layout.root, folder, wanted, self.problems)
            yield self._typed(rows, folder / tree.tree[0], False)
            return
        for path in self.files:
            header = read_header(path, self.required)
            for batch in read_batches(path, header, wanted):
                yield self.typed(batch, path, header)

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
            elif raw.name in self.source.numbers:
                kind, column = "number", values.read_numbers(raw, decimal_comma=decimal_comma)
            elif raw.name in self.ids:
                kind, column = "whole number", values.read_ids(raw)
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
