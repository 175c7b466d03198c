"""Confines a request to its root, and names an input by its content."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from medomni.core.families.data import UnreadableFile
from medomni.core.families.formats import format_of
from medomni.core.families.reading import source_files
from medomni.core.files import file_identities, file_identity, file_sha256, json_sha256
from medomni.perception.refusals import BadPath

_REMEMBER_FROM_BYTES = 2**20  # A smaller file is hashed in about a millisecond.


@dataclass(frozen=True)
class Input:
    path: Path
    sha256: str
    identities: dict[Path, str]
    damaged: bool  # Which files it refers to cannot be told, so it is not read.

    def changed(self) -> bool:
        return [*file_identities(self.identities).values()] != [*self.identities.values()]


def inside(root: Path, path: Path) -> bool:
    """Whether a path lies under a root.

    `root` must be resolved. `..` is never allowed: a way out and back in would test names outside.
    """
    return ".." not in path.parts and path.is_relative_to(root) and _real(path).is_relative_to(root)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


@functools.lru_cache(maxsize=4096)
def _remembered_sha256(path: Path, identity: str) -> str:
    return file_sha256(path)


def _sha256(path: Path, identity: str) -> str:
    large = path.stat().st_size >= _REMEMBER_FROM_BYTES
    return _remembered_sha256(path, identity) if large else file_sha256(path)


def _sources(path: Path) -> list[Path] | None:
    try:
        format_of(path)
    except UnreadableFile:
        return [path]  # A format of the encoder's own.
    try:
        return source_files(path)
    except UnreadableFile:
        return None


def open_input(root: Path, given: str) -> Input:
    """Find and hash a file under the root.

    Missing and outside get one answer, so that a caller cannot learn what exists outside.
    """
    path, shown = root / given, repr(given[:200])
    try:
        if not (inside(root, path) and path.is_file()):
            raise BadPath(f"There is no file {shown} under the data root. Give its path from there.")
        identities, sources = {}, _sources(path)
        for file in sources or [path]:
            if file != path and not (inside(root, file) and file.is_file()):
                raise BadPath(f"{shown} refers to a file that is missing or outside the data root.")
            identities[file] = file_identity(file)
        digests = [_sha256(file, identity) for file, identity in identities.items()]
    except (OSError, ValueError):
        raise BadPath(f"{shown} cannot be read. Check the name and the file's permissions.") from None
    return Input(path, digests[0] if len(digests) == 1 else json_sha256(digests), identities, not sources)
