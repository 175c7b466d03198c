"""Finds a package's tables in a copy."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from medomni.core.contracts.dataset import RowSource, Table
from medomni.core.contracts.spelling import Spelling
from medomni.core.errors import MedOmniError
from medomni.core.loading.package import Package
from medomni.core.loading.schemas import find_relations
from medomni.core.loading.trees import find_any_case, find_tree, wildcards
from medomni.core.storage.database import Content, Database, Relation

SUFFIXES = (".parquet", ".csv.gz", ".csv", ".tsv.gz", ".tsv", ".xlsx")
_ENDINGS = "|".join(map(re.escape, SUFFIXES))
_NOT_READ: tuple[str, ...] = (
    ".xls",
    ".xlsm",
    ".xlsb",
    ".ods",
    ".txt",
    ".sas7bdat",
    ".dta",
    ".sav",
    ".feather",
    ".zip",
)
_NOT_READ += tuple(f".{text}.{packed}" for text in ("csv", "tsv") for packed in ("zip", "bz2", "xz", "zst"))
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")


def _files_at(stem: str, module_root: Path, preferred: str | None) -> list[Path]:
    """The files of a table. It can be in parts, but no part may be there twice: the two could differ."""
    parts = defaultdict[str, list[Path]](list)
    for suffix in SUFFIXES:
        for path in find_any_case(module_root, stem + suffix):
            if path.is_file() and not path.name.startswith("~$"):  # The lock of an open workbook.
                parts[str(path)[: -len(suffix)].lower()].append(path)
    for twins in parts.values():
        twins[:] = [p for p in twins if preferred and p.name.lower().endswith(preferred.lower())] or twins
        if len(twins) > 1:
            raise MedOmniError(
                f"{twins[0]} and {twins[1].name} are the same table. Move one out of the copy, or set "
                "`suffix` to the ending of the one to read, under the dataset in workspace.yaml."
            )
    return sorted(twins[0] for twins in parts.values())


def _files_of(source: RowSource, module_root: Path, spelling: Spelling) -> list[Path]:
    if isinstance(source, Table) and source.tree:
        return find_tree(source, module_root)
    for stem in source.file:
        if files := _files_at(stem, module_root, source.spelling_over(spelling).suffix):
            return files
    return []


def _refuse_other_formats(source: RowSource, module_root: Path) -> None:
    for stem, suffix in itertools.product(source.file, _NOT_READ):
        for path in find_any_case(module_root, stem + suffix):
            raise MedOmniError(
                f"{path} is in a format that is not read. Save it as one of {', '.join(SUFFIXES)}, "
                "or move it out of the copy."
            )


def _refuse_unread_parts(source: RowSource, module_root: Path, read: set[Path], *, is_absent: bool) -> None:
    """Exports are cut into files by year or by size, and downloads gain ` (1)` or a second ending."""
    for stem in (stem for stem in source.file if "*" not in stem):
        name = re.escape(Path(stem).name)
        part = re.compile(rf"{name}([ _.-]+(part[ _-]?)?\(?\d[\d_-]*\)?|\.csv)({_ENDINGS})", re.IGNORECASE)
        parts = [path for path in find_any_case(module_root, f"{stem}*") if part.fullmatch(path.name)]
        if is_absent:
            parts += (path for suffix in SUFFIXES for path in find_any_case(module_root, f"{stem}/*{suffix}"))
        for path in sorted(set(parts) - read):
            pattern = f"{stem}/*" if path.parent.name.lower() == Path(stem).name.lower() else f"{stem}*"
            raise MedOmniError(
                f"{path} looks like a part of the table {stem}, and would not be read. Join the parts, or "
                f'write `file: "{pattern}"` for the table in package.yaml; or move it out of the copy.'
            )


def _refuse_packed_folders(table: Table, module_root: Path) -> None:
    """An archive such as set-c.tar.gz, with no folder set-c beside it, holds patients who would be missed."""
    for tree in table.tree:
        folder = Path(wildcards(tree)).parent
        for ending in _ARCHIVES if folder.name.strip("*") else ():
            for path in find_any_case(module_root, f"{folder}{ending}"):
                if not path.with_name(path.name[: -len(ending)]).is_dir():
                    raise MedOmniError(
                        f"{path} is still packed. Unpack it there, or move it out of the copy."
                    )


@dataclass(frozen=True)
class Layout:
    root: Path | Database
    modules: dict[str, Path]  # A database has no folders, so none of its modules is here.
    files: dict[str, list[Path]]  # By table or dictionary; only those that can be loaded.
    absent: dict[str, str]  # Why each other one cannot.
    relations: dict[str, Relation] = field(default_factory=dict)  # Of a database, whose tables have no files.

    @property
    def folder(self) -> Path:
        if isinstance(self.root, Database):
            raise MedOmniError(f"{self.root} is a database, and this needs files. Connect a folder.")
        return self.root

    def contents(self) -> dict[str, Content]:
        """Of a database's tables, as they are now."""
        if not isinstance(self.root, Database):
            return {}
        return dict(zip(self.relations, self.root.contents(self.relations.values()), strict=True))

    def checksums(self) -> dict[str, str]:
        """A checksum of each table of a database, to tell whether it has changed. A folder has none."""
        return {name: content.checksum for name, content in self.contents().items()}

    @property
    def paths(self) -> list[Path]:
        return [path for files in self.files.values() for path in files]


