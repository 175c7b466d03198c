"""Dummy data in a dataset's raw layout, with a planted signal. It goes through the real loader."""

import gzip
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import polars as pl
import typer

from medomni.core.contracts.dataset import RowSource
from medomni.core.contracts.reading import read_shared
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_folder, holds_files, write_atomically
from medomni.core.loading.editions import is_dummy, seal_as_dummy
from medomni.core.loading.expressions import fill, raw_columns
from medomni.core.loading.package import Package, find_package
from medomni.core.storage.cache import Cache
from medomni.core.workspace import Workspace
from medomni.studio.contracts.dummy import DummySpec
from medomni.studio.preview.dummy_tables import as_raw, invent_tables
from medomni.studio.tools import Findings, ToolKind

_VERSION = 1  # Raise it when the same dummy.yaml would give other data.
_SEPARATORS = {".tsv": "\t", ".psv": "|"}


def spec_path(package: Package) -> Path:
    return package.folder / "dummy.yaml"


def _spec(package: Package) -> DummySpec:
    path = spec_path(package)
    if not path.exists():
        raise MedOmniError(f"{package.name} cannot make dummy data. Describe its tables in {path}.")
    return read_shared(path, DummySpec)


def _write_table(rows: pl.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        rows.write_parquet(path)
    else:
        text = rows.write_csv(separator=_SEPARATORS.get(path.suffix, ",")).encode()
        path.write_bytes(gzip.compress(text, 1, mtime=0) if path.suffix == ".gz" else text)


def _write(package: Package, spec: DummySpec, out: Path, subjects: int, seed: int) -> None:
    config = package.config
    sources = config.sources
    for name, rows in invent_tables(spec, subjects, seed).items():
        table, source = spec.tables[name], sources.get(name, RowSource())
        folder = out / config.modules.get(source.module, ".")[0]
        columns = [c for c in (*(table.rows[0] if table.rows else ()), *table.columns) if c[0] != "_"]
        for file in table.files:
            if file.writer == "table":
                parts = rows.with_columns(_path=fill(file.path)).partition_by("_path", as_dict=True)
                for (path,), part in parts.items():
                    _write_table(as_raw(part, source, columns, spec.start, table.formats), folder / str(path))
            else:
                from medomni.studio.preview.dummy_recordings import write_recordings

                write_recordings(file, rows, folder, spec.start, seed)
        if not source.file:
            continue
        if name in config.tables:
            ids = [c for c in (config.subject_column(name), config.visit_column(name)) if c in rows.columns]
            spelt = {column.lower(): column for column in columns}
            columns = [spelt.get(c, c) for c in (*ids, *spelt, *sorted(raw_columns(config, name)))]
        path = source.file[0].replace("*", "0") + spec.suffix_of(name)
        _write_table(
            as_raw(rows, source, list(dict.fromkeys(columns)), spec.start, table.formats), folder / path
        )
    for path, text in spec.texts.items():
        if not (out / path).resolve().is_relative_to(out.resolve()):
            raise MedOmniError(f"dummy.yaml: {path} lies outside the copy. Give a path within it.")
        write_atomically(out / path, text)
    seal_as_dummy(out)


def cached_dummy(workspace: Workspace, package: Package, subjects: int | None = None, seed: int = 0) -> Path:
    spec = _spec(package)
    size = subjects or spec.subjects
    settings = [_VERSION, package.config.model_dump_json(), spec.model_dump_json(), size, seed]
    return Cache(workspace).folder("dummy", settings, lambda out: _write(package, spec, out, size, seed))


def write_dummy(
    workspace: Workspace, dataset: str, out: Path, subjects: int | None = None, seed: int = 0
) -> None:
    package = find_package(workspace, dataset)
    spec = _spec(package)
    if holds_files(out) and not is_dummy(out):
        raise MedOmniError(f"{out} holds files that are not dummy data. Name a new or empty folder.")
    with atomic_folder(out.resolve()) as folder:
        _write(package, spec, folder, subjects or spec.subjects, seed)


@dataclass(frozen=True)
class DummyData:
    """Write dummy data in a dataset's raw layout, with a signal that can be learned."""

    kind: ClassVar[ToolKind] = "preview"
    example: ClassVar[str] = "vitaldb"
    subjects: Annotated[int | None, typer.Option(min=1, help="By default as many as the package says.")] = (
        None
    )
    seed: int = 0

    def run(
        self,
        workspace: Workspace,
        subject: Annotated[str, typer.Argument(metavar="DATASET", help="A dataset package.")],
        out: Annotated[
            Path | None, typer.Option(help="A new or empty folder; by default in the workspace.")
        ] = None,
    ) -> Findings:
        out = out or workspace.home / "dummy" / subject
        write_dummy(workspace, subject, out, self.subjects, self.seed)
        connect = f"medomni studio data connect {subject} --path {shlex.quote(str(out))}"
        return Findings({}, [f"Wrote dummy {subject} to {out}. To use it as your copy: {connect}"])
