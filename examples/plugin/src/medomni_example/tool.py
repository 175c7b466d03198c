"""A Studio tool. `medomni studio tool answer-range <set or task>` runs it."""

from pathlib import Path

from medomni.core.built import open_built
from medomni.core.workspace import Workspace
from medomni.studio.tools import Findings, set_or_task


class AnswerRange:
    """Show the lowest and the highest answer of each target of a built set or task."""

    kind = "survey"
    example = "{set}"  # What `medomni studio check answer-range` tries it on.

    def run(self, workspace: Workspace, subject: str, out: Path | None = None) -> Findings:
        rows = []
        for task in open_built(workspace, set_or_task(workspace, subject)):
            for target in task.content.targets:
                answers = task.answers(target.name)
                rows.append({"target": target.name, "lowest": min(answers), "highest": max(answers)})
        return Findings({"answers": rows})
