"""Writes the text of a drafted package, with a rule for each column of the sampled tables."""

import json
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from medomni.core.errors import MedOmniError
from medomni.core.storage import cells
from medomni.studio.build.leaks import names
from medomni.studio.build.leaks.row_times import as_floats
from medomni.studio.datasets.draft_tables import NAMES_A_BIRTH, NAMES_AN_ID, DraftTable, any_word
from medomni.studio.tools import FILL_IN

_SEX = re.compile("sex|gender")
_OPENING = any_word(r"admi\w+", "start(ed|time|date)?", "intime", r"arriv\w+")
_LABEL = re.compile(r"outcome|readmi|follow|^label|label$|\d+_?d(ay)?s?$")
_NAMES = re.compile(r"(test|item|itemid|code|variable|analyte|parameter)([_ ]?name)?|name|result_name")
_VALUES, _UNITS = re.compile(r"valuenum|value|result|result_value"), re.compile(r"units?|valueuom")


def _yaml(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_][\w/]*", text) and text.lower() not in ("null", "true", "false")
    if is_plain:
        return text
    return f"'{text}'" if '"' in text and text.isprintable() and "'" not in text else json.dumps(text)


def _quoted(column: str) -> str:
    return f'"{column}"'


def _sql(column: str) -> str:
    return _yaml(column if column.isidentifier() and column not in ("null", "static") else _quoted(column))


def _moment(table: DraftTable, name: str) -> str:
    """A column of times, as SQL."""
    is_scaled = table.kinds[name] == "offset" and name not in table.elapsed
    return f"{_quoted(name)} * {table.seconds:.10g}" if is_scaled else _quoted(name)


def _known(table: DraftTable, name: str) -> str:
    return _yaml(_moment(table, name)) if table.kinds[name] == "offset" else _sql(name)


def _has_words(numbers: pl.Series) -> bool:
    """Whether something such as NaN is written for no value."""
    written = numbers.drop_nulls().unique()
    return cells.filled(written).count() < len(written)


def _latest(table: DraftTable, subject: str, *, lists_subjects: bool) -> str | None:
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
    others = (
        [_yaml(f"GREATEST({', '.join(_moment(table, name) for name in times)})")]
        if len(times) > len(needed)
        else []
    )
    return f"[{', '.join([*(_known(table, name) for name in needed), *others])}]"


def _is_a_key(column: pl.Series) -> bool:
    """Whole numbers that name a row or a stay. They identify it, and their order can tell what came later."""
    numbers = as_floats(column.drop_nulls())
    if not len(numbers) or np.any(numbers % 1 != 0):
        return False
    is_distinct = len(np.unique(numbers)) == len(numbers)
    if column.name.endswith("id"):
        return is_distinct or bool(np.median(numbers) >= 10_000)
    return is_distinct and len(numbers) >= 200


def _rules(table: DraftTable, subject: str, *, lists_subjects: bool) -> Iterator[tuple[str, str | None, str]]:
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
        if (named and value and name in (named, value, unit)) or (not is_time and NAMES_AN_ID.search(name)):
            continue
        if _SEX.fullmatch(name):
            yield f"GENDER//{{{name}}}", "static", needs + ", once: true"
        elif kind == "time" and NAMES_A_BIRTH.search(name):
            yield "MEDS_BIRTH", _sql(name), needs + ", once: true"
        elif is_time and names.names_a_death(name) and not re.search("expire|surviv", name):
            yield "MEDS_DEATH", _known(table, name), needs + ", once: true"
        elif is_time and not is_stored:
            is_its_own_time = lists_subjects or _OPENING.search(name) or names.role_of_time(name) == "end"
            yield f"{prefix}//{name}", _known(table, name) if is_its_own_time else None, needs
        elif kind == "number":
            known = None if _is_a_key(table.sample[name]) else known
            yield f"{prefix}//{name}", known, f"{needs}, value: {_sql(name)}"
        elif kind == "category":
            yield f"{prefix}//{name}//{{{name}}}", known, needs
        elif kind == "text":  # It can hold a name or an answer, so it is never loaded unasked.
            yield f"{prefix}//{name}", None, f"{needs}, text: {_sql(name)}, free_text: true"


def package_text(
    tables: list[DraftTable], subject: str, encoding: str | None
) -> tuple[str, list[dict[str, object]]]:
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
        f"# A rule behind `#` is not loaded: replace {FILL_IN}, and remove the `#`.",
        f"subjects: {_yaml(subjects.name)}  # Must list every subject.",
        f"subject: {_yaml(subject)}",
        *([f"encoding: {_yaml(encoding)}"] if encoding else []),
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
            f"      {'' if known else '# '}{{code: {_yaml(code)}, known: {known or FILL_IN}{fields}}},"
            for code, known, fields in rules
        ]
        lines.append("    ]")
    return "".join(f"{line}\n" for line in lines), summary
