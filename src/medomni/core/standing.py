"""Whether a built task may still be used: its licence as it is now, and whether it is current."""

from dataclasses import replace
from typing import Any

from medomni.core import plugins
from medomni.core.built import BuiltTask, open_built
from medomni.core.errors import MedOmniError
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace


def _ask_builder(workspace: Workspace, task: BuiltTask, method: str) -> Any:
    """None where the builder is not installed, or has no such method: the build is then all that is known."""
    if task.manifest.builder not in plugins.names("builders"):
        return None
    builder = plugins.load("builders", task.manifest.builder)
    return getattr(builder(workspace), method)(task) if hasattr(builder, method) else None


def with_present_policy(workspace: Workspace, task: BuiltTask) -> BuiltTask:
    """The task with the stricter of the policy that it was built under and the one that holds now."""
    present = _ask_builder(workspace, task, "present_policy")
    if present is None:
        return task
    policy = task.content.policy.stricter(present)
    return replace(task, content=task.content.model_copy(update={"policy": policy}))


def change_since_build(workspace: Workspace, task: BuiltTask) -> str | None:
    """What has changed, such as "its definition", if building the task again would give another task."""
    change: str | None = _ask_builder(workspace, task, "change_since")
    return change


def open_current(workspace: Workspace, selection: Selection) -> list[BuiltTask]:
    """The tasks for a new run: each at its set's version, current, and under its present policy."""
    tasks = open_built(workspace, selection)
    for task in tasks:
        selection.require_pinned_version(task.name, task.content.version)
    stale = [
        f"{task.name} is out of date: {change} has changed since it was built."
        for task in tasks
        if (change := change_since_build(workspace, task))
    ]
    if stale:
        remedy = f"Run `medomni studio task build {selection.as_arguments}`. Stored runs will still score."
        raise MedOmniError("\n".join([*stale, remedy]))
    return [with_present_policy(workspace, task) for task in tasks]
