"""Folders of derived data, keyed by the identity of everything that went into them."""

import atexit
import functools
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from medomni import __version__
from medomni.core.contracts.base import Contract
from medomni.core.contracts.reading import read_json
from medomni.core.contracts.workspace import CacheConfig
from medomni.core.errors import MedOmniError
from medomni.core.files import file_identities, folder_sha256, json_sha256, write_atomically
from medomni.core.workers import ClusterError
from medomni.core.workspace import Workspace, private_folder

_KEY, _DISCARDED = "[0-9a-f]" * 32, ".discarded"
_RESUMABLE_DAYS = 1  # A full disk stops a load; making room must not lose its finished parts.


class _Receipt(Contract):
    """Written last: an entry without one was never finished."""

    release: str = __version__
    inputs: dict[str, str]
    sizes: dict[str, int]
    sha256: str | None


@dataclass(frozen=True)
class Entry:
    kind: str
    key: str
    bytes: int
    idle_days: float
    state: str  # ok, stale (an input changed), damaged or unfinished


def _sizes(folder: Path) -> dict[str, int]:
    sizes = {}
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # Another process can be making the entry.
            if path.is_file():
                sizes[str(path.relative_to(folder))] = path.stat().st_size
    return sizes


def _receipt(entry: Path) -> _Receipt | None:
    try:
        return read_json(entry / "receipt.json", _Receipt)
    except (FileNotFoundError, MedOmniError):
        return None


def _is_whole(entry: Path, receipt: _Receipt) -> bool:
    data = entry / "data"
    return data.is_dir() and (receipt.sha256 is None or _sizes(data) == receipt.sizes)


def _discard(entry: Path) -> None:
    """In one step as others see it: half an entry could be taken for an interrupted load, and finished."""
    discarded = entry.with_suffix(_DISCARDED)
    shutil.rmtree(discarded, ignore_errors=True)
    with suppress(FileNotFoundError):
        entry.rename(discarded)
    shutil.rmtree(discarded, ignore_errors=True)


@functools.cache
def _throwaway_root(scratch: Path) -> Path:
    root = tempfile.mkdtemp(dir=scratch, prefix="uncached-")
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return Path(root)


def with_cache_at(workspace: Workspace, folder: Path) -> Workspace:
    """The same workspace, but for where it keeps derived data."""
    return replace(workspace, config=workspace.config.model_copy(update={"cache": CacheConfig(path=folder)}))


class Cache:
    """Keeps derived data between commands.

    With the backend `none`, entries last only as long as the process.
    """

    def __init__(self, workspace: Workspace) -> None:
        config = workspace.config.cache
        if config.backend == "none":
            self.root = _throwaway_root(workspace.scratch)
        else:
            self.root = private_folder(config.path or workspace.home / "cache")

    def folder(
        self,
        kind: str,
        settings: object,
        make: Callable[[Path], object],
        inputs: Iterable[Path] = (),
        *,
        sealed: bool = True,
        resumable: bool = False,
    ) -> Path:
        """The folder that `make` fills from these JSON-like settings and input files, made only once.

        It is made in its final place. Pass `sealed=False` if it changes with use, as an environment does.
        If `resumable`, `make` finds what an interrupted call with the same inputs left.
        """
        inputs = list(inputs)
        identities = file_identities(inputs)
        entry = self.root / kind / json_sha256([__version__, settings, identities])[:32]
        entry.parent.mkdir(exist_ok=True)
        data = entry / "data"
        with FileLock(entry.with_suffix(".lock")):
            receipt = _receipt(entry)
            if receipt and _is_whole(entry, receipt):
                (entry / "receipt.json").touch()
                return data
            if (entry / "receipt.json").exists() or not resumable:
                _discard(entry)
            data.mkdir(parents=True, exist_ok=True)
            try:
                make(data)
                if file_identities(inputs) != identities:
                    raise MedOmniError(
                        "An input file changed while it was being read. Run the command again."
                    )
                digest = folder_sha256(data) if sealed else None
                receipt = _Receipt(inputs=identities, sizes=_sizes(data) if sealed else {}, sha256=digest)
                write_atomically(entry / "receipt.json", receipt.model_dump_json())
            except BaseException as error:
                if not (resumable and isinstance(error, KeyboardInterrupt | OSError | ClusterError)):
                    _discard(entry)
                raise
        return data

    def entries(self, *, verify: bool = False) -> list[Entry]:
        """List the entries.

        With `verify`, every byte is compared with the checksum taken when the entry was made.
        """
        return [self._inspect(entry, verify) for entry in self._folders()]

    def collect_garbage(self, idle_days: float = 30) -> list[Entry]:
        """Remove the entries that are stale, damaged or not used lately, and return them."""
        removed = []
        for discarded in self.root.glob(f"*/{_KEY}{_DISCARDED}"):
            shutil.rmtree(discarded, ignore_errors=True)
        for folder in self._folders():
            try:
                with FileLock(folder.with_suffix(".lock"), timeout=0):
                    entry = self._inspect(folder, verify=True)
                    kept_days = {"ok": idle_days, "unfinished": min(idle_days, _RESUMABLE_DAYS)}
                    if entry.idle_days >= kept_days.get(entry.state, 0):
                        _discard(folder)
                        removed.append(entry)
            except Timeout:
                continue  # Another process is making it.
        return removed

    def _folders(self) -> Iterator[Path]:
        # The root can be a folder that the user also keeps other things in: only ours have a lock.
        locks = sorted(self.root.glob(f"*/{_KEY}.lock"))
        return (lock.with_suffix("") for lock in locks if lock.with_suffix("").is_dir())

    @staticmethod
    def _inspect(folder: Path, verify: bool) -> Entry:
        receipt = _receipt(folder)
        if receipt is None:
            state = "unfinished"
        elif not _is_whole(folder, receipt) or (
            verify and receipt.sha256 and receipt.sha256 != folder_sha256(folder / "data")
        ):
            state = "damaged"
        elif receipt.release != __version__ or file_identities(map(Path, receipt.inputs)) != receipt.inputs:
            state = "stale"
        else:
            state = "ok"
        used = (folder / "receipt.json" if receipt else folder).stat().st_mtime
        size = sum(_sizes(folder).values())
        return Entry(folder.parent.name, folder.name, size, max(0, time.time() - used) / 86400, state)
