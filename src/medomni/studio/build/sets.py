"""Builds a set or a single task, with whichever builder it names."""

from collections.abc import Sequence
from dataclasses import dataclass

from medomni.bench.arms import find_arm
from medomni.core import plugins
from medomni.core.built import BuiltTask
from medomni.core.errors import MedOmniError
from medomni.core.progress import Progress
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace
from medomni.studio.build.interface import TaskBuilder

DEFAULT_BUILDER, DEFAULT_ARMS = "medomni-v1", ("encoders", "no-perception")


@dataclass(frozen=True)
class BuildResult:
    built: tuple[BuiltTask, ...]
    refused: dict[str, str]  # Why each other task was not built.


def build(
    workspace: Workspace, selection: Selection, arms: Sequence[str] = (), *, training: bool = True
) -> BuildResult:
    """One task's refusal does not stop the others."""
    task_set = selection.task_set
    builder: TaskBuilder = plugins.load("builders", task_set.builder if task_set else DEFAULT_BUILDER)(
        workspace
    )
    wanted = [find_arm(name) for name in arms or (task_set.arms if task_set else DEFAULT_ARMS)]
    built, refused = [], {}
    with Progress("Building") as progress:
        for number, task in enumerate(selection.tasks, 1):
            progress.show(f"{task} ({number} of {len(selection.tasks)})")
            try:
                selection.require_pinned_version(task, builder.version_of(task))
                built.append(builder.build(task, wanted, training=training))
            except MedOmniError as error:
                refused[task] = str(error)
    return BuildResult(tuple(built), refused)
