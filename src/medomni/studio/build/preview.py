"""A cohort's attrition and classes, and how precise its scores will be, without building it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import typer

from medomni.bench.scoring.planning import plan_precision
from medomni.core.errors import MedOmniError
from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import compile_task
from medomni.studio.build.cohorts.datasets import Datasets
from medomni.studio.build.cohorts.definition import find_task
from medomni.studio.build.cohorts.pool import Patients, answer, candidates, find_pool
from medomni.studio.build.contents import scoring_weights
from medomni.studio.build.sampling import draw, split_pool
from medomni.studio.build.staging import converts_check
from medomni.studio.tools import Findings, Task, ToolKind


@dataclass(frozen=True)
class CohortPreview:
    """Show the patients left after each step and in each class, and the precision to expect."""

    kind: ClassVar[ToolKind] = "preview"
    example: ClassVar[str] = "vitaldb_icu-stay@records-n200-dummy"
    difference: Annotated[
        float | None, typer.Option(help="A difference in score that you want to detect.")
    ] = None

    def run(self, workspace: Workspace, subject: Task, out: Path | None = None) -> Findings:
        task = compile_task(find_task(workspace, select(workspace, task=subject).tasks[0]))
        table = Datasets(workspace).table_for(task)
        pool = find_pool(workspace, task, table)
        notes = []
        try:
            drawn = draw(task, table, pool, converts_check(workspace, task, table))
            eligible, steps, groups = drawn.eligible, drawn.steps, {"": drawn.cohort}
            if len(drawn.sample) < len(drawn.cohort):
                groups[", on the agents' sample"] = drawn.sample
        except MedOmniError as error:
            eligible = candidates(task, split_pool(task, table, pool)[0])
            steps, groups = eligible.steps, {}
            notes.append("Cannot be built: " + str(error).partition(" Left after")[0])

        classes = []
        for target in task.targets:
            selected = Patients(groups[""], ()).class_counts(target) if groups else None
            classes += [
                {
                    "target": target.name,
                    "class": value,
                    "eligible": count,
                    "selected": selected and selected[i],
                }
                for i, (value, count) in enumerate(
                    zip(target.classes or (), eligible.class_counts(target) or (), strict=True)
                )
            ]
            for which, rows in groups.items() if target.kind != "time_to_event" else ():
                precision = plan_precision(
                    target.metric,
                    rows[answer(target)].to_list(),
                    target.classes,
                    self.difference,
                    weight=scoring_weights(task, rows, target),
                    person=rows["person"],
                )
                if precision:
                    notes.append(f"{target.name}{which}: {precision.sentence}")
        return Findings({"steps": [step.model_dump() for step in steps], "classes": classes}, notes)
