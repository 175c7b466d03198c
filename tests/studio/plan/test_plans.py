import random
import zlib
from dataclasses import replace
from typing import get_args
from unittest import mock

import numpy as np
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

from medomni.core.timeline import portions
from medomni.core.timeline.predicates import AllOf, AnyEvent, AnyOf, Match, Predicate, RecordEdge
from medomni.core.timeline.series import NO_TIME
from medomni.core.timeline.shard import Shard
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.execute import merge, run_on_shard, run_plans
from tests.core.timeline import strategies
from tests.core.timeline.oracle import Row, table
from tests.studio.plan import oracle

COMBINATIONS = ["sum", "product", "max", "min", "first"]


def digest_of_all_it_sees(events, at):
    return zlib.crc32(repr((list(events), at)).encode()) % 1000 or None


class Plans(random.Random):
    """Random plans. Drawing them node by node through Hypothesis costs far more than running them."""

    def flip(self, chance=0.5):
        return self.random() < chance

    def several(self, make, depth, least=0):
        return tuple(make(depth - 1) for _ in range(self.randint(least, 3)))

    def match(self):
        low = self.choice([None, None, 1.1, 1.3])
        return Match(
            tuple(self.sample(strategies.CODES, self.randint(1, 3))), low=low, low_inclusive=self.flip()
        )

    def predicate(self, depth=1):
        if depth and self.flip(0.25):
            return self.choice([AllOf, AnyOf])(self.several(self.predicate, depth, least=2))
        return self.match() if self.flip(0.9) else self.choice([AnyEvent(), RecordEdge(self.flip())])

    def moment(self, depth=2):
        if not depth or self.flip(0.3):
            return self.choice([n.Trigger(), n.Trigger(), n.Now(), n.Horizon()])
        if self.flip(0.1):
            return n.Handover(self.match(), self.match())
        if self.flip(0.1):
            return n.Reached(self.moment(depth - 1), self.moment(depth - 1))
        if self.flip():
            return n.Shift(self.moment(depth - 1), self.randint(-2, 3))
        if self.flip(0.1):
            return n.DayEdge(self.moment(depth - 1), self.flip())
        origin = self.moment(depth - 1) if self.flip(0.8) else None
        clock = self.choice(["time", "occurred_at"])
        seek = n.Seek(origin, self.predicate(), self.flip(), self.flip(), clock, self.flip(0.2))
        if self.flip(0.3):
            return n.Closing(replace(seek, predicate=self.match()), self.predicate(), self.flip())
        return seek

    def window(self):
        if self.flip(0.1):
            return n.Window(clock="static")
        start, end = (self.moment() if self.flip(0.7) else None for _ in range(2))
        start = n.Clip(start, self.moment(), earlier=False) if self.flip(0.1) else start
        end = n.Clip(end, self.moment(), earlier=True) if self.flip(0.1) else end
        return n.Window(
            start, end, self.flip(), self.flip(), self.choice(["time", "occurred_at"]), self.flip(0.25)
        )

    def trial(self, part):
        horizon = n.Now() if n.Horizon() in list(n.walk(part)) else None
        if self.flip():
            return n.CompiledTrial(part, self.match(), replace(self.window(), same_visit=False), horizon)
        start, end = (n.Shift(self.choice([n.Trigger(), n.Now()]), self.randint(-4, 4)) for _ in range(2))
        end = self.choice([end, end, n.Reached(end, n.Now())])
        return n.CompiledTrial(
            part, self.randint(1, 3), n.Window(start, end, self.flip(), self.flip()), horizon
        )

    def rate(self):
        total = n.Value(self.match(), self.window(), "sum")
        return n.Rate(total, self.choice([None, self.moment()]), self.randint(0, 2), self.choice([None, 4]))

    def band(self, _):
        limits = self.sample([("<", 1.3), ("<=", 1.3), (">", 0), (">=", 1.1)], self.randint(1, 2))
        return n.CompiledBand(tuple(limits), self.randint(0, 4))

    def number(self, depth):
        leaves = [
            lambda: n.Count(self.predicate(), self.window()),
            lambda: n.Value(self.match(), self.window(), self.choice(strategies.SUMMARIES)),
            lambda: n.Hook(digest_of_all_it_sees, self.match(), self.window(), self.moment()),
            lambda: n.Constant(self.choice(strategies.NUMBERS)),
            lambda: n.Elapsed(self.moment(), self.moment(), 2),
            self.rate,
        ]
        branches = [
            lambda: n.Across(
                self.trial(self.number(depth - 1)), self.choice(["first", "last", "min", "max"])
            ),
            lambda: n.Elapsed(n.Now(), n.Onset(self.trial(self.truth(depth - 1))), 1),
            lambda: n.Combined(self.several(self.number, depth, 1), self.choice(COMBINATIONS)),
            lambda: n.Bands(self.number(depth - 1), self.several(self.band, 0, 1), 7),
            lambda: n.Logistic(self.number(depth - 1)),
            lambda: n.Difference(self.number(depth - 1), self.number(depth - 1)),
            lambda: n.Change(self.number(depth - 1), self.number(depth - 1), self.flip()),
            lambda: self.choice([n.BaselinePart, n.Bounded])(self.number(depth - 1)),
            lambda: n.Bins(self.number(depth - 1), (0, 1.1, 1.3)),
            lambda: n.Cases(self.several(lambda d: (self.truth(d), self.number(d)), depth), self.number(0)),
        ]
        return self.choice(leaves + branches * (depth > 0))()

    def truth(self, depth):
        symbol = self.choice(["<", "<=", "==", "!=", ">=", ">"])
        leaves = [
            *[lambda: n.Compare(self.number(depth - 1), symbol, self.choice(strategies.NUMBERS))] * 2,
            lambda: n.Defined(self.number(depth - 1)),
            lambda: n.Occurs(self.moment(), self.choice([None, self.moment()])),
            lambda: n.Sampled(str(self.random()), 0.7),
        ]
        branches = [
            lambda: n.All(self.several(self.truth, depth)),
            lambda: n.Some(self.several(self.truth, depth)),
            lambda: n.LeftOpen(self.number(depth - 1)),
            lambda: n.Not(self.truth(depth - 1)),
        ]
        return self.choice(leaves + branches * (depth > 0))()

    def plan(self):
        steps = tuple(n.Step(str(i), self.truth(1)) for i in range(self.choice([0, 0, 1, 2])))
        outputs = tuple((str(i), make(2)) for i, make in enumerate([self.number, self.truth] * 2))
        pick = self.choice(["all", "all", "first", "last"])
        if self.flip():
            return n.CohortPlan("trigger", self.predicate(), self.moment(), steps, outputs, pick)
        following = n.Seek(n.Trigger(), trigger := self.predicate(), forward=True, inclusive=False)
        ends = (following, *self.several(self.moment, 3)[:1])
        repeat = n.Repeat(self.randint(0, 2), self.randint(1, 2), self.randint(2, 5), ends)
        return n.CohortPlan("trigger", trigger, n.Now(), steps, outputs, pick, repeat)


