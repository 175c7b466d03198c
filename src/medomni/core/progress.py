"""One line that says how long work is going."""

import sys
import time
from typing import Self

from medomni.core.text import printable

_TERMINAL_SECONDS, _LOG_SECONDS, _LONG_LOG_SECONDS = 0.2, 10, 60


class Progress:
    """Rewritten in place on a terminal, and a line now and then in a log. Quick work shows nothing."""

    def __init__(self, title: str, *, long: bool = False) -> None:
        """Work that is known to be `long` shows at once on a terminal, and less often in a log."""
        self._title = title
        self._on_terminal = sys.stderr.isatty()
        self._pause = _TERMINAL_SECONDS if self._on_terminal else _LONG_LOG_SECONDS if long else _LOG_SECONDS
        self._due_at = time.monotonic() + (0 if long and self._on_terminal else self._pause)

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def show(self, state: str, *, last: bool = False) -> None:
        """The `last` state is always shown, and stays."""
        if last or self.is_due:
            self._due_at = time.monotonic() + self._pause
            start, end = ("\r\x1b[K", "\n" if last else "") if self._on_terminal else ("", "\n")
            print(f"{start}{self._title}: {printable(state)}", end=end, file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._on_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
