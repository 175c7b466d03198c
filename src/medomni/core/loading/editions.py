"""Recognises which edition a copy is. One that is not recognised gets the strictest policy."""

import json
from pathlib import Path

from medomni import __version__
from medomni.core.contracts.base import Contract
from medomni.core.contracts.dataset import Edition, Marker
from medomni.core.contracts.policy import DatasetPolicy, Publishing, Routes, Use
from medomni.core.contracts.reading import read_json
from medomni.core.errors import MedOmniError, unknown
from medomni.core.files import folder_sha256, write_atomically
from medomni.core.loading.layout import Layout, locate
from medomni.core.loading.package import Package
from medomni.core.loading.trees import find_any_case

DUMMY, UNRECOGNISED = "dummy", "unrecognised"
DUMMY_SEAL = ".medomni-dummy.json"

_DUMMY_POLICY = DatasetPolicy(
    access="open",
    routes=Routes(cloud="allow"),
    publish=Publishing(**dict.fromkeys(Publishing.model_fields, "allow")),
    use=Use(commercial=True),
    attribution="Generated data; it describes no real patient.",
)


class _Seal(Contract):
    release: str = __version__
    sha256: str


def seal_as_dummy(root: Path) -> None:
    """The seal covers every byte, so real data that is put in the folder later is never taken as dummy."""
    write_atomically(root / DUMMY_SEAL, _Seal(sha256=folder_sha256(root)).model_dump_json())


def is_dummy(root: Path) -> bool:
    seal = root / DUMMY_SEAL
    return seal.exists() and read_json(seal, _Seal).sha256 == folder_sha256(root, without=DUMMY_SEAL)


def _has(marker: Marker, layout: Layout) -> bool:
    paths = find_any_case(next(iter(layout.modules.values())), marker.file)
    text = "".join(path.read_text(encoding="utf-8-sig", errors="replace") for path in paths if path.is_file())
    if marker.key:
        try:
            return bool(json.loads(text)[marker.key] == marker.contains)
        except (ValueError, LookupError, TypeError):
            return False
    return marker.contains in text and not (marker.lacks and marker.lacks in text)


def bears_marker(package: Package, root: Path) -> bool:
    """Whether a folder has this package's layout, and the marker of one of its editions."""
    markers = [edition.marker for edition in package.config.editions if edition.marker]
    try:
        layout = locate(package, root, package.config) if markers else None
    except MedOmniError:
        return False
    return layout is not None and any(_has(marker, layout) for marker in markers)


def recognise(
    package: Package, layout: Layout, subjects_sha256: str, stated: str | None = None
) -> tuple[str, DatasetPolicy]:
    """A database has no file for a marker, so `stated` stands in for that test, and for no other."""
    config, is_folder = package.config, isinstance(layout.root, Path)
    if stated and stated not in (names := {edition.name for edition in config.editions}):
        raise unknown(f"edition of {package.name}", stated, names)
    if is_folder and is_dummy(layout.folder):
        return DUMMY, _DUMMY_POLICY
    modules = {
        *layout.modules,
        *(table.module for n, table in config.tables.items() if n in layout.relations),
    }

    def fits(edition: Edition) -> bool:
        return (
            (not edition.marker or (_has(edition.marker, layout) if is_folder else edition.name == stated))
            and edition.subjects_sha256 in (None, subjects_sha256)
            and (edition.modules is None or modules <= set(edition.modules))
        )

    for edition in filter(fits, config.editions):
        return edition.name, package.policy(edition.policy)
    return UNRECOGNISED, DatasetPolicy()
