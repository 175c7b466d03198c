"""Whether a built task may still be used: its licence as it is now, and whether it is current."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from medomni.core import plugins
from medomni.core.built import BuiltTask, open_built, unbuilt
from medomni.core.cases import Example, Measure, MeasureRanges
from medomni.core.contracts.built_task import BuiltArm
from medomni.core.errors import MedOmniError
from medomni.core.loading.event_table import EventTable
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace

_log = logging.getLogger(__name__)

STAGED_FILES = "files.parquet"


def _ask_builder(workspace: Workspace, task: BuiltTask, method: str, *arguments: object) -> Any:
    """None where the builder is not installed, or has no such method: the build is then all that is known."""
    if task.manifest.builder not in plugins.names("builders"):
        return None
    try:
        builder = plugins.load("builders", task.manifest.builder)
    except plugins.BrokenPlugin as error:  # As where Bench is installed without Studio.
        plugins.report_skipped(str(error))
        return None
    return getattr(builder(workspace), method)(task, *arguments) if hasattr(builder, method) else None


def with_present_policy(workspace: Workspace, task: BuiltTask) -> BuiltTask:
    """The task with the stricter of the policy that it was built under and the one that holds now."""
    present = _ask_builder(workspace, task, "present_policy")
    if present is None:
        return task
    policy = task.content.policy.stricter(present)
    return replace(task, content=task.content.model_copy(update={"policy": policy}))


def can_build_again(workspace: Workspace, task: BuiltTask) -> bool:
    return bool(_ask_builder(workspace, task, "has_source"))


def staged_files(workspace: Workspace, task: BuiltTask) -> tuple[Path, pl.DataFrame]:
    """The files of everyone in a current task's training set, cropped at T: a folder, and a row for each.

    A row has the training set's `subject_id`, its `split`, the dataset's own `person`, and the file's
    `family`, `path` in the folder and `end_hours` from T. They are staged at the first call, and cached.
    """
    folder: Path | None = _ask_builder(workspace, task, "stage_all_files")
    if folder is None:
        raise MedOmniError(
            f"The files of {task.name} cannot be staged here. That needs its definition, a connected copy "
            f"of {task.content.dataset}, and a builder with `stage_all_files`."
        )
    return folder, pl.read_parquet(folder / STAGED_FILES, glob=False)


def event_table(workspace: Workspace, task: BuiltTask) -> EventTable | None:
    """The events that a current task was built from; None if they are not on this machine."""
    table: EventTable | None = _ask_builder(workspace, task, "event_table")
    return table


def score_of_anchors(workspace: Workspace, task: BuiltTask, name: str) -> pl.Series | None:
    """A clinical score at each anchor, from what was known by T; None if there is no such score here."""
    score: pl.Series | None = _ask_builder(workspace, task, "score_of_anchors", name)
    return score


def reads_the_answer(workspace: Workspace, task: BuiltTask, name: str) -> bool:
    """Whether an attribute, score or code reads what a task hides because its answer exists by T."""
    return bool(_ask_builder(workspace, task, "reads_the_answer", name))


def examples_by_fold(
    workspace: Workspace, task: BuiltTask, arm: BuiltArm, count: int, seed: int
) -> dict[int, list[Example]]:
    """For each fold of a current task's atoms, training patients who may be shown with their answers."""
    examples: dict[int, list[Example]] | None = _ask_builder(workspace, task, "examples", arm, count, seed)
    if examples is None:
        raise MedOmniError(
            f"settings.examples: none can be drawn for {task.name} here. That needs its definition, a "
            f"connected copy of {task.content.dataset}, and a builder with `examples`."
        )
    return examples


def ranges_of_measures(
    workspace: Workspace, task: BuiltTask, measures: Sequence[tuple[str, str, str]]
) -> dict[Measure, MeasureRanges]:
    """For those of these codes, descriptions and units that the dataset maps to a concept."""
    return _ask_builder(workspace, task, "ranges", measures) or {}


def change_since_build(workspace: Workspace, task: BuiltTask) -> str | None:
    """What has changed in the task's config, such as "its cohort". It reads no data, and never fails."""
    try:
        change: str | None = _ask_builder(workspace, task, "change_since")
    except MedOmniError:
        return "its definition"  # It could be read when the task was built.
    return change


def _why_stale(workspace: Workspace, task: BuiltTask) -> str | None:
    if change := change_since_build(workspace, task):
        return change
    try:
        has_changed = _ask_builder(workspace, task, "copy_has_changed")
    except MedOmniError as error:
        _log.warning(f"{task.name} can no longer be built: {error}")
        has_changed = True
    return f"the copy of {task.content.dataset}, or how MedOmni reads it," if has_changed else None


def open_current(workspace: Workspace, selection: Selection) -> list[BuiltTask]:
    """The tasks for a new run: each at its set's version, current, and under its present policy."""
    tasks = open_built(workspace, selection)
    for sentence in unbuilt(workspace, selection).values():
        _log.warning(sentence)
    for task in tasks:
        selection.require_pinned_version(task.name, task.content.version)
    stale = [
        f"{task.name} is out of date: {change} has changed since it was built."
        for task in tasks
        if (change := _why_stale(workspace, task))
    ]
    if stale:
        remedy = f"Run `medomni studio task build {selection.as_arguments}`. Stored runs will still score."
        raise MedOmniError("\n".join([*stale, remedy]))
    return [with_present_policy(workspace, task) for task in tasks]
