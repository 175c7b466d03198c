"""The tasks that can be built: each dataset's own, and the portable ones whose concepts it maps."""

from dataclasses import dataclass

from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import compile_task
from medomni.studio.build.cohorts.definition import TaskDefinition, list_tasks, portable_tasks


@dataclass(frozen=True)
class TaskSummary:
    task: str
    version: str
    review: str
    targets: str


def _is_mapped(task: TaskDefinition) -> bool:
    use = compile_task(task).concept_use
    return use is None or not any(use.unmapped())


def buildable_tasks(workspace: Workspace) -> list[TaskDefinition]:
    tasks = [*list_tasks(workspace), *filter(_is_mapped, portable_tasks(workspace))]
    return sorted(tasks, key=lambda task: task.name)


def summarise_tasks(workspace: Workspace) -> list[TaskSummary]:
    return [
        TaskSummary(
            task.name,
            task.cohort.version,
            task.template.review,
            ", ".join(target.name for target in task.template.targets),
        )
        for task in buildable_tasks(workspace)
    ]
