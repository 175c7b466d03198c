"""Folder trees as tables: which files they hold, and the columns that a path or a header gives."""

import fnmatch
import os
import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from medomni.core.contracts.dataset import EventRule, Table, placeholders
from medomni.core.errors import MedOmniError
from medomni.core.loading.doubts import MARK
from medomni.core.loading.tallies import Tallier

PATH, HEADER_START, HEADER_SECONDS = "path", "header_start", "header_seconds"
DAMAGE = f"{MARK}damage"  # In the one row that stands for a damaged file: what is wrong with it.
_CAPTURE = r"\{[^{}]+\}"


def supplies_column(code: str) -> str:
    """Seconds from a file's start to its first sample of a family; empty if it has none."""
    return f"supplies {code}".lower()


def path_columns(table: Table) -> set[str]:
    return {PATH, *(name for tree in table.tree for name in placeholders(tree))}


def tree_columns(table: Table) -> set[str]:
    supplies = {supplies_column(rule.code) for rule in table.rules if rule.file and rule.file.if_supplied}
    classes = table.tally.classes if table.tally else ()
    return {*path_columns(table), HEADER_START, HEADER_SECONDS, *supplies, *table.comments, *classes}


def holds_facts(table: Table) -> bool:
    """Whether a file holds a patient's facts, so that an empty or damaged one leaves them in doubt."""
    return table.stacked or bool(table.comments)


def _entries(root: Path, parts: Sequence[str]) -> list[os.DirEntry[str]]:
    folders, found = [str(root)] if root.is_dir() else [], list[os.DirEntry[str]]()
    for part in parts:
        fits, found = re.compile(r"(?!\.)" + fnmatch.translate(part), re.IGNORECASE).match, []
        for folder in folders:
            with os.scandir(folder) as entries:
                found += sorted(
                    (entry for entry in entries if fits(entry.name)), key=lambda entry: entry.name
                )
        folders = [entry.path for entry in found if entry.is_dir()]
    return found


def find_any_case(root: Path, pattern: str) -> list[Path]:
    """`root.glob`, in any letter case and without hidden files, which are download debris."""
    parts = Path(pattern).parts
    return [Path(entry.path) for entry in _entries(root, parts)] if parts else [root]


def path_regex(tree: str) -> re.Pattern[str]:
    """A column that is named twice must have the same value in both places."""
    regex, named = "", set[str]()
    for i, piece in enumerate(re.split(rf"({_CAPTURE}|\*+)", tree)):
        name = piece[1:-1].lower()
        if i % 2 == 0:
            regex += re.escape(piece)
        elif piece.startswith("*"):
            regex += "[^/]*"
        else:
            regex += f"(?P={name})" if name in named else f"(?P<{name}>[^/]+?)"
            named.add(name)
    return re.compile(regex, re.IGNORECASE)


def wildcards(tree: str) -> str:
    """The tree as a glob. In a tree only `*` is wild, as in `path_regex`."""
    return re.sub(r"[?\[]", r"[\g<0>]", re.sub(_CAPTURE, "*", tree))


def find_tree(table: Table, module_root: Path) -> list[Path]:
    found = set()
    for tree in table.tree:
        parts = Path(wildcards(tree)).parts
        fits, start = path_regex(tree).fullmatch, len(os.path.join(module_root, ""))
        found |= {
            entry.path
            for entry in _entries(module_root, parts)
            if entry.is_file()
            and fits(entry.path[start:].replace(os.sep, "/"))
            and (holds_facts(table) or entry.stat().st_size)
        }
    return [Path(path) for path in sorted(found)]


def columns_of_paths(table: Table, files: list[Path], root: Path, module_root: Path) -> pl.DataFrame:
    """A row of text for each file."""
    patterns, start = [path_regex(tree) for tree in table.tree], len(os.path.join(module_root, ""))
    module = Path(os.path.relpath(module_root, root)).as_posix()
    above, rows = "" if module == "." else f"{module}/", []
    for file in files:
        within = str(file)[start:].replace(os.sep, "/")
        named = next((found.groupdict() for pattern in patterns if (found := pattern.fullmatch(within))), {})
        rows.append(named | {PATH: above + within})
    return pl.DataFrame(rows, dict.fromkeys(sorted(path_columns(table)), pl.String))


def _comment(comments: Sequence[str], label: str) -> str | None:
    """What follows `label:`, `label=` or `<label>:`, or else `label` and a space. Empty if only it stands."""
    name = re.escape(label)
    for form in (rf"(?:^{name}|<{name}>)\s*[:=]\s*(.*?)\s*(?:<[^<>]+>:|$)", rf"^{name}(?:\s+|$)(.*)"):
        found = {match[1] for line in comments if (match := re.search(form, line, re.IGNORECASE))}
        if len(found) > 1:
            raise MedOmniError(f"Several of its comments begin with {label!r}, and they differ.")
        if found:
            return found.pop()
    return None


def _of_header(table: Table, file: Path, probed: dict[str, EventRule]) -> dict[str, str | None]:
    from medomni.core.families.probe import probe

    channels = {k: v for rule in probed.values() if rule.file for k, v in rule.file.channels.items()}
    header = probe(file, probed, channels or None)
    facts = {name: _comment(header.comments, label) for name, label in table.comments.items()}
    for name in sorted(facts.keys() - table.optional):
        if facts[name] is None:
            raise MedOmniError(f"{file.name} has no comment that begins with {table.comments[name]!r}.")
    return {
        **facts,
        HEADER_START: header.start.isoformat(" ") if header.start else None,
        HEADER_SECONDS: str(header.duration),
        **{supplies_column(probed[family].code): str(span[0]) for family, span in header.supplies.items()},
    }


def read_tree(
    table: Table, files: list[Path], named: pl.DataFrame, wanted: set[str], tallier: Tallier | None
) -> pl.DataFrame:
    """A row of text for each file, with DAMAGE. Headers are opened only if a rule needs them."""
    probed = {rule.family: rule for rule in table.rules if rule.file and rule.file.if_supplied}
    is_opened = probed or table.comments or wanted & {HEADER_START, HEADER_SECONDS}
    rows, names = [], [*sorted(wanted), DAMAGE]
    for file, row in zip(files, named.iter_rows(named=True), strict=True):
        try:
            row |= _of_header(table, file, probed) if is_opened else {}
        except MedOmniError as error:
            row[DAMAGE] = str(error)
        else:
            row |= tallier.count(file) if tallier else {}
        rows.append([row.get(name) for name in names])
    if tallier:
        tallier.require_all_classified()
    return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
