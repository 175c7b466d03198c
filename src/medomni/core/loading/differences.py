"""Says how a copy differs from its package's layout, where that does not stop a load."""

import difflib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from medomni.core.contracts.dataset import DatasetPackage, RowSource, Table
from medomni.core.errors import MedOmniError
from medomni.core.loading.layout import SUFFIXES, Layout
from medomni.core.loading.trees import find_any_case, holds_facts, path_regex, wildcards


def _fixed_folder(pattern: str) -> str:
    """The folders of a pattern before its first wildcard."""
    return re.split(r"[*{\[]", pattern)[0].rpartition("/")[0]


def _where_it_ends(pattern: str, folder: Path) -> str:
    for part in Path(wildcards(pattern)).parts:
        inside = [path for path in find_any_case(folder, part) if path.is_dir()]
        if not inside:
            names = {path.name.partition(".")[0].lower(): path.name for path in find_any_case(folder, "*")}
            near = difflib.get_close_matches(part.lower(), names, 1, 0.8)
            return f" Is it {names[near[0]]}?" if near else ""
        folder = inside[0]
    return ""


def _why_absent(source: RowSource, config: DatasetPackage, layout: Layout) -> str:
    if source.module not in layout.modules:
        return f"not in this copy: no module {source.module} in {', '.join(config.modules[source.module])}"
    pattern = (source.tree if isinstance(source, Table) and source.tree else source.file)[0]
    endings = f" ({', '.join(SUFFIXES[:3])})" if source.file else ""
    return f"not in this copy: no {pattern}{endings}.{_where_it_ends(pattern, layout.modules[source.module])}"


def _strays(table: Table, config: DatasetPackage, layout: Layout) -> Iterator[str]:
    """Files with a tree's ending, in its folder, that will not be loaded."""
    module = layout.modules[table.module]
    fitting = [path_regex(tree) for other in config.tables.values() for tree in other.tree]
    empty, misplaced = [], []
    for tree in table.tree:
        for top in find_any_case(module, _fixed_folder(tree)) if _fixed_folder(tree) else ():
            for folder, _, names in os.walk(top):
                for name in names:
                    if name.startswith(".") or not name.lower().endswith(Path(tree).suffix.lower()):
                        continue
                    within = Path(folder, name).relative_to(module).as_posix()
                    if not any(pattern.fullmatch(within) for pattern in fitting):
                        misplaced.append(within)
                    elif (
                        not holds_facts(table)
                        and path_regex(tree).fullmatch(within)
                        and not Path(folder, name).stat().st_size
                    ):
                        empty.append(within)
    if misplaced:
        yield f"Skipped, as not at {table.tree[0]}: {len(set(misplaced)):,}, such as {min(misplaced)}."
    if empty:
        yield f"Skipped, as empty: {len(empty):,}, such as {min(empty)}."


def _first_file(table: Table, path: Path) -> Iterator[str]:
    """Opening every file would take hours; a format that differs shows in the first."""
    from medomni.core.families.probe import probe

    rules = [rule for rule in table.rules if rule.file]
    try:
        lacking = [
            rule.family
            for rule in rules
            if rule.file and not probe(path, [rule.family], rule.file.channels or None).supplies
        ]
    except MedOmniError as error:
        yield f"The first file is unreadable: {error}"
        return
    if lacking:
        channels = ", ".join(probe(path, []).channels) or "none"
        yield f"The first, {path.name}, gives no {', '.join(lacking)}. Its channels: {channels}."


def table_states(config: DatasetPackage, layout: Layout) -> dict[str, str]:
    if layout.relations:
        found = {name: f"found: {relation}" for name, relation in layout.relations.items()}
        return dict(sorted((found | layout.absent).items()))
    states = {}
    for name, source in sorted(config.sources.items()):
        files, reason = layout.files.get(name), layout.absent.get(name, "")
        parts = [
            reason
            if reason.startswith("needs")
            else "found"
            if files
            else _why_absent(source, config, layout)
        ]
        if isinstance(source, Table) and source.tree and source.module in layout.modules:
            if files:
                parts = [f"found: {len(files):,}."]
                parts += _first_file(source, files[0]) if any(rule.file for rule in source.events) else ()
            parts += _strays(source, config, layout)
        states[name] = " ".join(parts)
    return states
