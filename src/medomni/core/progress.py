"""One line that says how long work is going."""

import sys
import time
from typing import Self

_TERMINAL_SECONDS, _LOG_SECONDS = 0.2, 10


class Progress:
    """Rewritten in place on a terminal, and a line now and then in a log. Quick work shows nothing."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._on_terminal = sys.stderr.isatty()
        self._shown_at = time.monotonic()

    def show(self, state: str) -> None:
        if time.monotonic() - self._shown_at >= (_TERMINAL_SECONDS if self._on_terminal else _LOG_SECONDS):
            self._shown_at = time.monotonic()
            line = f"{self._title}: {state}"
            print(
                f"\r\x1b[K{line}" if self._on_terminal else f"{line}\n", end="", file=sys.stderr, flush=True
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._on_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
