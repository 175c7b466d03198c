"""Finds every contract, keeps its JSON Schema current, and checks the content files that follow it."""

import importlib
import json
import pkgutil
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import TypeAdapter

from medomni.core import plugins
from medomni.core.contracts.base import Format
from medomni.core.contracts.reading import read_yaml
from medomni.core.errors import MedOmniError
from medomni.core.files import write_atomically


def _formats_in(module: str) -> tuple[Format, ...]:
    try:
        found = tuple(getattr(importlib.import_module(module), "FORMATS", ()))
        if not all(isinstance(format_, Format) for format_ in found):
            raise TypeError("FORMATS must hold only Format objects")
    except (Exception, SystemExit) as error:
        raise plugins.BrokenPlugin(
            f"The contracts in {module} did not load: {error}. Reinstall or uninstall its package."
        ) from error
    return found


def formats(on_broken: Callable[[str], None] = plugins.report_skipped) -> Iterator[tuple[Format, Path]]:
    """Each format of each `medomni.contracts` package, with the path of its schema."""
    owners: dict[str, str] = {}
    for package in plugins.load_all("contracts").values():
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            try:
                found = _formats_in(module.name)
            except plugins.BrokenPlugin as error:
                on_broken(str(error))
                continue
            for format_ in found:
                if (owner := owners.setdefault(format_.name, module.name)) != module.name:
                    raise plugins.NameClash(
                        f"Both {owner} and {module.name} define the contract {format_.name!r}. Rename one."
                    )
                yield format_, Path(package.__path__[0], "schemas", f"{format_.name}.schema.json")


def _schema(format_: Format) -> object:
    return TypeAdapter(format_.model).json_schema()


def write_schemas() -> list[Path]:
    """Rewrite the schemas that are out of date, and return their paths."""
    stale = [(format_, path) for format_, path in formats() if is_stale(format_, path)]
    for format_, path in stale:
        write_atomically(path, json.dumps(_schema(format_), indent=2) + "\n")
    return [path for _, path in stale]


def is_stale(format_: Format, path: Path) -> bool:
    return not path.exists() or json.loads(path.read_bytes()) != json.loads(json.dumps(_schema(format_)))


def _fault(format_: Format, path: Path) -> str | None:
    try:
        format_.check(path) if format_.check else read_yaml(path, format_.model)
    except MedOmniError as error:
        return str(error)
    return None


def file_faults(root: Path) -> dict[Path, str | None]:
    """Each file of a content folder that has a contract, and how it breaks that, if it does."""
    return {
        path: _fault(format_, path)
        for format_, _ in formats()
        for pattern in format_.files
        for path in sorted(root.glob(pattern))
    }
