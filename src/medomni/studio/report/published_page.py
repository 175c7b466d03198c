"""A bundle's page, figures and exports. They are made from published.json alone."""

from medomni.bench.scoring.tables import dollars
from medomni.core.contracts.published import (
    PublishedResults,
    PublishedScore,
)
from medomni.studio.report.analysis import title_of
from medomni.studio.report.disclosure import (
    band_width,
)
from medomni.studio.report.document import Chapter, Section, aggregate_sections, config_rows
from medomni.studio.report.figures import Figures
from medomni.studio.report.pages import band_text
from medomni.studio.report.score_table import (
    DUMMY,
    Cohort,
    by_target,
    label_of,
    sample_notes,
    score_table,
)


def _cells(score: PublishedScore) -> dict[str, str | None]:
    failed = band_text(score.failed) if score.failed else "withheld"
    return {
        "Reps": str(score.reps) if score.reps > 1 else None,
        "Failed": None if score.value is None else failed,
        "Cost": dollars(score.api_cost),
    }


def published_chapter(results: PublishedResults) -> Chapter:
    title = title_of(results.task_set, [task.task for task in results.tasks])
    scores, fewest = results.scores, results.min_count
    cohorts = {
        task.task: Cohort(
            band_text(task.patients),
            task.edition == DUMMY,
            dict(task.rungs),
            band_text(task.sample) if task.sample else None,
            frozenset(label_of(one) for one in scores if one.on_sample and one.task == task.task),
        )
        for task in results.tasks
    }
    figures = Figures(title, scores, cohorts)
    attrition = [
        figure
        for task in results.tasks
        for figure in figures.attrition(
            task.task, [(step.step, f"{band_text(step.subjects)} subjects", "") for step in task.steps]
        )
    ]
    per_target = [figure for rows in by_target(scores).values() for figure in figures.scores(rows)]
    withheld = (
        f"A target is withheld if it cannot be scored, or if a group of fewer than {fewest} patients could "
        "be counted from it. Means over targets are left out if they would give such a score away."
    )
    tasks = [
        {"Task": task.task, "Version": task.version, "Edition": task.edition, "ETL": task.etl}
        | {"Builder": task.builder, "Content hash": task.content_hash}
        for task in results.tasks
    ]
    arms = [(one.task, one.arm, one.arm_variant, one.config_hash) for one in scores if one.value is not None]
    intelligences = {
        one.intelligence: {"Intelligence": one.intelligence, "Kind": one.kind, "Fingerprint": one.fingerprint}
        for one in scores
    }
    return Chapter(
        title=title,
        audience=f"Published on {results.published_at:%Y-%m-%d}. It holds aggregate scores only, "
        f"and counts of patients in bands of {band_width(fewest)}.",
        set_hash=results.task_set_hash,
        notes=[withheld] * any(score.reason == "withheld" for score in scores) + sample_notes(cohorts),
        overall=figures.overall(results.summaries),
        table=score_table(scores, _cells, cohorts),
        sections=[
            *aggregate_sections(figures, scores, results.summaries, results.effects),
            *Section.unless_empty("Targets", "The dashed line is chance.", per_target),
            *Section.unless_empty("Cohorts", "Who is left after each step.", attrition),
        ],
        provenance=[tasks, config_rows(arms), list(intelligences.values())],
        credits=sorted({task.attribution for task in results.tasks if task.attribution}),
        exports={
            "scores": [
                score.model_dump() | {"failed": band_text(score.failed) if score.failed else None}
                for score in scores
            ],
            "effects": [effect.model_dump() for effect in results.effects],
        },
    )
