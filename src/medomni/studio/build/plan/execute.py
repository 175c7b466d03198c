"""Runs a cohort plan over shards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from medomni.core import cluster
from medomni.core.errors import MedOmniError
from medomni.core.timeline.arrays import take
from medomni.core.timeline.excerpt import ExcerptReader
from medomni.core.timeline.portions import Span, portions
from medomni.core.timeline.predicates import Match, Predicate
from medomni.core.timeline.series import Floats, Ints, Mask, distinct_ids, run_starts
from medomni.core.timeline.shard import Shard
from medomni.studio.build.plan.bounds import TEXT, read_by_value
from medomni.studio.build.plan.evaluate import Anchors
from medomni.studio.build.plan.gaps import read_by_visit, unread_rows, visitless_rows
from medomni.studio.build.plan.nodes import (
    Bounded,
    Closing,
    CohortPlan,
    Hook,
    LeftOpen,
    Quantity,
    Seek,
    Value,
    Window,
    walk,
)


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


def first_anchors(plan: CohortPlan, shard: Shard) -> Anchors:
    """The anchors before any step."""
    triggers = shard.series(plan.trigger).distinct()
    anchors = Anchors(shard, triggers if plan.pick == "all" else triggers.edges(last=plan.pick == "last"))
    return anchors.repeated(plan.repeat) if plan.repeat else anchors


def run_on_shard(plan: CohortPlan, shard: Shard) -> Pool:
    return _run_together([plan], shard)[0]


def _run_together(plans: Sequence[CohortPlan], shard: Shard, left_out: Ints | None = None) -> list[Pool]:
    """Run several plans on one shard. Those that begin alike take their common steps once."""
    verdicts: dict[tuple[int, Quantity], tuple[int, Mask]] = {}  # From one numbered state to the next.
    states = count()
    starts = {(plan.trigger, plan.pick, plan.repeat): next(states) for plan in plans}
    pools = []
    for plan in plans:
        anchors = first_anchors(plan, shard)
        if left_out is not None:
            anchors.keep(~_among(anchors.triggers.owners, left_out))
        attrition = [_left(plan.trigger_name, anchors)]
        state = starts[plan.trigger, plan.pick, plan.repeat]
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
    return Left(step, len(owners), len(run_starts(owners)))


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

    pools: list[list[Pool]]  # By plan, then by portion of the subjects.
    unmatched: frozenset[Match]  # Those that no row has a code for.
    unmet: frozenset[Match]  # Those that no row passes, for its code or for another of their tests.
    subjects: dict[Path, Ints]  # Of each shard.
    with_gaps: Ints  # The subjects with a row that lacks the number, or the visit, that a plan reads of it.

    @cached_property
    def scattered(self) -> dict[int, list[Path]]:
        """Subjects that are in several shards, against MEDS's rule."""
        repeated = _repeated(self.subjects.values())
        scattered: dict[int, list[Path]] = {}
        for path, held in self.subjects.items() if len(repeated) else ():
            for subject in held[_among(held, repeated)].tolist():
                scattered.setdefault(subject, []).append(path)
        return scattered


class _Found(NamedTuple):
    pools: list[Pool]
    matched: set[Match]
    met: set[Match]
    with_gaps: Ints


class _Part(NamedTuple):
    found: _Found
    subjects: list[Ints]  # Of each span.
    left_out: Ints  # Subjects that may have rows in other portions too.
    their_rows: pa.Table


