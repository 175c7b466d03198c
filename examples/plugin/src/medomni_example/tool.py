"""A Studio tool. `medomni studio tool answer-range <task>` runs it."""

from pathlib import Path

from medomni.core.built import BuiltTask
from medomni.core.workspace import Workspace
from medomni.studio.tools import Findings


class AnswerRange:
    """Show the lowest and the highest answer of each target of a built task."""

    kind = "survey"

    def run(self, workspace: Workspace, subject: str, out: Path | None = None) -> Findings:
        task = BuiltTask.open(workspace, subject)
        answers = {target.name: task.answers(target.name) for target in task.content.targets}
        rows = [{"target": name, "lowest": min(all_), "highest": max(all_)} for name, all_ in answers.items()]
        return Findings({"answers": rows})
