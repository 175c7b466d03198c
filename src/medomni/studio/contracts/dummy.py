"""dummy.yaml: how to invent a dataset's raw tables."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from medomni.core.contracts.base import Contract, Format, Name

CANARY = "ZZCANARYZZ"  # Planted where nothing may be shown, then searched for in what is staged.
Suffix = Literal[".csv", ".csv.gz", ".parquet"]


class DummyFile(Contract):
    """A recording or image for each row, or a table for each path.

    `severity`, `start` and `silent_for` name columns.
    """

    writer: Name = Field(description="vital, psg, bedside, table, or a family's id.")
    path: str = Field(description="With {column} for a value. Only vital, psg and table take a suffix.")
    severity: str | None = None
    seconds: float = Field(30, gt=0)
    start: str | None = None
    silent_for: str | None = Field(None, description="vital: seconds before the tracks begin.")
    tracks: tuple[str, ...] = ()
    comments: tuple[str, ...] = Field((), description="Lines for a WFDB header, with {column} for a value.")


class DummyTable(Contract):
    """Rows come from `rows`, or `count` for each row of `per`, or else one for each subject.

    A row has its parent's columns, and `row` and `nth`: its place in the table, and under its parent.
    """

    rows: tuple[dict[str, str | None], ...] = Field(
        (), description="Written out; `_name` columns are numbers."
    )
    suffix: Suffix | None = None
    formats: dict[str, str] = Field(
        default_factory=dict, description="For a column of times that is not written as ISO, its format."
    )
    files: tuple[DummyFile, ...] = ()
    per: Name | None = None
    count: str = "1"
    cross: Name | None = Field(None, description="Pairs each row with every row of this table.")
    where: str | None = Field(None, description="Applied after `columns`.")
    columns: dict[str, str | tuple[str, ...]] = Field(
        default_factory=dict,
        description="In order: SQL, which may call normal() and uniform(), or a list to choose from. "
        "population(id) is the hash, from 0 to 1, by which a cohort's `source` samples. "
        "Times are hours from `start`. A `_name` is not written.",
    )


class DummySpec(Contract):
    subjects: int = Field(ge=1)
    suffix: Suffix = ".csv.gz"
    start: datetime = datetime(2150, 1, 1)
    tables: dict[Name, DummyTable] = Field(
        description="In order. Of one that the package lacks, only `files` are written."
    )
    texts: dict[str, str] = Field(default_factory=dict, description="Other files of a copy, by path.")

    def suffix_of(self, table: str) -> str:
        return self.tables[table].suffix or self.suffix


FORMATS = (Format("dummy-data", DummySpec, ("datasets/*/dummy.yaml",)),)
