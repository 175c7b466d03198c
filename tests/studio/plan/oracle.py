"""A cohort plan, run one anchor at a time. None is a missing moment or an undefined quantity."""

import hashlib
import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np

from medomni.studio.build.plan import nodes as n
from tests.core.timeline import oracle as kernel
from tests.core.timeline.oracle import Row, float32

HOUR = 3600 * 10**6
SUMMARIES = {
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "min": min,
    "max": max,
    "sum": sum,
    "product": math.prod,
    "mean": lambda values: sum(values) / len(values),
}


def as_datetime(microseconds):
    return datetime(1970, 1, 1) + timedelta(microseconds=microseconds)


def day_edge(microseconds, last):
    moment = as_datetime(microseconds)
    if f"{moment:%T}" != "23:59:59" and moment.time() != datetime.min.time():
        return microseconds
    edge = datetime.combine(moment.date(), (datetime.max if last else datetime.min).time())
    return (edge - as_datetime(0)) // timedelta(microseconds=1)


@dataclass
class Anchor:
    record: list[Row]
    trigger: Row
    now: int | None = None
    horizon: int | None = None

    def moment(self, node):
        match node:
            case n.Trigger():
                return self.trigger.time
            case n.Now():
                return self.trigger.time if self.now is None else self.now
            case n.Horizon():
                return self.moment(n.Now()) if self.horizon is None else self.horizon
            case n.Reached():
                at, by = self.moment(node.origin), self.moment(node.by)
                return at if None not in (at, by) and at <= by else None
            case n.Onset():
                return next((time for time, value in self.tried(node.trial) if value == 1), None)
            case n.Shift():
                origin = self.moment(node.origin)
                return None if origin is None else origin + node.microseconds
            case n.Seek():
                return self.seek(node)[0]
            case n.Closing():
                time, row = self.seek(node.found)
                if time is None:
                    return None
                visits = (row.visit, self.trigger.visit)
                is_apart = node.is_paired if None in visits else visits[0] != visits[1]
                openers = kernel.events(node.opener, self.record, "time")
                is_later = any(self.trigger.time < at < day_edge(time, last=False) for at, _ in openers)
                return None if is_apart and is_later else time
            case n.Handover():
                opened, closed = (
                    sum(at < self.trigger.time for at, _ in kernel.events(events, self.record, "time"))
                    for events in (node.opener, node.closer)
                )
                return self.trigger.time + (opened > closed)
            case n.DayEdge():
                return None if (origin := self.moment(node.origin)) is None else day_edge(origin, node.last)
            case n.Clip():
                unbounded = 2**63 - 1 if node.earlier else 1 - 2**63
                origin = unbounded if node.origin is None else self.moment(node.origin)
                limit = self.moment(node.limit)
                return origin if None in (origin, limit) else (min if node.earlier else max)(origin, limit)
        raise AssertionError(node)

    def tried(self, trial):
        window = trial.window
        if isinstance(trial.at, int):
            start, end = self.moment(window.start), self.moment(window.end)
            every = [] if None in (start, end) else range(start, end + 1)
            times = [(time, None) for time in every if (time - self.trigger.time) % trial.at == 0]
            times = kernel.within(times, start, end, window.start_inclusive, window.end_inclusive)
        else:
            times = self.events(trial.at, window) or []
        horizon = trial.horizon and self.moment(trial.horizon)
        return [
            (time, Anchor(self.record, self.trigger, time, horizon).quantity(trial.part))
            for time in sorted({time for time, _ in times})
        ]

    def rate(self, node):
        def valued(window):
            found = self.events(node.total.predicate, window) or []
            return [time for time, row in found if kernel.value_of(row) is not None]

        window = node.total.window
        if not (times := valued(window)):
            return None
        since = valued(replace(window, start=node.since, start_inclusive=True, end=None))
        covered = times[-1] - max((time for time in since if time < times[0]), default=times[0] - HOUR)
        is_fit = node.least <= covered < (node.under or math.inf)
        return self.quantity(node.total) * HOUR / covered if is_fit else None

    def repeats(self, repeat):
        ends = [end for end in map(self.moment, repeat.ends) if end is not None]
        times = (self.trigger.time + lag for lag in range(repeat.first, repeat.last + 1, repeat.every))
        return [replace(self, now=time) for time in times if all(time < end for end in ends)]

    def seek(self, node):
        ends = (node.origin, None) if node.forward else (None, node.origin)
        window = n.Window(*ends, node.inclusive, node.inclusive, node.clock, node.same_visit)
        return (self.events(node.predicate, window) or [(None, None)])[0 if node.forward else -1]

    def events(self, predicate, window):
        if any(bound is not None and self.moment(bound) is None for bound in (window.start, window.end)):
            return None
        if window.same_visit and self.trigger.visit is None:
            return None
        record = [row for row in self.record if row.visit == self.trigger.visit or not window.same_visit]
        start, end = (bound and self.moment(bound) for bound in (window.start, window.end))
        found = kernel.events(predicate, record, window.clock)
        return kernel.within(found, start, end, window.start_inclusive, window.end_inclusive)

    def quantity(self, node):
        match node:
            case n.Constant():
                return node.value
            case n.Count():
                found = self.events(node.predicate, node.window)
                return None if found is None else len(found)
            case n.Value():
                found = self.events(node.predicate, node.window) or []
                if node.known_by:
                    by = self.moment(node.known_by)
                    found = [
                        (at, row)
                        for at, row in found
                        if by is not None and (row.time is None or row.time <= by)
                    ]
                return kernel.summarise(found, node.summary)
            case n.Across():
                values = [float32(value) for _, value in self.tried(node.trial) if value is not None]
                return SUMMARIES[node.summary](values) if values else None
            case n.Elapsed():
                start, end = self.moment(node.start), self.moment(node.end)
                return None if None in (start, end) else (end - start) / node.unit
            case n.Rate():
                return self.rate(node)
            case n.Combined():
                values = [value for value in map(self.quantity, node.parts) if value is not None]
                needed = len(node.parts) if node.how in ("sum", "product") else 1
                return SUMMARIES[node.how](values) if len(values) >= needed else None
            case n.Logistic():
                x = self.quantity(node.log_odds)
                return None if x is None else (1 + np.tanh(x / 2)) / 2
            case n.Bands():
                if self.quantity(node.quantity) is None:
                    return None
                for band in node.bands:
                    if all(self.quantity(n.Compare(node.quantity, *limit)) for limit in band.limits):
                        return band.then
                return node.otherwise
            case n.Difference():
                left, right = self.quantity(node.left), self.quantity(node.right)
                return None if None in (left, right) else left - right
            case n.Change():
                values = [self.quantity(node.later), self.quantity(node.baseline)]
                if None in values:
                    return None
                later, baseline = (float(str(np.float32(value))) for value in values)
                if node.relative and baseline <= 0:
                    return None
                change = later / baseline if node.relative else later - baseline
                size = abs(change) if node.relative else max(abs(later), abs(baseline))
                if not size or (later.is_integer() and baseline.is_integer()):
                    return change
                five_digits = round(change, 4 - Decimal(size).adjusted())
                return five_digits if abs(five_digits - change) <= size / 2**21 else change
            case (
                n.BaselinePart() | n.Bounded()
            ):  # These rows hold no bound; test_bounds.py has an oracle for those.
                return self.quantity(node.part)
            case n.LeftOpen():
                return 0
            case n.Compare():
                if (value := self.quantity(node.quantity)) is None:
                    return None
                a, b = float32(value), float32(node.threshold)
                return {"<": a < b, "<=": a <= b, "==": a == b, "!=": a != b, ">=": a >= b, ">": a > b}[
                    node.operator
                ]
            case n.Bins():
                value = self.quantity(node.quantity)
                return None if value is None else sum(float32(value) >= float32(edge) for edge in node.edges)
            case n.All():
                values = [self.quantity(part) for part in node.parts]
                return 0 if 0 in values else None if None in values else 1
            case n.Some():
                values = [self.quantity(part) for part in node.parts]
                return 1 if 1 in values else None if None in values else 0
            case n.Not():
                return None if (value := self.quantity(node.part)) is None else not value
            case n.Defined():
                return self.quantity(node.part) is not None
            case n.Occurs():
                at, by = self.moment(node.moment), self.moment(node.by or node.moment)
                return at is not None and by is not None and at <= by
            case n.Cases():
                for test, value in node.cases:
                    if (truth := self.quantity(test)) != 0:
                        return None if truth is None else self.quantity(value)
                return self.quantity(node.otherwise)
            case n.Sampled():
                digest = hashlib.sha256(f"{node.salt}|{self.trigger.subject_id}".encode()).hexdigest()
                return int(digest[:16], 16) / 16**16 < node.fraction
            case n.Hook():
                return self.hook(node)
        raise AssertionError(node)

    def hook(self, node):
        timed, at = self.events(node.match, node.window), self.moment(node.at)
        if timed is None or at is None:
            return None
        static = [(None, row) for _, row in self.events(node.match, n.Window(clock="static"))]
        timed = [] if node.window.clock == "static" else [(as_datetime(time), row) for time, row in timed]
        seen = [
            n.Event(time, row.code, None if kernel.value_of(row) is None else row.numeric_value)
            for time, row in static + timed
        ]
        return node.function(seen, as_datetime(at))


def run(plan, rows):
    """The surviving (subject, prediction time, outputs), and the (anchors, subjects) left by each step."""
    anchors = []
    for subject in sorted({row.subject_id for row in rows}):
        record = [row for row in rows if row.subject_id == subject]
        triggers = {}
        for time, row in kernel.events(plan.trigger, record, "time"):
            triggers.setdefault(time, row)
        own = [Anchor(record, row) for row in triggers.values()]
        anchors += {"all": own, "first": own[:1], "last": own[-1:]}[plan.pick]
    stages = [
        [each for anchor in anchors for each in anchor.repeats(plan.repeat)] if plan.repeat else anchors
    ]
    for step in plan.steps:
        stages.append([anchor for anchor in stages[-1] if anchor.quantity(step.condition) == 1])
    results = [
        (a.trigger.subject_id, a.moment(plan.prediction_time), [a.quantity(node) for _, node in plan.outputs])
        for a in stages[-1]
    ]
    return results, [(len(stage), len({a.trigger.subject_id for a in stage})) for stage in stages]
