"""Computes the moments and quantities of a plan for the anchors of one shard."""

import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from medomni.core.files import stable_rank
from medomni.core.timeline.lazy import lazy
from medomni.core.timeline.predicates import Predicate
from medomni.core.timeline.series import NO_TIME, Floats, Ints, Mask, Series, Windows
from medomni.core.timeline.shard import Shard
from medomni.studio.build.plan import nodes as n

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
            case n.Seek(origin, predicate, forward, inclusive, clock, same_visit):
                start, end = (origin, None) if forward else (None, origin)
                found = self.windows(predicate, n.Window(start, end, inclusive, inclusive, clock, same_visit))
                return found.first_time() if forward else found.last_time()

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

    def _call_hook(self, hook: n.Hook) -> Floats:
        static = self.windows(hook.match, n.Window(clock="static"))
        timed = self.windows(hook.match, hook.window)
        codes = self.shard.codes.to_pylist()

        def events(windows: Windows, i: int) -> list[n.Event]:
            series, span = windows.series, slice(windows.low[i], windows.high[i])
            times = series.times[span].astype("datetime64[us]").tolist()
            indices = self.shard.code_indices[series.rows[span]]
            # Through text, so that a stored 1.3 arrives as 1.3.
            return [
                n.Event(
                    None if windows is static else time, codes[index], None if np.isnan(v) else float(str(v))
                )
                for time, index, v in zip(times, indices, series.values[span], strict=True)
            ]

        moments = self.moment(hook.at).astype("datetime64[us]").tolist()
        result = np.full(len(moments), np.nan)
        for i in np.flatnonzero(~self._is_unplaced(hook.window) & (self.moment(hook.at) != NO_TIME)).tolist():
            seen = events(static, i) + ([] if hook.window.clock == "static" else events(timed, i))
            value = hook.function(seen, moments[i])
            result[i] = np.nan if value is None else value
        return result
