"""Prints scores, comparisons, evaluations and gathered results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from medomni.bench.stats.intervals import format_interval, format_p
from medomni.core.built import arm_label
from medomni.core.cli.output import note, print_json, print_table

if TYPE_CHECKING:  # Each command loads only the work that it prints.
    from medomni.bench.scoring.compare import Comparison, Difference
    from medomni.bench.scoring.leaderboard import Leaderboard, Row
    from medomni.bench.scoring.score import ScoreReport, ScoreRow, SetSummary
    from medomni.core.contracts.meds_results import Evaluation


def print_scores(report: ScoreReport, *, as_json: bool = False) -> None:
    """The notes are printed too. The refusals are the caller's to raise."""
    if as_json:
        print_json(report)
    else:
        rows = [_score_cells(row) for row in report.rows]
        uses = ("encoder_use", "relevant", "not_relevant")
        print_table(_without_empty(rows, ("subgroup", "reps", "sd", "worst", *uses, "notes")))
        if any(summary.targets > 1 for summary in report.summaries):
            rows = [_summary_cells(summary) for summary in report.summaries]
            title = "\nOver all targets (0 is chance, 1 is perfect):"
            print_table(_without_empty(rows, ("subgroup", "worst")), title=title)
    for remark in report.notes:
        note(remark)


def print_comparison(comparison: Comparison, *, as_json: bool = False) -> None:
    if as_json:
        print_json(comparison)
        return
    differences = [*comparison.targets, *([comparison.overall] if len(comparison.targets) > 1 else [])]
    print_table(list(map(_difference_cells, differences)), title=f"A: {comparison.a}\nB: {comparison.b}\n")
    print("", *comparison.notes, comparison.sentence, sep="\n")


def print_evaluation(evaluation: Evaluation, *, as_json: bool = False) -> None:
    if as_json:
        print_json(evaluation)
        return
    rows: dict[str, dict[str, object]] = {}
    for weighting in ("samples_equally_weighted", "subjects_equally_weighted"):
        unit, intervals = weighting.partition("s_")[0], dict(evaluation.intervals.get(weighting, {}))
        for name, value in getattr(evaluation, weighting):
            interval = format_interval(*intervals.get(name, (None, None)))
            rows.setdefault(name, {"score": name}).update({f"by {unit}": value, f"95% by {unit}": interval})
    counts = evaluation.counts
    title = (
        f"{counts.rows:,} rows of {counts.subjects:,} subjects, {counts.positive:,} positive"
        if counts
        else ""
    )
    print_table(list(rows.values()), title=title)
    for remark in evaluation.notes:
        print(remark)


def print_leaderboard(leaderboard: Leaderboard, *, as_json: bool = False) -> None:
    """The packed results, then a table for each set that bundles were published from."""
    aggregate, published = leaderboard.aggregate, leaderboard.published
    if as_json:
        print_json([*aggregate.rows, *published])
        return
    rows = [
        {
            "dataset": row.dataset,
            "task": row.task,
            "ETL": row.etl or "not recorded",
            "labels": "/".join(digest[:6] for digest in (row.task_sha256, row.predicates_sha256) if digest),
            "model": row.model,
            "rank": row.rank,
            "AUROC": row.roc_auc_score,
            "95% interval": format_interval(row.ci_low, row.ci_high),
            "AP": row.average_precision_score,
            "Brier": row.brier_score,
            "rows": row.rows,
            "date": row.timestamp.date(),
            "version": row.version,
        }
        for row in aggregate.rows
    ]
    if rows or not published:
        print_table(rows)
    for board in leaderboard.published_boards:
        about = board.about
        title = f"\n{about.board} {(about.set_hash or '')[:17]}".rstrip() + " (dummy data)" * about.is_dummy
        print_table([cells for row in board.rows for cells in _board_cells(row)], title=title)


def _board_cells(row: Row) -> list[dict[str, object]]:
    return [
        {
            "task": entry.task,
            "target": entry.target,
            "edition": entry.edition,
            "content": entry.labels[:8],
            "intelligence": name,
            "rank": row.ranks.get(name) if entry is row.cells[name][0] else None,
            "metric": entry.metric,
            "score": entry.value,
            "95% interval": format_interval(entry.ci_low, entry.ci_high),
            "site": entry.site,
            "notes": "; ".join([*entry.flags, *([entry.reason] if entry.reason else [])]),
        }
        for name in sorted(row.cells, key=lambda name: (row.ranks.get(name, len(row.cells)), name))
        for entry in row.cells[name]
    ]


def _without_empty(rows: Sequence[Mapping[str, object]], optional: Sequence[str]) -> list[dict[str, object]]:
    empty = [name for name in optional if all(row[name] in (None, "") for row in rows)]
    return [{name: cell for name, cell in row.items() if name not in empty} for row in rows]


def _side_cells(row: ScoreRow | SetSummary) -> dict[str, object]:
    arm = arm_label(row.arm, row.arm_variant)
    return {"subgroup": row.subgroup, "intelligence": row.intelligence, "arm": arm}


def percent(share: float | None) -> str | None:
    return None if share is None else f"{100 * share:.3g}%"


def dollars(cost: float | None) -> str | None:
    return None if cost is None else f"${cost:,.{4 if 0 < cost < 0.1 else 2}f}"


def _score_cells(row: ScoreRow) -> dict[str, object]:
    return {
        "task": row.task,
        "target": row.target,
        **_side_cells(row),
        "metric": row.metric,
        "score": row.value,
        "95% interval": format_interval(row.ci_low, row.ci_high),
        "reps": row.reps if row.reps > 1 else None,
        "sd": row.rep_sd,
        "worst": row.value_worst if row.failure_rate else None,
        "n": row.n_atoms,
        "failed": percent(row.failure_rate),
        "cost": dollars(row.api_cost),
        "encoder_use": percent(row.encoder_use),
        "relevant": percent(row.relevant_use) if row.not_relevant_use else None,
        "not_relevant": percent(row.not_relevant_use or None),
        "notes": "; ".join([*row.flags, *([row.reason] if row.reason else [])]),
    }


def _summary_cells(summary: SetSummary) -> dict[str, object]:
    return {
        **_side_cells(summary),
        "targets": f"{summary.targets_scored} of {summary.targets}",
        "skill": summary.skill,
        "95% interval": format_interval(summary.ci_low, summary.ci_high),
        "worst": None if summary.skill_worst == summary.skill else summary.skill_worst,
        "cost": dollars(summary.api_cost),
    }


def _difference_cells(result: Difference) -> dict[str, object]:
    return {
        "task": result.task or "all",
        "target": result.target,
        "metric": result.metric,
        "n": result.n_persons,
        "A": result.value_a,
        "B": result.value_b,
        "A - B": result.difference,
        "95% interval": format_interval(result.ci_low, result.ci_high),
        "p": format_p(result.p_value),
        "p corrected": format_p(result.p_adjusted),
        "A is": result.verdict,
    }
