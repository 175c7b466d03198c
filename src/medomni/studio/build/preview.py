"""A cohort's attrition and classes, and how precise its scores will be, without building it."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from medomni.bench.scoring.planning import plan_precision
from medomni.core.errors import MedOmniError
from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import compile_task
from medomni.studio.build.cohorts.definition import find_task
from medomni.studio.build.cohorts.pool import answer, candidates, choose, find_pool
from medomni.studio.build.staging import converts_check
from medomni.studio.data import Datasets
from medomni.studio.tools import Findings, ToolKind


@dataclass(frozen=True)
class CohortPreview:
    """Show the patients left after each step and in each class, and the precision to expect."""

    kind: ClassVar[ToolKind] = "preview"
    example: ClassVar[str] = "vitaldb_icu-stay@records-n200-dummy"
    difference: float | None = None  # The difference in score that the user wants to detect.

    def run(self, workspace: Workspace, subject: str, out: Path | None = None) -> Findings:
        task = compile_task(find_task(workspace, select(workspace, task=subject).tasks[0]))
        table = Datasets(workspace).table_for(task.definition)
        pool = find_pool(workspace, task, table)
        eligible, notes = candidates(task, pool), []
        try:
            cohort = choose(task, pool, converts_check(workspace, task, table))
        except MedOmniError as error:
            cohort = None
            notes.append("Cannot be built: " + str(error).partition(" Left after")[0])

        classes = []
        for target in task.targets:
            selected = (cohort and cohort.class_counts(target)) or [None] * len(target.classes or ())
            counts = zip(target.classes or (), eligible.class_counts(target) or (), selected, strict=True)
            classes += [
                {"target": target.name, "class": c, "eligible": e, "selected": s} for c, e, s in counts
            ]
            if cohort:
                truth = cohort.rows[answer(target)].to_list()
                if precision := plan_precision(target.metric, truth, target.classes, self.difference):
                    notes.append(f"{target.name}: {precision.sentence}")
        steps = [step.model_dump() for step in (cohort or eligible).steps]
        return Findings({"steps": steps, "classes": classes}, notes)
