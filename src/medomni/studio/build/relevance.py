"""Sorts the families that bear on a template by what a task shows."""

from collections.abc import Iterable
from pathlib import Path

from medomni.core.contracts.reading import read_document
from medomni.core.contracts.relevance import RelevanceTable
from medomni.core.errors import did_you_mean
from medomni.core.families.registry import list_families
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import CompiledTask
from medomni.studio.build.cohorts.definition import TaskDefinition
from medomni.studio.build.cohorts.evidence import NOTES

FILE_NAME = "relevance.yaml"
EVENT_FAMILIES = ("clinical-measurement-irregular", "clinical-record-table")


def _banned(task: CompiledTask) -> set[str]:
    return {family for guard in task.evidence.guards for family in guard.families}


def shown_files(task: CompiledTask) -> set[str]:
    """The families that every `input` lists, and that no rule withholds."""
    listed = set.intersection(*(set(part.families) for part in task.evidence.inputs))
    return listed - _banned(task) - (set() if task.evidence.free_text else {NOTES})


def shown_families(task: CompiledTask) -> set[str]:
    has_events = all(part.patterns for part in task.evidence.inputs)
    return shown_files(task) | ({*EVENT_FAMILIES} - _banned(task) if has_events else set())


def sorted_for(task: CompiledTask, named: Iterable[str], source: str) -> RelevanceTable:
    families, shown, banned = set(named), shown_families(task), _banned(task)
    return RelevanceTable(
        template=task.definition.template.template_id,
        declared=tuple(sorted(families & shown)),
        declared_unstaged=tuple(sorted(families - shown - banned)),
        banned=tuple(sorted(banned)),
        source=source,
    )


def saved_relevance(task: TaskDefinition) -> Path | None:
    """The workspace's table comes before a shipped one."""
    paths = (
        folder / "tasks" / task.template.template_id / FILE_NAME for folder in task.dataset_folders[::-1]
    )
    return next(filter(Path.exists, paths), None)


def relevance_of(workspace: Workspace, task: CompiledTask) -> RelevanceTable:
    """The saved table, sorted anew by what this task shows. With none, all that it shows is relevant."""
    if (path := saved_relevance(task.definition)) is None:
        return sorted_for(task, shown_families(task), "the template's input")
    document, known = read_document(path), list_families(workspace)
    saved = document.check(RelevanceTable)
    for field in ("declared", "declared_unstaged"):
        for family in getattr(saved, field):
            if family not in known:
                raise document.error((field,), f"{family!r} is no family.{did_you_mean(family, known)}")
    table = sorted_for(task, saved.declared + saved.declared_unstaged, saved.source)
    return table.model_copy(update=saved.model_dump(include={"class_labels_dropped", "unmapped"}))
