"""Takes a plan's unfinished atoms through a runner, and records every attempt whatever ends it."""

import asyncio
import os
import time
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from medomni.bench.ledger import Ledger, batch_key
from medomni.bench.plan import Plan
from medomni.bench.progress import ProgressLine
from medomni.bench.runners.base import Attempt, Batch, Outcome, Spend, TaskRefused
from medomni.bench.scoring.checks import prediction_problem
from medomni.core.contracts.records import AgentBlock, Intelligence, PredictionRecord, RunRecord
from medomni.core.errors import MedOmniError

MAX_INFRA_IN_A_ROW = 10
_INTERRUPTED = Outcome(error_kind="infra", error="The run stopped before this attempt finished.")


@dataclass(frozen=True)
class RunSummary:
    """Counts are of the atoms asked for, earlier runs' results included."""

    folder: Path
    intelligence: Intelligence
    planned: int
    finished: int
    failed: int  # Finished, and scored as the agent's failure.
    infra: int  # Attempts of this run that the next will repeat.
    api_cost: float | None  # Of every attempt at these tasks.
    refused: dict[str, str]
    errors: dict[str, int]  # This run's commonest, with their counts.
    stopped: str | None

    @property
    def complete(self) -> bool:
        return self.finished == self.planned > 0


def pending(plan: Plan, ledger: Ledger, batch: Batch) -> list[int]:
    done, atoms = ledger.results[batch_key(batch)], batch.task.content.atoms
    return [index for index in plan.indices(batch) if atoms[index].atom not in done]


