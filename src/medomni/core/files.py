"""Writing that a crash cannot leave half done, and the identity of files."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _sibling(path: Path, purpose: str) -> Path:
    return path.with_name(f".{path.name}.{os.urandom(6).hex()}.{purpose}")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _sibling(path, "partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    with atomic_file(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder, which replaces `path` and all that it holds if the block succeeds."""
    partial, old = _sibling(path, "partial"), _sibling(path, "old")
    partial.mkdir(parents=True)
    try:
        yield partial
        if path.exists():
            path.rename(old)
        partial.rename(path)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def json_sha256(value: object) -> str:
    """A hash of JSON-like data that key order does not change."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def file_identity(path: Path) -> str:
    """A stamp that any edit changes. It holds the inode's change time, which no program can set back."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def stable_rank(*parts: object) -> int:
    """A 64-bit number, the same on every machine, for seeded sampling and ordering."""
    return int.from_bytes(hashlib.sha256("|".join(map(str, parts)).encode()).digest()[:8])


def folder_sha256(folder: Path, *, without: str = "") -> str:
    """A hash of the names and bytes of every file under `folder`, but those named `without`."""
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names if name != without)
    return json_sha256({path.relative_to(folder).as_posix(): file_sha256(path) for path in files})