plans = st.integers(0, 10**6).map(lambda seed: Plans(seed).plan())


def as_oracle_gives(pool):
    results = [
        (
            subject,
            None if time == NO_TIME else time,
            [None if np.isnan(v[i]) else v[i] for v in pool.outputs.values()],
        )
        for i, (subject, time) in enumerate(
            zip(pool.subjects.tolist(), pool.prediction_times.tolist(), strict=True)
        )
    ]
    return results, [(left.anchors, left.subjects) for left in pool.attrition]


@settings(max_examples=300)
@given(strategies.rows, plans)
def test_every_node_agrees_with_the_oracle(rows, plan):
    assert as_oracle_gives(run_on_shard(plan, Shard(table(rows)))) == oracle.run(plan, rows)


@settings(max_examples=200)
@given(strategies.rows, st.integers(0, 10**6))
def test_values_that_were_known_by_a_moment_agree_with_the_oracle(rows, seed):
    make = Plans(seed)
    window, by = replace(make.choice([n.Window(), make.window()]), clock="occurred_at"), make.moment()
    outputs = tuple((one, n.Value(make.match(), window, one, by)) for one in strategies.SUMMARIES)
    plan = n.CohortPlan("t", make.match(), n.Trigger(), outputs=outputs)
    assert as_oracle_gives(run_on_shard(plan, Shard(table(rows)))) == oracle.run(plan, rows)


