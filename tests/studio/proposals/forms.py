"""An intake form with two rows. The names are placeholders."""

import csv
import io

from openpyxl import Workbook

HEADER = [
    "timestamp",
    "name",
    "institution",
    "dataset",
    "title",
    "statement",
    "mode",
    "targets",
    "streams",
    "prediction_time",
]
ROWS = [
    [
        "2026-03-14",
        "Dr Zoë Fictitious",
        "Nowhere General",
        "clinic",
        "High lab",
        "Judge the risk, if any.",
        "prognosis",
        "High next lab|death",
        "labs|ECG",
        "3 h after admission",
    ],
    [
        "2026-03-02",
        "Dr Not Real",
        "",
        "vitaldb",
        "Slow waking",
        'Is waking "slow"?',
        "",
        "slow",
        "tea leaves",
        "",
    ],
]


def csv_text(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def write_xlsx(path, rows):
    """With a cover sheet, a title, an empty first column and empty rows."""
    book = Workbook()
    book.active.append(["How to fill this in"])
    sheet = book.create_sheet("Responses")
    for cells in (["Task ideas, spring"], [], *(line for row in rows for line in ([None, *row], []))):
        sheet.append(cells)
    book.save(path)
    return path
