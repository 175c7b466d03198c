"""Tables and notes for the terminal. Whatever is printed stays text, never markup."""

import json
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from medomni.core.display import Row, text_table
from medomni.core.text import escaped


def say(text: object = "") -> None:
    """Print a command's own output. Control characters in it, which users' text can hold, are escaped."""
    print(escaped(str(text)), flush=True)


def note(message: str) -> None:
    """A remark for the person at the terminal, kept out of the output that a program reads."""
    sys.stdout.flush()  # Where both go to one file, they stay in order.
    print(escaped(message), file=sys.stderr, flush=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def log_as_notes() -> Iterator[None]:
    """Show what the library logs, for as long as a command runs."""
    logger, handler = logging.getLogger("medomni"), _Notes()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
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
