"""Grades each encoder by what its calls in a run came to."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import ClassVar

from medomni.core.built import BuiltTask, content_folder
from medomni.core.contracts.records import TABLE_FAMILIES, EncoderCall
from medomni.core.workspace import Workspace
from medomni.perception.api import list_encoders
from medomni.studio.datasets.census import staged_files
from medomni.studio.report.tools.runs import attempts, find_run
from medomni.studio.tools import Findings, Run, ToolKind

_GRADES = {
    "FAIL": "it crashed or timed out; see perception.log in the workspace",
    "DECLARED-ONLY": "it answered, but declared every input unusable",
    "NOT-STARTED": "it could not be served; `medomni studio encoder-status` says what it needs",
    "NO-EVIDENCE": "it was served, and no call reached it",
    "PASS": "it gave healthy results and never crashed",
}


def _outcome(call: EncoderCall) -> str:
    if call.status == 200:
        return "healthy" if call.healthy else "unusable"
    return {502: "crashed", 409: "not_runnable"}.get(call.status, "refused")


def _grade(counts: Counter[str]) -> str:
    if counts["crashed"]:
        return "FAIL"
    if counts["healthy"]:
        return "PASS"
    if counts["unusable"]:
        return "DECLARED-ONLY"
    return "NO-EVIDENCE" if counts["served"] and not counts["not_runnable"] else "NOT-STARTED"


class BenchHealth:
    """Grade each encoder by its calls in a run. Exit 1 if one crashed."""

    kind: ClassVar[ToolKind] = "report"
    example: ClassVar[str] = "{run}"

    def run(self, workspace: Workspace, subject: Run = "", out: Path | None = None) -> Findings:
        folder = find_run(workspace, subject)
        counts, invented = defaultdict[str, Counter[str]](Counter), 0
        families_of = {encoder.id: encoder.family for encoder in list_encoders(workspace=workspace).encoders}
        arms = set()
        for record in attempts(folder):
            if (agent := record.agent) and agent.encoder_use:
                arms.add((record.task, agent.arm, agent.arm_variant))
                for encoder in agent.encoders_served:
                    counts[encoder]["served"] += 1
                for call in agent.encoder_calls:
                    if call.encoder_id in agent.encoders_served or call.encoder_id in families_of:
                        counts[call.encoder_id][_outcome(call)] += 1
                    else:
                        invented += 1
        if not arms:
            return Findings({"encoders": []}, [f"{folder.name} has no atom under an arm with encoders."])
        shown = set(TABLE_FAMILIES)
        for name in {name for name, _, _ in arms if content_folder(workspace.tasks, name).exists()}:
            task = BuiltTask.open(workspace, name)
            used = [arm for arm in task.manifest.arms if (name, arm.arm, arm.variant) in arms]
            shown.update(*(staged_files(task, arm) for arm in used))
        encoders = {*counts, *(encoder for encoder, family in families_of.items() if family in shown)}
        grades = {encoder: _grade(counts[encoder]) for encoder in sorted(encoders)}
        columns = ("served", "healthy", "unusable", "crashed", "refused")
        rows = [
            {"encoder": encoder, "grade": grade, **{column: counts[encoder][column] for column in columns}}
            for encoder, grade in grades.items()
        ]
        notes = [f"{grade}: {meaning}." for grade, meaning in _GRADES.items() if grade in grades.values()]
        if invented:
            notes.append(f"Calls to an encoder that does not exist: {invented:,}.")
        crashed = ", ".join(encoder for encoder, grade in grades.items() if grade == "FAIL")
        return Findings(
            {"encoders": rows}, notes, f"Crashed in {folder.name}: {crashed}." if crashed else None
        )
