"""Writes a dataset package to fill in. A draft holds column names, and no patient's values."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
import polars as pl
import typer

from medomni.core.contracts.spelling import Spelling
from medomni.core.durations import microseconds
from medomni.core.errors import MedOmniError, UsageError, unknown
from medomni.core.files import write_atomically
from medomni.core.loading.layout import SUFFIXES
from medomni.core.loading.package import package_names
from medomni.core.loading.trees import path_regex
from medomni.core.loading.values import TimeReader, read_elapsed, read_ids
from medomni.core.storage import cells
from medomni.core.storage.readers import read_batches, read_header
from medomni.core.storage.stacks import FILE, Stack
from medomni.core.timeline.series import Floats
from medomni.core.workspace import Workspace
from medomni.studio.build.leaks import names
from medomni.studio.build.leaks.row_times import DAY, SECOND, UNITS, Elapsed, as_floats, written_times
from medomni.studio.datasets.stacks import MANY_FILES, AlikeFiles, find_stacks
from medomni.studio.tools import Findings, ToolKind

_MOST_FILES, _SAMPLE_FILES, _SAMPLE_ROWS, _MOST_CATEGORIES = 200, 40, 5_000, 50
_UNDECIDED = "FILL_IN"


def _words(*choices: str) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z])({'|'.join(choices)})(?![a-z])")


_SUBJECT = re.compile(r"(subject|patient|person|participant|pat|case)[_ -]?(id|no|number|key)?$|mrn$|^p?id$")
_IDENTIFIER = _words(
    "id", "mrn", "ssn", "seq", "(first|last|full|patient|sur)[_ ]?name", "address", "phone", "e?mail"
)
_BIRTH, _SEX = _words(r"birth\w*", "born", "dob"), re.compile("sex|gender")
_OPENING = _words(r"admi\w+", "start(ed|time|date)?", "intime", r"arriv\w+")
_LABEL = re.compile(r"outcome|readmi|follow|^label|label$|\d+_?d(ay)?s?$")
_NAMES = re.compile(r"(test|item|itemid|code|variable|analyte|parameter)([_ ]?name)?|name|result_name")
_VALUES, _UNITS = re.compile(r"valuenum|value|result|result_value"), re.compile(r"units?|valueuom")

_HEAD = """\
# `known` is when a fact became known, which can be long after it happened. Too early a time leaks the answer.
# It takes a column, a list of columns (the latest counts) or `static`. Only what a rule names is loaded.
# Call a birth MEDS_BIRTH and a death MEDS_DEATH.
# A new task starts from the codes HOSPITAL_ADMISSION and HOSPITAL_DISCHARGE.
description: Say what this dataset is.
"""
_EXAMPLE = """\
subjects: stays        # The table that lists every subject.
subject: patient_id
tables:
  stays:
    file: stays        # .csv, .csv.gz, .tsv or .parquet
    times: [admitted, discharged]
    numbers: [died]
    events:
      - {code: "GENDER//{sex}", known: static}
      - {code: HOSPITAL_ADMISSION, known: admitted}
      - {code: HOSPITAL_DISCHARGE, known: discharged}
      - {code: MEDS_DEATH, known: discharged, where: died = 1}
  labs:
    file: labs
    times: [drawn, reported]
    events:
      - {code: "LAB//{test}", known: reported, occurred: drawn, value: result}
