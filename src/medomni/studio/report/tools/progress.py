"""How far a run has come, read from its folder while it works."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import ClassVar

from filelock import FileLock, Timeout

from medomni.bench.ledger import Key, Ledger, batch_key, record_key
from medomni.bench.runners.base import Batch
from medomni.bench.scoring.tables import dollars
from medomni.core.contracts.records import RunRecord
from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.report.tools.runs import attempts, find_run
from medomni.studio.survey.census import arm_name, built_so_far
from medomni.studio.tools import Findings, ToolKind

_RECENT, _LONGEST_PAUSE = 200, timedelta(minutes=2)


def _is_running(workspace: Workspace, folder: Path) -> bool:
    """A live run has a scratch folder. Only then is its lock tried, which could turn away a starting run."""
    if not (workspace.scratch / folder.name).exists():
        return False
    try:
        with FileLock(folder / "lock", blocking=False):
            return False
    except Timeout:
        return True


def _batches(workspace: Workspace, records: Sequence[RunRecord]) -> list[Batch]:
    """The tasks last asked for, under every arm and repetition that has begun on any of them."""
    last = records[-1]
    selection = select(workspace, last.task_set, None if last.task_set else last.task)
    own = [record for record in records if record.task in selection.tasks]
    arms = {record.agent.arm for record in own if record.agent}
    return [
        Batch(task, arm, rep)
        for task in built_so_far(workspace, selection)[0]
        for rep in range(1, max(record.rep for record in own) + 1)
        for arm in ([arm for arm in task.manifest.arms if arm.arm in arms] if arms else [None])
    ]


def seconds_per_atom(records: Sequence[RunRecord]) -> float | None:
    """Over the latest attempts, back to any pause between two starts of the run."""
    end = begin = records[-1].finished_at
    finished = 0
    for record in reversed(records[-_RECENT:]):
        if begin - record.finished_at > _LONGEST_PAUSE:
            break
        begin = min(begin, record.finished_at - timedelta(seconds=record.seconds))
        finished += record.error_kind != "infra"
    return (end - begin).total_seconds() / finished if finished else None


class Progress:
    """Show a run's atoms done and failed, its cost and the time left."""

    kind: ClassVar[ToolKind] = "report"
    example: ClassVar[str] = "{run}"

    def run(self, workspace: Workspace, subject: str, out: Path | None = None) -> Findings:
        folder = find_run(workspace, subject)
        running = _is_running(workspace, folder)
        if not (records := attempts(folder)):
            summary = {"run": folder.name, "state": "running" if running else "stopped"}
            return Findings({"run": [summary]}, ["No atom has finished yet."])
        batches = _batches(workspace, records)
        ledger = Ledger(folder, {batch.task.name for batch in batches})
        lost: dict[Key, set[str]] = {}
        for record in records:
            if record.error_kind == "infra":
                lost.setdefault(record_key(record), set()).add(record.atom)
        rows, total = [], Counter[str]()
        for batch in batches:
            results = ledger.results[batch_key(batch)]
            counts = {
                "done": len(results),
                "of": len(batch.task.content.atoms),
                "failed": sum(results.values()),
                "to_retry": len(lost.get(batch_key(batch), set()) - results.keys()),
            }
            total.update(counts)
            arm = batch.arm and arm_name(batch.arm)
            rows.append({"task": batch.task.name, "arm": arm, "rep": batch.rep, **counts})
        left, pace, cost = total["of"] - total["done"], seconds_per_atom(records), ledger.cost
        projected = cost / total["done"] * total["of"] if cost and total["done"] else cost
        overall = {
            "run": folder.name,
            "state": "running" if running else "stopped" if left else "finished",
            **total,
            "cost": dollars(cost) or "unknown",
            "cost_at_end": dollars(projected) or "unknown",
            "time_left": str(timedelta(seconds=round(left * pace))) if pace is not None else None,
        }
        errors = Counter((record.error_kind, record.error) for record in records if record.error)
        commonest = [{"times": n, "fault": kind, "error": text} for (kind, text), n in errors.most_common(3)]
        notes = ["The total is of whole tasks, under the arms and repetitions begun so far."] if left else []
        return Findings({"tasks": rows, "errors": commonest, "run": [overall]}, notes)


def follow(workspace: Workspace, name: str) -> Iterator[Findings]:
    """A new view every second or so, until the run stops."""
    folder = find_run(workspace, name)
    while True:
        began = time.process_time()
        findings = Progress().run(workspace, folder.name)
        yield findings
        if findings.tables["run"][0]["state"] != "running":
            return
        time.sleep(max(1, 20 * (time.process_time() - began)))  # It leaves the processor to the run.
