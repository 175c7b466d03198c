"""The results table, for the terminal, a spreadsheet, a README or a paper."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import typer

from medomni.bench.scoring.score import NOT_RUN, ScoreRow, score
from medomni.bench.scoring.tables import without_empty
from medomni.core.built import content_folder
from medomni.core.contracts.records import ScoreRecord
from medomni.core.display import csv_text, text_table
from medomni.core.errors import MedOmniError
from medomni.core.files import write_atomically
from medomni.core.selection import Selection
from medomni.core.storage.jsonl import read_records
from medomni.core.workspace import Workspace
from medomni.studio.report.tools.formats import Rows, as_latex, as_markdown
from medomni.studio.tools import Findings, ToolKind, set_or_task

_SHOWN = (
    *("task", "target", "edition", "intelligence", "arm", "metric", "score", "95% interval"),
    *("worst", "n", "reps", "failed", "causes", "cost", "notes"),
)
_FILES = {"csv": "results.csv", "markdown": "results.md", "latex": "results.tex"}


def _scored_tasks(workspace: Workspace) -> Selection:
    scored = {record.task for record in read_records(workspace.results, ScoreRecord)}
    if tasks := sorted(task for task in scored if content_folder(workspace.tasks, task).exists()):
        return Selection(tuple(tasks))
    raise MedOmniError("No built task has been scored. Run `medomni bench score`, or `medomni demo`.")


def _for_reading(row: ScoreRow, edition: str | None) -> dict[str, object]:
    cells = row.cells() | {"edition": edition, "reps": row.reps}
    return {name: cells[name] for name in _SHOWN} | {"notes": cells["notes"] or None}


def as_text(results: Rows, shown: Rows, form: str) -> str:
    """CSV has every column of `results` at full precision. The rest have the filled ones of `shown`."""
    if form == "csv":
        return csv_text(results)
    rows = without_empty(shown, _SHOWN)
    if form != "terminal":
        return as_latex(rows) if form == "latex" else as_markdown(rows)
    return text_table(rows)


@dataclass(frozen=True)
class ResultTables:
    """Show the results table of the scored runs."""

    kind: ClassVar[ToolKind] = "report"
    example: ClassVar[str] = "{scored_set}"
    format: Literal["terminal", "csv", "markdown", "latex"] = "terminal"

    def run(
        self,
        workspace: Workspace,
        subject: Annotated[
            str, typer.Argument(metavar="NAME", help="A set or task; by default all that has been scored.")
        ] = "",
        out: Annotated[Path | None, typer.Option(help="Also write results.csv, .md and .tex here.")] = None,
    ) -> Findings:
        selection = set_or_task(workspace, subject) if subject else _scored_tasks(workspace)
        report = score(workspace, selection, save=False)
        builds = {r.task: {"edition": r.edition, "content_hash": r.content_hash} for r in report.records}
        scores = [row for row in report.rows if subject or row.reason != NOT_RUN]
        rows = [
            asdict(row)
            | {"flags": "; ".join(row.flags), "failure_causes": "; ".join(row.failure_causes)}
            | builds.get(row.task, {"edition": None, "content_hash": None})
            for row in scores
        ]
        shown = [_for_reading(row, full["edition"]) for row, full in zip(scores, rows, strict=True)]
        if not rows:
            raise MedOmniError("No run is of the tasks as they are built now. Run `medomni bench run` again.")
        notes = [*report.notes, *report.refusals] if subject else []
        if out:
            for form, name in _FILES.items():
                write_atomically(out / name, as_text(rows, shown, form))
            notes.append(f"Wrote {', '.join(_FILES.values())} in {out}")
        return Findings({"results": rows}, notes, text=as_text(rows, shown, self.format))
