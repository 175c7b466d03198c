"""Looking at finished runs, by the number of attempts."""

import json

import numpy as np

from benchmarks.commands.floors import RECORDS
from benchmarks.commands.steps import Group, Step
from medomni.bench.ledger import Goal, record_key
from medomni.studio.report.tools.runs import attempts
from tests.bench.built import write_task
from tests.bench.scoring.recorded import write_run

TASK, ENCODER = "toy_death@all", "clinical-measurement-irregular__lab-trends"
CALL = {"encoder_id": ENCODER, "path": "events.csv", "status": 200, "healthy": True}
AGENT = {"encoders_served": [ENCODER], "encoder_calls": [CALL] * 3, "encoder_use": {"called": 1}}


def prepare(folder, workspace, atoms, seed):
    rng = np.random.default_rng(seed)
    task = write_task(workspace, {"death": rng.integers(2, size=atoms).tolist()}, TASK, arms=["encoders"])
    run = write_run(workspace, task, "agent", rng.random(atoms).tolist(), arm="encoders", agent=AGENT)
    goal = Goal(
        batches=[record_key(attempts(run)[0])], atoms={TASK: [one.atom for one in task.content.atoms]}
    )
    (run / "goal.json").write_text(goal.model_dump_json())


GROUP = Group(
    "an agent's run on one toy task, with three encoder calls an atom.",
    "{:,} atoms",
    (50, 300, 3_000),
    prepare,
    (
        Step(
            "medomni studio progress",
            "agent --once",
            "studio.report.tools.progress:Progress().run(workspace, 'agent')",
            RECORDS,
        ),
        Step(
            "medomni studio bench-health",
            "agent",
            "studio.report.tools.bench_health:BenchHealth().run(workspace, 'agent')",
            RECORDS,
        ),
        Step(
            "medomni studio audit",
            "--asset runs",
            "studio.review.audit:Audit(('runs',)).run(workspace, '')",
            RECORDS,
            "of runs",
        ),
        Step(
            "medomni studio view",
            "",
            "studio.report.viewer.server:serve(workspace, 0, lambda url: print(url, flush=True))",
            RECORDS,
            question=json.dumps({"path": "", "expect": TASK}),
        ),
    ),
)
