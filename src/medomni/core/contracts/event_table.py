"""The event table: a MEDS 0.4 dataset whose `time` is when each fact became known."""

from datetime import datetime

from pydantic import Field

from medomni import __version__
from medomni.core.contracts.base import Contract, Format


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
    table: str
    files: tuple[str, ...] = Field((), description="None, if the copy lacks this optional table.")
    rows: int = 0
    events: int = 0
    problems: dict[str, int] = Field(default_factory=dict, description="How often each thing went wrong.")


class LoadReport(Contract):
    """metadata/load.json"""

    release: str = __version__
    dataset: str
    edition: str
    subjects: int
    tables: tuple[TableReport, ...]


FORMATS = (Format("event-table", EventRow), Format("load-report", LoadReport))
