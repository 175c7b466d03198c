"""Prices an experiment, and runs its cells under one budget."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from medomni.bench.agents.runner import AgentRunner
from medomni.bench.experiments.design import Design, PlannedCell
from medomni.bench.experiments.findings import Contrast, findings, scan_cells
from medomni.bench.run import RESUMES, carry_out, carry_out_together, forecast
from medomni.bench.runners.base import BaseRunner, plus
from medomni.bench.runs.budget import Budget
from medomni.bench.runs.summary import RunSummary
from medomni.bench.scanning.scan import ScanCount
from medomni.bench.scoring.score import ScoreReport
from medomni.bench.scoring.tables import dollars, without_empty
from medomni.core import cluster
from medomni.core.contracts.records import Intelligence
from medomni.core.display import Row, Tabular, text_table
from medomni.core.errors import MedOmniError

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CellState:
    """How far one run of an experiment is. Counts are of an agent's atoms, or of a model's anchors."""

    name: str
    values: Mapping[str, str]
    planned: int
    left: int
    spent: float | None  # US dollars; None where the price is unknown.
    to_spend: float | None  # An estimate.
    destination: str | None  # The server that gets its evidence.

    def cells(self, varied: Sequence[str]) -> dict[str, object]:
        return {
            "run": self.name,
            **{f"grid: {key}": self.values.get(key) for key in varied},
            "done": self.planned - self.left,
            "left": self.left,
            "spent": dollars(self.spent) or "unknown",
            "to spend": (dollars(self.to_spend) or "unknown") if self.left else None,
            "evidence goes to": self.destination if self.left else None,
        }


@dataclass(frozen=True, repr=False)
class ExperimentResult(Tabular):
    """An experiment's runs and what they found. It shows as its comparisons, or before any as its runs."""

    name: str
    runs: tuple[CellState, ...]
    spent: float | None  # With the judge's, and that of the cells which its file no longer names.
    max_cost: float | None
    notes: tuple[str, ...]
    problems: tuple[str, ...] = ()  # Why runs are unfinished.
    scores: ScoreReport | None = None
    comparisons: tuple[Contrast, ...] = ()
    scans: tuple[ScanCount, ...] = ()  # What the scanners found in the agents' transcripts.
    report: Path | None = None

    @property
    def cost_sentence(self) -> str:
        budget = f" of a budget of {dollars(self.max_cost)}" if self.max_cost else ", with no budget"
        line = f"Spent: {dollars(self.spent) or 'unknown'}{budget}."
        if not (unfinished := [run for run in self.runs if run.left]):
            return line
        estimate = plus(*(run.to_spend for run in unfinished))
        line += f" Estimated for what is left: {dollars(estimate) or 'unknown'}."
        is_short = self.max_cost is not None and (plus(self.spent, estimate) or 0) > self.max_cost
        return line + " That is over the budget, which would stop the last runs." * is_short

    @property
    def method(self) -> str:
        return (
            "Each pair is compared on the patients that both were asked about. The corrected p-values and "
            f"the verdicts allow for all {len(self.comparisons):,} pairs, by Holm's method; intervals do not."
        )

    def run_rows(self) -> Sequence[Row]:
        varied = list(dict.fromkeys(key for run in self.runs for key in run.values))
        return without_empty([run.cells(varied) for run in self.runs], ("to spend", "evidence goes to"))

    def comparison_rows(self) -> Sequence[Row]:
        return without_empty([one.cells() for one in self.comparisons], ("set",))

    def scan_rows(self) -> Sequence[Row]:
        """Only where a scanner found something, or could not read a transcript."""
        return without_empty([asdict(one) for one in self.scans if one.hit or one.unread], ("why_unread",))

    def data_rows(self) -> Sequence[Row]:
        if not self.comparisons:
            return [
                {k: v for k, v in asdict(run).items() if k != "values"} | dict(run.values)
                for run in self.runs
            ]
        return [
            {"a": one.a, "b": one.b, "task_set": one.task_set, "reason": one.reason}
            | (asdict(one.difference) if one.difference else {})
            for one in self.comparisons
        ]

    def shown_rows(self) -> Sequence[Row]:
        return self.comparison_rows() or self.run_rows()

    def remarks(self) -> Sequence[str]:
        reasons = dict.fromkeys(f"Not compared: {one.reason}" for one in self.comparisons if one.reason)
        clean = ["The scanners found nothing."] * bool(self.scans and not self.scan_rows())
        notes = dict.fromkeys([*(note for one in self.comparisons for note in one.notes), *self.notes])
        return [*[self.method] * bool(self.comparisons), *reasons, *clean, *notes, self.cost_sentence]

    def text(self) -> str:
        parts = [text_table(self.run_rows())]
        parts += [self.scores.text()] if self.scores else []
        parts += [text_table(rows) for rows in (self.scan_rows(), self.comparison_rows()) if rows]
        return "\n\n".join([*parts, "\n".join(self.remarks())])

    def require_complete(self) -> None:
        if self.problems:
            report = [f"The report of what is finished: {self.report}"] if self.report else []
            raise MedOmniError("\n".join([*self.problems, *report, RESUMES]))


