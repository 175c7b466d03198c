"""Events that may be missing or wrong, so that no label or anchor rests on their absence.

A row that is read carries marks to the rules: extra columns, there only where some row needs them.
"""

from collections.abc import Iterable

import polars as pl

from medomni.core.contracts.event_table import CAUSES, HARMLESS, Cause, TableReport
from medomni.core.errors import MedOmniError
from medomni.core.loading.values import TIME

DOUBTS_FILE = "metadata/doubts.parquet"
DOUBT_SCHEMA = pl.Schema(
    {
        "subject_id": pl.Int64(),
        "code": pl.String(),  # With * for a part that is itself in doubt.
        "earliest": TIME,  # The event's `time` and `occurred_at` lie between these; null where unknown.
        "latest": TIME,
        "visit": pl.Int64(),
        "table": pl.String(),
        "cause": pl.String(),
        "expected": pl.Boolean(),  # It is normal in this table, so it should stop no build.
    }
)
MARK = "\x00"  # Starts the name of each mark, and of no file's column.
DROPPED = f"{MARK}dropped"  # Why the row may give no event.
MOST_IN_DOUBT, FEW_ROWS = 0.01, 3

_REMEDIES: dict[str, str] = {
    "no_subject": "Fill in the subject, or remove these rows.",
    "unlisted_subject": "Write each id as the table of subjects does.",
    "misspelt_subject": "Write each id as the table of subjects does, in the same letter case.",
    "unreadable_file": "Copy or download these files again.",
    "unreadable_time": "State the `date_format`, or list what stands for no time under the table's `empty`.",
    "unreadable_value": "Write the column's values alike, or list what stands for no value under the "
    "table's `empty`.",
    "placeholder_time": "If the date stands for none, list it under the table's `empty`; if it is real, "
    "list its column under `exact_times`.",
    "no_time": "If a row with no time has no such event, list the column under the rule's `needs`. If a "
    "later time can stand in for it, write COALESCE(<column>, <later>).",
    "impossible_birth": "Correct the births; if their years have two digits, set `two_digit_years_from`.",
    "impossible_value": "Convert the values to the unit of the package's `ranges`, or correct that range.",
    "other_unit": "Convert the values in the rule, or give that unit a range of its own under `ranges`.",
    "doubtful_death": "Correct the date of death.",
    "rows_disagree": "Keep one row for each stay. If they are different stays, name the `visit` column.",
    "end_before_start": "Correct the years.",
}


def doubt_of(column: str) -> str:
    """The mark that says why this column's cell is in doubt."""
    return f"{MARK}doubt {column}"


def first_doubt(rows: pl.DataFrame, columns: Iterable[str]) -> pl.Expr | None:
    """Why one of these columns is in doubt in each row; None if none is in any row."""
    marks = [mark for mark in map(doubt_of, sorted(columns)) if mark in rows.columns]
    return pl.coalesce(marks) if marks else None


def with_mark(rows: pl.DataFrame, mark: str, where: pl.Series | pl.Expr, cause: Cause) -> pl.DataFrame:
    marked = pl.when(where).then(pl.lit(cause))
    return rows.with_columns((pl.coalesce(mark, marked) if mark in rows.columns else marked).alias(mark))


def unmarked(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that can give events, with only their own columns."""
    rows = rows.filter(pl.col(DROPPED).is_null()) if DROPPED in rows.columns else rows
    return rows.drop(name for name in rows.columns if name.startswith(MARK))


def remedy(dataset: str, table: str, cause: str) -> str:
    """What resolves a cause of doubt, as sentences."""
    return (
        f"{_REMEDIES.get(cause, '')} If this is normal here, set `expect: {{{table}: [{cause}]}}` under "
        f"datasets.{dataset} in workspace.yaml."
    ).lstrip()


def require_little_doubt(dataset: str, tables: Iterable[TableReport]) -> None:
    """A few dirty rows are left out and counted. Many mean that the table is not read as it was meant."""
    lines = []
    for table in tables:
        causes = {c: n for c, n in table.in_doubt.items() if c not in (*HARMLESS, *table.expected)}
        if not table.loaded and "not_yet" not in table.expected and "not_yet" in table.in_doubt:
            causes["not_yet"] = table.in_doubt["not_yet"]
        if (count := sum(causes.values())) > max(FEW_ROWS, MOST_IN_DOUBT * table.rows):
            lines.append(
                f"{table.files[0]}: {count:,} of the {table.rows:,} rows of {table.table} are in doubt."
            )
            lines += [f"  {problem} ({times:,})." for problem, times in table.problems.items()]
            for cause, rows in sorted(causes.items(), key=lambda item: -item[1]):
                lines.append(f"  Rows with {CAUSES[cause]}: {rows:,}. {remedy(dataset, table.table, cause)}")
    if lines:
        raise MedOmniError("\n".join(lines))
