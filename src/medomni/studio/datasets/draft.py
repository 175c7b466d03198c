"""Writes a dataset package to fill in. A draft holds column names, and no patient's values."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import typer

from medomni.core.contracts.reading import Document
from medomni.core.contracts.spelling import Spelling
from medomni.core.durations import microseconds
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.files import write_atomically
from medomni.core.loading.package import package_names
from medomni.core.workspace import Workspace
from medomni.studio.build.leaks.row_times import SECOND, UNITS
from medomni.studio.datasets.draft_rules import package_text
from medomni.studio.datasets.draft_tables import (
    find_subject_column,
    sample_tables,
    with_ids_from_paths,
    with_offsets,
)
from medomni.studio.tools import Findings, ToolKind

_HEAD = """\
# `known` is when a fact became known, which can be long after it happened. Too early a time leaks the answer.
# It takes a column, a list of columns (the latest counts) or `static`. Only what a rule names is loaded.
# Call a birth MEDS_BIRTH and a death MEDS_DEATH.
# A new task starts from the codes HOSPITAL_ADMISSION and HOSPITAL_DISCHARGE.
description: Say what this dataset is.
"""
_EXAMPLE = """\
subjects: stays        # The table that lists every subject.
subject: patient_id
tables:
  stays:
    file: stays        # .csv, .csv.gz, .tsv or .parquet
    times: [admitted, discharged]
    numbers: [died]
    events:
      - {code: "GENDER//{sex}", known: static}
      - {code: HOSPITAL_ADMISSION, known: admitted}
      - {code: HOSPITAL_DISCHARGE, known: discharged}
      - {code: MEDS_DEATH, known: discharged, where: died = 1}
  labs:
    file: labs
    times: [drawn, reported]
    events:
      - {code: "LAB//{test}", known: reported, occurred: drawn, value: result}
"""


def _seconds_in(unit: str) -> float:
    if whole := [name for name in UNITS if name.rstrip("s") == unit.lower().rstrip("s")]:
        return UNITS[whole[0]] / SECOND
    with suppress(ValueError):
        if (length := microseconds(unit if unit[:1].isdigit() else f"1{unit}")) > 0:
            return length / SECOND
    raise UsageError(f"{unit!r} is not a unit of time. Give {', '.join(UNITS)}, or a length such as 15min.")


@dataclass(frozen=True)
class NewDataset:
    """Write a dataset package to fill in, drafted from a folder's columns if one is given."""

    kind: ClassVar[ToolKind] = "propose"
    example: ClassVar[str] = "my-dataset"
    folder: Annotated[
        Path | None, typer.Option("--from", help="Draft the package from this folder's tables.")
    ] = None
    subject_column: Annotated[
        str | None, typer.Option("--subject", help="The column that names each row's patient.")
    ] = None
    offsets: Annotated[
        str | None, typer.Option(metavar="UNIT", help="Times are numbers in this unit, such as minutes.")
    ] = None
    offset_columns: Annotated[
        tuple[str, ...], typer.Option("--offset-column", help="An offset that is not named as one; a glob.")
    ] = ()
    encoding: Annotated[
        str | None, typer.Option(help="Of the folder's text files, such as cp1252; by default UTF-8.")
    ] = None

    def _drafted(self, folder: Path, skipped: list[str]) -> tuple[str, list[dict[str, object]]]:
        seconds = self.offsets and _seconds_in(self.offsets)
        if self.offset_columns and not seconds:
            raise UsageError("Give the unit of the offsets too, such as --offsets minutes.")
        spelling = Document("--encoding", {"encoding": self.encoding}).check(Spelling)
        tables, named = with_ids_from_paths(sample_tables(folder, spelling, skipped), self.subject_column)
        subject = find_subject_column(tables, named)
        if seconds:
            tables = [with_offsets(table, subject, seconds, self.offset_columns) for table in tables]
            if not any("offset" in table.kinds.values() for table in tables):
                raise MedOmniError(
                    "No column of numbers is named like an offset. Name one with --offset-column."
                )
        return package_text(tables, subject, spelling.encoding)

    def run(
        self,
        workspace: Workspace,
        subject: Annotated[str, typer.Argument(metavar="NAME", help="A name for the dataset.")],
        out: Path | None = None,
    ) -> Findings:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,99}", subject, re.ASCII):
            raise UsageError(f"{subject!r} cannot name a dataset. Use letters, digits, _ and -.")
        path = (out or workspace.content / "datasets" / subject) / "package.yaml"
        if path.exists() or subject.casefold() in map(str.casefold, package_names(workspace)):
            raise MedOmniError(f"There is already a dataset package named {subject}. Choose another name.")
        folder, skipped = self.folder and self.folder.expanduser().resolve(), list[str]()
        if not folder and (self.subject_column or self.offsets or self.offset_columns or self.encoding):
            raise UsageError("These options describe a folder of tables. Name it with --from.")
        text, summary = self._drafted(folder, skipped) if folder else (_EXAMPLE, [])
        write_atomically(path, _HEAD + text)
        connect = f"medomni studio data connect {subject} --path {shlex.quote(str(folder or 'DIR'))}"
        notes = [f"Left out: {reason}" for reason in skipped]
        return Findings(
            {"tables": summary}, [*notes, f"Wrote {path}. Check each `known` in it, then: {connect}"]
        )
