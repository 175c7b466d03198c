"""Sorted events, and the window operations on them. Times are int64 microseconds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from medomni.core.timeline.lazy import lazy

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Summary = Literal["first", "last", "min", "max", "sum", "mean"]

NO_TIME = np.iinfo(np.int64).min  # NumPy's NaT
EARLIEST = NO_TIME + 1
HOUR = 3_600_000_000


def distinct_ids(ids: Ints) -> Ints:
    """Each id once, in order. On a million this is many times quicker than `np.unique`, which hashes them."""
    ids = np.sort(ids[run_starts(ids)])  # Equal ids mostly lie together already.
    return ids[run_starts(ids)]


def is_run_start(first: NDArray[Any], *others: NDArray[Any]) -> Mask:
    """Whether each row is the first, or differs from the row before in any of these columns."""
    is_new = np.ones(len(first), bool)
    np.not_equal(first[1:], first[:-1], out=is_new[1:])
    for column in others:
        is_new[1:] |= column[1:] != column[:-1]
    return is_new


def run_starts(first: NDArray[Any], *others: NDArray[Any]) -> Ints:
    return np.flatnonzero(is_run_start(first, *others))


@dataclass(frozen=True)
class Series:
    """Events in order of owner, then time; ties keep the order of their rows.

    The owner is a subject, or any finer key: a subject's visit, or a subject's code. `values` has NaN for
    an event without one, and `rows` says where each event came from.
    """

    owners: Ints
    times: Ints
    values: NDArray[np.float32]
    rows: Ints

    @classmethod
    def sort(cls, owners: Ints, times: Ints, values: NDArray[np.float32], rows: Ints) -> "Series":
        series = cls(owners, times, values, rows)
        if ((times[1:] < times[:-1]) & (owners[1:] == owners[:-1])).any():
            return series.take(np.lexsort((times, owners)))
        if not (owners[1:] < owners[:-1]).any():
            return series
        # MEDS keeps a subject's rows together and in time order, but not the subjects themselves.
        series = series.take(np.argsort(owners, kind="stable"))
        return cls.sort(series.owners, series.times, series.values, series.rows)

    def __len__(self) -> int:
        return len(self.times)

    def take(self, which: Ints | Mask) -> "Series":
        which = np.flatnonzero(which) if which.dtype == bool else which
        return Series(self.owners[which], self.times[which], self.values[which], self.rows[which])

    def distinct(self) -> "Series":
        """The first event of each owner and timestamp."""
        return self.take(run_starts(self.owners, self.times))

    def edges(self, *, last: bool) -> "Series":
        """Each owner's first event, or last."""
        changes = self.owners[1:] != self.owners[:-1]
        return self.take((np.append(changes, True) if last else np.append(True, changes))[: len(self)])

    @lazy
    def _with_values(self) -> "tuple[Series, Ints] | None":
        """The events that have a value, and how many of them precede each event. None if all have one."""
        has_value = ~np.isnan(self.values)
        return None if has_value.all() else (self.take(has_value), np.append(0, np.cumsum(has_value)))

    @lazy
    def _moments(self) -> Floats:
        """Of each event alone, as `_pool_moments` takes them."""
        moments = np.zeros((6, len(self)))
        hours = np.where(self.times > EARLIEST, self.times / HOUR, np.nan)
        moments[0], moments[1], moments[2] = 1, hours, self.values
        return moments

    def window(
        self,
        owners: Ints,
        start: Ints | None = None,
        end: Ints | None = None,
        *,
        start_inclusive: bool = True,
        end_inclusive: bool = True,
    ) -> "Windows":
        """One window for each owner given. None is unbounded; a bound of NO_TIME makes the window empty."""
        windows = Windows(self, self.owners.searchsorted(owners), self.owners.searchsorted(owners, "right"))
        if start is not None:
            windows = windows.since(start, inclusive=start_inclusive)
        return windows if end is None else windows.until(end, inclusive=end_inclusive)