def test_the_generator_reaches_every_node():
    reached = {type(node) for seed in range(30) for node in n.walk(Plans(seed).plan())}
    assert reached >= {*get_args(n.Quantity), *get_args(n.Moment), *get_args(Predicate)}


@settings(max_examples=150)
@given(strategies.rows, plans, st.integers(1, 4), st.sampled_from([4, 15, 1000]), st.booleans())
def test_files_agree_with_the_oracle_wherever_they_are_cut(
    tmp_path_factory, rows, plan, shards, size, together
):
    rows = sorted(rows, key=lambda row: -row.subject_id) if together else rows
    paths = [tmp_path_factory.getbasetemp() / f"cut-{i}.parquet" for i in range(shards)]
    for i, path in enumerate(paths):
        pq.write_table(table(rows[len(rows) * i // shards : len(rows) * (i + 1) // shards]), path, 3)
    results, attrition = oracle.run(plan, rows)
    results.sort(key=lambda result: (result[0], result[1] is not None, result[1] or 0))
    with mock.patch.object(portions, "PORTION_ROWS", size):
        outcome = run_plans([plan], paths)
    assert as_oracle_gives(merge(outcome.pools[0])) == (results, attrition)


@settings(max_examples=60)
@given(strategies.rows, strategies.rows, st.integers(0, 10**6))
def test_the_future_changes_no_window_that_ends_by_the_trigger(rows, others, seed):
    make = Plans(seed)
    window = n.Window(None, n.Trigger(), same_visit=make.flip())
    outputs = (("n", n.Count(make.match(), window)), ("v", n.Value(make.match(), window, "mean")))
    plan = n.CohortPlan("t", Match(("T",)), n.Trigger(), outputs=outputs)
    past = [Row(s, 2, "T", visit=7) for s in strategies.SUBJECTS] + [r for r in rows if (r.time or 0) <= 2]
    future = [row for row in others if (row.time or 0) > 2]
    before, after = (as_oracle_gives(run_on_shard(plan, Shard(table(r)))) for r in (past, future + past))
    assert before == after


def test_plans_share_a_reading_and_report_codes_that_no_row_has(tmp_path):
    pq.write_table(table([Row(1, 0, "A", 1.0), Row(2, 0, "B")]), tmp_path / "0.parquet")
    absent, never_high = Match(("C",)), Match(("A",), low=5)
    plan = n.CohortPlan("t", Match(("B",)), n.Trigger())
    others = [replace(plan, trigger=trigger) for trigger in (absent, never_high)]
    outcome = run_plans([plan, *others], [tmp_path / "0.parquet"])
    assert [pools[0].subjects.tolist() for pools in outcome.pools] == [[2], [], []]
    assert (outcome.unmatched, outcome.unmet) == ({absent}, {absent, never_high})


@settings(max_examples=30)
@given(strategies.rows, plans, st.integers(0, 10**6))
def test_plans_with_steps_in_common_do_not_disturb_each_other(tmp_path_factory, rows, plan, seed):
    path = tmp_path_factory.getbasetemp() / "shared.parquet"
    pq.write_table(table(rows), path)
    a, b = (n.Step("", Plans(seed + i).truth(1)) for i in range(2))
    alike = [
        replace(plan, steps=steps, pick=pick) for steps in [(a,), (a, b), (b, a)] for pick in ("all", "last")
    ]
    together = [as_oracle_gives(pools[0]) for pools in run_plans(alike, [path]).pools]
    assert together == [oracle.run(plan, rows) for plan in alike]
