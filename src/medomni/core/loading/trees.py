"""Folder trees as tables: a row for each file, with columns from its path and its header."""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from medomni.core.contracts.dataset import Table, placeholders
from medomni.core.errors import MedOmniError
from medomni.core.loading.tallies import Tallier

PATH, HEADER_START = "path", "header_start"
_CAPTURE = r"\{[^{}]+\}"


def supplies_column(code: str) -> str:
    """Seconds from a file's start to its first sample of a family; empty if it has none."""
    return f"supplies {code}".lower()


def tree_columns(table: Table) -> set[str]:
    supplies = {supplies_column(rule.code) for rule in table.rules if rule.file and rule.file.if_supplied}
    named = (name for tree in table.tree for name in placeholders(tree))
    return {PATH, HEADER_START, *supplies, *named, *(table.tally.classes if table.tally else ())}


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


def find_tree(table: Table, module_root: Path) -> list[Path]:
    found = set()
    for tree in table.tree:
        # In a tree only `*` is wild, as in `path_regex`.
        parts = Path(re.sub(r"[?\[]", r"[\g<0>]", re.sub(_CAPTURE, "*", tree))).parts
        fits, start = path_regex(tree).fullmatch, len(os.path.join(module_root, ""))
        found |= {
            entry.path
            for entry in _entries(module_root, parts)
            if entry.is_file() and fits(entry.path[start:].replace(os.sep, "/")) and entry.stat().st_size
        }
    return [Path(path) for path in sorted(found)]


def columns_of_paths(table: Table, files: list[Path], module_root: Path) -> Iterator[dict[str, Any]]:
    patterns = [path_regex(tree) for tree in table.tree]
    for file in files:
        within = file.relative_to(module_root).as_posix()
        yield next((found.groupdict() for pattern in patterns if (found := pattern.fullmatch(within))), {})


def read_tree(
    table: Table,
    files: list[Path],
    root: Path,
    module_root: Path,
    wanted: set[str],
    tallier: Tallier | None,
) -> pl.DataFrame:
    """All columns are text. Headers are opened only if a rule needs them; an unreadable one gives no row."""
    probed = {rule.family: rule for rule in table.rules if rule.file and rule.file.if_supplied}
    rows = []
    for file, row in zip(files, columns_of_paths(table, files, module_root), strict=True):
        row[PATH] = Path(os.path.relpath(file, root)).as_posix()
        if probed or HEADER_START in wanted:
            from medomni.core.families.probe import probe

            channels = {k: v for rule in probed.values() if rule.file for k, v in rule.file.channels.items()}
            try:
                header = probe(file, probed, channels or None)
            except MedOmniError:
                continue
            row[HEADER_START] = header.start and header.start.replace(tzinfo=None).isoformat(" ")
            row |= {
                supplies_column(probed[family].code): str(span[0]) for family, span in header.supplies.items()
            }
        row |= tallier.count(file) if tallier else {}
        rows.append([row.get(name) for name in sorted(wanted)])
    if tallier:
        tallier.require_all_classified()
    return pl.DataFrame(rows, dict.fromkeys(sorted(wanted), pl.String), orient="row")
