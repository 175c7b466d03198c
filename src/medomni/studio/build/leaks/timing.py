"""Checks that labels lie after T, and that patients were eligible on what was known at T."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from medomni.core.timeline.predicates import Match
from medomni.core.timeline.shard import Shard
from medomni.studio.build.leaks.subject import Checked, NotApplicable
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.evaluate import Anchors
from medomni.studio.build.plan.execute import run_on_shard


def _shard(events: pl.DataFrame) -> Shard:
    return Shard(events.to_arrow(compat_level=pl.CompatLevel.oldest()))


def _is_known(anchors: pl.DataFrame) -> pl.Expr:
    """For anchors that each have a subject of their own."""
    t = pl.col("subject_id").replace_strict(anchors["subject"], anchors["time"], default=None)
    return (pl.col("time").cast(pl.Int64) <= t).fill_null(True)


def label_is_open_at_t(checked: Checked) -> Iterator[str]:
    """Takes away the label's events that were known by T. If an answer changes, T was too late."""
    if checked.task.definition.template.hidden_fact:
        raise NotApplicable("it is a hidden-fact task")
    plan = checked.task.plan
    for _, sampled, events in checked.sample_events():
        anchors, whole = sampled.unique("subject", keep="first"), _shard(events)
        everyone = Anchors(whole, whole.series(plan.trigger).distinct())
        found = pl.DataFrame(
            {"subject": everyone.triggers.owners, "time": everyone.moment(plan.prediction_time)}
        )
        everyone.keep(
            found.to_struct().is_in(anchors.select("subject", "time").to_struct().implode()).to_numpy()
        )
        known = events.select(_is_known(anchors)).to_series().to_numpy()
        for name, label in plan.outputs[: len(checked.task.targets)]:
            counted = [node.predicate for node in n.walk(label) if isinstance(node, n.Count | n.Value)]
            counted += [node.match for node in n.walk(label) if isinstance(node, n.Hook)]
            read = np.zeros(len(events), bool)
            for match in n.walk(tuple(counted)):
                if isinstance(match, Match):
                    read[whole.rows(match)] = True
            blanked = events.with_columns(
                code=pl.when(pl.Series(read & known)).then(pl.lit("")).otherwise("code")
            )
            without = Anchors(_shard(blanked), everyone.triggers).quantity(label)
            if not np.array_equal(everyone.quantity(label), without, equal_nan=True):
                yield (
                    f"For some patients {name} is decided by events known at T. "
                    "Start its window with `from: T`, "
                    "or set `hidden_fact: true` so that they are guarded."
                )


def eligible_at_t(checked: Checked) -> Iterator[str]:
    """Runs the plan again on records that end at T, without the steps that declare a later window."""
    task, anchors = checked.task, checked.anchors.unique("subject", keep="first")
    events = checked.table.scan(anchors["subject"].to_list()).collect().filter(_is_known(anchors))
    if (events["code"] == "MEDS_DEATH").any():
        yield "A patient was known to be dead at T. Require `none: {codes: MEDS_DEATH}`."
    if task.definition.cohort.aces:
        return
    if task.plan.pick == "last" and not task.definition.template.hidden_fact:
        yield (
            "Which anchor is the last is known only afterwards: it has no return, and every death. "
            "Use `pick: first` or `pick: all`."
        )
    pool = run_on_shard(replace(task.plan, steps=task.steps_by_t, outputs=()), _shard(events))
    found = set(zip(pool.subjects.tolist(), pool.prediction_times.tolist(), strict=True))
    if lost := len(set(anchors.iter_rows()) - found):
        yield f"{lost} patients qualify only by what became known after T."
