"""What a run would do, and whether it may."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medomni.bench.agents.config import AGENT_FILES, AgentSource
from medomni.bench.arms import find_arm
from medomni.bench.runners.base import Batch, Runner
from medomni.bench.scoring.checks import check_scoring
from medomni.core import plugins
from medomni.core.built import BuiltTask, open_built
from medomni.core.content import list_content
from medomni.core.contracts.built_task import BuiltArm
from medomni.core.contracts.policy import Route
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.recipes.folders import recipe_names
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace


@dataclass(frozen=True)
class Plan:
    workspace: Workspace
    selection: Selection
    runner: Runner
    batches: tuple[Batch, ...]
    refused: dict[str, str]
    conditions: dict[str, tuple[str, ...]]  # By task, where the route is conditional.
    limit: int | None

    def indices(self, batch: Batch) -> range:
        return range(len(batch.task.content.atoms))[: self.limit]

    @property
    def all_conditions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(line for lines in self.conditions.values() for line in lines))


def make_plan(
    workspace: Workspace,
    selection: Selection,
    agent: str | Path | None,
    model: str | None,
    arms: Sequence[str],
    reps: int,
    limit: int | None,
) -> Plan:
    if (agent is None) == (model is None):
        raise UsageError("Name either an agent (--agent FILE|NAME) or a model (--model NAME).")
    if reps < 1 or (limit is not None and limit < 1):
        raise UsageError("--reps and --limit must be at least 1.")
    kind = "model" if agent is None else "agent"
    if selection.card and kind not in selection.card.accepts:
        raise MedOmniError(f"The benchmark {selection.card.name} accepts no {kind}. Run on another set.")
    _refuse_the_other_kind(workspace, agent, model)
    runner_name = "model" if agent is None else AgentSource.find(workspace, str(agent)).config.runner
    runner: Runner = plugins.load("runners", runner_name)(workspace, str(agent or model))
    tasks = open_built(workspace, selection)
    conditions = {task.name: lines for task in tasks if (lines := _conditions(task, runner.route))}
    batches, refused = [], {}
    for task in tasks:
        check_scoring(task)
        built = (
            [] if agent is None else [one for arm in _arms(selection, task, arms) for one in task.arm(arm)]
        )
        task.verify_atoms(built)
        under: Sequence[BuiltArm | None] = built or (None,)
        for batch in (Batch(task, arm, rep) for rep in range(1, reps + 1) for arm in under):
            if reason := runner.refusal(batch):
                refused[batch.label] = reason
            else:
                batches.append(batch)
    return Plan(workspace, selection, runner, tuple(batches), refused, conditions, limit)


def _refuse_the_other_kind(workspace: Workspace, agent: str | Path | None, model: str | None) -> None:
    agents = list_content(workspace, AGENT_FILES, lambda path: path.parent.name)
    if model in agents and model not in recipe_names(workspace, "model", None):
        raise UsageError(f"{model} is an agent. Give it as --agent.")
    is_unknown = agent is not None and str(agent) not in agents and not Path(agent).is_file()
    if is_unknown and str(agent) in recipe_names(workspace, "model", None):
        raise UsageError(f"{agent} is a model. Give it as --model.")


def _arms(selection: Selection, task: BuiltTask, asked: Sequence[str]) -> list[str]:
    listed = selection.task_set.arms if selection.task_set else [built.arm for built in task.manifest.arms]
    return list(dict.fromkeys(find_arm(name).name for name in asked or listed))


def _conditions(task: BuiltTask, route: Route | None) -> tuple[str, ...]:
    if route is None:
        return ()
    policy, dataset = task.content.policy, task.content.dataset
    if policy.verdict(route) == "deny":
        other = " Serve a model yourself and set `route: local`." if policy.routes.local != "deny" else ""
        raise MedOmniError(
            f"The policy of {dataset} denies the route {route}, so {task.name} cannot run.{other}"
        )
    if policy.verdict(route) == "allow":
        return ()
    lines = policy.route_conditions.get(route) or ("Its licence must allow this route.",)
    return tuple(f"{dataset}: {line}" for line in lines)
