"""Builds sets and single tasks, with whichever builders they name, and checks them for leaks."""

from collections.abc import Sequence
from dataclasses import dataclass

from medomni.bench.arms import find_arm
from medomni.core import plugins
from medomni.core.built import BuiltTask, keeping_for_scoring
from medomni.core.contracts.leak_checks import LeakChecks
from medomni.core.errors import MedOmniError
from medomni.core.leak_checks import read_checks
from medomni.core.progress import Progress
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace
from medomni.studio.build.interface import TaskBuilder
from medomni.studio.build.leaks.run import await_checks, check_builds

DEFAULT_BUILDER, DEFAULT_ARMS = "medomni-v1", ("encoders", "no-perception")


@dataclass(frozen=True)
class BuildResult:
    built: tuple[BuiltTask, ...]
    refused: dict[str, str]  # Why each other task was not built.
    checks: dict[str, LeakChecks]  # Of each built task, unless another builder made it.

    @property
    def failed(self) -> dict[str, str]:
        """What each task failed on that is built, but cannot be run."""
        return {
            task: "\n".join(f"  {outcome.check}: {outcome.detail}" for outcome in checks.failures)
            for task, checks in self.checks.items()
            if checks.failures
        }

    def require_success(self) -> None:
        by_reason: dict[tuple[str, str], list[str]] = {}
        for state, reasons in (("Not built", self.refused), ("Failed the leak checks", self.failed)):
            for task, reason in reasons.items():
                by_reason.setdefault((state, reason), []).append(task)
        if by_reason:
            raise MedOmniError(
                "\n\n".join(
                    f"{state}: {', '.join(tasks)}\n{why}" for (state, why), tasks in by_reason.items()
                )
            )


def build(
    workspace: Workspace, selection: Selection, arms: Sequence[str] = (), *, training: bool = True
) -> BuildResult:
    """One task's refusal or failed check does not stop the others."""
    builders: dict[str, TaskBuilder] = {}
    built, refused = dict[str, BuiltTask](), {}
    with Progress("Building") as progress:
        for number, task in enumerate(selection.tasks, 1):
            progress.show(f"{task} ({number} of {len(selection.tasks)})")
            sets = [part.task_set for part in selection.parts if task in part.tasks]
            name = sets[0].builder if sets[0] else DEFAULT_BUILDER
            builder = builders[name] = builders.get(name) or plugins.load("builders", name)(workspace)
            names = arms or [
                arm for task_set in sets for arm in (task_set.arms if task_set else DEFAULT_ARMS)
            ]
            wanted = [find_arm(arm) for arm in dict.fromkeys(names)]
            try:
                selection.require_pinned_version(task, builder.version_of(task))
                with keeping_for_scoring(workspace, task):
                    built[task] = builder.build(task, wanted, training=training)
                await_checks(built[task])
            except MedOmniError as error:
                refused[task] = str(error)
    check_builds(workspace, list(built.values()))
    checks = {task: found for task, made in built.items() if (found := read_checks(made))}
    return BuildResult(tuple(built.values()), refused, checks)
