"""Finds every contract, keeps its JSON Schema current, and checks the content files that follow it."""

import importlib
import json
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from medomni.core import plugins
from medomni.core.content import content_roots
from medomni.core.contracts.base import Format
from medomni.core.contracts.reading import read_yaml
from medomni.core.errors import MedOmniError
from medomni.core.files import write_atomically
from medomni.core.workspace import Workspace


@dataclass(frozen=True)
class ContractsReport:
    contracts: int
    files: int
    problems: tuple[str, ...]


def formats() -> Iterator[tuple[Format, Path]]:
    """Each format of each `medomni.contracts` package, with the path of its schema."""
    for package in plugins.load_all("contracts").values():
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            for format_ in getattr(importlib.import_module(module.name), "FORMATS", ()):
                yield format_, Path(package.__path__[0], "schemas", f"{format_.name}.schema.json")


def _schema(format_: Format) -> object:
    return TypeAdapter(format_.model).json_schema()


def write_schemas() -> list[Path]:
    """Rewrite the schemas that are out of date, and return their paths."""
    stale = [(format_, path) for format_, path in formats() if _is_stale(format_, path)]
    for format_, path in stale:
        write_atomically(path, json.dumps(_schema(format_), indent=2) + "\n")
    return [path for _, path in stale]


def _is_stale(format_: Format, path: Path) -> bool:
    return not path.exists() or json.loads(path.read_bytes()) != json.loads(json.dumps(_schema(format_)))


def check_contracts(workspace: Workspace) -> ContractsReport:
    known, roots = list(formats()), content_roots(workspace)
    problems, files = [], 0
    for format_, schema in known:
        if _is_stale(format_, schema):
            problems.append(f"{schema} is out of date. Run `medomni contracts schemas`.")
        for path in sorted(
            {path for root in roots for files_ in format_.files for path in root.glob(files_)}
        ):
            files += 1
            try:
                format_.check(path) if format_.check else read_yaml(path, format_.model)
            except MedOmniError as error:
                problems.append(str(error))
    return ContractsReport(len(known), files, tuple(problems))
