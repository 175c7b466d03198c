"""What a run would do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypedDict, cast

from medomni.bench.agents.config import AGENT_FILES, AgentSource
from medomni.bench.arms import find_arm
from medomni.bench.ledger import batch_key, run_folder
from medomni.bench.outside.predictor import PredictorRunner
from medomni.bench.runners.base import BaseRunner, Batch, TableRunner
from medomni.bench.runs.gates import TaskTerms, admit
from medomni.bench.scoring.answers import check_scoring
from medomni.bench.scoring.subgroups import require_attributes
from medomni.core import plugins
from medomni.core.built import BuiltTask
from medomni.core.content import list_content
from medomni.core.contracts.benchmark import IntelligenceKind
from medomni.core.contracts.built_task import BuiltArm
from medomni.core.contracts.records import Key
from medomni.core.errors import MedOmniError, UsageError, did_you_mean
from medomni.core.files import stable_rank
from medomni.core.recipes.folders import recipe_names
from medomni.core.selection import Selection, select
from medomni.core.standing import open_current
from medomni.core.workspace import Workspace

DEFAULT_CONCURRENCY = 8
MAX_CONCURRENCY = 256


class RunKeywords(TypedDict, total=False):
    """The options that `medomni.run`, which explains them, passes on as they are."""

    trained_on: str | None
    leave_out: str | None
    reps: int
    concurrency: int | None
    max_cost: float | None
    limit: int | None
    accept_conditions: bool
    allow_failed_checks: bool
    no_sandbox: bool
    allow_later_values: bool
    allow_same_persons: bool
    allow_missing_codes: bool
    scheduler: str | None


class RunOptions(RunKeywords, total=False):
    arms: Sequence[str]
    by: Sequence[str]


def options_among(given: Mapping[str, Any]) -> RunOptions:
    """Those of a command's parameters that are options of a run, and were set."""
    names = given.keys() & RunOptions.__optional_keys__
    return cast(RunOptions, {name: given[name] for name in names if given[name] is not None})


def check_options(options: RunOptions) -> None:
    known = RunOptions.__optional_keys__
    for name in sorted(options.keys() - known):
        raise UsageError(f"A run has no option {name!r}.{did_you_mean(name, known)}")
    concurrency, max_cost, limit = options.get("concurrency"), options.get("max_cost"), options.get("limit")
    if options.get("trained_on") and options.get("leave_out"):
        raise UsageError("Give --trained-on or --leave-out, and not both.")
    if concurrency is not None and not 1 <= concurrency <= MAX_CONCURRENCY:
        raise UsageError(f"--concurrency must be from 1 to {MAX_CONCURRENCY}.")
    if max_cost is not None and not max_cost > 0:
        raise UsageError("--max-cost must be above 0.")
    if options.get("reps", 1) < 1 or (limit is not None and limit < 1):
        raise UsageError("--reps and --limit must be at least 1.")


def pilot_indices(task: BuiltTask, limit: int | None) -> list[int]:
    """A seeded draw from the atoms, blind to their order and answers. A larger one holds every smaller."""
    atoms = task.content.atoms
    if limit is None:
        return list(range(len(atoms)))
    return sorted(sorted(range(len(atoms)), key=lambda at: stable_rank("pilot", atoms[at].atom))[:limit])


@dataclass(frozen=True)
class Plan:
    workspace: Workspace
    options: RunOptions
    runner: BaseRunner
    batches: tuple[Batch, ...]
    refused: dict[str, str]
    terms: dict[str, TaskTerms]  # By task.

    @cached_property
    def _indices(self) -> dict[str, list[int]]:
        tasks = {batch.task.name: batch.task for batch in self.batches}
        return {name: pilot_indices(task, self.options.get("limit")) for name, task in tasks.items()}

    def indices(self, batch: Batch) -> list[int]:
        """The places, in its task, of the atoms that the batch asks about."""
        return self._indices[batch.task.name]

    @cached_property
    def atoms(self) -> dict[str, list[str]]:
        """The names of the atoms that are asked about, by task."""
        batches = {batch.task.name: batch for batch in self.batches}
        return {
            name: [batch.task.content.atoms[index].atom for index in self.indices(batch)]
            for name, batch in batches.items()
        }

    @property
    def folder(self) -> Path:
        return run_folder(self.workspace, self.runner.intelligence)

    @property
    def groupings(self) -> Sequence[str]:
        """The attributes by which the run ends in a table of scores and calibration."""
        left_out, elsewhere = self.options.get("leave_out"), self.options.get("trained_on")
        return self.options.get("by") or ([left_out or "site"] if left_out or elsewhere else [])

    @property
    def all_conditions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(line for terms in self.terms.values() for line in terms.conditions))