"""


@dataclass(frozen=True)
class _Table:
    name: str
    file: str
    sample: pl.DataFrame
    kinds: dict[str, str]  # time, offset, number, category or text
    seconds: float = 1  # In one unit of its offsets.
    elapsed: tuple[str, ...] = ()  # Offsets that are written as H:MM. The sample holds their seconds.
    alike: AlikeFiles | None = None  # If `file` is the tree of a stack.

    def seconds_in(self, name: str) -> float:
        return 1 if name in self.elapsed else self.seconds

    def moment(self, name: str) -> str:
        """As SQL."""
        is_scaled = self.kinds[name] == "offset" and name not in self.elapsed
        return f"{_quoted(name)} * {self.seconds:.10g}" if is_scaled else _quoted(name)

    def known(self, name: str) -> str:
        return _yaml(self.moment(name)) if self.kinds[name] == "offset" else _sql(name)

    @cached_property
    def times(self) -> dict[str, Floats]:
        """The times that can say when a row was known, without births."""
        found = {}
        for name, kind in self.kinds.items():
            if kind == "offset":
                found[name] = as_floats(self.sample[name]) * self.seconds_in(name) * SECOND
            elif kind == "time" and not _BIRTH.search(name):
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


def _has_words(numbers: pl.Series) -> bool:
    """Whether something such as NaN is written for no value."""
    written = numbers.drop_nulls().unique()
    return cells.filled(written).count() < len(written)


def _sample(path: Path) -> pl.DataFrame:
    header = read_header(path)
    columns = list(dict.fromkeys(name for name in header.columns if re.fullmatch(r"[^{}'\"\n]+", name)))
    empty = pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
    return next(read_batches(path, header, columns), empty).select(columns).head(_SAMPLE_ROWS)


def _table(name: str, file: str, sample: pl.DataFrame, alike: AlikeFiles | None = None) -> _Table:
    """A clock shows that it counts from the patient's start only by running past 24 hours."""
    kinds, elapsed = {column.name: _kind(column) for column in sample if column.name != FILE}, []
    for column in (sample[name] for name in kinds if sample.schema[name] == pl.String):
        seconds = read_elapsed(column)
        if seconds.count() >= 0.95 * column.count() and (seconds * SECOND > DAY).any():
            sample, kinds[column.name] = sample.with_columns(seconds.alias(column.name)), "offset"
            elapsed.append(column.name)
    name = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:100] or "table"
    return _Table(name, file, sample, kinds, elapsed=tuple(elapsed), alike=alike)


