"""Runs an agent or a model on built tasks, from where the last run left off."""

import asyncio
import logging
import shutil
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from medomni.bench.ledger import Ledger, run_folder
from medomni.bench.runs.orchestrator import Orchestrator, RunSummary, pending
from medomni.bench.runs.plan import Plan, make_plan
from medomni.core import cluster
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace, private_folder

_log = logging.getLogger(__name__)

DEFAULT_CONCURRENCY = 8
MAX_CONCURRENCY = 256


def run(
    workspace: Workspace,
    selection: Selection,
    *,
    agent: str | Path | None = None,
    model: str | None = None,
    arms: Sequence[str] = (),
    reps: int = 1,
    concurrency: int | None = None,
    max_cost: float | None = None,
    limit: int | None = None,
    accept_conditions: bool = False,
    scheduler: str | None = None,
) -> RunSummary:
    """Raises before any atom if the run is refused. A run that stops midway says why in `stopped`."""
    if concurrency is not None and not 1 <= concurrency <= MAX_CONCURRENCY:
        raise UsageError(f"--concurrency must be from 1 to {MAX_CONCURRENCY}.")
    if max_cost is not None and not max_cost > 0:
        raise UsageError("--max-cost must be above 0.")
    plan = make_plan(workspace, selection, agent, model, arms, reps, limit)
    runner = plan.runner
    if max_cost is not None and not runner.priced:
        raise MedOmniError(
            f"The price of {runner.intelligence.name}'s model is unknown, so --max-cost cannot be held. Add "
            "`price: {input: X, output: Y}`, in US dollars for a million tokens, to its settings."
        )
    if plan.conditions:
        listed = "".join(f"\n  - {line}" for line in plan.all_conditions)
        conditions = f"The route {runner.route} is allowed only on these conditions:{listed}"
        if not accept_conditions:
            raise MedOmniError(
                f"{conditions}\nIf you meet them, pass --accept-conditions. The run records that."
            )
        _log.info(conditions)
    folder = run_folder(workspace, runner.intelligence)
    if not folder.exists() and any(folder.parent.glob(folder.name[:-12] + "?" * 12)):
        _log.info(f"The config of {runner.intelligence.name} has changed: a new run starts beside the old.")
    if runner.destination:
        _log.info(f"Evidence goes to {runner.destination}.")
    scratch = workspace.scratch / folder.name
    with cluster.on(scheduler), Ledger.writing(folder, selection.tasks) as ledger:
        orchestrator = Orchestrator(plan, ledger, concurrency or DEFAULT_CONCURRENCY, max_cost)
        shutil.rmtree(scratch, ignore_errors=True)  # A killed run's.
        try:
            _drive(orchestrator, private_folder(scratch))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        return orchestrator.finish()


def _drive(orchestrator: Orchestrator, scratch: Path) -> None:
    """Ctrl-C, and the SIGTERM that a cluster sends first, stop the run with every attempt recorded."""
    started: list[asyncio.Task[None]] = []

    async def main() -> None:
        started.append(work := asyncio.create_task(orchestrator.run(scratch)))
        if threading.current_thread() is threading.main_thread():
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, work.cancel)
        try:
            await work
        except asyncio.CancelledError:
            orchestrator.stop("Interrupted.")

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # A notebook, whose own loop holds this thread.
        with ThreadPoolExecutor(1) as pool, suppress(KeyboardInterrupt):
            try:
                return pool.submit(asyncio.run, main()).result()
            finally:
                for work in started:
                    if not work.done():
                        work.get_loop().call_soon_threadsafe(work.cancel)
        return None
    return asyncio.run(main())


@dataclass(frozen=True)
class Forecast:
    """What a run would do."""

    rows: list[dict[str, object]]  # One for each task and arm.
    route: str | None
    destination: str | None
    conditions: tuple[str, ...]
    refused: dict[str, str]
    atoms_left: int
    cost: float | None  # Of the atoms left, in US dollars; None when the price is unknown.
    basis: str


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
    """Makes every check that needs no sandbox and no model, and writes nothing."""
    plan = make_plan(workspace, selection, agent, model, arms, reps, limit)
    ledger = Ledger(run_folder(workspace, plan.runner.intelligence), selection.tasks)
    counts: dict[str, list[int]] = {}
    for batch in plan.batches:
        atoms, left = counts.get(batch.label, (0, 0))
        counts[batch.label] = [atoms + len(plan.indices(batch)), left + len(pending(plan, ledger, batch))]
    rows: list[dict[str, object]] = [
        {"task": label, "atoms": n[0], "left": n[1]} for label, n in counts.items()
    ]
    left = sum(n[1] for n in counts.values())
    runner = plan.runner
    return Forecast(
        rows,
        runner.route,
        runner.destination,
        plan.all_conditions,
        plan.refused,
        left,
        *_estimate(plan, ledger, left),
    )


def _estimate(plan: Plan, ledger: Ledger, left: int) -> tuple[float | None, str]:
    if not plan.runner.priced:
        return None, "the model's price is unknown; set `price` in the agent's settings"
    if (done := sum(map(len, ledger.results.values()))) and ledger.cost is not None:
        return ledger.cost / done * left, f"from the mean of {done:,} finished atoms"
    least = sum(
        plan.runner.least_cost(batch, index) or 0
        for batch in plan.batches
        for index in pending(plan, ledger, batch)
    )
    return least, "a floor, from the size of the evidence; run with --limit first for a measured figure"