def price(design: Design) -> ExperimentResult:
    """What is left to run, and what it would cost. Writes nothing."""
    runs = design.history.runs_with([cell.plan for cell in design.cells])
    result = _standing(design, design.cells, {who: design.history.cost(who, runs[who]) for who in runs})
    forecasts = [cell.forecast for cell in design.cells]
    bases: dict[str, list[str]] = {}
    for one in (one for one in forecasts if one.cost != 0):
        bases.setdefault(one.basis, []).append(one.intelligence)
    estimates = (f"The estimate for {', '.join(names)}: {basis}." for basis, names in bases.items())
    plans, judging = [cell.plan for cell in design.cells], []
    if design.judge:
        plans.append(design.judge.plan)
        judging = [
            f"Transcripts go to the judge at {plans[-1].runner.destination}, which no estimate covers."
        ]
    conditions = (
        f"Condition, for --accept-conditions: {line}" for one in plans for line in one.all_conditions
    )
    return replace(result, notes=tuple(dict.fromkeys([*result.notes, *estimates, *judging, *conditions])))


def _standing(
    design: Design, cells: Sequence[PlannedCell], costs: Mapping[Intelligence, float | None]
) -> ExperimentResult:
    runs = tuple(
        CellState(
            cell.intelligence.name,
            cell.values,
            cell.forecast.atoms,
            cell.forecast.atoms_left,
            costs[cell.intelligence],
            cell.forecast.cost,
            cell.forecast.destination,
        )
        for cell in cells
    )
    skipped = (
        f"{cell.intelligence.name} skips {label}: {reason}"
        for cell in cells
        for label, reason in cell.plan.refused.items()
    )
    name, max_cost = design.file.experiment.name, design.options.get("max_cost")
    spent = plus(design.history.judges_cost(), *costs.values())
    return ExperimentResult(name, runs, spent, max_cost, tuple(skipped))


def _stages(design: Design) -> Iterator[list[list[PlannedCell]]]:
    """Stages take turns. Within one, each server has its own queue, so a slow one holds up no other.

    The grid comes last, so that a budget that runs out leaves something to compare its cells with.
    """
    with cluster.on(design.options.get("scheduler")):
        is_local = not cluster.scheduler()
    for of_grid in (False, True):
        queues: dict[str, list[PlannedCell]] = {}
        for cell in (cell for cell in design.cells if (cell.at[0] == "agents") == of_grid):
            if is_local and (server := _server(cell.plan.runner)):
                queues.setdefault(server, []).append(cell)
            else:
                yield [[cell]]
        if queues:
            yield list(queues.values())


def _server(runner: BaseRunner) -> str | None:
    """None if it must run alone. Harbor empties the process's environment, which holds the others' keys."""
    if isinstance(runner, AgentRunner) and runner.destination and not runner.settings.uses_harbor:
        return urlsplit(runner.destination).netloc
    return None


def _run_stage(stage: list[list[PlannedCell]], budget: Budget) -> Mapping[Path, RunSummary | MedOmniError]:
    queues = [[cell.plan for cell in queue] for queue in stage]
    if sum(map(len, queues)) > 1:
        return carry_out_together(queues, budget)
    ((plan,),) = queues
    try:
        summary = carry_out(plan, budget)
    except MedOmniError as error:
        return {plan.folder: error}
    if summary.terminated:
        raise MedOmniError(f"Interrupted. {RESUMES}")
    return {plan.folder: summary}


def run_cells(design: Design) -> ExperimentResult:
    """Run what is left, then scan, score and compare. If a cell fails, the others go on."""
    history, max_cost = design.history, design.options.get("max_cost")
    judge, problems, errors, cells = design.judge.intelligence if design.judge else None, [], [], []
    with history.adding([cell.plan for cell in design.cells], judge) as runs:
        costs, judged = {who: history.cost(who, tasks) for who, tasks in runs.items()}, history.judges_cost()
        if max_cost and plus(judged, *costs.values()) is None:
            unknown = ", ".join(who.name for who, cost in costs.items() if cost is None) or "a judge"
            raise design.file.document.error(
                ("max_cost",), f"calls of {unknown} have no known cost, so no budget can be held. Remove it."
            )
        _log.info(f"{_standing(design, design.cells, costs).text()}\n")
        ended: dict[Path, RunSummary | MedOmniError] = {}
        for stage in _stages(design):
            ended |= _run_stage(stage, Budget(max_cost, plus(judged, *costs.values())))
            ran = [cell.intelligence for queue in stage for cell in queue]
            costs |= {who: history.cost(who, runs[who]) for who in ran}
        for cell in design.cells:
            name, plan = cell.intelligence.name, cell.plan
            if isinstance(summary := ended[plan.folder], MedOmniError):
                problems.append(f"{name}: {summary}")
            else:
                errors += [f"{name}: {count:,} x {error}" for error, count in summary.errors.items()]
                problems += [f"{name}: {why}"] if (why := summary.why_unfinished) else []
                kept = tuple(batch for batch in plan.batches if batch.label not in summary.refused)
                plan = replace(plan, batches=kept, refused=summary.refused)
            cells.append(replace(cell, plan=plan, forecast=forecast(plan)))
        budget = Budget(max_cost, plus(judged, *costs.values()))
        scanned = scan_cells(design, [cell for cell in cells if cell.has_results], budget)
        problems += [f"The judge: {scanned.stopped}"] if scanned.stopped else []
        result = _standing(design, cells, costs)
        scores, comparisons = findings(design)
    return replace(
        result,
        notes=(*result.notes, *errors, *(scores.notes if scores else ())),
        problems=tuple(problems),
        scores=scores,
        comparisons=tuple(comparisons),
        scans=scanned.counts,
    )
