"""Computes the moments and quantities of a plan for the anchors of one shard."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from medomni.core.files import stable_rank
from medomni.core.timeline.days import day_edge
from medomni.core.timeline.lazy import lazy
from medomni.core.timeline.predicates import Predicate
from medomni.core.timeline.series import EARLIEST, NO_TIME, Floats, Ints, Mask, Series, Windows
from medomni.core.timeline.shard import NO_VISIT, Shard
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.bounds import Bounds, read_by_value

_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def _undefined_where(undefined: Mask, values: Mask | Ints | Floats) -> Floats:
    return np.where(undefined, np.nan, values)


def _as_written(values: NDArray[np.floating]) -> Floats:
    """Through text, so that a stored 1.3 becomes 1.3."""
    return values.astype(np.float32).astype(str).astype(float)


@dataclass
class Anchors:
    shard: Shard
    triggers: Series

    def __post_init__(self) -> None:
        self._moments: dict[n.Moment, Ints] = {}

    def keep(self, which: Mask) -> None:
        self.triggers = self.triggers.take(which)
        self._moments = {moment: times[which] for moment, times in self._moments.items()}
        self.__dict__.pop("_visit_keys", None)

    @lazy
    def _visit_keys(self) -> Ints:
        return self.shard.visit_keys(self.triggers.owners, self.shard.visits[self.triggers.rows])

    def moment(self, moment: n.Moment) -> Ints:
        if moment not in self._moments:
            self._moments[moment] = self._locate(moment)
        return self._moments[moment]

    def _locate(self, moment: n.Moment) -> Ints:
        match moment:
            case n.Trigger():
                return self.triggers.times
            case n.Shift(origin, microseconds):
                times = self.moment(origin)
                return np.where(times == NO_TIME, NO_TIME, times + microseconds)
            case n.Seek():
                found = self._sought(moment)
                return found.first_time() if moment.forward else found.last_time()
            case n.Closing():
                return np.where(self._is_of_a_later_stay(moment), NO_TIME, self.moment(moment.found))
            case n.DayEdge(origin, last):
                return day_edge(self.moment(origin), last=last)
            case n.Clip(origin, limit, earlier):
                limits, unbounded = self.moment(limit), np.iinfo(np.int64).max if earlier else EARLIEST
                times = np.full(len(limits), unbounded) if origin is None else self.moment(origin)
                clipped = (np.minimum if earlier else np.maximum)(times, limits)
                return np.where((times == NO_TIME) | (limits == NO_TIME), times, clipped)

    def _sought(self, seek: n.Seek) -> Windows:
        start, end = (seek.origin, None) if seek.forward else (None, seek.origin)
        window = n.Window(start, end, seek.inclusive, seek.inclusive, seek.clock, seek.same_visit)
        return self.windows(seek.predicate, window)

    def _is_of_a_later_stay(self, closing: n.Closing) -> Mask:
        found, theirs = self._sought(closing.found), np.full(len(self.triggers), NO_VISIT)
        some = found.count() > 0
        nearest = found.low if closing.found.forward else found.high - 1
        theirs[some] = self.shard.visits[found.series.rows[nearest[some]]]
        ours = self.shard.visits[self.triggers.rows]
        is_apart = np.where((ours == NO_VISIT) | (theirs == NO_VISIT), closing.is_paired, ours != theirs)
        between = n.Window(n.Trigger(), n.DayEdge(closing.found, last=False), False, False)
        is_later: Mask = is_apart & (self.windows(closing.opener, between).count() > 0)
        return is_later

    def windows(self, predicate: Predicate, window: n.Window) -> Windows:
        return self.shard.series(predicate, window.clock, by_visit=window.same_visit).window(
            self._visit_keys if window.same_visit else self.triggers.owners,
            None if window.start is None else self.moment(window.start),
            None if window.end is None else self.moment(window.end),
            start_inclusive=window.start_inclusive,
            end_inclusive=window.end_inclusive,
        )

    def _is_unplaced(self, window: n.Window) -> Mask:
        unplaced = self._visit_keys < 0 if window.same_visit else np.zeros(len(self.triggers), bool)
        for bound in (window.start, window.end):
            if bound is not None:
                unplaced = unplaced | (self.moment(bound) == NO_TIME)
        return unplaced

    def quantity(self, node: n.Quantity) -> Floats:
        match node:
            case n.Constant(value):
                return np.full(len(self.triggers), float(value))
            case n.Count(predicate, window):
                return _undefined_where(self._is_unplaced(window), self.windows(predicate, window).count())
            case n.Value(predicate, window, summary):
                return self.windows(predicate, window).summarise(summary)
            case n.Difference(left, right):
                return self.quantity(left) - self.quantity(right)
            case n.Change(later, baseline, relative):
                new, old = _as_written(self.quantity(later)), _as_written(self.quantity(baseline))
                return new / _undefined_where(~(old > 0), old) if relative else new - old
            case n.Baseline(part):
                return self.quantity(part)
            case n.Bounded(part):
                values, is_open = self._read_with_bounds(part)
                return _undefined_where(is_open, values)
            case n.LeftOpen(part):
                return self._read_with_bounds(part)[1].astype(float)
            case n.Compare(quantity, symbol, threshold):
                values = self.quantity(quantity).astype(np.float32)
                return _undefined_where(np.isnan(values), _OPERATORS[symbol](values, np.float32(threshold)))
            case n.Bins(quantity, edges):
                values = self.quantity(quantity).astype(np.float32)
                return _undefined_where(np.isnan(values), np.digitize(values, np.array(edges, np.float32)))
            case n.All(parts):
                return self._combine(parts, decisive=0)
            case n.Some(parts):
                return self._combine(parts, decisive=1)
            case n.Not(part):
                return 1 - self.quantity(part)
            case n.Defined(part):
                return (~np.isnan(self.quantity(part))).astype(float)
            case n.Occurs(moment, by):
                at = self.moment(moment)
                return np.where((at != NO_TIME) & (at <= self.moment(by or moment)), 1.0, 0.0)
            case n.Cases(cases, otherwise):
                return reduce(self._prefer_case, reversed(cases), self.quantity(otherwise))
            case n.Sampled(salt, fraction):
                subjects = self.triggers.owners.tolist()
                return np.array(
                    [stable_rank(salt, subject) < fraction * 2**64 for subject in subjects], float
                )
            case n.Hook():
                return self._call_hook(node)

    def _read_with_bounds(self, part: n.Quantity) -> tuple[Floats, Mask]:
        """The part's values, and where readings of the bounds disagree. Only their subjects are reread."""
        values, is_open = self.quantity(part), np.zeros(len(self.triggers), bool)
        bounds = Bounds.find(self.shard, read_by_value(part))
        subjects = self.shard.subjects[bounds.rows]
        if (touched := np.isin(self.triggers.owners, subjects)).any():
            rows, theirs = np.flatnonzero(np.isin(self.shard.subjects, subjects)), self.triggers.take(touched)
            theirs = replace(theirs, rows=np.searchsorted(rows, theirs.rows))
            shards = bounds.shards(self.shard, rows, part)
            each = np.array([Anchors(shard, theirs).quantity(part) for shard in shards])
            values[touched] = each[0]
            is_open[touched] = ((each != each[0]) & ~(np.isnan(each) & np.isnan(each[0]))).any(axis=0)
        return values, is_open

    def _combine(self, parts: tuple[n.Quantity, ...], decisive: int) -> Floats:
        """One decisive part settles it, even beside undefined ones."""
        result = np.full(len(self.triggers), 1.0 - decisive)
        for part in parts:
            values = self.quantity(part)
            result = np.where((result == decisive) | (values == 1 - decisive), result, values)
        return result

    def _prefer_case(self, later: Floats, case: tuple[n.Quantity, n.Quantity]) -> Floats:
        test = self.quantity(case[0])
        return _undefined_where(np.isnan(test), np.where(test == 1, self.quantity(case[1]), later))

    def hook_arguments(self, hook: n.Hook) -> Iterator[tuple[int, list[n.Event], datetime]]:
        """For each anchor that the hook is called for: its position, its events and the moment `at`."""
        static = self.windows(hook.match, n.Window(clock="static"))
        timed = self.windows(hook.match, hook.window)
        codes = self.shard.codes.to_pylist()

        def events(windows: Windows, i: int) -> list[n.Event]:
            series, span = windows.series, slice(windows.low[i], windows.high[i])
            times = series.times[span].astype("datetime64[us]").tolist()
            indices = self.shard.code_indices[series.rows[span]]
            values = _as_written(series.values[span]).tolist()
            return [
                n.Event(None if windows is static else time, codes[index], None if np.isnan(value) else value)
                for time, index, value in zip(times, indices, values, strict=True)
            ]

        moments = self.moment(hook.at).astype("datetime64[us]").tolist()
        for i in np.flatnonzero(~self._is_unplaced(hook.window) & (self.moment(hook.at) != NO_TIME)).tolist():
            yield (
                i,
                events(static, i) + ([] if hook.window.clock == "static" else events(timed, i)),
                moments[i],
            )

    def _call_hook(self, hook: n.Hook) -> Floats:
        result = np.full(len(self.triggers), np.nan)
        for i, events, at in self.hook_arguments(hook):
            value = hook.function(events, at)
            result[i] = np.nan if value is None else value
        return result
