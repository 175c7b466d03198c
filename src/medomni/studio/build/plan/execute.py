"""Runs a cohort plan over shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from medomni.core.timeline.arrays import to_arrow
from medomni.core.timeline.dataset import in_parallel
from medomni.core.timeline.excerpt import ExcerptReader
from medomni.core.timeline.predicates import Match, Predicate
from medomni.core.timeline.series import Floats, Ints, Mask
from medomni.core.timeline.shard import Shard, distinct_ids
from medomni.studio.build.plan.evaluate import Anchors
from medomni.studio.build.plan.nodes import CohortPlan, Hook, Quantity, Seek, Value, Window, walk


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
    return _run_together([plan], shard)[0]


def _run_together(plans: Sequence[CohortPlan], shard: Shard) -> list[Pool]:
    """Plans that begin alike take their common steps once."""
    verdicts: dict[tuple[int, Quantity], tuple[int, Mask]] = {}  # From one numbered state to the next.
    states = count()
    starts = {(plan.trigger, plan.pick): next(states) for plan in plans}
    pools = []
    for plan in plans:
        triggers = shard.series(plan.trigger).distinct()
        anchors = Anchors(shard, triggers if plan.pick == "all" else triggers.edges(last=plan.pick == "last"))
        attrition = [_left(plan.trigger_name, anchors)]
        state = starts[plan.trigger, plan.pick]
        for step in plan.steps:
            key = (state, step.condition)
            state, verdict = verdicts.get(key) or verdicts.setdefault(
                key, (next(states), anchors.quantity(step.condition) == 1)
            )
            anchors.keep(verdict)
            attrition.append(_left(step.name, anchors))
        outputs = {name: anchors.quantity(quantity) for name, quantity in plan.outputs}
        times = anchors.moment(plan.prediction_time)
        pools.append(Pool(anchors.triggers.owners, times, outputs, tuple(attrition)))
    return pools


def _left(step: str, anchors: Anchors) -> Left:
    owners = anchors.triggers.owners
    return Left(step, len(owners), int(np.count_nonzero(owners[1:] != owners[:-1])) + bool(len(owners)))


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


@dataclass(frozen=True)
class Outcome:
    """What several plans gave on one reading of a dataset."""

    pools: list[list[Pool]]  # By plan, then by shard.
    unmatched: frozenset[Match]  # Those that no row has a code for.
    scattered: dict[int, list[Path]]  # Subjects that are in several shards, against MEDS's rule.


def run_plans(plans: Sequence[CohortPlan], shards: Sequence[Path]) -> Outcome:
    """A subject in several shards is put together again, and counted in the first of them."""
    reader = _reader(plans)
    matched: set[Match] = set()

    def run(table: pa.Table, path: Path) -> list[Pool]:
        shard = Shard(table, path)
        matched.update([m for m in reader.matches if m not in matched and len(shard.rows_by_code(m))])
        return _run_together(plans, shard)

    def read_and_run(path: Path) -> tuple[list[Pool], Ints]:
        excerpt = reader.read(path, threads=len(shards) == 1)
        return run(excerpt.table, path), excerpt.subjects

    pools, subjects = zip(*in_parallel(read_and_run, shards), strict=True)
    by_shard = dict(zip(shards, pools, strict=True))
    scattered = _scattered(shards, subjects)
    for path, table in _regroup(reader, scattered):
        by_shard[path] = run(table, path)
    by_plan = [[by_shard[path][i] for path in shards] for i in range(len(plans))]
    return Outcome(by_plan, frozenset(reader.matches) - matched, scattered)


def run_plan(plan: CohortPlan, shards: Sequence[Path]) -> Pool:
    return merge(run_plans([plan], shards).pools[0])


def _reader(plans: Sequence[CohortPlan]) -> ExcerptReader:
    predicates: list[Predicate] = []
    optional = set()
    for node in walk(tuple(plans)):
        if isinstance(node, Predicate):
            predicates.append(node)
        elif isinstance(node, Value | Hook):
            optional.add("numeric_value")
        elif isinstance(node, Window | Seek):
            optional |= ({node.clock} & {"occurred_at"}) | ({"visit"} if node.same_visit else set())
    return ExcerptReader(predicates, optional)


def _scattered(shards: Sequence[Path], subjects: Sequence[Ints]) -> dict[int, list[Path]]:
    ids = np.sort(np.concatenate(subjects))
    repeated = ids[1:][ids[1:] == ids[:-1]]
    scattered: dict[int, list[Path]] = {}
    if len(repeated):
        for path, held in zip(shards, subjects, strict=True):
            for subject in held[np.isin(held, repeated)].tolist():
                scattered.setdefault(subject, []).append(path)
    return scattered


def _regroup(reader: ExcerptReader, scattered: dict[int, list[Path]]) -> Iterator[tuple[Path, pa.Table]]:
    """Each shard that holds a scattered subject, once such subjects' rows are moved to their first shard."""
    ids = np.array(sorted(scattered), np.int64)
    paths = sorted({path for held_in in scattered.values() for path in held_in})
    position = {path: i for i, path in enumerate(paths)}
    first = np.array([min(position[path] for path in scattered[subject]) for subject in ids.tolist()])
    moved: dict[int, list[pa.Table]] = {}
    for here in reversed(range(len(paths))):
        table = reader.read(paths[here]).table
        subjects = Shard(table).subjects
        found = np.searchsorted(ids[:-1], subjects)
        homes = np.where(ids[found] == subjects, first[found], here)
        for home in {here, *distinct_ids(homes).tolist()}:
            moved.setdefault(home, []).insert(0, table.filter(to_arrow(homes == home)))
        yield paths[here], pa.concat_tables(moved.pop(here), promote_options="permissive")