@dataclass(frozen=True)
class Windows:
    """Window i holds the events `series[low[i]:high[i]]`, which are one owner's."""

    series: Series
    low: Ints
    high: Ints

    def take(self, which: Ints) -> "Windows":
        return Windows(self.series, self.low[which], self.high[which])

    def since(self, start: Ints, *, inclusive: bool) -> "Windows":
        low = np.where(start == NO_TIME, self.high, self._bisect(start, past_ties=not inclusive))
        return Windows(self.series, low, self.high)

    def until(self, end: Ints, *, inclusive: bool) -> "Windows":
        return Windows(self.series, self.low, self._bisect(end, past_ties=inclusive))

    def _bisect(self, times: Ints, *, past_ties: bool) -> Ints:
        """Where in each window its time falls."""
        if not len(events := self.series.times):
            return self.low
        is_before = np.less_equal if past_ties else np.less
        is_after_all = is_before(events[self.high - 1], times)
        found = np.where(is_after_all, self.high, self.low)
        inner = np.flatnonzero((found < self.high) & is_before(events.take(self.low, mode="clip"), times))
        # Owner and time do not fit one 64-bit key, so all searches advance together, one bit at a time.
        before, last, times = self.low[inner], self.high[inner] - 1, times[inner]
        for bit in reversed(range(int((last - before).max(initial=0)).bit_length())):
            before += is_before(events.take(np.minimum(before + (1 << bit), last)), times) * (1 << bit)
        found[inner] = before + 1
        return found

    def count(self) -> Ints:
        return self.high - self.low

    def first_time(self) -> Ints:
        return self._time_at(self.low)

    def last_time(self) -> Ints:
        return self._time_at(self.high - 1)

    def _time_at(self, positions: Ints) -> Ints:
        if not len(self.series):
            return np.full(len(positions), NO_TIME)
        return np.where(self.high > self.low, self.series.times.take(positions, mode="clip"), NO_TIME)

    def members(self) -> tuple[Ints, Ints]:
        """For every event of every window: the window's index, and the event's position in the series."""
        counts = self.count()
        return np.repeat(np.arange(len(counts)), counts), ranges(self.low, counts)

    @property
    def valued(self) -> "Windows":
        """The same, without the events that have no value."""
        if self.series._with_values is None:
            return self
        series, values_before = self.series._with_values
        return Windows(series, values_before[self.low], values_before[self.high])

    def summarise(self, summary: Summary) -> Floats:
        """A summary of each window's values; NaN where it holds none."""
        if (filled := self._filled) is not None:
            result = np.full(len(self.low), np.nan)
            result[filled[0]] = filled[1].summarise(summary)
            return result
        windows = self.valued
        values = windows.series.values
        if summary in ("first", "last"):
            return values[windows.low if summary == "first" else windows.high - 1].astype(np.float64)
        if summary in ("min", "max"):
            return self._doubling.reduce(np.minimum if summary == "min" else np.maximum, values)
        return self._sums / (windows.count() if summary == "mean" else 1)

    def count_values(self) -> Ints:
        return self.valued.count()

    @lazy
    def spread_and_trend(self) -> tuple[Floats, Floats]:
        """The standard deviation of each window's values, and their least-squares slope for each hour.

        Both are NaN for under two values. The slope also is if they share one time, or if one has no time.
        """
        if (filled := self._filled) is not None:
            spread, trend = np.full((2, len(self.low)), np.nan)
            spread[filled[0]], trend[filled[0]] = filled[1].spread_and_trend
            return spread, trend
        moments = self._doubling.reduce(_pool_moments, self.valued.series._moments)
        n, _, _, of_times, of_values, of_both = moments
        spread = np.where(n > 1, np.sqrt(of_values / n), np.nan)
        return spread, of_both / np.where(of_times > 0, of_times, np.nan)

    @lazy
    def _filled(self) -> "tuple[Ints, Windows] | None":
        """Which windows hold a value, and those windows. None if all do."""
        windows = self.valued
        filled = np.flatnonzero(windows.high > windows.low)
        return None if len(filled) == len(self.low) else (filled, windows.take(filled))

    @lazy
    def _doubling(self) -> "_Doubling":
        windows = self.valued
        return _Doubling(windows.low, windows.count(), len(windows.series))

    @lazy
    def _sums(self) -> Floats:
        return self._doubling.reduce(np.add, self.valued.series.values.astype(np.float64))


def ranges(starts: Ints, counts: Ints, step: int = 1) -> Ints:
    """From each start, its count of numbers; all in one array."""
    offsets = np.repeat(starts - step * (np.cumsum(counts) - counts), counts)
    return offsets + np.arange(0, step * len(offsets), step)


def _pool_moments(a: Floats, b: Floats) -> Floats:
    """Rows are the count, the means of times and values, and the centred sums of t², x² and tx."""
    pooled = a + b
    share = b[0] / pooled[0]
    dt, dx, weight = b[1] - a[1], b[2] - a[2], a[0] * share
    pooled[1], pooled[2] = a[1] + dt * share, a[2] + dx * share
    pooled[3] += weight * dt * dt
    pooled[4] += weight * dx * dx
    pooled[5] += weight * dt * dx
    return pooled


class _Doubling:
    """A plan to reduce non-empty ranges of `size` values, in time that grows with the log of their length.

    Differences of prefix sums would let one huge value, or another patient's, round a window's result.
    """

    def __init__(self, low: Ints, counts: Ints, size: int) -> None:
        is_new = is_run_start(low, counts)  # Anchors that follow one another often see the same events.
        self._copies = None if is_new.all() else np.cumsum(is_new) - 1
        if self._copies is not None:
            low, counts = low[is_new], counts[is_new]
        self._firsts = low
        # In each round some results take in one more value, and then the values are paired off.
        self._rounds: list[tuple[Ints, Ints, Ints | None, int]] = []
        # Result `unfinished[i]` still lacks `left[i]` of the values, from `position[i]` by `step`.
        unfinished, position, left, step = np.arange(len(low)), low + 1, counts - 1, 1
        while len(going := np.flatnonzero(left > 0)):
            if len(going) < len(left) * 0.7:  # To drop a few finished ones costs more than to carry them.
                unfinished, position, left = unfinished.take(going), position.take(going), left.take(going)
            is_odd = left & 1
            odd = np.flatnonzero(is_odd > 0)
            taking = unfinished.take(odd), position.take(odd)
            position, left = position + step * is_odd, left >> 1
            if left.sum() < size / 2:  # The ranges overlap little, so only their own pairs are made.
                pairs = ranges(position, left, 2 * step)
                self._rounds.append((*taking, pairs, step))
                position, size, step = np.cumsum(left) - left, len(pairs), 1
            else:
                self._rounds.append((*taking, None, step))
                size, step = size - step, 2 * step

    def reduce(self, operation: Callable[..., NDArray[Any]], values: NDArray[Any]) -> Floats:
        result = values.take(self._firsts, axis=-1)
        for own, taken, pairs, step in self._rounds:
            result[..., own] = operation(result.take(own, axis=-1), values.take(taken, axis=-1))
            if pairs is None:
                values = operation(values[..., :-step], values[..., step:])
            else:
                values = operation(values.take(pairs, axis=-1), values.take(pairs + step, axis=-1))
        result = result.astype(np.float64, copy=False)
        return result if self._copies is None else result.take(self._copies, axis=-1)
