"""The event table: a MEDS 0.4 dataset whose `time` is when each fact became known."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from medomni import __version__
from medomni.core.contracts.base import Contract, Format

BIRTH = "MEDS_BIRTH"
STAY_END = r"(?i)DISCHARG|(VISIT|STAY|ENCOUNTER|ADMISSION)\w*END"  # Found in a code that ends a stay.
RECORD_BREAKS = "OBSERVATION_PERIOD_END"  # What happens next is not recorded, until the record resumes.
# A value that is only a bound has no number, and a text that starts like `<0.01`. Groups: operator, number.
BOUND = r"^(<=|>=|<|>) ?([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?:$|[^\d,.]|\.(?:\D|$))"
STAGED_COLUMNS = ("hours", "code", "description", "value", "unit", "text")  # Of an atom's events.csv.

Cause = Literal[
    "blank",
    "no_rule",
    "no_answer",
    "not_yet",
    "empty_flag",
    "after_death",
    "no_subject",
    "unlisted_subject",
    "misspelt_subject",
    "unreadable_file",
    "unreadable_time",
    "unreadable_value",
    "placeholder_time",
    "no_time",
    "impossible_birth",
    "doubtful_death",
    "impossible_value",
    "other_unit",
    "rows_disagree",
    "end_before_start",
]
CAUSES: dict[Cause, str] = {
    "blank": "an empty row",
    "no_rule": "no rule that applies",
    "no_answer": "a code for no answer",
    "not_yet": "what has not happened or ended",
    "empty_flag": "an empty or unknown answer where other rows say yes or no",
    "after_death": "a visit that began after the death",
    "no_subject": "no readable subject",
    "unlisted_subject": "a subject that is not listed",
    "misspelt_subject": "a listed subject's id in another spelling",
    "unreadable_file": "a damaged file",
    "unreadable_time": "an unreadable time",
    "unreadable_value": "an unreadable value",
    "placeholder_time": "a placeholder for a date",
    "no_time": "no time",
    "impossible_birth": "a birth that the subject's other times rule out",
    "doubtful_death": "a death long before another visit",
    "impossible_value": "a value outside its possible range",
    "other_unit": "a value in another unit",
    "rows_disagree": "another row of the same stay that ends otherwise",
    "end_before_start": "an end or a result long before its own start",
}
# These never stop a load.
HARMLESS: tuple[Cause, ...] = ("blank", "no_rule", "no_answer", "not_yet", "empty_flag", "after_death")


class EventRow(Contract):
    """A row of data/<split>/<n>.parquet."""

    subject_id: int
    time: datetime | None = Field(description="When it became known; null if true from the start.")
    code: str
    numeric_value: float | None
    text_value: str | None = Field(description="For FILE//<family>, the file's path within the copy.")
    unit: str | None
    occurred_at: datetime | None = Field(description="When it happened; never after `time`.")
    visit: int | None


class TableReport(Contract):
    """`rows` is `loaded` plus all that are `dropped`. It holds no patient's values."""

    table: str
    files: tuple[str, ...] = Field((), description="None, if the copy lacks this optional table.")
    rows: int = 0
    loaded: int | None = Field(
        None, description="Rows that gave an event or serve a lookup; null before 0.4."
    )
    dropped: dict[Cause, int] = Field(default_factory=dict, description="The other rows, by cause.")
    in_doubt: dict[Cause, int] = Field(
        default_factory=dict, description="Rows, loaded or dropped, of which a fact may be missing or wrong."
    )
    expected: tuple[Cause, ...] = Field((), description="The causes that the package or the copy expects.")
    duplicates: int = Field(0, description="Rows equal to an earlier one in all that is read. They are kept.")
    events: int = 0
    problems: dict[str, int] = Field(
        default_factory=dict, description="How often each value or event was set aside or changed."
    )


class LoadReport(Contract):
    """metadata/load.json"""

    release: str = __version__
    dataset: str
    edition: str
    subjects: int
    tables: tuple[TableReport, ...]
    concepts: dict[str, dict[Cause, int]] = Field(
        default_factory=dict, description="For a task on concepts: the values that gave no event, by cause."
    )


def concept_lines(set_aside: dict[str, dict[Cause, int]]) -> list[str]:
    return [
        f"The concept {concept} leaves out {CAUSES[cause]} ({count:,})."
        for concept, causes in set_aside.items()
        for cause, count in causes.items()
    ]


def report_lines(report: LoadReport) -> list[str]:
    """What became of a copy's rows, for people: the totals, then each table that has something to tell."""
    read = [table for table in report.tables if table.files]
    lines = [f"{report.dataset}: {sum(table.rows for table in read):,} rows read"]
    if all(table.loaded is not None for table in read):
        loaded, dropped = sum(t.loaded or 0 for t in read), sum(sum(t.dropped.values()) for t in read)
        duplicates = sum(table.duplicates for table in read)
        lines[0] += f", {loaded:,} loaded, {dropped:,} dropped, {duplicates:,} duplicates"
    lines[0] += "."
    for table in read:
        for cause, count in table.dropped.items():
            note = ", as expected" if cause in table.expected else ""
            lines.append(
                f"{table.table}: {count:,} of {table.rows:,} rows dropped for {CAUSES[cause]}{note}."
            )
        if doubted := sum(table.in_doubt.values()):
            lines.append(f"{table.table}: {doubted:,} of {table.rows:,} rows leave a fact in doubt.")
        if table.duplicates:
            lines.append(
                f"{table.table}: {table.duplicates:,} of {table.rows:,} rows are exact duplicates "
                "in the columns that are read, and are kept."
            )
        lines += [f"{table.table}: {problem} ({count:,})." for problem, count in table.problems.items()]
    lines += concept_lines(report.concepts)
    if absent := [table.table for table in report.tables if not table.files]:
        lines.append(f"Optional tables not loaded: {', '.join(absent)}.")
    return lines


FORMATS = (Format("event-table", EventRow), Format("load-report", LoadReport))
