"""Reads a program's output at a bounded cost in memory and time, however much it prints."""

import asyncio
import os

from medomni.bench.sandbox.base import cut_middle

_CHUNK = 1 << 20  # The most that a pipe can be made to hold.
_FLOOD_BYTES = 8 << 20
_FLOOD_PAUSE_SECONDS = 0.01


class Capture:
    """Owns the reading end of a pipe."""

    def __init__(self, pipe: int, keep: int) -> None:
        self._pipe, self._half = pipe, keep // 2
        self._head, self._tail, self._total = bytearray(), bytearray(), 0
        self._loop = asyncio.get_running_loop()
        self.is_open = True
        os.set_blocking(pipe, False)
        self._listen()

    def _listen(self) -> None:
        if self.is_open:
            self._loop.add_reader(self._pipe, self._read)

    def _read(self) -> None:
        try:
            chunk = os.read(self._pipe, _CHUNK)
        except BlockingIOError:
            return
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: -self._half]
        self._total += len(chunk)
        if not chunk:
            self.close()
        elif self._total > 2 * self._half + _FLOOD_BYTES:  # The writer waits, and other atoms do not.
            self._loop.remove_reader(self._pipe)
            self._loop.call_later(_FLOOD_PAUSE_SECONDS, self._listen)

    def result(self) -> bytes:
        if self.is_open:
            self._read()
        return cut_middle(bytes(self._head), bytes(self._tail), self._total)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._loop.remove_reader(self._pipe)
            os.close(self._pipe)
