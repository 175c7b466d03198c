"""Runs a cohort plan over shards."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from medomni.core.timeline.dataset import in_parallel
from medomni.core.timeline.series import Floats, Ints
from medomni.core.timeline.shard import Shard
from medomni.studio.build.plan.evaluate import Anchors
from medomni.studio.build.plan.nodes import CohortPlan


class Left(NamedTuple):
    """What a step left."""

    step: str
    anchors: int
    subjects: int


@dataclass(frozen=True)
class Pool:
    """The anchors that passed every step."""

    subjects: Ints
    prediction_times: Ints
    outputs: dict[str, Floats]
    attrition: tuple[Left, ...]


def run_on_shard(plan: CohortPlan, shard: Shard) -> Pool:
    triggers = shard.series(plan.trigger).distinct()
    anchors = Anchors(shard, triggers if plan.pick == "all" else triggers.edges(last=plan.pick == "last"))

    def left(step: str) -> Left:
        return Left(step, len(anchors.triggers), len(anchors.triggers.edges(last=False)))

    attrition = [left(plan.trigger_name)]
    for step in plan.steps:
        anchors.keep(anchors.quantity(step.condition) == 1)
        attrition.append(left(step.name))
    outputs = {name: anchors.quantity(quantity) for name, quantity in plan.outputs}
    return Pool(anchors.triggers.owners, anchors.moment(plan.prediction_time), outputs, tuple(attrition))


def merge(pools: Sequence[Pool]) -> Pool:
    """One pool in order of subject and time, so that the sharding leaves no trace."""
    subjects = np.concatenate([pool.subjects for pool in pools])
    times = np.concatenate([pool.prediction_times for pool in pools])
    order = np.lexsort((times, subjects))
    outputs = {
        name: np.concatenate([pool.outputs[name] for pool in pools])[order] for name in pools[0].outputs
    }
    attrition = tuple(
        Left(same[0].step, sum(left.anchors for left in same), sum(left.subjects for left in same))
        for same in zip(*(pool.attrition for pool in pools), strict=True)
    )
    return Pool(subjects[order], times[order], outputs, attrition)


def run_plan(plan: CohortPlan, shards: Sequence[Path]) -> Pool:
    return merge(in_parallel(lambda path: run_on_shard(plan, Shard(path)), shards))