def _stacked_table(folder: Path, alike: AlikeFiles) -> _Table:
    """From files all along the list, since the first may be of one kind of patient."""
    places = range(0, len(alike.paths), max(1, len(alike.paths) // _SAMPLE_FILES))
    columns = _sample(folder / alike.paths[0]).columns
    stack = Stack([folder / alike.paths[place] for place in places], columns, Spelling(), skips_damaged=True)
    sample = pl.concat(
        [rows for rows, _ in stack.batches(columns)] or [pl.DataFrame()], how="vertical_relaxed"
    )
    if sample.is_empty():
        raise MedOmniError(f"The files like {folder / alike.paths[0]} hold no readable row.")
    return _table(
        alike.name, alike.tree(None), sample.select(*columns, FILE).head(_SAMPLE_FILES * _SAMPLE_ROWS), alike
    )


def _read_tables(folder: Path, skipped: list[str]) -> list[_Table]:
    if not folder.is_dir():
        raise MedOmniError(f"{folder} is not a folder. Name the folder that holds your tables.")
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = sorted(path for path in found if not any(name[0] == "." for name in path.parts))
    stacks = list(find_stacks(folder, files))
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
    tables: dict[str, _Table] = {}
    sources: list[Path | AlikeFiles] = [*paths, *stacks]
    for source in sources:
        try:
            if isinstance(source, AlikeFiles):
                table = _stacked_table(folder, source)
            else:
                file = re.sub(r"\.(parquet|[ct]sv(\.gz)?|xlsx)$", "", source.as_posix(), flags=re.IGNORECASE)
                table = _table(Path(file).name, re.sub(r"[*?\[]", r"[\g<0>]", file), _sample(folder / source))
        except MedOmniError as error:
            skipped.append(str(error))
            continue
        name = f"{table.name}_{len(tables)}" if table.name in tables else table.name
        tables[name] = replace(table, name=name)
    if not tables:
        raise MedOmniError(" ".join([f"{folder} holds no readable CSV, TSV or Parquet table.", *skipped]))
    return list(tables.values())


def _with_ids_from_paths(tables: list[_Table], given: str | None) -> tuple[list[_Table], str | None]:
    """Many files with no column of ids are one for each patient. Also gives the name of those ids."""
    subject = given and given.strip().lower()

    def has_ids(table: _Table) -> bool:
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


def _seconds_in(unit: str) -> float:
    if whole := [name for name in UNITS if name.rstrip("s") == unit.lower().rstrip("s")]:
        return UNITS[whole[0]] / SECOND
    with suppress(ValueError):
        if (length := microseconds(unit if unit[:1].isdigit() else f"1{unit}")) > 0:
            return length / SECOND
    raise UsageError(f"{unit!r} is not a unit of time. Give {', '.join(UNITS)}, or a length such as 15min.")


def _with_offsets(table: _Table, subject: str, seconds: float, patterns: Sequence[str]) -> _Table:
    """Offsets are the numbers that are named as such, and those that keep step with one of them."""
    numbers = {
        n: as_floats(table.sample[n]) for n, kind in table.kinds.items() if kind == "number" and n != subject
    }
    offsets = [
        n for n in numbers if names.names_an_offset(n) or any(fnmatchcase(n, p.lower()) for p in patterns)
    ]
    clocks = [Elapsed(numbers[name] * SECOND, 0) for name in offsets]
    offsets += [n for n, x in numbers.items() if any(clock.unit_of(x) == SECOND for clock in clocks)]
    return replace(table, kinds=table.kinds | dict.fromkeys(offsets, "offset"), seconds=seconds)


def _subject_column(tables: list[_Table], given: str | None) -> str:
    shared = Counter(name for table in tables for name in table.kinds)
    if given:
        if given.strip().lower() not in shared:
            raise unknown("column", given.strip().lower(), shared)
        return given.strip().lower()
    candidates = [name for name in shared if _SUBJECT.search(name)] or [
        n for n in shared if _IDENTIFIER.search(n)
    ]
    if not candidates:
        raise MedOmniError(
            "No column is named like a patient's id, such as patient_id. Name it with --subject."
        )
    return max(candidates, key=lambda name: (name != "id", shared[name]))


def _yaml(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_][\w/]*", text) and text.lower() not in ("null", "true", "false")
    return (
        text
        if is_plain
        else f"'{text}'"
        if '"' in text and text.isprintable() and "'" not in text
        else json.dumps(text)
    )


def _quoted(column: str) -> str:
    return f'"{column}"'


def _sql(column: str) -> str:
    return _yaml(column if column.isidentifier() and column not in ("null", "static") else _quoted(column))


def _latest(table: _Table, subject: str, *, lists_subjects: bool) -> str | None:
    """The latest of a row's times, if the row can be taken to be complete by then.

    It can if one time follows another, as an entry or an end does, or if each patient has a series of rows.
    """
    filled = {name: float(np.mean(~np.isnan(t))) if len(t) else 0 for name, t in table.times.items()}
    roles = {name: names.role_of_time(name) for name in filled}
    # A date of death is empty for the living, so it cannot time their rows.
    times = [
        name
        for name in filled
        if not names.names_a_death(name)
        and not _LABEL.search(name)
        and (roles[name] or filled[name] >= 0.5 or not lists_subjects)
    ]
    usual = [name for name in times if filled[name] >= 0.5]
    needed = [name for name in usual if roles[name] == "entry"]
    needed = needed or sorted((n for n in times if roles[n] == "end"), key=lambda n: -filled[n])[:1]
    if not needed and usual:
        last = max(usual, key=lambda n: sum(np.sum(table.times[n] > table.times[other]) for other in usual))
        follows = any(np.any(table.times[last] > table.times[other]) for other in usual)
        is_series = table.sample.n_unique([subject, last]) > 1.5 * table.sample[subject].n_unique()
        needed = [last] if (follows or is_series) and not _OPENING.search(last) else []
    if not needed:
        return None
    # A row without a needed time has no event, while GREATEST passes over the others where they are empty.
    others = [_yaml(f"GREATEST({', '.join(map(table.moment, times))})")] if len(times) > len(needed) else []
    return f"[{', '.join([*map(table.known, needed), *others])}]"


def _is_a_key(column: pl.Series) -> bool:
    """Whole numbers that name a row or a stay. They identify it, and their order can tell what came later."""
    numbers = as_floats(column.drop_nulls())
    if not len(numbers) or np.any(numbers % 1 != 0):
        return False
    is_distinct = len(np.unique(numbers)) == len(numbers)
    if column.name.endswith("id"):
        return is_distinct or bool(np.median(numbers) >= 10_000)
    return is_distinct and len(numbers) >= 200


def _rules(table: _Table, subject: str, *, lists_subjects: bool) -> Iterator[tuple[str, str | None, str]]:
    """Each rule's code, its `known` where the table leaves no doubt, and its other fields."""
    kinds = {name: kind for name, kind in table.kinds.items() if name != subject}
    is_stored = any(names.role_of_time(name) == "entry" for name in table.times)
    has_an_end = any(names.role_of_time(name) == "end" for name in table.times)
    latest, prefix = _latest(table, subject, lists_subjects=lists_subjects), table.name.upper()
    if lists_subjects and "offset" in kinds.values():
        yield "OFFSET_ZERO", '"0"', ""

    named, value, unit = (next(filter(p.fullmatch, kinds), None) for p in (_NAMES, _VALUES, _UNITS))
    if named and value:
        fields = f", value: {_sql(value)}" + (f", unit: {_yaml(f'{{{unit}}}')}" if unit else "")
        yield f"{prefix}//{{{named}}}", latest, fields
    for name, kind in kinds.items():
        is_later = names.names_a_death(name) or (names.names_a_discharge(name) and not has_an_end)
        needs, known = f", needs: {_yaml(name)}", None if is_later or _LABEL.search(name) else latest
        is_time = kind in ("time", "offset")
        if (named and value and name in (named, value, unit)) or (not is_time and _IDENTIFIER.search(name)):
            continue
        if _SEX.fullmatch(name):
            yield f"GENDER//{{{name}}}", "static", needs + ", once: true"
        elif kind == "time" and _BIRTH.search(name):
            yield "MEDS_BIRTH", _sql(name), needs + ", once: true"
        elif is_time and names.names_a_death(name) and not re.search("expire|surviv", name):
            yield "MEDS_DEATH", table.known(name), needs + ", once: true"
        elif is_time and not is_stored:
            is_its_own_time = lists_subjects or _OPENING.search(name) or names.role_of_time(name) == "end"
            yield f"{prefix}//{name}", table.known(name) if is_its_own_time else None, needs
        elif kind == "number":
            known = None if _is_a_key(table.sample[name]) else known
            yield f"{prefix}//{name}", known, f"{needs}, value: {_sql(name)}"
        elif kind == "category":
            yield f"{prefix}//{name}//{{{name}}}", known, needs
        elif kind == "text":  # It can hold a name or an answer, so it is never loaded unasked.
            yield f"{prefix}//{name}", None, f"{needs}, text: {_sql(name)}, free_text: true"


def _draft(tables: list[_Table], subject: str) -> tuple[str, list[dict[str, object]]]:
    theirs = [table for table in tables if subject in table.kinds]
    # The table of subjects is likely to have one row for each, and otherwise to name the most.
    subjects = max(theirs, key=lambda t: (t.sample[subject].n_unique(), -len(t.sample)))
    has_offsets = any("offset" in table.kinds.values() for table in theirs)
    if has_offsets and (
        dated := [
            f"{t.name}.{name}"
            for t in theirs
            for name in t.times
            if t.kinds[name] == "time" and t.sample[name].count()
        ]
    ):
        raise MedOmniError(
            f"{dated[0]} holds dates, so the offsets must be added to the date that they count from. "
            "Leave out --offsets, and write that sum in each `known`."
        )
    lines = [
        f"# A rule behind `#` is not loaded: replace {_UNDECIDED}, and remove the `#`.",
        f"subjects: {_yaml(subjects.name)}  # Must list every subject.",
        f"subject: {_yaml(subject)}",
        *(
            ["origin: 2100-01-01  # Stands for the moment that each subject's offsets count from."]
            * has_offsets
        ),
        "tables:",
    ]
    summary: list[dict[str, object]] = []
    for table in tables:
        rules = (
            list(_rules(table, subject, lists_subjects=table is subjects)) if subject in table.kinds else []
        )
        ready = sum(known is not None for _, known, _ in rules)
        summary.append({"table": table.name, "rules ready": ready, "to fill in": len(rules) - ready})
        if subject not in table.kinds:
            lines.append(f"  # {_yaml(table.file)} has no column {_yaml(subject)}, so it is left out.")
            continue
        lines += [f"  {_yaml(table.name)}:", f"    {'tree' if table.alike else 'file'}: {_yaml(table.file)}"]
        lines += ["    stacked: true"] * bool(table.alike)
        # As a plain value, NaN would be kept as text.
        gappy = [n for n, kind in table.kinds.items() if kind == "number" and _has_words(table.sample[n])]
        kinds = table.kinds | dict.fromkeys(gappy, "offset") | dict.fromkeys(table.elapsed, "elapsed")
        for field, wanted in (("times", "time"), ("numbers", "offset"), ("elapsed", "elapsed")):
            if columns := [name for name, kind in kinds.items() if kind == wanted]:
                lines.append(f"    {field}: [{', '.join(map(_yaml, columns))}]")
        lines.append("    events: [")
        lines += [
            f"      {'' if known else '# '}{{code: {_yaml(code)}, known: {known or _UNDECIDED}{fields}}},"
            for code, known, fields in rules
        ]
        lines.append("    ]")
    return "".join(f"{line}\n" for line in lines), summary


@dataclass(frozen=True)
class NewDataset:
    """Write a dataset package to fill in, drafted from a folder's columns if one is given."""

    kind: ClassVar[ToolKind] = "propose"
    example: ClassVar[str] = "my-dataset"
    folder: Annotated[
        Path | None, typer.Option("--from", help="Draft the package from this folder's tables.")
    ] = None
    subject_column: Annotated[
        str | None, typer.Option("--subject", help="The column that names each row's patient.")
    ] = None
    offsets: Annotated[
        str | None, typer.Option(metavar="UNIT", help="Times are numbers in this unit, such as minutes.")
    ] = None
    offset_columns: Annotated[
        tuple[str, ...], typer.Option("--offset-column", help="An offset that is not named as one; a glob.")
    ] = ()

    def _drafted(self, folder: Path, skipped: list[str]) -> tuple[str, list[dict[str, object]]]:
        seconds = self.offsets and _seconds_in(self.offsets)
        if self.offset_columns and not seconds:
            raise UsageError("Give the unit of the offsets too, such as --offsets minutes.")
        tables, named = _with_ids_from_paths(_read_tables(folder, skipped), self.subject_column)
        subject = _subject_column(tables, named)
        if seconds:
            tables = [_with_offsets(table, subject, seconds, self.offset_columns) for table in tables]
            if not any("offset" in table.kinds.values() for table in tables):
                raise MedOmniError(
                    "No column of numbers is named like an offset. Name one with --offset-column."
                )
        return _draft(tables, subject)

    def run(
        self,
        workspace: Workspace,
        subject: Annotated[str, typer.Argument(metavar="NAME", help="A name for the dataset.")],
        out: Path | None = None,
    ) -> Findings:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,99}", subject, re.ASCII):
            raise UsageError(f"{subject!r} cannot name a dataset. Use letters, digits, _ and -.")
        path = (out or workspace.content / "datasets" / subject) / "package.yaml"
        if path.exists() or subject.casefold() in map(str.casefold, package_names(workspace)):
            raise MedOmniError(f"There is already a dataset package named {subject}. Choose another name.")
        folder, skipped = self.folder and self.folder.expanduser().resolve(), list[str]()
        if not folder and (self.subject_column or self.offsets or self.offset_columns):
            raise UsageError("These options describe a folder of tables. Name it with --from.")
        text, summary = self._drafted(folder, skipped) if folder else (_EXAMPLE, [])
        write_atomically(path, _HEAD + text)
        connect = f"medomni studio data connect {subject} --path {shlex.quote(str(folder or 'DIR'))}"
        notes = [f"Left out: {reason}" for reason in skipped]
        return Findings(
            {"tables": summary}, [*notes, f"Wrote {path}. Check each `known` in it, then: {connect}"]
        )
