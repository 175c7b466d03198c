"""What a set's build made, as a sheet to keep beside its results."""

from typing import ClassVar

from medomni import __version__
from medomni.core.built import BuiltTask, arm_label
from medomni.core.families.registry import get_family
from medomni.core.files import write_atomically
from medomni.core.workspace import Workspace
from medomni.studio.datasets.census import EVENTS, built_so_far, spread, staged
from medomni.studio.report.tools.formats import as_markdown, markdown_text
from medomni.studio.tools import Findings, Out, SetOrTask, ToolKind, set_or_task


def _overview(task: BuiltTask) -> dict[str, object]:
    manifest, patients = task.manifest, len(task.content.atoms)
    return {
        "task": task.name,
        "version": task.content.version,
        "edition": manifest.edition,
        "builder": f"{manifest.builder} {manifest.builder_version}",
        "patients": patients,
        "atoms": patients * len(manifest.arms),
        "training_set": "yes" if manifest.training_hash else "no",
        "content_hash": manifest.content_hash,
    }


def _coverage(task: BuiltTask) -> list[dict[str, object]]:
    """A family that the task asks for and no patient has is listed too."""
    manifest, patients = task.manifest, dict.fromkeys(task.manifest.files_withheld, 0)
    if manifest.relevance:
        patients |= {f: 0 for f in manifest.relevance.declared if get_family(f).kind != "table"}
    for arm in {arm.variant: arm for arm in manifest.arms}.values():
        for family, counts in staged(task, arm).items():
            patients[family] = max(patients.get(family, 0), len(counts))
    return [
        {
            "task": task.name,
            "family": family,
            "patients": count,
            "of": len(task.content.atoms),
            "files_withheld": manifest.files_withheld.get(family, 0),
        }
        for family, count in sorted(patients.items())
        if family != EVENTS
    ]


class BuildSheet:
    """Show what a set's build made, for each task, and write it as Markdown."""

    kind: ClassVar[ToolKind] = "report"
    example: ClassVar[str] = "{set}"

    def run(self, workspace: Workspace, subject: SetOrTask, out: Out = None) -> Findings:
        tasks, notes = built_so_far(workspace, set_or_task(workspace, subject))
        tables: dict[str, list[dict[str, object]]] = {
            "tasks": list(map(_overview, tasks)),
            "targets": [spread(task, target) for task in tasks for target in task.content.targets],
            "families": [row for task in tasks for row in _coverage(task)],
            "arms": [
                {"task": task.name, "arm": arm_label(arm.arm, arm.variant), "config_hash": arm.config_hash}
                for task in tasks
                for arm in task.manifest.arms
            ],
        }
        parts = [
            f"# Build sheet of {markdown_text(subject)}\n\nWritten by MedOmni {__version__}.\n",
            *(f"{markdown_text(remark)}\n" for remark in notes),
            *(f"## {title.capitalize()}\n\n{as_markdown(rows)}" for title, rows in tables.items()),
        ]
        path = (out or workspace.home / "build-sheets") / f"{subject.replace('/', '_')}.md"
        write_atomically(path, "\n".join(parts))
        return Findings(tables, [*notes, f"Wrote {path}"])
