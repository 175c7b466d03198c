"""Tables and notes for the terminal. Whatever is printed stays text, never markup."""

import json
import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from medomni.core.text import escaped, printable

_LONGEST_LAST_RULE = 40  # The last column often holds one long sentence, and its rule would wrap.


def say(text: object = "") -> None:
    """Print a command's own output. Control characters in it, which users' text can hold, are escaped."""
    print(escaped(str(text)))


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


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.3f}"
    return printable(f"{value:,}" if type(value) is int else str(value))


def print_table(rows: Sequence[Mapping[str, object]], *, as_json: bool = False, title: str = "") -> None:
    """Rows keep their full width, so that no figure is ever cut short in a narrow terminal."""
    if as_json:
        print_json(rows)
        return
    if title:
        say(title)
    if not rows:
        print("(none)")
        return
    columns = []
    for name in rows[0]:
        values = [row.get(name) for row in rows]
        cells = [printable(name.replace("_", " ")), *map(_cell, values)]
        width = max(map(len, cells))
        align = str.rjust if any(type(value) in (int, float) for value in values) else str.ljust
        columns.append([align(cells[0], width), "-" * width, *(align(cell, width) for cell in cells[1:])])
    columns[-1][1] = columns[-1][1][:_LONGEST_LAST_RULE]
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())
