"""Writing that a crash cannot leave half done, and the identity of files."""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

FULL_DISK = (errno.ENOSPC, errno.EDQUOT)


def default_home() -> Path:
    """Where the workspace is, unless a caller names another."""
    return Path(os.environ.get("MEDOMNI_HOME") or "~/.medomni").expanduser()


def _sibling(path: Path, purpose: str) -> Path:
    return path.with_name(f".{path.name}.{os.urandom(6).hex()}.{purpose}")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """A failed write names no file, or a temporary one that the user has never seen."""
    try:
        yield
    except OSError as error:
        temporary = str(error.filename).endswith(".partial")
        if error.errno and (temporary or (error.filename is None and error.errno in FULL_DISK)):
            error.filename, error.filename2 = str(path), None
        raise


@contextmanager
def atomic_file(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds. `durable` outlasts a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _sibling(path, "partial")
    try:
        with _naming(path):
            yield partial
            if durable:
                with partial.open("rb+") as file:
                    os.fsync(file)
            partial.replace(path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


def write_atomically(path: Path, text: str) -> None:
    with atomic_file(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder, which replaces `path` and all that it holds if the block succeeds."""
    if path.is_file():
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(path))
    path = path.resolve() if path.is_symlink() else path
    partial, old = _sibling(path, "partial"), _sibling(path, "old")
    try:
        with _naming(path):
            partial.mkdir(parents=True)
            yield partial
            if path.exists():
                path.rename(old)
            partial.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        shutil.rmtree(old, ignore_errors=True)
        shutil.rmtree(partial, ignore_errors=True)


def holds_files(folder: Path) -> bool:
    """Whether anything would be lost if the folder were replaced."""
    return folder.exists() and (not folder.is_dir() or any(folder.iterdir()))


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


def file_identities(paths: Iterable[Path]) -> dict[str, str]:
    """The `file_identity` of each input of some work, by its path. An absent file has one too."""

    def of(path: Path) -> str:
        try:
            return file_identity(path)
        except (FileNotFoundError, NotADirectoryError):
            return "missing"

    return {str(path): of(path) for path in paths}


def stable_digests(texts: Iterable[bytes]) -> bytes:
    """Eight bytes for each text, one after another."""
    return b"".join([hashlib.sha256(text).digest()[:8] for text in texts])


def stable_rank(*parts: object) -> int:
    """A 64-bit number, the same on every machine, for seeded sampling and ordering."""
    return int.from_bytes(stable_digests(["|".join(map(str, parts)).encode()]))


def is_sampled(salt: object, subject: object, fraction: float) -> bool:
    """Whether a subject is in a seeded share of everyone."""
    return stable_rank(salt, subject) < fraction * 2**64


def folder_sha256(folder: Path, *, without: str = "") -> str:
    """A hash of the names and bytes of every file under `folder`, but those named `without`."""
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names if name != without)
    return json_sha256({path.relative_to(folder).as_posix(): file_sha256(path) for path in files})
