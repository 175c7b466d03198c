"""Computes the moments and quantities of a plan for the anchors of one shard."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from medomni.core.files import is_sampled
from medomni.core.timeline.days import day_edge
from medomni.core.timeline.lazy import lazy
from medomni.core.timeline.predicates import Predicate
from medomni.core.timeline.series import (
    EARLIEST,
    HOUR,
    NO_TIME,
    Floats,
    Ints,
    Mask,
    Series,
    Summary,
    Windows,
    run_starts,
)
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
_COMBINATIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "sum": np.add,
    "product": np.multiply,
    "max": np.fmax,
    "min": np.fmin,
    "first": lambda one, other: np.where(np.isnan(one), other, one),
}
_LATEST = np.iinfo(np.int64).max
_ROUND_DIGITS = 5
_STORED_ERROR = 2 * float(np.finfo(np.float32).eps)  # The share by which a converted value can be off.


def _undefined_where(undefined: Mask, values: Mask | Ints | Floats) -> Floats:
    return np.where(undefined, np.nan, values)


def _as_written(values: NDArray[np.floating]) -> Floats:
    """Values without the false digits of 32 bits, so that a stored 1.3 becomes 1.3."""
    distinct, places = np.unique(values.astype(np.float32), return_inverse=True)
    return distinct.astype(str).astype(float)[places]


def _change(new: Floats, old: Floats, *, relative: bool) -> Floats:
    """A ratio or difference. One that is a round number but for the error of 32 bits is that number."""
    new, old = _as_written(new), _as_written(old)
    change = new / _undefined_where(~(old > 0), old) if relative else new - old
    size = np.abs(change) if relative else np.maximum(np.abs(new), np.abs(old))
    with np.errstate(all="ignore"):  # A size of 0 has no digits, and is left alone.
        scale = 10 ** (_ROUND_DIGITS - 1 - np.floor(np.log10(size)))
        rounded = np.round(change * scale) / scale
        is_exact = (new == np.rint(new)) & (old == np.rint(old))
        return np.where(~is_exact & (np.abs(rounded - change) <= 2 * _STORED_ERROR * size), rounded, change)


def _ticks(origins: Ints, every: int, low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """Each time from `low` to `high` that is whole steps from an origin, after that origin's position."""
    some = np.flatnonzero(low <= high)
    first, last = -((origins[some] - low[some]) // every), (high[some] - origins[some]) // every
    counts = last - first + 1
    steps = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    which = np.repeat(some, counts)
    return which, origins[which] + steps * every


def _of_the_known(windows: Windows, summary: Summary, known_at: Ints, by: Ints) -> Floats:
    """A summary of those of each window's values that were known by then. `known_at` is by row."""
    windows = windows.valued
    if not len(series := windows.series):
        return windows.summarise(summary)
    known, starts = known_at[series.rows], run_starts(series.owners)
    # What happened longer ago than its owner's slowest report is known, so only the rest is sifted.
    slowest = np.maximum.reduceat(np.maximum(known - series.times, 0), starts)
    lags = slowest[starts.searchsorted(windows.low, "right") - 1]
    early = windows.until(np.where(by == NO_TIME, NO_TIME, by - lags), inclusive=True)
    anchors, positions = Windows(series, early.high, windows.high).members()
    is_known = known[positions] <= by[anchors]
    late = replace(series.take(positions[is_known]), owners=anchors[is_known]).window(np.arange(len(by)))
    if summary in ("sum", "mean"):
        total = np.nansum([early.summarise("sum"), late.summarise("sum")], axis=0)
        count = early.count() + late.count()
        return _undefined_where(count == 0, total / (np.maximum(count, 1) if summary == "mean" else 1))
    one, other = (late, early) if summary == "last" else (early, late)
    combine = _COMBINATIONS["first" if summary == "last" else summary]
    return combine(one.summarise(summary), other.summarise(summary))


@dataclass
class Anchors:
    shard: Shard
    triggers: Series  # One for each anchor. The anchors of a repeated trigger lie together, in order.
    nows: Ints | None = None
    horizons: Ints | None = None

    def __post_init__(self) -> None:
        self._moments: dict[n.Moment, Ints] = {}
        self._costly: dict[n.Quantity, tuple[Floats, Mask]] = {}  # What `_read_with_bounds` gave.

    def take(self, which: Ints | Mask) -> "Anchors":
        nows, horizons = (None if times is None else times[which] for times in (self.nows, self.horizons))
        return Anchors(self.shard, self.triggers.take(which), nows, horizons)

    def keep(self, which: Mask) -> None:
        kept = self.take(which)
        self.triggers, self.nows, self.horizons = kept.triggers, kept.nows, kept.horizons
        self._moments = {moment: times[which] for moment, times in self._moments.items()}
        self._costly = {part: (one[which], other[which]) for part, (one, other) in self._costly.items()}
        self.__dict__.pop("_visit_keys", None)

    def repeated(self, repeat: n.Repeat) -> "Anchors":
        first, last = self.triggers.times + repeat.first, self.triggers.times + repeat.last
        for ends in map(self.moment, repeat.ends):
            last = np.where(ends == NO_TIME, last, np.minimum(last, ends - 1))
        which, times = _ticks(first, repeat.every, first, last)
        return Anchors(self.shard, self.triggers.take(which), times)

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
            case n.Now():
                return self.triggers.times if self.nows is None else self.nows
            case n.Horizon():
                return self.moment(n.Now()) if self.horizons is None else self.horizons
            case n.Shift(origin, microseconds):
                times = self.moment(origin)
                return np.where(times == NO_TIME, NO_TIME, times + microseconds)
            case n.Seek():
                found = self._sought(moment)
                return found.first_time() if moment.forward else found.last_time()
            case n.Closing():
                return np.where(self._is_of_a_later_stay(moment), NO_TIME, self.moment(moment.found))
            case n.Handover(opener, closer):
                before = n.Window(end=n.Trigger(), end_inclusive=False)
                opened, closed = (self.windows(events, before).count() for events in (opener, closer))
                return self.triggers.times + (opened > closed)
            case n.DayEdge(origin, last):
                return day_edge(self.moment(origin), last=last)
            case n.Clip(origin, limit, earlier):
                limits, unbounded = self.moment(limit), _LATEST if earlier else EARLIEST
                times = np.full(len(limits), unbounded) if origin is None else self.moment(origin)
                clipped = (np.minimum if earlier else np.maximum)(times, limits)
                return np.where((times == NO_TIME) | (limits == NO_TIME), times, clipped)
            case n.Reached(origin, by):
                return np.where(self.moment(origin) <= self.moment(by), self.moment(origin), NO_TIME)
            case n.Onset(trial):
                return self._tried(trial, only_true=True).first_time()

    def _tried(self, trial: n.CompiledTrial, *, only_true: bool = False) -> Windows:
        """Each anchor's window of the trial's values. The anchors of a trigger share the work if they can."""
        window, size = trial.window, len(self.triggers)
        start = np.full(size, EARLIEST) if window.start is None else self.moment(window.start)
        end = np.full(size, _LATEST) if window.end is None else self.moment(window.end)
        leads = np.ones(size, bool)
        if trial.horizon is None:
            leads[1:] = self.triggers.rows[1:] != self.triggers.rows[:-1]
        firsts, unplaced = np.flatnonzero(leads), self._is_unplaced(window)
        low = np.minimum.reduceat(np.where(unplaced, _LATEST, start), firsts)
        high = np.maximum.reduceat(np.where(unplaced, EARLIEST, end), firsts)
        leaders = self.triggers.take(firsts)
        if isinstance(trial.at, int):
            group, times = _ticks(leaders.times, trial.at, low, high)
        else:
            events = self.shard.series(trial.at, window.clock).distinct()
            group, positions = events.window(leaders.owners, low, high).members()
            times = events.times[positions]
        horizons = None if trial.horizon is None else self.moment(trial.horizon)[group]
        values = Anchors(self.shard, leaders.take(group), times, horizons).quantity(trial.part)
        series = Series(group, times, values.astype(np.float32), group)
        return (series.take(values == 1) if only_true else series).window(
            np.cumsum(leads) - 1,
            start,
            end,
            start_inclusive=window.start_inclusive,
            end_inclusive=window.end_inclusive,
        )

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
            case n.Value(predicate, window, summary, known_by):
                windows = self.windows(predicate, window)
                if known_by is None:
                    return windows.summarise(summary)
                return _of_the_known(windows, summary, self.shard.times("time"), self.moment(known_by))
            case n.Across(trial, summary):
                return self._tried(trial).summarise(summary)
            case n.Elapsed(start, end, unit):
                began, ended = self.moment(start), self.moment(end)
                return _undefined_where((began == NO_TIME) | (ended == NO_TIME), (ended - began) / unit)
            case n.Rate():
                return self._rate(node)
            case n.Combined(parts, how):
                return reduce(_COMBINATIONS[how], map(self.quantity, parts))
            case n.Logistic(log_odds):
                return np.asarray((1 + np.tanh(self.quantity(log_odds) / 2)) / 2)
            case n.Difference(left, right):
                return self.quantity(left) - self.quantity(right)
            case n.Change(later, baseline, relative):
                return _change(self.quantity(later), self.quantity(baseline), relative=relative)
            case n.BaselinePart(part):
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
            case n.Bands(quantity, bands, otherwise):
                values = self.quantity(quantity).astype(np.float32)
                meets = [
                    np.all([_OPERATORS[symbol](values, np.float32(x)) for symbol, x in band.limits], axis=0)
                    for band in bands
                ]
                chosen = np.select(meets, [float(band.then) for band in bands], float(otherwise))
                return _undefined_where(np.isnan(values), chosen)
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
                return np.array([is_sampled(salt, subject, fraction) for subject in subjects], float)
            case n.Hook():
                return self._call_hook(node)

    def _rate(self, rate: n.Rate) -> Floats:
        predicate, window = rate.total.predicate, rate.total.window
        entries = self.windows(predicate, window).valued
        began = entries.first_time() - HOUR
        if window.start is not None:
            earlier = replace(
                window,
                start=rate.since,
                start_inclusive=True,
                end=window.start,
                end_inclusive=not window.start_inclusive,
            )
            before = self.windows(predicate, earlier).valued.last_time()
            began = np.where(before == NO_TIME, began, before)
        covered = entries.last_time() - began
        is_unfit = (covered < rate.least) | (covered >= (rate.under or _LATEST))
        return self.quantity(rate.total) * HOUR / _undefined_where(is_unfit, covered)

    def _read_with_bounds(self, part: n.Quantity) -> tuple[Floats, Mask]:
        """The part's values, and where readings of the bounds disagree. Only their subjects are reread."""
        if part in self._costly:
            return self._costly[part]
        values, is_open = self.quantity(part).copy(), np.zeros(len(self.triggers), bool)
        bounds = Bounds.find(self.shard, read_by_value(part))
        subjects = self.shard.subjects[bounds.rows]
        if (touched := np.isin(self.triggers.owners, subjects)).any():
            rows, theirs = np.flatnonzero(np.isin(self.shard.subjects, subjects)), self.take(touched)
            triggers = replace(theirs.triggers, rows=np.searchsorted(rows, theirs.triggers.rows))
            shards = bounds.shards(self.shard, rows, part)
            each = np.array([replace(theirs, shard=one, triggers=triggers).quantity(part) for one in shards])
            values[touched] = each[0]
            is_open[touched] = ((each != each[0]) & ~(np.isnan(each) & np.isnan(each[0]))).any(axis=0)
        return self._costly.setdefault(part, (values, is_open))

    def _combine(self, parts: tuple[n.Quantity, ...], decisive: int) -> Floats:
        """Join true-or-false parts. One `decisive` part settles it, even beside undefined ones."""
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