def make_plans(
    workspace: Workspace,
    selection: Selection,
    agents: Sequence[str | Path],
    models: Sequence[str],
    predictors: Sequence[str | Path],
    options: RunOptions,
) -> list[Plan]:
    """Work out what is left to run: a plan for each agent, model and predictor. Raises if any may not run."""
    check_options(options)
    if not agents and not models and not predictors:
        raise UsageError(
            "Name either an agent (--agent FILE|NAME) or a model (--model NAME), "
            "or a score or a file of predictions (--predictor NAME|FILE)."
        )
    if (options.get("trained_on") or options.get("leave_out")) and not models:
        raise UsageError("--trained-on and --leave-out say how a model is trained. Add --model.")
    if options.get("no_sandbox") and not models:
        raise UsageError(
            "--no-sandbox is only for a model's recipe. An agent never runs without its sandbox."
        )
    named: list[tuple[IntelligenceKind, str]] = [("agent", str(agent)) for agent in agents]
    named += [("model", model) for model in models]
    plans = [
        plan_for(workspace, selection, _open_runner(workspace, kind, name, options), options)
        for kind, name in dict.fromkeys(named)
    ]
    for name in dict.fromkeys(map(str, predictors)):
        runner = PredictorRunner(workspace, name, allow_later=options.get("allow_later_values", False))
        plans.append(plan_for(workspace, selection, runner, options | RunOptions(arms=(), reps=1)))
    for plan in plans:
        leaves_out = options.get("leave_out") and isinstance(plan.runner, TableRunner)
        if (leaves_out or isinstance(plan.runner, PredictorRunner)) and not plan.batches:
            raise MedOmniError("\n".join(dict.fromkeys(plan.refused.values())))
        if plan.batches and (by := options.get("by")):
            require_attributes([batch.task for batch in plan.batches], by)
    return plans


def plan_for(workspace: Workspace, selection: Selection, runner: BaseRunner, options: RunOptions) -> Plan:
    kind, arms = runner.intelligence.kind, options.get("arms", ())
    for card in (part.card for part in selection.parts):
        if card and kind not in card.accepts:
            raise MedOmniError(f"The benchmark {card.name} accepts no {kind}. Run on another set.")
    if isinstance(runner, TableRunner):
        runner.no_sandbox = options.get("no_sandbox", False)
    batches: dict[Key, Batch] = {}
    refused, terms = {}, {}
    for part in selection.parts:
        for task in open_current(workspace, part):
            if task.name not in terms:
                terms[task.name] = admit(
                    workspace, task, part.set_name, runner.route, options.get("allow_failed_checks", False)
                )
                check_scoring(task)
            built = [] if kind == "model" else _arms(part, task, arms)
            task.verify_atoms(built)
            firsts = [Batch(task, arm) for arm in built] or _model_batches(task, arms)
            for batch in (
                replace(one, rep=rep) for rep in range(1, options.get("reps", 1) + 1) for one in firsts
            ):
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
    # These two bring the learners and SciPy, which an agent's run never needs.
    if kind == "model" and (attribute := options.get("leave_out")):
        from medomni.bench.outside.leave_out import LeaveOutRunner

        return LeaveOutRunner(workspace, name, attribute)
    if kind == "model" and (source := options.get("trained_on")):
        from medomni.bench.outside.transfer import TransferRunner

        return TransferRunner(
            workspace,
            name,
            source,
            partial(_to_learn_from, workspace, options),
            allow_same_persons=options.get("allow_same_persons", False),
            allow_missing_codes=options.get("allow_missing_codes", False),
        )
    registered = "model" if kind == "model" else AgentSource.find(workspace, name).config.runner
    runner: BaseRunner = plugins.load("runners", registered)(workspace, name)
    return runner


def _to_learn_from(workspace: Workspace, options: RunOptions, name: str) -> tuple[BuiltTask, tuple[str, ...]]:
    """The task to train on, and its leak flags. It passes the same gates as a task that is scored."""
    (task,) = open_current(workspace, select(workspace, task=name))
    return task, admit(workspace, task, None, None, options.get("allow_failed_checks", False)).leak_flags


def _model_batches(task: BuiltTask, asked: Sequence[str]) -> list[Batch]:
    """A model gets the encoders' measurements or it does not. A ladder's rungs are for agents."""
    measured = [arm.encoders != "none" and not arm.variants for arm in map(find_arm, asked)]
    return [Batch(task, None, measured=one) for one in dict.fromkeys(measured or [False])]


def _arms(selection: Selection, task: BuiltTask, asked: Sequence[str]) -> list[BuiltArm]:
    listed = selection.task_set.arms if selection.task_set else [built.arm for built in task.manifest.arms]
    names = dict.fromkeys(find_arm(name).name for name in asked or listed)
    return [built for name in names for built in task.arm(name)]
