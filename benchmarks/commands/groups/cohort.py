"""Building and inspecting a task, by the size of its cohort."""

import os
from pathlib import Path

from benchmarks.building import COHORT, TEMPLATE
from benchmarks.commands.floors import copy, hash_files
from benchmarks.commands.steps import Group, Step, task
from medomni.core.files import write_atomically
from medomni.core.workspace import Workspace
from medomni.studio.data import connect, load_dataset

TASK, ATOMS = f"{TEMPLATE}@sized", hash_files("what was built", "home/tasks/**")


def prepare(folder, workspace, patients, seed):
    connect(workspace, "vitaldb", Path(os.environ["MEDOMNI_TEST_DATA"], "vitaldb"))
    load_dataset(Workspace.open(workspace.home), "vitaldb")
    cohort = COHORT.format(select=f"{{n: {patients}, balance: false, seed: {seed}}}")
    write_atomically(workspace.content / f"datasets/vitaldb/tasks/{TEMPLATE}/cohorts/sized.yaml", cohort)


GROUP = Group(
    "a cohort of VitalDB's real cases, in one arm.",
    "{:,} patients",
    (50, 200, 2_000),
    prepare,
    (
        Step(
            "medomni studio task build",
            f"{TASK} --arm no-perception --no-training",
            f"studio.build.sets:build({task(TASK)}, ['no-perception'], training=False)",
            copy("what was built", "home/tasks"),
        ),
        Step("medomni studio task check", TASK, f"studio.build.checks.run:check_tasks({task(TASK)})", ATOMS),
        Step("medomni studio census", TASK, f"studio.survey.census:Census().run(workspace, '{TASK}')", ATOMS),
        Step(
            "medomni studio build-sheet",
            TASK,
            f"studio.report.tools.build_sheet:BuildSheet().run(workspace, '{TASK}')",
            ATOMS,
        ),
    ),
)
