"""Observes which evidence files an agent opens, through Linux's inotify."""

import ctypes
import fcntl
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

_IN_OPEN, _IN_OVERFLOW, _IN_ISDIR = 0x20, 0x4000, 0x40000000
_EVENT = struct.Struct("iIII")


@dataclass
class Opened:
    reliable: bool = True
    paths: set[str] = field(default_factory=set)
    ignoring: int = 0

    @property
    def result(self) -> tuple[str, ...] | None:
        return tuple(sorted(self.paths)) if self.reliable else None


class Watcher:
    """One for a whole run, since a user may hold few of them.

    inotify does not say who opened a file. So each attempt opens and locks its atom's task.toml, which no
    agent sees: if two attempts overlap, in any process, one misses the lock and the other sees the opening.
    """

    def __init__(self, enabled: bool) -> None:
        self._libc = ctypes.CDLL(None)
        usable = enabled and sys.platform == "linux"
        self.handle: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if usable else -1
        self._watches: dict[int, tuple[Opened, str | None]] = {}

    def close(self) -> None:
        if self.handle >= 0:
            os.close(self.handle)

    def drain(self) -> None:
        with suppress(BlockingIOError):
            while self.handle >= 0 and (events := os.read(self.handle, 1 << 16)):
                at = 0
                while at < len(events):
                    watch, mask, _, length = _EVENT.unpack_from(events, at)
                    at += _EVENT.size + length
                    self._note(watch, mask, os.fsdecode(events[at - length : at].rstrip(b"\0")))

    def _note(self, watch: int, mask: int, name: str) -> None:
        if mask & _IN_OVERFLOW:
            for opened, _ in self._watches.values():
                opened.reliable = False
        elif watch in self._watches and mask & _IN_OPEN and not mask & _IN_ISDIR:
            opened, folder = self._watches[watch]
            if folder is None:
                opened.reliable = False
            elif not opened.ignoring:
                opened.paths.add(Path(folder, name).as_posix())

    @contextmanager
    def watching(self, atom: Path) -> Iterator[Opened]:
        if self.handle < 0:
            yield Opened(reliable=False)
            return
        opened, data, watches = Opened(), atom / "environment" / "data", []
        with (atom / "task.toml").open("rb") as marker:
            try:
                fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                opened.reliable = False
            with suppress(OSError):
                fcntl.flock(marker, fcntl.LOCK_SH | fcntl.LOCK_NB)
            places: dict[str, str | None] = {str(atom / "task.toml"): None}
            places |= {folder: os.path.relpath(folder, data) for folder, _, _ in os.walk(data)}
            for path, name in places.items() if opened.reliable else ():
                if (watch := self._libc.inotify_add_watch(self.handle, os.fsencode(path), _IN_OPEN)) < 0:
                    opened.reliable = False
                    break
                self._watches[watch] = (opened, name)
                watches.append(watch)
            try:
                yield opened
            finally:
                self.drain()
                for watch in watches:
                    self._libc.inotify_rm_watch(self.handle, watch)
                    self._watches.pop(watch, None)

    @contextmanager
    def ignoring(self, opened: Opened) -> Iterator[None]:
        """While an encoder reads the files on the agent's behalf."""
        self.drain()
        opened.ignoring += 1
        try:
            yield
        finally:
            self.drain()
            opened.ignoring -= 1