def run_plans(plans: Sequence[CohortPlan], shards: Sequence[Path], *, shared: Path | None = None) -> Outcome:
    """Run plans on one reading of a dataset.

    A subject's rows are put together wherever they lie.

    Given `shared`, a folder as `cluster.executor` needs it, the work goes to the scheduler in force.
    """
    reader, work = _reader(plans), portions(shards)
    spread = partial(cluster.spread, shared=shared) if shared else cluster.on_threads

    def run(chosen: Iterable[int], parted: Ints) -> dict[int, _Part]:
        # The largest first, or one core would end on it while the others wait.
        order = sorted(chosen, key=lambda i: -sum(span.rows for span in work[i]))
        one = partial(_run_portion, plans, reader, parted=parted, threads=len(work) == 1)
        return dict(zip(order, spread(one, [work[i] for i in order]) if order else (), strict=True))

    first = run(range(len(work)), np.arange(0))
    parts = [first[i] for i in range(len(work))]
    # MEDS keeps a subject's rows together, so only a cut can part them. Other data needs a second reading.
    held = [distinct_ids(np.concatenate(part.subjects)) for part in parts]
    parted = _repeated(held)
    wrong = [i for i, ids in enumerate(held) if not _among(ids[_among(ids, parted)], parts[i].left_out).all()]
    for i, part in run(wrong, parted).items():
        parts[i] = part
    found = [part.found for part in parts]
    if rest := [part.their_rows for part in parts if len(part.their_rows)]:
        found.append(_run_table(plans, reader, _joined(rest)))
    subjects: dict[Path, list[Ints]] = {path: [] for path in shards}
    for spans, part in zip(work, parts, strict=True):
        for span, ids in zip(spans, part.subjects, strict=True):
            subjects[span.path].append(ids)
    return Outcome(
        [[each.pools[i] for each in found] for i in range(len(plans))],
        frozenset(reader.matches).difference(*(each.matched for each in found)),
        frozenset(reader.matches).difference(*(each.met for each in found)),
        {path: distinct_ids(np.concatenate(ids)) for path, ids in subjects.items()},
        distinct_ids(np.concatenate([each.with_gaps for each in found])),
    )


def _run_portion(
    plans: Sequence[CohortPlan], reader: ExcerptReader, spans: list[Span], parted: Ints, *, threads: bool
) -> _Part:
    excerpts = [reader.read(span, threads=threads) for span in spans]
    at_cuts = np.array([subject for excerpt in excerpts for subject in excerpt.at_cuts], np.int64)
    left_out, subjects = np.sort(np.append(parted, at_cuts)), [excerpt.subjects for excerpt in excerpts]
    table = _joined([excerpt.table for excerpt in excerpts])
    del excerpts
    rest = take(table, np.flatnonzero(_among(Shard(table).subjects, left_out)))
    return _Part(_run_table(plans, reader, table, left_out), subjects, left_out, rest)


def _run_table(
    plans: Sequence[CohortPlan], reader: ExcerptReader, table: pa.Table, left_out: Ints | None = None
) -> _Found:
    shard = Shard(table)
    pools = _run_together(plans, shard, left_out)
    matched = {match for match in reader.matches if len(shard.rows_by_code(match))}
    met = {match for match in matched if len(shard.rows(match))}
    gaps = unread_rows(shard, read_by_value(tuple(plans))), visitless_rows(shard, read_by_visit(tuple(plans)))
    return _Found(pools, matched, met, distinct_ids(shard.subjects[np.concatenate(gaps)]))


def _joined(tables: Sequence[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive").combine_chunks()
    except pa.ArrowException as error:
        raise MedOmniError(f"The shards' columns differ in type ({error}). Mend the dataset's ETL.") from None


def _among(ids: Ints, sorted_ids: Ints) -> Mask:
    if len(sorted_ids) <= 2:
        return reduce(np.logical_or, (ids == one for one in sorted_ids), np.zeros(len(ids), bool))
    found: Mask = sorted_ids[np.searchsorted(sorted_ids[:-1], ids)] == ids
    return found


def _repeated(groups: Iterable[Ints]) -> Ints:
    ids = np.sort(np.concatenate(list(groups)))
    return distinct_ids(ids[1:][ids[1:] == ids[:-1]])


def columns_read(plan: CohortPlan) -> set[str]:
    return _reader([plan]).columns


def _reader(plans: Sequence[CohortPlan]) -> ExcerptReader:
    predicates: list[Predicate] = []
    optional = set()
    for node in walk(tuple(plans)):
        if isinstance(node, Predicate):
            predicates.append(node)
        elif isinstance(node, Value | Hook):
            optional.add("numeric_value")
        elif isinstance(node, Bounded | LeftOpen):
            optional |= {"numeric_value", TEXT}
        elif isinstance(node, Closing):
            optional.add("visit")
        elif isinstance(node, Window | Seek):
            optional |= ({node.clock} & {"occurred_at"}) | ({"visit"} if node.same_visit else set())
    return ExcerptReader(predicates, optional)
