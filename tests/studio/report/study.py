"""A recorded study with every kind of result: arms, rungs, costs, failures, repetitions and three metrics."""

import numpy as np

from medomni.bench.scoring.results import aggregate_results
from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import StepCount
from medomni.core.contracts.records import EncoderUse
from medomni.core.selection import select
from medomni.studio.report.leaderboard.boards import Leaderboard
from tests.bench.built import write_set, write_task
from tests.bench.scoring.recorded import FAILED, INFRA, NOT_RUN, write_run

ARMS = ("no-perception", "encoders")
STEPS = {"first admission": 1234, "adult": 1231, "alive and in hospital 24 hours later": 987}
RUNGS = {
    "r2": ("AGE", "GENDER//*", "HOSPITAL_ADMISSION//*", "EMERGENCY_DEPARTMENT//*"),
    "r6": ("ecg-12lead-500hz-mv",),
}


def as_real(workspace, task, steps=STEPS, **fields):
    """The task with an attrition table, as if it were built from a real edition."""
    counts = {**steps, "selected": len(task.content.atoms)}
    steps = [StepCount(step=step, anchors=count, subjects=count) for step, count in counts.items()]
    arms = tuple(arm.model_copy(update={"adds": RUNGS.get(arm.variant, ())}) for arm in task.manifest.arms)
    manifest = task.manifest.model_copy(
        update={"edition": "2.0", "steps": tuple(steps), "arms": arms, **fields}
    )
    (task.folder / "manifest.json").write_text(manifest.model_dump_json())
    return BuiltTask.open(workspace, task.name)


def guesses(task, strength, seed):
    """Per atom and target, a prediction that follows the answer more closely as `strength` grows."""
    random, columns = np.random.default_rng(seed), {}
    for target in task.content.targets:
        truth = np.array(task.answers(target.name))
        noise = random.normal(size=len(truth))
        if target.metric == "auc":
            values = 1 / (1 + np.exp(-strength * (strength * (truth - 0.5) + noise)))
        else:
            values = np.clip(truth + noise / strength, truth.min(), truth.max())
        columns[target.name] = values.tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def write_study(workspace, size=40):
    answers = {"death": [0, 1] * (size // 2), "days": [1.0 + n % 9 for n in range(size)]}
    ward = write_task(
        workspace, answers, "city_ward@all", metrics={"days": "mae"}, arms=(*ARMS, "modality-ladder")
    )
    answers = {"sepsis": [1, 0, 0] * (size // 3), "stage": [0, 1, 2] * (size // 3)}
    icu = write_task(workspace, answers, "town_icu@all", metrics={"stage": "qwk"}, arms=ARMS)
    tasks = [as_real(workspace, task) for task in (ward, icu)]
    used = {"encoder_use": EncoderUse(called=1, surfaced=1, cited=0)}
    for seed, task in enumerate(tasks):
        write_run(workspace, task, "trees", guesses(task, 1.3, seed), arm=None, api_cost=0)
        for number, (name, cost) in enumerate({"large": 0.04, "small": 0.003}.items()):
            for arm, gain in zip(ARMS, (0, 0.9 - 0.7 * number), strict=True):
                for rep in (1, 2) if name == "small" else (1,):
                    said = guesses(task, 1.1 - 0.4 * number + gain, [seed, number, rep, len(arm)])
                    details = {
                        "arm": arm,
                        "rep": rep,
                        "api_cost": cost * (1 + gain),
                        "agent": used if gain else None,
                    }
                    if name == "small":
                        rest = [NOT_RUN] * (len(said) - 3)
                        for first, error, cause in (
                            ([INFRA, NOT_RUN, NOT_RUN], "The server answered 504.", None),
                            ([FAILED, FAILED, NOT_RUN], "It used its 30 turns.", "out of turns"),
                            ([NOT_RUN, NOT_RUN, FAILED], "predictions.csv is not CSV.", "invalid answer"),
                        ):
                            write_run(
                                workspace, task, name, first + rest, error=error, cause=cause, **details
                            )
                        said[:3] = [NOT_RUN] * 3
                    write_run(workspace, task, name, said, **details)
    for rung in range(1, 7):
        said = guesses(tasks[0], 0.3 * rung, rung)
        write_run(
            workspace, tasks[0], "large", said, arm="modality-ladder", variant=f"r{rung}", api_cost=0.05
        )
    return select(workspace, write_set(workspace, [task.name for task in tasks], "study/all", arms=ARMS))


def boards(folder):
    aggregate = aggregate_results([folder])
    assert not aggregate.problems
    return Leaderboard(aggregate).boards
