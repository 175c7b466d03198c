"""Finds the rows of a CSV file that two stray quotes have turned into one long value."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MOST_LINES = 0.8


def _shape(cell: bytes) -> bytes:
    return re.sub(rb"\d+", b"9", cell.strip(b' "'))


def _is_several_rows(cells: list[bytes], separator: bytes) -> bool:
    """Written out again, most lines are as wide as the table, and have numbers in the same places."""
    first, *others = (line.split(separator) for line in separator.join(cells).splitlines() if line.strip())
    numbered = {(place, _shape(cell)) for place, cell in enumerate(first) if b"9" in _shape(cell)}
    alike = [
        line
        for line in others
        if len(line) >= len(cells) and numbered.intersection(enumerate(map(_shape, line)))
    ]
    return bool(alike) and len(first) >= len(cells) > 1 and len(alike) >= _MOST_LINES * len(others)


def swallowing_row(block: pa.RecordBatch, separator: str) -> int | None:
    """The place of the first such row in a block that has every column."""
    for column in block.columns:
        text = np.frombuffer(column.buffers()[2] or b"", np.uint8)
        if not len(text) or text.min() > ord("\r"):
            continue
        breaks = pc.max_element_wise(*(pc.count_substring(column, end) for end in "\r\n"))
        breaks, marks = (n.fill_null(0).to_numpy() for n in (breaks, pc.count_substring(column, separator)))
        # Prose seldom has so many separators to a line, so few rows need a closer look.
        for row in np.flatnonzero(
            (breaks > 0) & (2 * marks >= _MOST_LINES * breaks * (block.num_columns - 1))
        ):
            cells = [other[row].cast(pa.binary()).as_py() or b"" for other in block.columns]
            if _is_several_rows(cells, separator.encode()):
                return int(row)
    return None
