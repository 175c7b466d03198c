"""Says how long work is going: in the log, or on one line of a command's terminal."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Self

from medomni.core.text import printable

_log = logging.getLogger(__name__)

_DRAW_SECONDS, _LOG_SECONDS, _LONG_LOG_SECONDS = 0.2, 10.0, 60.0

_draw: Callable[[str], None] | None = None
# The outermost first. Their threads are kept here, so that a block can be pickled for a cluster's workers.
_under_way: dict["Progress", tuple[threading.Event, threading.Thread]] = {}


@contextmanager
def drawn_by(draw: Callable[[str], None] | None) -> Iterator[None]:
    """Inside the block, progress goes to `draw` in place of the log. An empty line means that it is over."""
    global _draw
    before, _draw = _draw, draw
    try:
        yield
    finally:
        _draw = before


class Progress:
    """A block of work whose state is told now and then, even while one step takes long.

    Quick work shows nothing. Of nested blocks the innermost is told, with the time since the outermost began.
    """

    def __init__(self, title: str, *, long: bool = False) -> None:
        """Work that is known to be `long` is logged less often."""
        self._title, self._state, self._due_at = title, "", 0.0
        self._log_seconds = _LONG_LOG_SECONDS if long else _LOG_SECONDS

    @property
    def is_due(self) -> bool:
        """Whether a state that is costly to work out is worth giving yet."""
        return time.monotonic() >= self._due_at

    def show(self, state: str, *, last: bool = False) -> None:
        """Set what is told next. The `last` state is logged at once."""
        self._state, self._due_at = state, time.monotonic() + _DRAW_SECONDS
        if last:
            _log.info(self._line())

    def _line(self) -> str:
        return printable(f"{self._title}: {self._state}" if self._state else self._title)

    def _tick(self, ended: threading.Event) -> None:
        start = time.monotonic()
        while not ended.wait(_DRAW_SECONDS if _draw else self._log_seconds):
            blocks = list(_under_way)
            if blocks and blocks[0] is self:
                elapsed = timedelta(seconds=int(time.monotonic() - start))
                (_draw or _log.info)(f"[{elapsed}] {blocks[-1]._line()}")

    def __enter__(self) -> Self:
        ended = threading.Event()
        ticker = threading.Thread(target=self._tick, args=(ended,), daemon=True)
        _under_way[self] = ended, ticker
        ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        ended, ticker = _under_way.pop(self)
        ended.set()
        ticker.join()
        if _draw and not _under_way:
            _draw("")