class Orchestrator:
    def __init__(self, plan: Plan, ledger: Ledger, concurrency: int, max_cost: float | None) -> None:
        self._plan, self._runner, self._ledger = plan, plan.runner, ledger
        self._concurrency, self._max_cost = concurrency, max_cost
        self._batches, self._refused = list(plan.batches), dict(plan.refused)
        self._under_way: set[asyncio.Task[None]] = set()
        self._errors: Counter[str] = Counter()
        self._infra = self._infra_in_a_row = 0
        self._stopped: str | None = None
        self._line = ProgressLine()

    def stop(self, reason: str) -> None:
        """Start nothing more, and break off what is under way."""
        self._stopped = self._stopped or reason
        for task in self._under_way - {asyncio.current_task()}:
            if not task.cancelling():
                task.cancel()

    async def run(self, scratch: Path) -> None:
        if not (batches := [batch for batch in self._batches if pending(self._plan, self._ledger, batch)]):
            return
        async with self._runner.session(batches, scratch):
            try:
                await self._start_all(batches)
                if self._under_way:
                    await asyncio.wait(self._under_way)
            except BaseException:
                self.stop("Interrupted.")
                await asyncio.gather(*self._under_way, return_exceptions=True)
                raise

    async def _start_all(self, batches: list[Batch]) -> None:
        free = asyncio.Semaphore(self._concurrency)
        self._show_progress()
        for batch in batches:
            await asyncio.sleep(0)  # Let the last batch's attempts be recorded before a long fit.
            try:
                await self._runner.prepare(batch)
            except TaskRefused as refusal:
                self._refused[batch.label] = str(refusal)
                self._batches.remove(batch)
                continue
            for index in pending(self._plan, self._ledger, batch):
                await free.acquire()
                if not self._budget_left() or self._stopped:
                    return
                task = asyncio.create_task(self._attempt(batch, index))
                self._under_way.add(task)
                task.add_done_callback(self._under_way.discard)
                task.add_done_callback(lambda _: free.release())

    def _budget_left(self) -> bool:
        """Once it is not, calls under way end by themselves: breaking them off would hide their cost."""
        if self._max_cost is None:
            return True
        if self._ledger.has_unknown_cost:
            reason = (
                "Some calls on these tasks have no known cost, so --max-cost cannot be held. Run without it."
            )
        elif self._ledger.known_cost >= self._max_cost * (1 - 1e-9):
            reason = f"--max-cost is reached: ${self._ledger.known_cost:.4f} is spent. Raise it to go on."
        else:
            return True
        self._stopped = self._stopped or reason
        return False

    async def _attempt(self, batch: Batch, index: int) -> None:
        def on_charge(cost: float | None) -> None:
            self._ledger.add_cost(cost)
            self._ledger.note_unfinished(self._record(attempt, _INTERRUPTED, start))

        run_id = f"{batch.task.content.atoms[index].atom}.{os.urandom(6).hex()}"
        spend = Spend(on_charge=on_charge, budget_left=self._budget_left)
        attempt, start = Attempt(batch, index, run_id, self._ledger.folder, spend), time.monotonic()
        try:
            outcome = _checked(await self._runner.run(attempt), batch)
        except asyncio.CancelledError:
            outcome = _INTERRUPTED
        except (MedOmniError, OSError) as error:
            outcome = Outcome(error_kind="infra", error=str(error), stops_run=True)
        except Exception as error:  # One atom's surprise must not end a night's run.
            outcome = Outcome(error_kind="infra", error=f"{type(error).__name__}: {error}")
        try:
            self._commit(attempt, outcome, start)
        except OSError as error:
            self.stop(f"The results could not be written: {error}. Free some disk space.")
        except ValueError as error:
            self.stop(f"The runner gave a result that cannot be recorded: {error}")

    def _record(self, attempt: Attempt, outcome: Outcome, start: float) -> RunRecord:
        batch, spend = attempt.batch, attempt.spend
        bare = batch.arm and AgentBlock(arm=batch.arm.arm, arm_variant=batch.arm.variant)
        return RunRecord(
            run_id=attempt.run_id,
            task_set=self._plan.selection.set_name,
            task=batch.task.name,
            task_version=batch.task.content.version,
            config_hash=batch.config_hash,
            content_hash=batch.task.manifest.content_hash,
            atom=attempt.atom.atom,
            rep=batch.rep,
            intelligence=self._runner.intelligence,
            agent=outcome.agent or bare,
            route=self._runner.route,
            accepted_conditions=self._plan.conditions.get(batch.task.name, ()),
            model_served=outcome.model_served,
            error_kind=outcome.error_kind,
            error=outcome.error and outcome.error.encode(errors="replace").decode(),
            flags=outcome.flags,
            api_cost=spend.api_cost,
            input_tokens=spend.input_tokens,
            output_tokens=spend.output_tokens,
            turns=spend.turns,
            seconds=round(time.monotonic() - start, 3),
            finished_at=datetime.now(UTC),
        )

    def _commit(self, attempt: Attempt, outcome: Outcome, start: float) -> None:
        if outcome.stops_run:
            self.stop(outcome.error or "The runner gave up.")
        shared = {
            "run_id": attempt.run_id,
            "atom": attempt.atom.atom,
            "intelligence": self._runner.intelligence,
        }
        predictions = [
            PredictionRecord.model_validate(shared | {"target": target, "value": value})
            for target, value in outcome.predictions.items()
        ]
        self._ledger.commit(self._record(attempt, outcome, start), predictions)
        is_infra = outcome.error_kind == "infra"
        self._infra += is_infra
        self._infra_in_a_row = self._infra_in_a_row + 1 if is_infra else 0
        if outcome.error and not self._stopped:
            self._errors[outcome.error] += 1
            if self._infra_in_a_row >= MAX_INFRA_IN_A_ROW:
                self.stop(f"{MAX_INFRA_IN_A_ROW} attempts in a row failed through no fault of the agent.")
        self._show_progress()

    def _show_progress(self) -> None:
        if self._line.is_due:
            self._line.show(_describe(self.summary()))

    def finish(self) -> RunSummary:
        self._line.show(_describe(summary := self.summary()), last=True)
        return summary

    def summary(self) -> RunSummary:
        results = [
            self._ledger.results[batch_key(batch)].get(atom.atom)
            for batch in self._batches
            for atom in batch.task.content.atoms[: self._plan.limit]
        ]
        return RunSummary(
            folder=self._ledger.folder,
            intelligence=self._runner.intelligence,
            planned=len(results),
            finished=len(results) - results.count(None),
            failed=results.count(True),
            infra=self._infra,
            api_cost=self._ledger.cost,
            refused=self._refused,
            errors=dict(self._errors.most_common(3)),
            stopped=self._stopped,
        )


def _checked(outcome: Outcome, batch: Batch) -> Outcome:
    if outcome.error_kind:
        return replace(outcome, predictions={})
    for target in batch.task.content.targets:
        value = outcome.predictions.get(target.name)
        if problem := f"{target.name} is missing" if value is None else prediction_problem(target, value):
            error = f"Its answer is not valid: {problem}."
            return replace(outcome, predictions={}, error_kind="agent", error=error)
    return outcome


def _describe(summary: RunSummary) -> str:
    line = f"{summary.intelligence.name}: {summary.finished:,}/{summary.planned:,} finished"
    line += f", {summary.failed:,} failed"
    line += f", {summary.infra:,} to retry" if summary.infra else ""
    return line + (", cost unknown" if summary.api_cost is None else f", ${summary.api_cost:.2f}")
