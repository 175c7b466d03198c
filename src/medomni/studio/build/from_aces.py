"""Takes a cohort's anchors and label from an ACES task."""

from medomni.core.errors import MedOmniError
from medomni.studio.build.aces.compiler import compile_task
from medomni.studio.build.definition import TaskDefinition
from medomni.studio.build.plan.nodes import CohortPlan


def plan_from_aces(task: TaskDefinition) -> tuple[CohortPlan, object]:
    """The plan, and what the config hash covers of its files."""
    source, folder = task.cohort.aces, task.template_path.parent
    assert source is not None
    aces = compile_task(folder / source.task, folder / source.predicates if source.predicates else None)
    if aces.label is None or not aces.has_index_timestamp:
        raise MedOmniError(
            f"{folder / source.task} needs a window with `label` and one with `index_timestamp`."
        )
    return aces.plan, [aces.task_sha256, aces.predicates_sha256]
