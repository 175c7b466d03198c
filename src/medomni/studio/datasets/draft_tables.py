"""Samples the tables of a folder, and guesses what each column holds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from medomni.core.contracts.spelling import Spelling
from medomni.core.errors import MedOmniError, unknown
from medomni.core.loading.layout import SUFFIXES
from medomni.core.loading.trees import path_regex
from medomni.core.loading.values import TimeReader, read_elapsed, read_ids
from medomni.core.storage import cells
from medomni.core.storage.readers import OtherEncoding, read_batches, read_header
from medomni.core.storage.stacks import FILE, Stack
from medomni.core.timeline.days import DAY
from medomni.core.timeline.series import Floats
from medomni.studio.build.leaks import names
from medomni.studio.build.leaks.row_times import SECOND, RowClock, as_floats, written_times
from medomni.studio.datasets.stacks import MANY_FILES, AlikeFiles, find_stacks

_MOST_FILES, _SAMPLE_FILES, _SAMPLE_ROWS, _MOST_CATEGORIES = 200, 40, 5_000, 50
_STATE_ENCODING = "Name the tables' encoding, such as --encoding cp1252."


def any_word(*choices: str) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z])({'|'.join(choices)})(?![a-z])")


_SUBJECT = re.compile(r"(subject|patient|person|participant|pat|case)[_ -]?(id|no|number|key)?$|mrn$|^p?id$")
NAMES_AN_ID = any_word(
    "id", "mrn", "ssn", "seq", "(first|last|full|patient|sur)[_ ]?name", "address", "phone", "e?mail"
)
NAMES_A_BIRTH = any_word(r"birth\w*", "born", "dob")


@dataclass(frozen=True)
class DraftTable:
    name: str
    file: str
    sample: pl.DataFrame
    kinds: dict[str, str]  # time, offset, number, category or text
    seconds: float = 1  # In one unit of its offsets.
    elapsed: tuple[str, ...] = ()  # Offsets that are written as H:MM. The sample holds their seconds.
    alike: AlikeFiles | None = None  # If `file` is the tree of a stack.

    def seconds_in(self, name: str) -> float:
        return 1 if name in self.elapsed else self.seconds

    @cached_property
    def times(self) -> dict[str, Floats]:
        """The times that can say when a row was known, without births."""
        found = {}
        for name, kind in self.kinds.items():
            if kind == "offset":
                found[name] = as_floats(self.sample[name]) * self.seconds_in(name) * SECOND
            elif kind == "time" and not NAMES_A_BIRTH.search(name):
                times = written_times(self.sample[name], TimeReader(""))
                found[name] = np.full(len(self.sample), np.nan) if times is None else times
        usual = {name: np.nanmedian(times) for name, times in found.items() if not np.isnan(times).all()}
        long_ago = max(usual.values(), default=0) - 10 * 365 * DAY
        return {name: times for name, times in found.items() if usual.get(name, np.inf) > long_ago}


def _kind(column: pl.Series) -> str:
    filled = column.drop_nulls()
    if filled.dtype.is_temporal():
        return "time"
    if filled.dtype.is_nested() or filled.dtype == pl.Binary:
        return "text"
    text = filled.cast(pl.String).str.strip_chars()
    if len(text) and (text.str.to_lowercase() == "nan").all():
        return "number"
    numbers = cells.read_numbers(text, decimal_comma=True)
    if numbers.count() and cells.unread(text, numbers).sum() <= 0.05 * len(text):
        return "category" if text.str.contains(r"^0\d").any() else "number"
    if len(text) and text.str.contains(r"\d\d[-/. ]").sum() >= 0.5 * len(text):
        for order in ("dmy", "mdy"):
            if cells.unread(text, TimeReader("", order, "UTC").read(text, "")).sum() <= 0.05 * len(text):
                return "time"
    if not len(text) and re.search(r"time|date|^dod$|_at$", column.name):
        return "time"
    return "category" if text.n_unique() <= min(_MOST_CATEGORIES, len(text) / 2) else "text"


def _sample(path: Path, spelling: Spelling) -> pl.DataFrame:
    header = read_header(path, (), spelling)
    columns = list(dict.fromkeys(name for name in header.columns if re.fullmatch(r"[^{}'\"\n]+", name)))
    empty = pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
    return next(read_batches(path, header, columns), empty).select(columns).head(_SAMPLE_ROWS)


def _table(name: str, file: str, sample: pl.DataFrame, alike: AlikeFiles | None = None) -> DraftTable:
    """A sample, with a guess at what each column holds.

    A clock shows that it counts from the patient's start only by running past 24 hours.
    """
    kinds, elapsed = {column.name: _kind(column) for column in sample if column.name != FILE}, []
    for column in (sample[name] for name in kinds if sample.schema[name] == pl.String):
        seconds = read_elapsed(column)
        if seconds.count() >= 0.95 * column.count() and (seconds * SECOND > DAY).any():
            sample, kinds[column.name] = sample.with_columns(seconds.alias(column.name)), "offset"
            elapsed.append(column.name)
    name = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:100] or "table"
    return DraftTable(name, file, sample, kinds, elapsed=tuple(elapsed), alike=alike)


def _stacked_table(folder: Path, alike: AlikeFiles, spelling: Spelling) -> DraftTable:
    """Sample a table from files all along its list, since the first may be of one kind of patient."""
    places = range(0, len(alike.paths), max(1, len(alike.paths) // _SAMPLE_FILES))
    columns = _sample(folder / alike.paths[0], spelling).columns
    stack = Stack([folder / alike.paths[place] for place in places], columns, spelling, skips_damaged=True)
    sample = pl.concat(
        [rows for rows, _ in stack.batches(columns)] or [pl.DataFrame()], how="vertical_relaxed"
    )
    if sample.is_empty():
        raise MedOmniError(f"The files like {folder / alike.paths[0]} hold no readable row.")
    return _table(
        alike.name, alike.tree(None), sample.select(*columns, FILE).head(_SAMPLE_FILES * _SAMPLE_ROWS), alike
    )


def sample_tables(folder: Path, spelling: Spelling, skipped: list[str]) -> list[DraftTable]:
    if not folder.is_dir():
        raise MedOmniError(f"{folder} is not a folder. Name the folder that holds your tables.")
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = sorted(path for path in found if not any(name[0] == "." for name in path.parts))
    stacks = list(find_stacks(folder, files, spelling))
    stacked = {path for alike in stacks for path in alike.paths}
    trees = [path_regex(alike.tree(None)) for alike in stacks if len(alike.paths) >= MANY_FILES]
    paths = [
        path
        for path in files
        if path not in stacked
        and path.name.lower().endswith(SUFFIXES)
        # One that fits a tree but is unlike its other files may be damaged, or a table of its own.
        and (not any(tree.fullmatch(path.as_posix()) for tree in trees) or not re.search(r"\d", path.name))
    ]
    if len(paths) + len(stacks) > _MOST_FILES:
        raise MedOmniError(
            f"{folder} holds over {_MOST_FILES} tables. Name a folder that holds the main ones."
        )
    tables: dict[str, DraftTable] = {}
    sources: list[Path | AlikeFiles] = [*paths, *stacks]
    for source in sources:
        try:
            if isinstance(source, AlikeFiles):
                table = _stacked_table(folder, source, spelling)
            else:
                file = re.sub(r"\.(parquet|[ct]sv(\.gz)?|xlsx)$", "", source.as_posix(), flags=re.IGNORECASE)
                sample = _sample(folder / source, spelling)
                table = _table(Path(file).name, re.sub(r"[*?\[]", r"[\g<0>]", file), sample)
        except OtherEncoding:
            # It is not skipped, since the draft without it would then be in the way of a second try.
            path = folder / (source.paths[0] if isinstance(source, AlikeFiles) else source)
            raise MedOmniError(
                f"{path} is not {(spelling.encoding or 'UTF-8').upper()} text. {_STATE_ENCODING} If the "
                "files differ, save this one as the others are, or move it out of the folder."
            ) from None
        except MedOmniError as error:
            skipped.append(str(error))
            continue
        name = f"{table.name}_{len(tables)}" if table.name in tables else table.name
        tables[name] = replace(table, name=name)
    if not tables:
        reasons = " ".join(skipped) or f"If its text is not UTF-8: {_STATE_ENCODING}"
        raise MedOmniError(f"{folder} holds no readable CSV, TSV or Parquet table. {reasons}")
    return list(tables.values())


def with_ids_from_paths(tables: list[DraftTable], given: str | None) -> tuple[list[DraftTable], str | None]:
    """Take subjects' ids from the paths of many files that have no column of ids. Also gives its name."""
    subject = given and given.strip().lower()

    def has_ids(table: DraftTable) -> bool:
        return subject in table.kinds if subject else any(map(_SUBJECT.search, table.kinds))

    own = [t for t in tables if t.alike and len(t.alike.paths) >= MANY_FILES and not has_ids(t)]
    columns = [c for t in tables if all(t is not one for one in own) for c in t.sample if c.name != FILE]
    columns = [
        c for c in columns if c.name.isidentifier() and not c.dtype.is_nested() and subject in (None, c.name)
    ]
    changed = {}
    for table in own:
        assert table.alike
        ids = {whole: read_ids(pl.Series(table.alike.ids(whole=whole))).implode() for whole in (False, True)}
        shared = [
            (int(read_ids(column).unique().is_in(ids[whole]).sum()), column.name, whole)
            for column in columns
            for whole in ids
            if subject in (None, column.name)
        ]
        count, name, whole = max(shared, key=lambda one: one[0], default=(0, "", False))
        subject, whole = (name, whole) if count >= MANY_FILES else (subject or "patient_id", False)
        changed[table.name] = replace(
            table,
            file=table.alike.tree(subject, whole=whole),
            sample=table.sample.with_columns(pl.col(FILE).alias(subject)),
            kinds={subject: "number"} | table.kinds,
        )
    return [changed.get(table.name, table) for table in tables], subject


