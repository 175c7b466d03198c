"""Gets a table's rows as they are written: from files, a tree, a stack of files or a database."""

import itertools
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.core.contracts.dataset import RowSource, Table
from medomni.core.contracts.spelling import Spelling
from medomni.core.errors import MedOmniError
from medomni.core.loading.layout import Layout
from medomni.core.loading.tallies import Tallier
from medomni.core.loading.trees import (
    DAMAGE,
    columns_of_paths,
    path_columns,
    read_tree,
    tree_columns,
)
from medomni.core.storage.database import Relation
from medomni.core.storage.readers import Header, RowFilter, header_problems, read_batches, read_header
from medomni.core.storage.stacks import FILE, Stack

_FILES_TRIED = 5  # Of a stacked tree, before its columns are taken to be wrong.


@dataclass(frozen=True)
class RawBatch:
    rows: pl.DataFrame
    place: Path | Relation  # Its file, the pattern of its tree, or its table in a database.
    decimal_comma: bool = False


@dataclass
class RawTable:
    source: RowSource
    files: list[Path]
    required: set[str]
    layout: Layout
    spelling: Spelling
    relation: Relation | None = None  # In place of files.
    subject: str = ""  # A dictionary has none.
    tallier: Tallier | None = None

    @property
    def place(self) -> str:
        return str(self.relation or self.files[0])

    @property
    def tree(self) -> Table | None:
        return self.source if isinstance(self.source, Table) and self.source.tree else None

    @property
    def table_of_owners(self) -> str | None:
        """The table that names the subject of each file, where a tree's paths do not."""
        tree = self.tree
        if tree is None or tree.stacked or self.subject in tree_columns(tree):
            return None
        return tree.lookups[0].table if tree.lookups and tree.lookups[0].on else None

    @cached_property
    def named(self) -> pl.DataFrame:
        """Of a tree: for each file, the columns that its path names."""
        assert self.tree
        return columns_of_paths(
            self.tree, self.files, self.layout.folder, self.layout.modules[self.tree.module]
        )

    @property
    def paths_name_subjects(self) -> bool:
        return self.tree is not None and self.subject in path_columns(self.tree)

    def _stack(self, tree: Table) -> Stack:
        required = self.required - path_columns(tree) - set(tree.optional)
        others = {*tree.times, *tree.dates, *tree.elapsed, *tree.empty, self.subject}
        numbers = self.required.intersection(tree.numbers) - others
        return Stack(self.files, required, self.spelling, tree.plain_tabs, self.paths_name_subjects, numbers)

    def _header(self, path: Path) -> Header:
        return read_header(path, self.required, self.spelling)

    def columns_in_files(self) -> list[str]:
        """All of them, in order, whether or not a rule reads them. Of a stack, its first sound file's."""
        if self.relation:
            return self.relation.header.columns
        if (tree := self.tree) is None:
            return list(dict.fromkeys(name for path in self.files for name in self._header(path).columns))
        for path in self.files if tree.stacked else ():
            with suppress(MedOmniError):
                return list(dict.fromkeys(self._stack(tree).header(path).columns))
        return []

    def header_problems(self) -> list[str]:
        required = self.required - set(self.source.optional)
        if self.relation:
            return header_problems(self.relation, self.relation.header, required)
        if (tree := self.tree) and tree.stacked:
            problems, tried = [], self.files[:_FILES_TRIED]
            for path in tried:
                try:
                    self._stack(tree).header(path)
                except MedOmniError as error:
                    problems.append(str(error))
            return problems[:1] if len(problems) == len(tried) else []
        if tree:
            lacking = required - tree_columns(tree) - ({self.subject} if self.table_of_owners else set())
            problems = [f"The tree {tree.tree[0]} gives no column {name!r}." for name in sorted(lacking)]
            if self.tallier and (in_files := [p for path in self.files for p in self.tallier.problems(path)]):
                problems.append(f"{in_files[0]} Files like it: {len(in_files):,} of {len(self.files):,}.")
            return problems
        return [
            p
            for path in self.files
            for p in header_problems(path, read_header(path, required, self.spelling), required)
        ]

    def raw_batches(self, wanted: Collection[str], only: RowFilter | None = None) -> Iterator[RawBatch]:
        """Columns as they are written. With `only`, a file whose path names another subject is not opened."""
        if self.relation:
            for rows in self.relation.batches(wanted, only):
                yield RawBatch(rows, self.relation)
        elif (tree := self.tree) is None:
            for path in self.files:
                header = self._header(path)
                for rows in read_batches(path, header, wanted, plain_tabs=self.source.plain_tabs, only=only):
                    yield RawBatch(rows, path, header.suggests_decimal_comma)
        elif only and only.column in self.named.columns:
            theirs = only.keeps(self.named[only.column]).fill_null(True)
            yield from replace(self, files=list(itertools.compress(self.files, theirs))).raw_batches(wanted)
        else:
            place = self.layout.modules[tree.module] / tree.tree[0]
            if tree.stacked:
                yield from self._stacked(tree, set(wanted), place)
            else:
                yield RawBatch(read_tree(tree, self.files, self.named, set(wanted), self.tallier), place)

    def _stacked(self, tree: Table, wanted: set[str], place: Path) -> Iterator[RawBatch]:
        stack, from_paths = self._stack(tree), sorted(wanted & path_columns(tree))
        in_files, named = sorted(wanted - set(from_paths)), self.named.select(from_paths)
        # Where no rule reads a file's column, its rows are still counted.
        for rows, header in stack.batches(in_files or self.columns_in_files()[:1]):
            columns = [*rows.select(in_files), *(column.gather(rows[FILE]) for column in named)]
            yield RawBatch(pl.DataFrame(columns), place, header.suggests_decimal_comma)
        if stack.damaged:
            rows = named[list(stack.damaged)].with_columns(pl.Series(DAMAGE, list(stack.damaged.values())))
            yield RawBatch(rows.with_columns(**dict.fromkeys(in_files, pl.lit(None, pl.String))), place)
