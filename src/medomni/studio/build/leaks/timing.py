"""Checks that labels lie after T, and that patients were eligible on what was known at T."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from medomni.core.loading.after_death import DEATH
from medomni.core.timeline.predicates import Match
from medomni.core.timeline.series import Floats
from medomni.studio.build.cohorts.evidence import as_shard
from medomni.studio.build.cohorts.other_futures import is_decided_by_t
from medomni.studio.build.leaks.records import IS_KNOWN, TEXTS
from medomni.studio.build.leaks.subject import Checked, NotApplicable
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.evaluate import Anchors
from medomni.studio.build.plan.execute import columns_read, first_anchors, run_on_shard

_LATER = "known after T"


def _sampled(checked: Checked) -> Iterator[tuple[pl.DataFrame, Anchors]]:
    """In parts: one sampled anchor for each subject, and their events, with each subject's T beside them."""
    plan = checked.task.plan
    for chosen, records in checked.records.whole(without=TEXTS - columns_read(plan)):
        events = records.with_columns((~IS_KNOWN).alias(_LATER)).collect()
        anchors = first_anchors(plan, as_shard(events))
        found = pl.DataFrame(
            {"subject": anchors.triggers.owners, "time": anchors.moment(plan.prediction_time)}
        )
        anchors.keep(
            found.to_struct().is_in(chosen.select("subject", "time").to_struct().implode()).to_numpy()
        )
        yield events, anchors


def _only_later(node: object) -> object:
    return replace(node, columns=(*node.columns, (_LATER, "true"))) if isinstance(node, Match) else None


def _without_the_past(t: n.Moment, node: object) -> object:
    """Counts and values lose the events that were known by T. A baseline is meant to read them.

    A trial or a rate loses its times up to T, and may look back from the others.
    """

    def later(window: n.Window) -> n.Window:
        return replace(window, start=n.Clip(window.start, n.Shift(t, int(window.start_inclusive)), False))

    if isinstance(node, n.BaselinePart):
        return node
    if isinstance(node, n.CompiledTrial):
        return replace(node, window=later(node.window))
    if isinstance(node, n.Rate):
        return replace(node, total=replace(node.total, window=later(node.total.window)))
    if isinstance(node, n.Count | n.Value):
        return replace(node, predicate=n.rewritten(node.predicate, _only_later))
    return None


def _agree(one: Floats, other: Floats) -> bool:
    return np.array_equal(one, other, equal_nan=True)


def label_is_open_at_t(checked: Checked) -> Iterator[str]:
    """Takes away the label's events that were known by T. If an answer changes, T was too late."""
    if checked.is_hidden_fact:
        raise NotApplicable("it is a hidden-fact task")
    decided = {}
    for _, anchors in _sampled(checked):
        for name, label in checked.task.answers:
            hooks = {node for node in n.walk(label) if isinstance(node, n.Hook)}
            without = anchors.quantity(
                n.rewritten(label, partial(_without_the_past, checked.task.plan.prediction_time))
            )
            if not _agree(anchors.quantity(label), without) or any(
                is_decided_by_t(h, anchors) for h in hooks
            ):
                decided[name] = (
                    f"For some patients {name} is decided by events known at T. Leave them out with a "
                    "requirement, or start its window with `from: T`; to compare with a baseline, use a "
                    "`change` rule. Or set `hidden_fact: true`, so that its events are guarded."
                )
    yield from decided.values()


def _rests_on_the_future(checked: Checked) -> bool:
    """Whether some answer changes if what happened after T is taken away."""
    for events, anchors in _sampled(checked):
        is_future = pl.coalesce("occurred_at", "time").cast(pl.Int64) > pl.col("T")
        past = events.with_columns(code=pl.when(is_future).then(pl.lit("")).otherwise("code"))
        then = replace(anchors, shard=as_shard(past))
        if not all(
            _agree(anchors.quantity(label), then.quantity(label)) for _, label in checked.task.answers
        ):
            return True
    return False


def eligible_at_t(checked: Checked) -> Iterator[str]:
    """Runs the plan again on records that end at T, without the steps that declare a later window."""
    task, is_aces = checked.task, bool(checked.task.definition.cohort.aces)
    by_t, dead, lost = replace(task.plan, steps=task.steps_by_t, outputs=()), 0, 0
    for anchors, known in checked.records.known(without=TEXTS - columns_read(by_t)):
        dead += len(known.filter(code=DEATH))
        if not is_aces:
            pool = run_on_shard(by_t, as_shard(known))
            found = set(zip(pool.subjects.tolist(), pool.prediction_times.tolist(), strict=True))
            lost += len(set(anchors.select("subject", "time").iter_rows()) - found)
    if dead:
        yield "A patient was known to be dead at T. Require `none: {codes: MEDS_DEATH}`."
    if task.plan.pick == "last" and (not checked.is_hidden_fact or _rests_on_the_future(checked)):
        yield (
            "Which anchor is the last is known only afterwards: it has no return, and every death. "
            "Use `pick: first` or `pick: all`."
        )
    if lost:
        yield f"{lost} patients qualify only by what became known after T."
