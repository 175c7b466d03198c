"""Writes a dataset package to fill in. A draft holds column names, and no patient's values."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import polars as pl

from medomni.core.errors import MedOmniError, UsageError
from medomni.core.files import write_atomically
from medomni.core.loading.layout import SUFFIXES
from medomni.core.loading.package import package_names
from medomni.core.loading.values import TimeReader
from medomni.core.storage.cells import read_numbers, unread
from medomni.core.storage.readers import read_batches, read_header
from medomni.core.workspace import Workspace
from medomni.studio.tools import Findings, ToolKind

_MOST_FILES, _SAMPLE_ROWS, _MOST_CATEGORIES = 200, 5_000, 50
_UNDECIDED = "FILL_IN"


def _words(*choices: str) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z])({'|'.join(choices)})(?![a-z])")


_SUBJECT = re.compile(r"(subject|patient|person|participant|pat|case)[_ -]?(id|no|number|key)?$|mrn$|^p?id$")
_IDENTIFIER = _words(
    "id", "mrn", "ssn", "seq", "(first|last|full|patient|sur)[_ ]?name", "address", "phone", "e?mail"
)
_BIRTH, _SEX = _words(r"birth\w*", "born", "dob"), re.compile("sex|gender")
# Only a time at which a row was entered or closed bounds what the row says.
_STORED = _words(
    r"store\w*", "reported", r"result(ed|_?time|_?date)", r"verif\w+", r"enter\w+", "recorded", "issued"
)
_CLOSING = _words(r"disch\w*", "end(ed|time|date)?", "out(time)?", "stop(ped|time)?")
_OPENING = _words(r"admi\w+", "start(ed|time|date)?", "intime", r"arriv\w+")
_OUTCOME = re.compile(
    r"death|dead|died|expire|mortal|outcome|readmi|surviv|follow|label|^dod$|\d+_?d(ay)?s?$"
)
_DEATH = re.compile(r"death|died|deceased|^dod$")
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
    kinds: dict[str, str]  # time, number, category or text


def _kind(column: pl.Series) -> str:
    filled = column.drop_nulls()
    if filled.dtype.is_temporal():
        return "time"
    if filled.dtype.is_nested() or filled.dtype == pl.Binary:
        return "text"
    text = filled.cast(pl.String).str.strip_chars()
    numbers = read_numbers(text, decimal_comma=True)
    if numbers.count() and unread(text, numbers).sum() <= 0.05 * len(text):
        return "category" if text.str.contains(r"^0\d").any() else "number"
    if len(text) and text.str.contains(r"\d\d[-/. ]").sum() >= 0.5 * len(text):
        for order in ("dmy", "mdy"):
            if unread(text, TimeReader("", order, "UTC").read(text, "")).sum() <= 0.05 * len(text):
                return "time"
    if not len(text) and re.search(r"time|date|^dod$|_at$", column.name):
        return "time"
    return "category" if text.n_unique() <= min(_MOST_CATEGORIES, len(text) / 2) else "text"


def _read_tables(folder: Path, skipped: list[str]) -> list[_Table]:
    if not folder.is_dir():
        raise MedOmniError(f"{folder} is not a folder. Name the folder that holds your tables.")
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.name.lower().endswith(SUFFIXES))
    paths = sorted(p for p in found if (folder / p).is_file() and not any(n[0] == "." for n in p.parts))
    if len(paths) > _MOST_FILES:
        raise MedOmniError(
            f"{folder} holds over {_MOST_FILES} tables. Name a folder that holds the main ones."
        )
    tables: dict[str, _Table] = {}
    for path in paths:
        file = re.sub(r"\.(parquet|[ct]sv(\.gz)?)$", "", path.as_posix(), flags=re.IGNORECASE)
        try:
            header = read_header(folder / path)
            columns = [name for name in header.columns if re.fullmatch(r"[^{}'\"\n]+", name)]
            sample = next(
                read_batches(folder / path, header, set(columns)),
                pl.DataFrame(schema=dict.fromkeys(columns, pl.String)),
            )
        except MedOmniError as error:
            skipped.append(str(error))
            continue
        sample = sample.select(list(dict.fromkeys(columns))).head(_SAMPLE_ROWS)
        name = re.sub(r"[^a-z0-9]+", "_", Path(file).name.lower()).strip("_")[:100] or "table"
        name = f"{name}_{len(tables)}" if name in tables else name
        pattern = re.sub(r"[*?\[]", r"[\g<0>]", file)
        tables[name] = _Table(name, pattern, sample, {column.name: _kind(column) for column in sample})
    if not tables:
        raise MedOmniError(" ".join([f"{folder} holds no readable CSV, TSV or Parquet table.", *skipped]))
    return list(tables.values())


def _subject_column(tables: list[_Table]) -> str:
    shared = Counter(name for table in tables for name in table.kinds)
    candidates = [name for name in shared if _SUBJECT.search(name)] or [
        n for n in shared if _IDENTIFIER.search(n)
    ]
    if not candidates:
        raise MedOmniError(
            "No column is named like a patient's id, such as patient_id. "
            "Leave out --from, and fill in the example by hand."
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


def _latest(table: _Table, times: list[str]) -> str | None:
    """The latest of a row's times, if one of them says when the row was entered or closed."""
    # A date of death is empty for the living, so it cannot time their rows.
    times = [name for name in times if not _OUTCOME.search(name)]
    closing = [name for name in times if _CLOSING.search(name)]
    fullest = sorted(closing, key=lambda name: table.sample[name].null_count())[:1]
    needed = [name for name in times if _STORED.search(name)] or fullest
    if not needed:
        return None
    # A row without a needed time has no event, while GREATEST passes over the others where they are empty.
    others = [_yaml(f"GREATEST({', '.join(map(_quoted, times))})")] if len(times) > len(needed) else []
    return f"[{', '.join([*map(_sql, needed), *others])}]"


