"""Reads one table of a copy as typed batches."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.core.contracts.dataset import Source, Table
from medomni.core.contracts.event_table import Cause
from medomni.core.contracts.spelling import Spelling
from medomni.core.contracts.workspace import DatasetCopy
from medomni.core.errors import MedOmniError
from medomni.core.loading import values
from medomni.core.loading.accounts import Account
from medomni.core.loading.doubts import (
    DROPPED,
    FEW_ROWS,
    MARK,
    MOST_IN_DOUBT,
    doubt_of,
    remedy,
    unmarked,
    with_mark,
)
from medomni.core.loading.expressions import compared_words, dictionary_columns, raw_columns, roots, sql
from medomni.core.loading.habits import Habits, written_day_of
from medomni.core.loading.layout import Layout
from medomni.core.loading.package import Package
from medomni.core.loading.readings import as_bound, bound_of
from medomni.core.loading.tallies import Tallier
from medomni.core.loading.trees import (
    DAMAGE,
    HEADER_SECONDS,
    HEADER_START,
    columns_of_paths,
    holds_facts,
    path_columns,
    read_tree,
    tree_columns,
)
from medomni.core.storage import cells
from medomni.core.storage.database import Relation
from medomni.core.storage.readers import Header, RowFilter, header_problems, read_batches, read_header
from medomni.core.storage.stacks import FILE, Stack

WRITTEN_ID = f"{MARK}id"  # The subject, as the file spells it.
# Past this share a column is in another format, and is not merely dirty.
_MOST_UNREAD = 0.05
_FILES_TRIED = 5  # Of a stacked tree, before its columns are taken to be wrong.
_TIME, _ELAPSED, _NUMBER, _ID = "time", "time such as 26:05", "number", "whole number or name"
_REMEDIES = {
    _ELAPSED: "If it is a plain number, list its column under `numbers` and not `elapsed`.",
    _TIME: 'Set `date_format` (such as "%d/%m/%y", or `excel` for day numbers) in package.yaml or under the '
    "dataset in workspace.yaml; or list what stands for no time under the table's `empty`.",
    _NUMBER: "Correct it; or list it under the table's `empty` if it stands for no value; or take the column "
    "out of the package's `numbers`, which keeps such text.",
    _ID: "A spreadsheet rounds long ids: export it again, with this column as text.",
}
_CAUSES: dict[str, Cause] = {
    _TIME: "unreadable_time",
    _ELAPSED: "unreadable_time",
    _NUMBER: "unreadable_value",
    _ID: "no_subject",
}
_SYNONYMS = dict.fromkeys(["1.0", "y", "yes", "true"], "1") | dict.fromkeys(["0.0", "n", "no", "false"], "0")


@dataclass(frozen=True)
class RawBatch:
    rows: pl.DataFrame
    place: Path | Relation  # Its file, the pattern of its tree, or its table in a database.
    decimal_comma: bool = False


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
    spelling: Spelling
    subject: str = ""  # A dictionary has none.
    tallier: Tallier | None = None
    owners: "TableSource | None" = None  # Names the subject of each file, where a tree's paths do not.
    relation: Relation | None = None  # In place of files.
    name: str = ""
    seconds_in_unit: float = 1
    expected: tuple[Cause, ...] = ()
    habits: Habits = field(default_factory=Habits)
    account: Account = field(default_factory=Account)
    _counts: dict[str, _Count] = field(default_factory=dict)

    @classmethod
    def of(cls, package: Package, name: str, layout: Layout, settings: DatasetCopy) -> "TableSource":
        config, files, relation = package.config, layout.files[name], layout.relations.get(name)
        spelling = (config.dictionaries.get(name) or config.tables[name]).spelling_over(settings, config)
        times = values.TimeReader(
            package.name,
            settings.date_order,
            settings.timezone or config.timezone,
            spelling.date_format,
            spelling.two_digit_years_from,
        )
        if dictionary := config.dictionaries.get(name):
            columns = dictionary_columns(config, name)
            return cls(dictionary, files, columns, set(), times, layout, spelling, relation=relation)
        table = config.tables[name]
        subject = table.subject or config.subject
        ids = {subject, table.visit or config.visit, config.person if name == config.subjects else None}
        source = cls(
            table, files, raw_columns(config, name), set(filter(None, ids)), times, layout, spelling, subject
        )
        source.name, source.seconds_in_unit, source.relation = name, config.seconds_in_unit, relation
        source.expected = (*table.expect, *settings.expect.get(name, ()))
        if table.tree and table.tally:
            source.tallier = Tallier(package.name, table.tally, settings.classes, spelling)
        if (
            table.tree
            and table.lookups
            and table.lookups[0].on
            and not table.stacked
            and subject not in tree_columns(table)
        ):
            source.owners = cls.of(package, table.lookups[0].table, layout, settings)
        return source

    @property
    def place(self) -> str:
        return str(self.relation or self.files[0])

    @property
    def _tree(self) -> Table | None:
        return self.source if isinstance(self.source, Table) and self.source.tree else None

    @cached_property
    def _readings(self) -> set[str]:
        """Columns that are an event's value, so may hold numbers among their text."""
        rules = self.source.rules if isinstance(self.source, Table) else []
        return {rule.value.lower() for rule in rules if rule.value}

    @cached_property
    def _only_readings(self) -> set[str]:
        """Of those, the ones that no test or calculation reads, so that a bound in them loses nothing."""
        rules = self.source.rules if isinstance(self.source, Table) else []
        sums = (rule.value for rule in rules if rule.value and rule.value.lower() not in self.required)
        texts = (text for rule in rules for text in (rule.where, rule.text, rule.occurred, *rule.known))
        return self._readings - roots(*self.source.derived.values(), *sums, *texts)

    @cached_property
    def _compared(self) -> dict[str, set[str]]:
        return compared_words(self.source) if isinstance(self.source, Table) else {}

    @property
    def _numbers(self) -> set[str]:
        tally = self.source.tally if isinstance(self.source, Table) else None
        return {
            *self.source.numbers,
            *(tally.classes if tally else ()),
            *([HEADER_SECONDS] if self._tree else ()),
        }

    @cached_property
    def named(self) -> pl.DataFrame:
        """Of a tree: for each file, the columns that its path names."""
        assert self._tree
        return columns_of_paths(
            self._tree, self.files, self.layout.folder, self.layout.modules[self._tree.module]
        )

    @property
    def paths_name_subjects(self) -> bool:
        return self._tree is not None and self.subject in path_columns(self._tree)

    def _stack(self, tree: Table) -> Stack:
        required = self.required - path_columns(tree) - set(tree.optional)
        return Stack(self.files, required, self.spelling, tree.plain_tabs, self.paths_name_subjects)

    def _header(self, path: Path) -> Header:
        return read_header(path, self.required, self.spelling)

    def columns_in_files(self) -> list[str]:
        """All of them, in order, whether or not a rule reads them. Of a stack, its first sound file's."""
        if self.relation:
            return self.relation.header.columns
        if (tree := self._tree) is None:
            return list(dict.fromkeys(name for path in self.files for name in self._header(path).columns))
        for path in self.files if tree.stacked else ():
            with suppress(MedOmniError):
                return list(dict.fromkeys(self._stack(tree).header(path).columns))
        return []

    def header_problems(self) -> list[str]:
        required = self.required - set(self.source.optional)
        if self.relation:
            return header_problems(self.relation, self.relation.header, required)
        if (tree := self._tree) and tree.stacked:
            problems, tried = [], self.files[:_FILES_TRIED]
            for path in tried:
                try:
                    self._stack(tree).header(path)
                except MedOmniError as error:
                    problems.append(str(error))
            return problems[:1] if len(problems) == len(tried) else []
        if tree:
            lacking = required - tree_columns(tree) - ({self.subject} if self.owners else set())
            problems = [f"The tree {tree.tree[0]} gives no column {name!r}." for name in sorted(lacking)]
            if self.tallier and (in_files := [p for path in self.files for p in self.tallier.problems(path)]):
                problems.append(f"{in_files[0]} Files like it: {len(in_files):,} of {len(self.files):,}.")
            return problems
        return [
            p
            for path in self.files
            for p in header_problems(path, read_header(path, required, self.spelling), required)
        ]

    def empty(self) -> pl.DataFrame:
        columns = pl.DataFrame(schema=dict.fromkeys(sorted(self.required | self.ids), pl.String))
        return unmarked(self._typed(columns, Path(), False))

    def batches(self) -> Iterator[pl.DataFrame]:
        """The rows that can give events, as the rules see them."""
        return map(self._settled, self.marked_batches())

    def typed(self, batch: RawBatch) -> pl.DataFrame:
        """The same, of a batch that the caller has read."""
        return self._settled(self._marked(batch))

    def _settled(self, rows: pl.DataFrame) -> pl.DataFrame:
        return unmarked(self.habits.settle(rows, Counter()))

    def marked_batches(self) -> Iterator[pl.DataFrame]:
        """Every row that is not blank, with the marks of what could not be read."""
        last, damaged = None, list[str]()
        for batch in self.raw_batches(self.required | self.ids):
            self._require_mostly_read(at_end=batch.place != last)
            last, rows = batch.place, self._marked(batch)
            self._require_mostly_read(at_end=False)
            damaged.extend(batch.rows[DAMAGE].drop_nulls() if DAMAGE in batch.rows.columns else ())
            yield rows
        self._require_mostly_read(at_end=True)
        self._require_few_damaged(damaged)

    def raw_batches(self, wanted: Collection[str], only: RowFilter | None = None) -> Iterator[RawBatch]:
        """Columns as they are written. With `only`, a file whose path names another subject is not opened."""
        if self.relation:
            for rows in self.relation.batches(wanted, only):
                yield RawBatch(rows, self.relation)
        elif (tree := self._tree) is None:
            for path in self.files:
                header = self._header(path)
                for rows in read_batches(path, header, wanted, plain_tabs=self.source.plain_tabs, only=only):
                    yield RawBatch(rows, path, header.separator == ";")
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
            yield RawBatch(pl.DataFrame(columns), place, header.separator == ";")
        if stack.damaged:
            rows = named[list(stack.damaged)].with_columns(pl.Series(DAMAGE, list(stack.damaged.values())))
            yield RawBatch(rows.with_columns(**dict.fromkeys(in_files, pl.lit(None, pl.String))), place)

    def _require_few_damaged(self, faults: list[str]) -> None:
        """Counted in files, since one row stands for all that a damaged file held."""
        if not (faults and self._tree and holds_facts(self._tree)) or "unreadable_file" in self.expected:
            return
        if len(faults) > max(FEW_ROWS, MOST_IN_DOUBT * len(self.files)) or len(faults) == len(self.files):
            raise MedOmniError(
                f"{len(faults):,} of the {len(self.files):,} files of {self.name} are damaged. The first: "
                f"{faults[0]} {remedy(self.times.dataset, self.name, 'unreadable_file')}"
            )

    def _with_owners(self, tree: Table, rows: pl.DataFrame) -> pl.DataFrame:
        if self.owners is None:
            return rows
        on = list(tree.lookups[0].on)
        listed = pl.concat([self.owners.empty(), *self.owners.batches()])
        listed = listed.select(*on, pl.col(self.owners.subject).alias(self.subject)).drop_nulls().unique()
        if listed.select(on).is_duplicated().any():
            raise MedOmniError(
                f"{self.owners.place} gives one {' and '.join(on)} to two subjects, "
                "so it is not known whose its files are. Correct it."
            )
        return (
            rows.drop(self.subject).join(listed, on, how="left", maintain_order="left").select(rows.columns)
        )

    def _marked(self, raw: RawBatch) -> pl.DataFrame:
        batch = raw.rows.drop(DAMAGE, strict=False)
        self.account.rows += len(batch)
        rows = self._typed(batch, raw.place, raw.decimal_comma)
        if tree := self._tree:
            rows = self._with_owners(tree, rows)
            if DAMAGE in raw.rows.columns:
                return self._without_damaged(tree, rows, raw.rows[DAMAGE].is_not_null())
            batch = batch.drop(path_columns(tree), strict=False)
        if batch.width and all(rows[name].has_nulls() for name in batch.columns):
            rows = rows.filter(
                pl.any_horizontal(cells.trimmed(one.cast(pl.String)).is_not_null() for one in batch)
            )
            self.account.drop("blank", len(batch) - len(rows))
        return rows

    def _without_damaged(self, tree: Table, rows: pl.DataFrame, is_damaged: pl.Series) -> pl.DataFrame:
        """A damaged file gives no event. If it held facts, each that it could have given is in doubt."""
        if not (holds_facts(tree) and is_damaged.any()):
            self.account.drop("unreadable_file", int(is_damaged.sum()))
            return rows.filter(~is_damaged)
        for mark in (DROPPED, *map(doubt_of, sorted(self.required - path_columns(tree) - self.ids))):
            rows = with_mark(rows, mark, is_damaged, "unreadable_file")
        return rows

    def _typed(self, batch: pl.DataFrame, path: Path | Relation, decimal_comma: bool) -> pl.DataFrame:
        columns, unread = list[pl.Series](), dict[str, pl.Series]()
        for raw in batch:
            place = f"{path}, column {raw.name!r},"
            if raw.dtype.is_nested():
                raise MedOmniError(f"{place} holds lists or records. Save one value in each cell.")
            raw = _without_words(raw, self.source.empty.get(raw.name, ()))
            if raw.name in (*self.source.times, *self.source.dates, HEADER_START):
                kind, (column, *marks) = _TIME, self._times(raw, place)
                columns += marks
            elif isinstance(self.source, Table) and raw.name in self.source.elapsed:
                kind, column = _ELAPSED, values.read_elapsed(raw) / self.seconds_in_unit
            elif raw.name in self._numbers:
                mark = self.spelling.decimal_mark
                kind, column = _NUMBER, cells.read_numbers(raw, decimal_comma=decimal_comma, stated=mark)
            elif raw.name in self.ids:
                kind, column = _ID, values.read_ids(raw)
            else:
                columns += self._with_misspellings(self._text(raw, place, decimal_comma))
                continue
            columns.append(column)
            self._counts.setdefault(raw.name, _Count(kind)).read += column.count()
            if column.null_count() > raw.null_count():
                unread[raw.name] = cells.unread(raw, column)
                if kind == _NUMBER and raw.name in self._only_readings and unread[raw.name].any():
                    bounds = pl.select(as_bound(pl.lit(cells.trimmed(raw.cast(pl.String))))).to_series()
                    columns.append(bounds.alias(bound_of(raw.name)))
                    unread[raw.name] &= bounds.is_null()
        if self.subject:
            columns.append(batch[self.subject].alias(WRITTEN_ID))
        rows = self._without_open_ends(pl.DataFrame(columns), unread)
        for name, mask in unread.items():
            if mask.any():
                count = self._counts[name]
                self._count_unread(
                    count, batch[name].filter(mask).cast(pl.String), f"{path}, column {name!r},"
                )
                is_time = count.kind in (_TIME, _ELAPSED)
                rows = with_mark(
                    rows, doubt_of(name), mask, "unreadable_time" if is_time else "unreadable_value"
                )
                # An unreadable time must not pass for an empty one, for which a rule may take an earlier.
                rows = with_mark(rows, DROPPED, mask, "unreadable_time") if is_time else rows
        return rows

    def _times(self, raw: pl.Series, place: str) -> list[pl.Series]:
        """The column, and any mark of the days that are written as midnight with a zone."""
        times = self.times.read(raw, place)
        days = values.zoned_day_ends(raw) if self.times.timezone else None
        if raw.name in self.source.dates:
            ends = values.end_of_day(times)
            return [ends if days is None else days.fill_null(ends).alias(raw.name)]
        return [times] if days is None else [times, days.alias(written_day_of(raw.name))]

    def _without_open_ends(self, rows: pl.DataFrame, unread: dict[str, pl.Series]) -> pl.DataFrame:
        ongoing = self.source.ongoing if isinstance(self.source, Table) else None
        if ongoing is None:
            return rows
        try:
            is_open = rows.with_columns(sql(ongoing.where).fill_null(False).alias(MARK))[MARK]
        except pl.exceptions.PolarsError as error:
            raise MedOmniError(f"The `ongoing` test {ongoing.where!r} failed: {error}. Correct it.") from None
        unread.update({name: unread[name] & ~is_open for name in unread.keys() & ongoing.columns})
        self.account.problems["Stays that are marked as ongoing, whose end is read as empty"] += int(
            is_open.sum()
        )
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
        self.account.problems[f"{text.name} spells {asked} in another way"] += int(is_odd.sum())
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
        if decimal_comma or "." in unclear[0] or len(unclear) > max(10, _MOST_UNREAD * text.count()):
            raise _unclear_mark(place, unclear[0])
        # Doses and results that staff typed have a few of these, in tables that users must not edit.
        self.account.problems[f"{raw.name} is written like 1,234: kept as text"] += len(unclear)
        return plain.fill_null(text)

    def _count_unread(self, count: _Count, unread: pl.Series, place: str) -> None:
        if count.kind == _NUMBER:
            # To leave these empty would drop just the large values.
            for text in unread.filter(cells.trimmed(unread).str.contains(cells.THOUSANDS_OR_DECIMALS)):
                raise _unclear_mark(place, text)
        count.unread += len(unread)
        count.example = count.example or f"{place} holds {unread[0][:60]!r}"
        fate = "row dropped" if count.kind in (_TIME, _ELAPSED) else "left empty"
        self.account.problems[f"{unread.name} is not a {count.kind}: {fate}"] += len(unread)

    def _require_mostly_read(self, *, at_end: bool) -> None:
        for count in self._counts.values():
            allowed = 0 if at_end and not count.read else max(10, _MOST_UNREAD * (count.read + count.unread))
            if count.unread > allowed and _CAUSES[count.kind] not in self.expected:
                raise MedOmniError(
                    f"{count.example}, and more, where a {count.kind} is expected. {_REMEDIES[count.kind]}"
                )
        if at_end:
            self._counts.clear()


def _meaning(word: str) -> str:
    return _SYNONYMS.get(word.lower(), word.lower())


def _without_words(raw: pl.Series, words: tuple[str, ...]) -> pl.Series:
    """A number may have gained `.0`, and a date a time of day."""
    if not words:
        return raw
    pattern = rf"(?i)^\s*({'|'.join(map(pl.escape_regex, words))})(\.0+|[ T]\d\d?:.*)?\s*$"
    is_listed = raw.cast(pl.String).str.contains(pattern).fill_null(False)
    return pl.select(pl.when(~is_listed).then(raw).alias(raw.name)).to_series()


def _unclear_mark(place: str, text: str) -> MedOmniError:
    return MedOmniError(
        f"{place} holds {text!r}, whose mark could be for thousands or for decimals. "
        'Set `decimal_mark: "."` or `","` in package.yaml or under the dataset in workspace.yaml.'
    )
