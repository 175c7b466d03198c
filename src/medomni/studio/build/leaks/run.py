"""Runs every check on built tasks."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from medomni.core.built import BuiltTask, open_built
from medomni.core.errors import MedOmniError
from medomni.core.progress import Progress
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import BUILDER, compile_task
from medomni.studio.build.cohorts.definition import find_task
from medomni.studio.build.cohorts.releases import release_fault
from medomni.studio.build.leaks import future, probe, staged, timing
from medomni.studio.build.leaks.raw_rows import RawRows
from medomni.studio.build.leaks.subject import Check, Checked, NotApplicable
from medomni.studio.data import Datasets

CHECKS: dict[str, Check] = {
    "current": staged.is_current,
    "test patients": staged.test_patients,
    "answers vary": staged.answers_vary,
    "eligible at T": timing.eligible_at_t,
    "nothing after T": staged.nothing_after_t,
    "recordings": staged.recordings,
    "no identifiers": staged.no_identifiers,
    "training set": staged.training_set,
    "future invariance": future.future_invariance,
    "label open at T": timing.label_is_open_at_t,
    "label sources guarded": staged.label_sources_are_guarded,
    "no telling feature": probe.no_single_feature,
    "no formula": probe.no_formula,
}
_FAULTS_SHOWN = 4


@dataclass(frozen=True)
class CheckResult:
    task: str
    check: str
    result: Literal["ok", "FAIL", "n/a"]
    detail: str = ""


def _result(task: str, name: str, find_faults: Callable[[], Iterable[str]]) -> CheckResult:
    try:
        faults = list(dict.fromkeys(find_faults()))
    except NotApplicable as reason:
        return CheckResult(task, name, "n/a", str(reason))
    except MedOmniError as error:
        faults = [str(error)]
    more = [f"And {len(faults) - _FAULTS_SHOWN} more."] if len(faults) > _FAULTS_SHOWN else []
    return CheckResult(task, name, "FAIL" if faults else "ok", " ".join(faults[:_FAULTS_SHOWN] + more))


def _is_whole(built: BuiltTask) -> tuple[str, ...]:
    built.verify_atoms(built.manifest.arms)
    if built.manifest.training_hash:
        built.training()
    return ()


def check_tasks(workspace: Workspace, selection: Selection) -> list[CheckResult]:
    """Another builder's task is checked only for being whole."""
    datasets, tasks, results = Datasets(workspace), open_built(workspace, selection), []
    raw_rows = RawRows({atom.subject for built in tasks for atom in built.content.atoms})
    with tempfile.TemporaryDirectory(dir=workspace.scratch) as scratch, Progress("Checking") as progress:
        for built in tasks:
            results.append(_result(built.name, "whole", partial(_is_whole, built)))
            if results[-1].result == "ok" and built.manifest.builder == BUILDER:
                task = compile_task(find_task(workspace, built.name))
                checked = Checked(
                    workspace, built, task, datasets.table_for(task.definition), Path(scratch), raw_rows
                )
                for name, check in CHECKS.items():
                    progress.show(f"{built.name}, {name}")
                    results.append(_result(built.name, name, partial(check, checked)))
    return results


def check_releases(workspace: Workspace, selection: Selection) -> list[CheckResult]:
    faults = {task: release_fault(workspace, task) for task in selection.tasks}
    return [
        CheckResult(task, "released", "FAIL" if fault else "ok", fault or "")
        for task, fault in faults.items()
    ]
