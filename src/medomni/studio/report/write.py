"""The full report, for those who may see the data."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import polars as pl

from medomni.bench.scoring.records import save_records
from medomni.bench.scoring.sides import config_hash
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace
from medomni.studio.report import private_figures
from medomni.studio.report.analysis import Analysis, Records, analyse
from medomni.studio.report.attempts import current_attempts
from medomni.studio.report.document import (
    Chapter,
    Rows,
    Section,
    aggregate_sections,
    config_rows,
    write_document,
)
from medomni.studio.report.figures import file_stem
from medomni.studio.report.score_table import by_target, private_table


def write_report(workspace: Workspace, selection: Selection | None = None, out: Path | None = None) -> Path:
    """Score the selection, or all that has run, keep the records, and return the page's path."""
    records = Records.read(workspace)
    analyses, problems = analyse(records, selection)
    save_records(workspace, [record for analysis in analyses for record in analysis.scores.records])
    attempts = current_attempts(records.runs, analyses)
    chapters = [_chapter(one, attempts, problems if one is analyses[0] else ()) for one in analyses]
    default = workspace.home / "reports" / (file_stem(analyses[0].title) if selection else "everything")
    return write_document(chapters, out or default, "report")


def _chapter(analysis: Analysis, attempts: pl.DataFrame, problems: Sequence[str]) -> Chapter:
    scores, task_set = analysis.scores, analysis.selection.task_set
    figures, targets = private_figures.figures_of(analysis), by_target(scores.rows)
    per_target = [
        row
        for question, rows in zip(analysis.questions, targets.values(), strict=True)
        for row in (figures.scores(rows), private_figures.curves(figures, analysis, question, rows))
    ]
    sections = [
        *aggregate_sections(figures, scores.rows, scores.summaries, analysis.effects),
        *Section.unless_empty(
            "Targets",
            "Curves are of the first finished repetition. A ROC curve leaves out the failures, which the AUC "
            "counts as chance. Calibration is at the prevalence of all eligible patients, in up to ten "
            "bins of equally many patients.",
            *per_target,
        ),
        *Section.unless_empty(
            "Failures",
            "An attempt that is lost to infrastructure is made again. Any other failure earns chance.",
            private_figures.failures(figures, analysis, attempts),
        ),
        *Section.unless_empty(
            "Encoder use",
            "How often an agent called an encoder, got a healthy result, and then referred to it.",
            private_figures.encoder_use(figures, analysis),
        ),
        *Section.unless_empty(
            "Cohorts",
            "Who is left after each step.",
            [figure for task in analysis.tasks for figure in private_figures.attrition(figures, task)],
        ),
    ]
    return Chapter(
        title=analysis.title,
        audience="This report holds exact counts, and curves drawn from single patients. "
        "To share results, use `--publish`.",
        set_hash=task_set.content_hash if task_set else None,
        notes=[*problems, *scores.notes, *_few(scores.refusals)],
        overall=figures.overall(scores.summaries),
        table=private_table(analysis, scores.rows),
        sections=sections,
        provenance=_provenance(analysis),
        credits=sorted({task.content.policy.attribution or "" for task in analysis.tasks} - {""}),
        exports={
            "scores": [asdict(row) for row in scores.rows],
            "effects": [effect.model_dump() for effect in analysis.effects],
        },
    )


def _few(refusals: Sequence[str], most: int = 3) -> list[str]:
    more = len(refusals) - most
    return [*refusals[:most], *([f"The table marks {more:,} more that are not scored."] if more > 0 else [])]


def _provenance(analysis: Analysis) -> list[Rows]:
    tasks = [
        {
            "Task": task.name,
            "Version": task.content.version,
            "Edition": task.manifest.edition,
            "ETL": task.manifest.etl,
            "Builder": f"{task.manifest.builder} {task.manifest.builder_version}, in {task.manifest.release}",
            "Content hash": task.manifest.content_hash,
        }
        for task in analysis.tasks
    ]
    arms = {
        (task.name, side.arm, side.variant): config_hash(task, side.arm, side.variant)
        for task in analysis.tasks
        for side in analysis.sides.values()
        if task.name in side.repetitions
    }
    served: dict[str, set[str]] = {side.name: set() for side in analysis.sides.values()}
    for side in analysis.sides.values():
        served[side.name].update(
            name for own in side.repetitions.values() for one in own for name in one.served
        )
    intelligences = {
        side.name: {
            "Intelligence": side.name,
            "Kind": side.intelligence.kind,
            "Served by": ", ".join(sorted(served[side.name])) or "-",
            "Fingerprint": side.intelligence.fingerprint,
        }
        for side in analysis.sides.values()
    }
    return [tasks, config_rows(arms), list(intelligences.values())]