def _rules(table: _Table, subject: str) -> Iterator[tuple[str, str | None, str]]:
    """Each rule's code, its `known` where the names leave no doubt, and its other fields."""
    kinds = {name: kind for name, kind in table.kinds.items() if name != subject}
    times = [name for name, kind in kinds.items() if kind == "time" and not _BIRTH.search(name)]
    is_stored = any(_STORED.search(name) for name in times)
    latest, prefix = _latest(table, times), table.name.upper()

    named, value, unit = (next(filter(p.fullmatch, kinds), None) for p in (_NAMES, _VALUES, _UNITS))
    if named and value:
        fields = f", value: {_sql(value)}" + (f", unit: {_yaml(f'{{{unit}}}')}" if unit else "")
        yield f"{prefix}//{{{named}}}", latest, fields
    for name, kind in kinds.items():
        needs, known = f", needs: {_yaml(name)}", None if _OUTCOME.search(name) else latest
        if (named and value and name in (named, value, unit)) or (
            kind != "time" and _IDENTIFIER.search(name)
        ):
            continue
        if _SEX.fullmatch(name):
            yield f"GENDER//{{{name}}}", "static", needs + ", once: true"
        elif kind == "time" and _BIRTH.search(name):
            yield "MEDS_BIRTH", _sql(name), needs + ", once: true"
        elif kind == "time" and _DEATH.search(name):
            yield "MEDS_DEATH", _sql(name), needs + ", once: true"
        elif kind == "time" and not is_stored:
            is_its_own_time = _OPENING.search(name) or _CLOSING.search(name) or _OUTCOME.search(name)
            yield f"{prefix}//{name}", _sql(name) if is_its_own_time else None, needs
        elif kind == "number":
            yield f"{prefix}//{name}", known, f"{needs}, value: {_sql(name)}"
        elif kind == "category":
            yield f"{prefix}//{name}//{{{name}}}", known, needs
        elif kind == "text":  # It can hold a name or an answer, so it is never loaded unasked.
            yield f"{prefix}//{name}", None, f"{needs}, text: {_sql(name)}, free_text: true"


def _draft(tables: list[_Table]) -> tuple[str, list[dict[str, object]]]:
    subject = _subject_column(tables)
    theirs = [table for table in tables if subject in table.kinds]
    # The table of subjects is likely to have one row for each, and otherwise to name the most.
    subjects = max(theirs, key=lambda t: (t.sample[subject].n_unique(), -len(t.sample)))
    lines = [
        f"# A rule behind `#` is not loaded: replace {_UNDECIDED}, and remove the `#`.",
        f"subjects: {_yaml(subjects.name)}  # Must list every subject.",
        f"subject: {_yaml(subject)}",
        "tables:",
    ]
    summary: list[dict[str, object]] = []
    for table in tables:
        rules = list(_rules(table, subject)) if subject in table.kinds else []
        ready = sum(known is not None for _, known, _ in rules)
        summary.append({"table": table.name, "rules ready": ready, "to fill in": len(rules) - ready})
        if subject not in table.kinds:
            lines.append(f"  # {_yaml(table.file)} has no column {_yaml(subject)}, so it is left out.")
            continue
        lines += [f"  {_yaml(table.name)}:", f"    file: {_yaml(table.file)}"]
        if times := [name for name, kind in table.kinds.items() if kind == "time"]:
            lines.append(f"    times: [{', '.join(map(_yaml, times))}]")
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
    folder: Path | None = None  # A copy to draft from.

    def run(self, workspace: Workspace, subject: str, out: Path | None = None) -> Findings:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,99}", subject, re.ASCII):
            raise UsageError(f"{subject!r} cannot name a dataset. Use letters, digits, _ and -.")
        path = (out or workspace.content / "datasets" / subject) / "package.yaml"
        if path.exists() or subject.casefold() in map(str.casefold, package_names(workspace)):
            raise MedOmniError(f"There is already a dataset package named {subject}. Choose another name.")
        folder, skipped = self.folder and self.folder.expanduser().resolve(), list[str]()
        text, summary = _draft(_read_tables(folder, skipped)) if folder else (_EXAMPLE, [])
        write_atomically(path, _HEAD + text)
        connect = f"medomni studio data connect {subject} --path {shlex.quote(str(folder or 'DIR'))}"
        notes = [f"Left out: {reason}" for reason in skipped]
        return Findings(
            {"tables": summary}, [*notes, f"Wrote {path}. Check each `known` in it, then: {connect}"]
        )
