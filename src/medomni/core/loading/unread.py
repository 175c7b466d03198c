"""Counts the cells and files that could not be read, and stops a load where they are many."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from medomni.core.contracts.event_table import Cause
from medomni.core.errors import MedOmniError
from medomni.core.loading.doubts import (
    DROPPED,
    FEW_ROWS,
    MOST_IN_DOUBT,
    doubt_of,
    remedy,
    with_mark,
)
from medomni.core.storage import cells

# Past this share a column is in another format, and is not merely dirty.
MOST_UNREAD = 0.05
A_TIME, A_DURATION, A_NUMBER, AN_ID = "time", "time such as 26:05", "number", "whole number or name"
A_JOINED_TIME = "date with a time of day"
_REMEDIES = {
    A_JOINED_TIME: "A column under `clocks` must be written as 14:30, 14:30:00 or 2:30 PM, and its date as "
    "ISO or by a `date_format`. List what stands for no time under the table's `empty`.",
    A_DURATION: "If it is a plain number, list its column under `numbers` and not `elapsed`.",
    A_TIME: 'Set `date_format` (such as "%d/%m/%y", or `excel` for day numbers) in package.yaml or under the '
    "dataset in workspace.yaml; or list what stands for no time under the table's `empty`. A column that "
    "holds only a time of day goes under `clocks`.",
    A_NUMBER: "Correct it; or list it under the table's `empty` if it stands for no value; or take the "
    "column out of the package's `numbers`, which keeps such text.",
    AN_ID: "A spreadsheet rounds long ids: export it again, with this column as text.",
}
_CAUSES: dict[str, Cause] = {
    A_TIME: "unreadable_time",
    A_JOINED_TIME: "unreadable_time",
    A_DURATION: "unreadable_time",
    A_NUMBER: "unreadable_value",
    AN_ID: "no_subject",
}


@dataclass
class _Count:
    """How one column of the current file has read so far."""

    kind: str
    read: int = 0
    unread: int = 0
    example: str = ""


@dataclass
class UnreadCells:
    """Of one table, file by file."""

    problems: Counter[str]
    expected: tuple[Cause, ...]
    _counts: dict[str, _Count] = field(default_factory=dict)

    def count_read(self, column: str, kind: str, read: int) -> None:
        self._counts.setdefault(column, _Count(kind)).read += read

    def marked(
        self, rows: pl.DataFrame, written: pl.Series, is_unread: pl.Series, place: str
    ) -> pl.DataFrame:
        """The rows with the marks of one column's unread cells, which are counted."""
        count = self._counts[written.name]
        self._count_unread(count, written.filter(is_unread).cast(pl.String), place)
        if _CAUSES[count.kind] != "unreadable_time":
            return with_mark(rows, doubt_of(written.name), is_unread, "unreadable_value")
        rows = with_mark(rows, doubt_of(written.name), is_unread, "unreadable_time")
        # An unreadable time must not pass for an empty one, for which a rule may take an earlier.
        return with_mark(rows, DROPPED, is_unread, "unreadable_time")

    def _count_unread(self, count: _Count, unread: pl.Series, place: str) -> None:
        if count.kind == A_NUMBER:
            # To leave these empty would drop just the large values.
            for text in unread.filter(cells.trimmed(unread).str.contains(cells.THOUSANDS_OR_DECIMALS)):
                raise unclear_mark(place, text)
        count.unread += len(unread)
        count.example = count.example or f"{place} holds {unread[0][:60]!r}"
        fate = "row dropped" if _CAUSES[count.kind] == "unreadable_time" else "left empty"
        self.problems[f"{unread.name} is not a {count.kind}: {fate}"] += len(unread)

    def require_mostly_read(self, *, at_end: bool) -> None:
        for count in self._counts.values():
            allowed = 0 if at_end and not count.read else max(10, MOST_UNREAD * (count.read + count.unread))
            if count.unread > allowed and _CAUSES[count.kind] not in self.expected:
                raise MedOmniError(
                    f"{count.example}, and more, where a {count.kind} is expected. {_REMEDIES[count.kind]}"
                )
        if at_end:
            self._counts.clear()


def require_few_damaged(dataset: str, table: str, faults: list[str], files: int) -> None:
    """Counted in files, since one row stands for all that a damaged file held."""
    if len(faults) > max(FEW_ROWS, MOST_IN_DOUBT * files) or len(faults) == files:
        raise MedOmniError(
            f"{len(faults):,} of the {files:,} files of {table} are damaged. The first: "
            f"{faults[0]} {remedy(dataset, table, 'unreadable_file')}"
        )


def unclear_mark(place: str, text: str) -> MedOmniError:
    return MedOmniError(
        f"{place} holds {text!r}, whose mark could be for thousands or for decimals. "
        'Set `decimal_mark: "."` or `","` in package.yaml or under the dataset in workspace.yaml.'
    )
