"""Running a sandboxed agent, by the number of atoms."""

from benchmarks.commands.floors import Floor
from benchmarks.commands.groups import cohort
from benchmarks.commands.steps import Group, Step, task
from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.build.sets import build

TASK = cohort.TASK
_STARTS = """
import os, subprocess, sys
for _ in os.listdir('home/tasks/no-perception'):
    subprocess.run([sys.executable, '-I', '-S', '-c', ''], check=True)
"""


def prepare(folder, workspace, atoms, seed):
    cohort.prepare(folder, workspace, atoms, seed)
    workspace = Workspace.open(workspace.home)
    build(workspace, select(workspace, task=TASK), ["no-perception"], training=False)


GROUP = Group(
    "the agent `reference` on VitalDB's real cases. Warm finds every atom done. The peers run in `episodes`.",
    "{:,} atoms",
    (4, 10, 100),
    prepare,
    (
        Step(
            "medomni bench run",
            f"--agent reference --task {TASK} --arm no-perception",
            f"bench.run:run({task(TASK)}, agent='reference', arms=['no-perception'])",
            Floor("start Python for each atom", _STARTS),
            "`reference`",
        ),
    ),
)
