"""Reads a sheet of an .xlsx workbook as the text that a CSV file of it would hold."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from medomni.core.errors import MedOmniError

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000
_DIGITS_KEPT = 15


def _as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and abs(cell) >= 10**_DIGITS_KEPT:
        return f"{cell:.{_DIGITS_KEPT - 1}E}"  # It has lost digits, so it must not pass for an id.
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, date) and not isinstance(cell, datetime):
        return f"{cell} 00:00:00"  # A workbook stores a day and its midnight alike.
    return str(cell)


@contextmanager
def open_workbook(path: Path, most_bytes: int) -> Iterator[CalamineWorkbook]:
    """A workbook that is damaged, or that unpacks to more than `most_bytes`, gives a MedOmniError."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > most_bytes:
                    raise MedOmniError(f"{path} has over {most_bytes:,} bytes when unpacked. Save it as CSV.")
        with CalamineWorkbook.from_path(path) as workbook:
            yield workbook
    except (CalamineError, zipfile.BadZipFile) as error:
        raise MedOmniError(f"{path} cannot be read: {error}. Save it again, with no password.") from None


def sheet_rows(path: Path, name: str | None) -> list[list[str]]:
    """The rows of the named sheet, or of the only one that holds anything."""
    with open_workbook(path, MAX_UNPACKED_BYTES) as workbook:
        names = [one for one in workbook.sheet_names if name in (None, one)]
        opened = (workbook.get_sheet_by_name(one, load_merged_cells=False) for one in names)
        sheets = [sheet for sheet in opened if sheet.height]
        if len(sheets) != 1:
            raise MedOmniError(
                f"{path} has the sheets {', '.join(workbook.sheet_names)}. Keep the one with the table; "
                "or, for a table of a dataset, set `sheet` to it in package.yaml or in workspace.yaml."
            )
        if sheets[0].height * sheets[0].width > MAX_CELLS:
            raise MedOmniError(f"{path} has over {MAX_CELLS:,} cells. Save it as CSV.")
        return [[_as_text(cell) for cell in row] for row in sheets[0].to_python()]
