"""Tables and notes for the terminal. Whatever is printed stays text, never markup."""

import json
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from medomni.core import progress
from medomni.core.display import Row, text_table
from medomni.core.text import escaped

_CLEAR_LINE, _USUAL_WIDTH = "\r\x1b[K", 80


def say(text: object = "") -> None:
    """Print a command's own output. Control characters in it, which users' text can hold, are escaped."""
    print(escaped(str(text)), flush=True)


def note(message: str) -> None:
    """A remark for the person at the terminal, kept out of the output that a program reads."""
    sys.stdout.flush()  # Where both go to one file, they stay in order.
    print(escaped(message), file=sys.stderr, flush=True)


class _Notes(logging.Handler):
    """Prints notes, and keeps the line of progress under them."""

    _is_drawn = False

    def emit(self, record: logging.LogRecord) -> None:
        self.draw("")
        note(record.getMessage())

    def draw(self, line: str) -> None:
        self.acquire()
        try:
            if line or self._is_drawn:
                # A line that wraps cannot be rewritten. A terminal of unknown width says 0.
                width = os.get_terminal_size(sys.stderr.fileno()).columns or _USUAL_WIDTH
                print(_CLEAR_LINE + line[: width - 1], end="", file=sys.stderr, flush=True)
            self._is_drawn = bool(line)
        finally:
            self.release()


@contextmanager
def log_as_notes() -> Iterator[None]:
    """Show what the library logs, and its progress, for as long as a command runs."""
    logger, handler = logging.getLogger("medomni"), _Notes()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with progress.drawn_by(handler.draw if sys.stderr.isatty() else None):
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def print_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value, inf_nan_mode="null"), indent=2))


def print_table(rows: Sequence[Row], *, as_json: bool = False, title: str = "") -> None:
    if as_json:
        print_json(rows)
        return
    if title:
        say(title)
    say(text_table(rows))
