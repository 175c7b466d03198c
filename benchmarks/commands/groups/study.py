"""Scoring and reporting a study, by the number of its tasks."""

from benchmarks.commands.floors import RECORDS
from benchmarks.commands.steps import Group, Step, task_set
from benchmarks.scores import AGENTS, ARMS, SET, make_study

PATIENTS, SIDES = 200, tuple(f"{AGENTS[0]}:{arm}" for arm in ARMS)


def prepare(folder, workspace, tasks, seed):
    make_study(workspace.home, tasks, PATIENTS, seed)


GROUP = Group(
    f"each task has run with {len(AGENTS)} agents in {len(ARMS)} arms, at n = {PATIENTS}.",
    "Tasks: {:,}",
    (1, 2, 20),
    prepare,
    (
        Step("medomni bench score", f"--set {SET}", f"bench.scoring.score:score({task_set(SET)})", RECORDS),
        Step(
            "medomni bench compare",
            f"--set {SET} {' '.join(SIDES)}",
            f"bench.scoring.compare:compare({task_set(SET)}, '{SIDES[0]}', '{SIDES[1]}')",
            RECORDS,
        ),
        Step(
            "medomni studio tables",
            SET,
            f"studio.report.tools.tables:ResultTables().run(workspace, '{SET}')",
            RECORDS,
        ),
        Step(
            "medomni studio report",
            f"--set {SET}",
            f"studio.report.write:write_report({task_set(SET)})",
            RECORDS,
        ),
        Step(
            "medomni studio report",
            f"--set {SET} --publish",
            f"studio.report.publish:publish({task_set(SET)})",
            RECORDS,
            "to publish",
        ),
    ),
)
