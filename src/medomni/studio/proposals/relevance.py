"""Maps the streams that a proposer named to families, and sorts those by what a task shows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, ClassVar

import typer

from medomni.core.contracts.reading import read_document
from medomni.core.contracts.relevance import RelevanceTable
from medomni.core.errors import did_you_mean, unknown
from medomni.core.families.registry import list_families
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import CompiledTask, compile_task
from medomni.studio.build.cohorts.definition import TaskDefinition, find_task
from medomni.studio.build.cohorts.evidence import NOTES
from medomni.studio.proposals.store import template_cohorts, write_yaml
from medomni.studio.proposals.streams import families_for, words_of
from medomni.studio.tools import Findings, Out, ToolKind

FILE_NAME = "relevance.yaml"
EVENT_FAMILIES = ("clinical-measurement-irregular", "clinical-record-table")


def _banned(task: CompiledTask) -> set[str]:
    return {family for guard in task.evidence.guards for family in guard.families}


def shown_files(task: CompiledTask) -> set[str]:
    """The families that every `input` lists, and that no rule withholds."""
    listed = set.intersection(*(set(part.families) for part in task.evidence.inputs))
    return listed - _banned(task) - (set() if task.evidence.free_text else {NOTES})


def _shown(task: CompiledTask) -> set[str]:
    has_events = all(part.patterns for part in task.evidence.inputs)
    return shown_files(task) | ({*EVENT_FAMILIES} - _banned(task) if has_events else set())


def _sorted_for(task: CompiledTask, named: Iterable[str], source: str) -> RelevanceTable:
    families, shown, banned = set(named), _shown(task), _banned(task)
    return RelevanceTable(
        template=task.definition.template.template_id,
        declared=tuple(sorted(families & shown)),
        declared_unstaged=tuple(sorted(families - shown - banned)),
        banned=tuple(sorted(banned)),
        source=source,
    )


def _saved(task: TaskDefinition) -> Path | None:
    """The workspace's table comes before a shipped one."""
    paths = (
        folder / "tasks" / task.template.template_id / FILE_NAME for folder in task.dataset_folders[::-1]
    )
    return next(filter(Path.exists, paths), None)


def relevance_of(workspace: Workspace, task: CompiledTask) -> RelevanceTable:
    """The saved table, sorted anew by what this task shows. With none, all that it shows is relevant."""
    if (path := _saved(task.definition)) is None:
        return _sorted_for(task, _shown(task), "the template's input")
    document, known = read_document(path), list_families(workspace)
    saved = document.check(RelevanceTable)
    for field in ("declared", "declared_unstaged"):
        for family in getattr(saved, field):
            if family not in known:
                raise document.error((field,), f"{family!r} is no family.{did_you_mean(family, known)}")
    table = _sorted_for(task, saved.declared + saved.declared_unstaged, saved.source)
    return table.model_copy(update=saved.model_dump(include={"class_labels_dropped", "unmapped"}))


def _whole_template(workspace: Workspace, template: str) -> CompiledTask:
    """Compiled with any of its cohorts, less that cohort's own narrowing."""
    cohorts = template_cohorts(workspace)
    if not cohorts.get(template):
        raise unknown("task template with a cohort", template, filter(cohorts.get, cohorts))
    task = find_task(workspace, f"{template}@{cohorts[template][0]}")
    wide = task.cohort.model_copy(update={"input": None, "guard": task.template.exclude})
    return compile_task(replace(task, cohort=wide))


def _from_streams(
    workspace: Workspace, task: CompiledTask, streams: Sequence[str], source: str
) -> RelevanceTable:
    targets = [words_of(name) for t in task.definition.template.targets for name in (t.name, t.label_name)]
    named, dropped, unmapped, shown = set[str](), [], [], _shown(task)
    for stream in streams:
        if words_of(stream) in targets:
            dropped.append(stream)
        elif found := families_for(workspace, stream):
            named.update(shown.intersection(found) or found)  # `ECG` means the kinds that the task has.
        else:
            unmapped.append(stream)
    rest = {"class_labels_dropped": tuple(dropped), "unmapped": tuple(unmapped)}
    return _sorted_for(task, named, source).model_copy(update=rest)


def write_relevance(
    workspace: Workspace,
    template: str,
    streams: Sequence[str] = (),
    source: str = "the streams given to `medomni studio relevance`",
    out: Path | None = None,
) -> tuple[RelevanceTable, Path]:
    """Without streams, a table that was saved before keeps its families."""
    task = _whole_template(workspace, template)
    table = _from_streams(workspace, task, streams, source) if streams else relevance_of(workspace, task)
    folder = out or workspace.content / "datasets" / task.definition.template.dataset / "tasks" / template
    if streams or folder / FILE_NAME != _saved(task.definition):  # Else the user's comments would be lost.
        write_yaml(folder / FILE_NAME, table)
    return table, folder / FILE_NAME


@dataclass(frozen=True)
class Relevance:
    """Write which families bear on a template. Scoring splits encoder use by this table."""

    kind: ClassVar[ToolKind] = "propose"
    example: ClassVar[str] = "{template}"
    streams: Annotated[
        tuple[str, ...], typer.Option("--stream", help="Data that bears on the question, such as ECG.")
    ] = ()

    def run(
        self,
        workspace: Workspace,
        subject: Annotated[str, typer.Argument(metavar="TEMPLATE", help="A task template.")],
        out: Out = None,
    ) -> Findings:
        streams = [one.strip() for text in self.streams for one in text.split("|") if one.strip()]
        table, path = write_relevance(workspace, subject.partition("@")[0], streams, out=out)
        lists = table.model_dump(exclude={"release", "template", "source"})
        rows = [{"family_or_stream": name, "state": state} for state in lists for name in lists[state]]
        notes = [f"From {table.source}. The table is in {path}", "Build the task again to score by it."]
        if table.unmapped:
            notes.append("For an unmapped stream, give a family's id from `medomni studio encoder-status`.")
        return Findings({"relevance": rows}, notes)