def with_offsets(table: DraftTable, subject: str, seconds: float, patterns: Sequence[str]) -> DraftTable:
    """Offsets are the numbers that are named as such, and those that keep step with one of them."""
    numbers = {
        n: as_floats(table.sample[n]) for n, kind in table.kinds.items() if kind == "number" and n != subject
    }
    offsets = [
        n for n in numbers if names.names_an_offset(n) or any(fnmatchcase(n, p.lower()) for p in patterns)
    ]
    clocks = [RowClock(numbers[name] * SECOND, 0) for name in offsets]
    offsets += [n for n, x in numbers.items() if any(clock.unit_of(x) == SECOND for clock in clocks)]
    return replace(table, kinds=table.kinds | dict.fromkeys(offsets, "offset"), seconds=seconds)


def find_subject_column(tables: list[DraftTable], given: str | None) -> str:
    shared = Counter(name for table in tables for name in table.kinds)
    if given:
        if given.strip().lower() not in shared:
            raise unknown("column", given.strip().lower(), shared)
        return given.strip().lower()
    candidates = [name for name in shared if _SUBJECT.search(name)] or [
        n for n in shared if NAMES_AN_ID.search(n)
    ]
    if not candidates:
        raise MedOmniError(
            "No column is named like a patient's id, such as patient_id. Name it with --subject."
        )
    return max(candidates, key=lambda name: (name != "id", shared[name]))
