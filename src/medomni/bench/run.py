"""Runs agents and models on built tasks, from where the last run left off."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from medomni.bench.ledger import Ledger, batch_key, run_folder
from medomni.bench.outside.by_site import site_table
from medomni.bench.outside.predictor import PredictorRunner, file_of
from medomni.bench.runners.base import Batch, Runner, TableRunner
from medomni.bench.runs.orchestrator import Orchestrator, pending
from medomni.bench.runs.plan import Plan, RunOptions, make_plans
from medomni.bench.runs.summary import RunSummary
from medomni.bench.runs.tables import TableRun
from medomni.bench.scoring.sides import fingerprinted, open_stored, read_sides
from medomni.core import cluster
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace

_log = logging.getLogger(__name__)


def run(
    workspace: Workspace,
    selection: Selection,
    *,
    agent: str | Path | None = None,
    model: str | None = None,
    predictor: str | Path | None = None,
    trained_on: str | None = None,
    leave_out: str | None = None,
    by: Sequence[str] = (),
    arms: Sequence[str] = (),
    reps: int = 1,
    concurrency: int | None = None,
    max_cost: float | None = None,
    limit: int | None = None,
    accept_conditions: bool = False,
    allow_failed_checks: bool = False,
    no_sandbox: bool = False,
    allow_later_values: bool = False,
    allow_same_persons: bool = False,
    allow_missing_codes: bool = False,
    scheduler: str | None = None,
) -> RunSummary:
    """Get one agent's or model's predictions for built tasks, and keep them in the workspace for scoring.

    The same call again resumes: it repeats nothing that finished, and makes good any record that was lost.

    Args:
        workspace: Holds the built tasks, and gets the records.
        selection: The sets and tasks to run.
        agent: An agent config, by its file or its name. Give this or `model`.
        model: A model's name. It is fitted on each task's training set, and predicts every anchor.
        predictor: In place of those, a clinical score, an attribute, a code, or a file of predictions.
        trained_on: Train the model on the same portable task of this dataset, or on this task.
        leave_out: Predict each value of this attribute, such as `site`, after learning from the others.
        by: Also give scores and calibration by these attributes, under `.by_site`. The two arguments
            before give them by site, or by what is left out.
        arms: By default an agent gets a set's own, or all that a task was built for, and a model reads
            tables only. With `encoders`, a model also gets what the encoders measure in the files.
        reps: How often to run each atom, or to fit the model, each time with another seed.
        concurrency: How many atoms an agent works on at once; 8 by default.
        max_cost: US dollars for these tasks, earlier runs on them included.
        limit: Run an agent on only the first so many atoms of each task and arm.
        accept_conditions: State that you meet the conditions of the dataset's licence for the agent's route.
        allow_failed_checks: Run a task that failed its leak checks. Every score then says so.
        no_sandbox: Let an outside model recipe run unconfined. Every score then says so.
        allow_later_values: Let a predictor use a value from after T. Every score then says so.
        allow_same_persons: With `trained_on`, allow persons who are in both. Every score then says so.
        allow_missing_codes: With `trained_on`, allow data that lacks most features. Every score says so.
        scheduler: The address of a Dask scheduler, or `local`. By default the workspace's.

    Returns:
        What is finished and what it cost. A run that stops midway says why in `stopped`.

    Raises:
        MedOmniError: Before anything is sent or fitted, if the run is refused.
        KeyboardInterrupt: On Ctrl-C, once every attempt is recorded.

    Example:
        >>> workspace = Workspace.open()
        >>> run(workspace, select(workspace, "medomni-bench/demo"), model="gbm").complete
        True
    """
    options = RunOptions(
        arms=arms,
        reps=reps,
        concurrency=concurrency,
        max_cost=max_cost,
        limit=limit,
        accept_conditions=accept_conditions,
        allow_failed_checks=allow_failed_checks,
        no_sandbox=no_sandbox,
        scheduler=scheduler,
        trained_on=trained_on,
        leave_out=leave_out,
        by=by,
        allow_later_values=allow_later_values,
        allow_same_persons=allow_same_persons,
        allow_missing_codes=allow_missing_codes,
    )
    if predictor is not None and (agent or model):
        raise UsageError("Name one agent, model or predictor, and make a call for each.")
    predictors = [] if predictor is None else [predictor]
    return run_all(workspace, selection, *_only_one(agent, model), options, predictors)[0]


def run_all(
    workspace: Workspace,
    selection: Selection,
    agents: Sequence[str | Path],
    models: Sequence[str],
    options: RunOptions,
    predictors: Sequence[str | Path] = (),
) -> list[RunSummary]:
    """As `run`, for each agent, then each model and predictor. None starts if any is refused."""
    plans = make_plans(workspace, selection, agents, models, options, predictors)
    for plan in plans:
        _require_consent(plan)
    with cluster.on(options.scheduler):
        summaries = [_carry_out(plan) for plan in plans]
    return [
        replace(one, by_site=site_table(workspace, selection, one.intelligence, options.groupings))
        if options.groupings and one.complete
        else one
        for one in summaries
    ]


def as_sides(workspace: Workspace, selection: Selection, *references: str | Path) -> list[str]:
    """The names to compare. A score, code or file is first recorded as a side, unless it is one already."""
    tasks = open_stored(workspace, selection)
    sides = read_sides(workspace, tasks, selection)

    def is_to_record(name: str) -> bool:
        stored = [side for side in sides if side.answers_to(name)]
        if file := file_of(name):  # It is read again, since it may have been edited.
            return file[0].is_file() or not stored
        runner = PredictorRunner(workspace, name)
        if any(side.intelligence != runner.intelligence or all(map(side.finished, tasks)) for side in stored):
            return False
        return any(runner.refusal(Batch(task, None)) is None for task in tasks)

    return [
        fingerprinted(run(workspace, selection, predictor=name).intelligence) if is_to_record(name) else name
        for name in map(str, references)
    ]


def _only_one(agent: str | Path | None, model: str | None) -> tuple[list[str | Path], list[str]]:
    if agent is not None and model is not None:
        raise UsageError("Name either an agent or a model, or give both to `run_all`.")
    return [] if agent is None else [agent], [] if model is None else [model]


def _require_consent(plan: Plan) -> None:
    runner = plan.runner
    if plan.options.max_cost is not None and not runner.priced:
        raise MedOmniError(
            f"The price of {runner.intelligence.name}'s model is unknown, so --max-cost cannot be held. Add "
            "`price: {input: X, output: Y}`, in US dollars for a million tokens, to its settings."
        )
    if plan.all_conditions:
        listed = "".join(f"\n  - {line}" for line in plan.all_conditions)
        conditions = f"The route {runner.route} is allowed only on these conditions:{listed}"
        if not plan.options.accept_conditions:
            raise MedOmniError(
                f"{conditions}\nIf you meet them, pass --accept-conditions. The run records that."
            )
        _log.info(conditions)


def _carry_out(plan: Plan) -> RunSummary:
    runner = plan.runner
    folder = run_folder(plan.workspace, runner.intelligence)
    if not folder.exists() and any(folder.parent.glob(folder.name[:-12] + "?" * 12)):
        _log.info(f"The config of {runner.intelligence.name} has changed: a new run starts beside the old.")
    if runner.destination:
        _log.info(f"Evidence goes to {runner.destination}.")
    with (
        Ledger.writing(folder, runner.intelligence, plan.terms) as ledger,
        ledger.scratch(plan.workspace) as scratch,
    ):
        work: TableRun | Orchestrator
        if isinstance(runner, TableRunner):
            work = TableRun(plan, runner, ledger)
        else:
            assert isinstance(runner, Runner)
            work = Orchestrator(plan, runner, ledger, scratch)
        try:
            with work.progress:
                work.drive()
        except KeyboardInterrupt:
            work.progress.show(work.summary().describe(), last=True)
            _log.warning("Interrupted. The same command resumes, and repeats nothing that finished.")
            raise
    work.progress.show((summary := work.summary()).describe(), last=True)
    return summary


@dataclass(frozen=True)
class Forecast:
    """What a run would do."""

    rows: list[dict[str, object]]  # One for each task and arm.
    route: str | None
    destination: str | None
    conditions: tuple[str, ...]
    refused: dict[str, str]
    atoms_left: int  # Or a model's anchors.
    cost: float | None  # Of the atoms left, in US dollars; None when the price is unknown.
    basis: str
    intelligence: str


def dry_run(
    workspace: Workspace,
    selection: Selection,
    *,
    agent: str | Path | None = None,
    model: str | None = None,
    arms: Sequence[str] = (),
    reps: int = 1,
    limit: int | None = None,
) -> Forecast:
    """Say what `run` would do and cost. It makes every check that needs no sandbox and no model."""
    options = RunOptions(arms=arms, reps=reps, limit=limit)
    return forecast(make_plans(workspace, selection, *_only_one(agent, model), options)[0])


def forecast(plan: Plan) -> Forecast:
    """Writes nothing."""
    runner = plan.runner
    ledger = Ledger(run_folder(plan.workspace, runner.intelligence), plan.terms)
    counts: dict[str, tuple[int, int]] = {}
    for batch in plan.batches:
        (atoms, left), (more, more_left) = counts.get(batch.label, (0, 0)), _work_in(plan, ledger, batch)
        counts[batch.label] = atoms + more, left + more_left
    left = sum(left for _, left in counts.values())
    return Forecast(
        [{"task": label, "atoms": atoms, "left": left} for label, (atoms, left) in counts.items()],
        runner.route,
        runner.destination,
        plan.all_conditions,
        plan.refused,
        left,
        *_estimate(plan, ledger, left),
        runner.intelligence.name,
    )


def _work_in(plan: Plan, ledger: Ledger, batch: Batch) -> tuple[int, int]:
    """How many answers the batch asks for, and how many of them are left."""
    if isinstance(plan.runner, TableRunner):
        anchors = len(batch.task.anchors)
        return anchors, 0 if batch_key(batch) in ledger.batches else anchors
    return len(plan.indices(batch)), len(pending(plan, ledger, batch))


def _estimate(plan: Plan, ledger: Ledger, left: int) -> tuple[float | None, str]:
    if not isinstance(runner := plan.runner, Runner):
        return 0.0, "a trained model calls no provider"
    if not runner.priced:
        return None, "the model's price is unknown; set `price` in the agent's settings"
    if (done := sum(map(len, ledger.results.values()))) and ledger.cost is not None:
        return ledger.cost / done * left, f"from the mean of {done:,} finished atoms"
    least = sum(
        runner.least_cost(batch, index) or 0
        for batch in plan.batches
        for index in pending(plan, ledger, batch)
    )
    return least, "a floor, from the size of the evidence; run with --limit first for a measured figure"
