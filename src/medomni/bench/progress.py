"""The one line that a run prints while it works."""

import sys
import time

_SECONDS_BETWEEN_LINES = {True: 0.1, False: 60}  # On a terminal, and in a log.


class ProgressLine:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown = 0.0 if self._live else time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._shown >= _SECONDS_BETWEEN_LINES[self._live]

    def show(self, text: str, *, last: bool = False) -> None:
        self._shown = time.monotonic()
        start, end = ("\r\x1b[K", "\n" if last else "") if self._live else ("", "\n")
        print(start + text, end=end, file=sys.stderr, flush=True)
