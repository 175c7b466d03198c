"""The table of an external validation: each side's score and calibration, pooled and for each site."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from medomni.bench.scoring.records import at_pool, save_records
from medomni.bench.scoring.score import ScoreRow, score_sides
from medomni.bench.scoring.sides import Side, open_stored, read_sides
from medomni.bench.scoring.tables import percent, typed_frame, without_empty
from medomni.bench.scoring.targets import Question, questions_of
from medomni.bench.stats import calibration, probability
from medomni.bench.stats.intervals import format_interval
from medomni.core.contracts.records import Intelligence, ranks_only
from medomni.core.display import Row, Tabular, text_table
from medomni.core.selection import Selection
from medomni.core.text import printable
from medomni.core.workspace import Workspace

_MEASURES = {"observed_over_expected": "O/E", "slope": "slope", "brier": "Brier"}


@dataclass(frozen=True)
class SiteRow:
    """Calibration is of the first repetition, on the patients who have a risk."""

    task: str
    target: str
    side: str
    subgroup: str | None  # None for everyone.
    n_anchors: int
    n_persons: int
    metric: str
    value: float | None
    ci_low: float | None
    ci_high: float | None
    failure_rate: float | None
    flags: tuple[str, ...]
    reason: str | None
    prevalence: float | None = None
    observed_over_expected: float | None = None
    observed_over_expected_low: float | None = None
    observed_over_expected_high: float | None = None
    slope: float | None = None
    slope_low: float | None = None
    slope_high: float | None = None
    brier: float | None = None
    brier_low: float | None = None
    brier_high: float | None = None


@dataclass(frozen=True, repr=False)
class SiteTable(Tabular):
    """An external validation's scores, by site. It prints as a table, and shows as one in a notebook."""

    rows: tuple[SiteRow, ...]

    def data_rows(self) -> Sequence[Row]:
        return [asdict(row) for row in self.rows]

    def to_polars(self) -> pl.DataFrame:
        return typed_frame(SiteRow, self.data_rows())

    @property
    def _pooled_flags(self) -> dict[tuple[str, str], tuple[str, ...]]:
        return {(row.task, row.side): row.flags for row in self.rows if not row.subgroup}

    def shown_rows(self) -> Sequence[Row]:
        several = len({(row.task, row.target) for row in self.rows}) > 1
        pooled = self._pooled_flags
        cells = [
            {
                "task": row.task if several else None,
                "target": row.target if several else None,
                "side": row.side,
                "subgroup": row.subgroup or "all",
                "persons": row.n_persons,
                "rate": percent(row.prevalence),
                "failed": percent(row.failure_rate or None),
                "metric": row.metric,
                "score": _estimate(row.value, row.ci_low, row.ci_high),
                **{
                    heading: _estimate(*(getattr(row, name + end) for end in ("", "_low", "_high")))
                    for name, heading in _MEASURES.items()
                },
                "notes": "; ".join(
                    note
                    for note in (*row.flags, row.reason)
                    if note and note not in pooled[row.task, row.side]
                ),
            }
            for row in self.rows
        ]
        return without_empty(cells, ("task", "target", "rate", "failed", *_MEASURES.values(), "notes"))

    def remarks(self) -> Sequence[str]:
        flagged = self._pooled_flags.items()
        return [f"{side} on {task}: {'; '.join(flags)}." for (task, side), flags in flagged if flags]

    def text(self) -> str:
        return "\n".join([text_table(self.shown_rows()), *map(printable, self.remarks())])


def _estimate(value: float | None, low: float | None, high: float | None) -> str | None:
    return None if value is None else f"{value:.3f} ({format_interval(low, high)})"


def site_table(
    workspace: Workspace, selection: Selection, intelligence: Intelligence, by: Sequence[str]
) -> SiteTable:
    """Scores one that has just run, and keeps its records as `bench score` does."""
    tasks = open_stored(workspace, selection)
    sides = [side for side in read_sides(workspace, tasks, selection) if side.intelligence == intelligence]
    report = score_sides(selection, tasks, sides, by)
    save_records(workspace, report.records)
    scores = {(r.task, r.target, r.intelligence, r.arm, r.arm_variant, r.subgroup): r for r in report.rows}
    rows = []
    for whole in questions_of(tasks):
        for side in (side for side in sides if side.finished(whole.task)):
            asked = whole.as_asked_of(side)
            groupings = [list(asked.subgroups(name)) for name in by]
            for question in (asked, *(part for parts in groupings if len(parts) > 1 for part in parts)):
                key = whole.task.name, whole.target.name, side.name, side.arm, side.variant, question.subgroup
                rows.append(_row(scores[key], side, question))
    return SiteTable(tuple(rows))


def _row(score: ScoreRow, side: Side, question: Question) -> SiteRow:
    shared = ("task", "target", "subgroup", "metric", "value", "ci_low", "ci_high", "failure_rate", "flags")
    row = SiteRow(
        side=side.label,
        n_anchors=score.n_atoms,
        n_persons=question.answers.n_persons,
        reason=score.reason,
        **{name: getattr(score, name) for name in shared},
    )
    if question.target.kind != "binary":
        return row
    sample = question.sample(side.finished(question.task)[0])
    pool = at_pool(side, question, sample)
    row = replace(row, prevalence=probability.prevalence(pool))
    if ranks_only(row.target) in row.flags or np.count_nonzero(~sample.failed) < 2:
        return row
    risks = pool.rows(~sample.failed)
    measures = (
        calibration.observed_over_expected(risks),
        calibration.calibration_slope(risks),
        probability.brier(risks),
    )
    figures = {
        name + end: figure
        for name, measure in zip(_MEASURES, measures, strict=True)
        if measure
        for end, figure in zip(("", "_low", "_high"), (measure.value, *measure.interval), strict=True)
    }
    return replace(row, **figures)  # type: ignore[arg-type]
