"""What a run would do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from medomni.bench.agents.config import AGENT_FILES, AgentSource
from medomni.bench.arms import find_arm
from medomni.bench.ledger import batch_key
from medomni.bench.outside.leave_out import LeaveOutRunner
from medomni.bench.outside.predictor import PredictorRunner
from medomni.bench.outside.transfer import TransferRunner
from medomni.bench.runners.base import BaseRunner, Batch, TableRunner
from medomni.bench.runs.gates import TaskTerms, admit
from medomni.bench.scoring.checks import check_scoring
from medomni.bench.scoring.subgroups import require_attributes
from medomni.core import plugins
from medomni.core.built import BuiltTask
from medomni.core.content import list_content
from medomni.core.contracts.benchmark import IntelligenceKind
from medomni.core.contracts.built_task import BuiltArm
from medomni.core.contracts.records import Key
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.recipes.folders import recipe_names
from medomni.core.selection import Selection, select
from medomni.core.standing import open_current
from medomni.core.workspace import Workspace

DEFAULT_CONCURRENCY = 8
MAX_CONCURRENCY = 256


@dataclass(frozen=True)
class RunOptions:
    """How to run. `medomni.bench.run.run` explains each option."""

    arms: Sequence[str] = ()
    reps: int = 1
    concurrency: int | None = None
    max_cost: float | None = None
    limit: int | None = None
    accept_conditions: bool = False
    allow_failed_checks: bool = False
    no_sandbox: bool = False
    scheduler: str | None = None
    trained_on: str | None = None
    leave_out: str | None = None
    by: Sequence[str] = ()
    allow_later_values: bool = False
    allow_same_persons: bool = False
    allow_missing_codes: bool = False

    @property
    def groupings(self) -> Sequence[str]:
        """The attributes by which the run ends in a table of scores and calibration."""
        return self.by or ([self.leave_out or "site"] if self.leave_out or self.trained_on else [])

    def __post_init__(self) -> None:
        if self.trained_on and self.leave_out:
            raise UsageError("Give --trained-on or --leave-out, and not both.")
        if self.concurrency is not None and not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise UsageError(f"--concurrency must be from 1 to {MAX_CONCURRENCY}.")
        if self.max_cost is not None and not self.max_cost > 0:
            raise UsageError("--max-cost must be above 0.")
        if self.reps < 1 or (self.limit is not None and self.limit < 1):
            raise UsageError("--reps and --limit must be at least 1.")


@dataclass(frozen=True)
class Plan:
    workspace: Workspace
    options: RunOptions
    runner: BaseRunner
    batches: tuple[Batch, ...]
    refused: dict[str, str]
    terms: dict[str, TaskTerms]  # By task.

    def indices(self, batch: Batch) -> range:
        return range(len(batch.task.content.atoms))[: self.options.limit]

    @property
    def all_conditions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(line for terms in self.terms.values() for line in terms.conditions))


def make_plans(
    workspace: Workspace,
    selection: Selection,
    agents: Sequence[str | Path],
    models: Sequence[str],
    options: RunOptions,
    predictors: Sequence[str | Path] = (),
) -> list[Plan]:
    """Work out what is left to run: a plan for each agent, model and predictor. Raises if any may not run."""
    if not agents and not models and not predictors:
        raise UsageError(
            "Name either an agent (--agent FILE|NAME) or a model (--model NAME), "
            "or a score or a file of predictions (--predictor NAME|FILE)."
        )
    if (options.trained_on or options.leave_out) and not models:
        raise UsageError("--trained-on and --leave-out say how a model is trained. Add --model.")
    if options.no_sandbox and not models:
        raise UsageError(
            "--no-sandbox is only for a model's recipe. An agent never runs without its sandbox."
        )
    named: list[tuple[IntelligenceKind, str]] = [("agent", str(agent)) for agent in agents]
    named += [("model", model) for model in models]
    plans = [
        _plan(workspace, selection, _open_runner(workspace, kind, name, options), options)
        for kind, name in dict.fromkeys(named)
    ]
    for name in dict.fromkeys(map(str, predictors)):
        runner = PredictorRunner(workspace, name, allow_later=options.allow_later_values)
        plans.append(_plan(workspace, selection, runner, replace(options, arms=(), reps=1)))
    for plan in plans:
        if isinstance(plan.runner, PredictorRunner | LeaveOutRunner) and not plan.batches:
            raise MedOmniError("\n".join(dict.fromkeys(plan.refused.values())))
        if plan.batches and options.by:
            require_attributes([batch.task for batch in plan.batches], options.by)
    return plans


def _plan(workspace: Workspace, selection: Selection, runner: BaseRunner, options: RunOptions) -> Plan:
    kind = runner.intelligence.kind
    for card in (part.card for part in selection.parts):
        if card and kind not in card.accepts:
            raise MedOmniError(f"The benchmark {card.name} accepts no {kind}. Run on another set.")
    if isinstance(runner, TableRunner):
        runner.no_sandbox = options.no_sandbox
    batches: dict[Key, Batch] = {}
    refused, terms = {}, {}
    for part in selection.parts:
        for task in open_current(workspace, part):
            if task.name not in terms:
                terms[task.name] = admit(
                    workspace, task, part.set_name, runner.route, options.allow_failed_checks
                )
                check_scoring(task)
            built = [] if kind == "model" else _arms(part, task, options.arms)
            task.verify_atoms(built)
            firsts = [Batch(task, arm) for arm in built] or _model_batches(task, options.arms)
            for batch in (replace(one, rep=rep) for rep in range(1, options.reps + 1) for one in firsts):
                if reason := runner.refusal(batch):
                    refused[batch.label] = reason
                else:
                    batches[batch_key(batch)] = batch
    return Plan(workspace, options, runner, tuple(batches.values()), refused, terms)


def _open_runner(workspace: Workspace, kind: IntelligenceKind, name: str, options: RunOptions) -> BaseRunner:
    is_agent = name in list_content(workspace, AGENT_FILES, lambda path: path.parent.name)
    if kind == "model" and is_agent and name not in recipe_names(workspace, "model", None):
        raise UsageError(f"{name} is an agent. Give it as --agent.")
    is_unknown = kind == "agent" and not is_agent and not Path(name).is_file()
    if is_unknown and name in recipe_names(workspace, "model", None):
        raise UsageError(f"{name} is a model. Give it as --model.")
    if kind == "model" and options.leave_out:
        return LeaveOutRunner(workspace, name, options.leave_out)
    if kind == "model" and options.trained_on:
        return TransferRunner(
            workspace,
            name,
            options.trained_on,
            partial(_to_learn_from, workspace, options),
            allow_same_persons=options.allow_same_persons,
            allow_missing_codes=options.allow_missing_codes,
        )
    registered = "model" if kind == "model" else AgentSource.find(workspace, name).config.runner
    runner: BaseRunner = plugins.load("runners", registered)(workspace, name)
    return runner


def _to_learn_from(workspace: Workspace, options: RunOptions, name: str) -> tuple[BuiltTask, tuple[str, ...]]:
    """It passes the same gates as a task that is scored."""
    (task,) = open_current(workspace, select(workspace, task=name))
    return task, admit(workspace, task, None, None, options.allow_failed_checks).leak_flags


def _model_batches(task: BuiltTask, asked: Sequence[str]) -> list[Batch]:
    """A model gets the encoders' measurements or it does not. A ladder's rungs are for agents."""
    measured = [arm.encoders != "none" and not arm.variants for arm in map(find_arm, asked)]
    return [Batch(task, None, measured=one) for one in dict.fromkeys(measured or [False])]


def _arms(selection: Selection, task: BuiltTask, asked: Sequence[str]) -> list[BuiltArm]:
    listed = selection.task_set.arms if selection.task_set else [built.arm for built in task.manifest.arms]
    names = dict.fromkeys(find_arm(name).name for name in asked or listed)
    return [built for name in names for built in task.arm(name)]