def _absent(package: Package, found: Collection[str], lacks: Callable[[Table], str]) -> dict[str, str]:
    """Why each table cannot be loaded. `lacks` words the error about one that must be."""
    config, absent = package.config, dict[str, str]()
    for name in [*config.dictionaries, *package.table_order()]:
        table = config.tables.get(name)
        lacking = [lookup.table for lookup in table.lookups if lookup.table in absent] if table else []
        if name in found and not lacking:
            continue
        absent[name] = f"needs {lacking[0]}" if name in found else "not in this copy"
        if table and (table.required or name == config.subjects):
            raise MedOmniError(lacks(config.tables[lacking[0]] if name in found else table))
    return absent


def locate_in_database(package: Package, database: Database, schemas: Sequence[str]) -> Layout:
    def lacks(missing: Table) -> str:
        if missing.tree:
            return f"{package.name} needs the files {missing.tree[0]}. Connect their folder."
        return (
            f"{database} is not a whole copy of {package.name}: "
            f"it has no table {Path(missing.file[0]).name}. Name each schema of your copy with --schema."
        )

    found = find_relations(package.config, database, schemas)
    absent = _absent(package, found, lacks)
    relations = {name: relation for name, relation in found.items() if name not in absent}
    return Layout(database, {}, {name: [] for name in relations}, absent, relations)


def locate(package: Package, root: Path, spelling: Spelling) -> Layout:
    config = package.config
    sources = config.sources

    @functools.cache  # A tree can hold a million files.
    def files_of(name: str, module_root: Path) -> list[Path]:
        source, files = sources[name], _files_of(sources[name], module_root, spelling)
        if not (isinstance(source, Table) and source.stacked):
            return files
        # A table of its own can lie among the patients' files, and fit their pattern.
        tables = {path for other in sources if sources[other].file for path in files_of(other, module_root)}
        return [path for path in files if path not in tables] if tables else files

    modules = {}
    for module, places in config.modules.items():
        own = [name for name, source in sources.items() if source.module == module]
        folders = {folder for place in places for folder in find_any_case(root, place)}
        for folder, name in itertools.product(sorted(folders), own):
            if (table := config.tables.get(name)) and table.stacked:
                _refuse_packed_folders(table, folder)
        holding = sorted(
            folder for folder in folders if not own or any(files_of(name, folder) for name in own)
        )
        if len(holding) > 1:
            raise MedOmniError(
                f"{root} holds {package.name} twice, in {holding[0]} and {holding[1]}. Connect one of them."
            )
        if holding:
            modules[module] = holding[0]

    present = {name: source for name, source in sources.items() if source.module in modules}
    found = {name: files_of(name, modules[source.module]) for name, source in present.items()}
    for name in (name for name in present if not found[name]):
        _refuse_other_formats(present[name], modules[present[name].module])

    def lacks(missing: Table) -> str:
        return (
            f"{root} is not a whole copy of {package.name}: it has no {(missing.file or missing.tree)[0]}"
            f"{' (.csv, .csv.gz, .parquet or .xlsx)' * bool(missing.file)}. "
            "Name the folder that holds it, or download that table."
        )

    absent = _absent(package, {name for name in found if found[name]}, lacks)
    files = {
        name: found[name] for name in [*config.dictionaries, *package.table_order()] if name not in absent
    }
    read = {path for paths in found.values() for path in paths}
    for name, source in present.items():
        folder = modules[source.module]
        _refuse_unread_parts(source, folder, read, is_absent=not files_of(name, folder))
    return Layout(root, modules, files, absent)
