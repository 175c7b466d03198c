"""Evenly sampled signals, and the few operations that every measurement is built from.

Filters are Gaussian: they have no phase shift and no ringing, and `scipy.ndimage` loads in a quarter of
the time of `scipy.signal`, which every worker would pay at start-up.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from medomni.core.timeline.lazy import lazy
from medomni.core.timeline.series import Floats, Mask
from medomni.perception.encoder import Unusable

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Trace:
    values: Floats  # NaN in a gap.
    rate: float

    @property
    def seconds(self) -> float:
        return len(self.values) / self.rate

    @lazy
    def present(self) -> Mask:
        return np.isfinite(self.values)

    @lazy
    def count(self) -> int:
        """Of the samples that are present."""
        return int(np.count_nonzero(self.present))

    def samples(self, seconds: float) -> int:
        return max(1, round(seconds * self.rate))

    def only(self, keep: Mask) -> "Trace":
        return Trace(np.where(keep, self.values, np.nan), self.rate)

    def within(self, low: float, high: float) -> "Trace":
        return self.only((self.values >= low) & (self.values <= high))

    def at_least(self, rate: float) -> "Trace":
        if self.rate < rate:
            raise Unusable(f"the signal is sampled at {self.rate:g} Hz, and this needs {rate:g} Hz")
        return self

    def thinned(self, rate: float) -> "Trace":
        """Block means, at the lowest whole fraction of the own rate that is about `rate` or more."""
        factor = int(self.rate / rate + 0.01)
        if factor < 2:
            return self
        thin = Trace(blocks(self.values, factor) @ np.full(factor, 1 / factor), self.rate / factor)
        if not thin.present.any():
            raise Unusable("the signal is only scraps between gaps")
        return thin

    def slow_part(self, rate: float) -> "Trace":
        """Thins a signal that should be slow, and refuses one of which next to nothing is left."""
        slow = self.thinned(rate)
        if np.nanvar(slow.values) < 0.01 * np.nanvar(self.values):
            raise Unusable("the signal is only hum or fast noise")
        return slow

    def live(self, flat_seconds: float, needed_seconds: float) -> "Trace":
        """The trace with stretches of one repeated value, which a detached sensor gives, made gaps."""
        if not self.count:
            raise Unusable("the signal is empty")
        live, repeats = self, self.values[1:] == self.values[:-1]
        if np.count_nonzero(repeats) + 1 >= flat_seconds * self.rate:
            starts, ends = runs(repeats)
            if (stuck := ends - starts + 1 >= flat_seconds * self.rate).any():
                live = self.only(self.present & ~covered(starts[stuck], ends[stuck] + 1, len(self.values)))
        kept = live.values[live.present]
        if not len(kept) or not np.count_nonzero(kept != kept[0]):
            raise Unusable("the signal is flat")
        if len(kept) < 0.99 * needed_seconds * self.rate:
            raise Unusable(f"there is less than {needed_seconds:g} s of signal")
        return live if live.count == len(self.values) else live.only(live.present)

    def running_percentile(self, percent: float, seconds: float) -> Floats:
        """Of the surrounding signal, gaps aside, from about one value a second."""
        kept = np.flatnonzero(self.present)[:: self.samples(1)]
        level = ndimage.percentile_filter(self.values[kept], percent, round(seconds) + 1, mode="mirror")
        running: Floats = np.interp(np.arange(len(self.values)), kept, level)
        return running

    def bridged(self) -> Floats:
        """Straight lines across the gaps, for filters to run over. Nothing is measured on them."""
        if self.count == len(self.values):
            return self.values
        present, values = self.present, self.values.copy()
        values[~present] = np.interp(np.flatnonzero(~present), np.flatnonzero(present), values[present])
        return values


def blur(values: Floats, sigma_samples: float, order: int = 0) -> Floats:
    """Gaussian smoothing along the last axis, or its slope per sample with order 1."""
    smooth: Floats = ndimage.correlate1d(values, _gaussian(sigma_samples, order), mode="nearest")
    return smooth


@lru_cache(maxsize=64)
def _gaussian(sigma: float, order: int) -> Floats:
    """Kept, since on one beat making the filter takes half as long as running it."""
    reach = int(4 * sigma + 0.5)
    impulse = np.eye(1, 2 * reach + 1, reach)[0]
    response: Floats = ndimage.gaussian_filter1d(impulse, sigma, order=order, mode="constant")
    return response[::-1]


def median(values: Floats, axis: int = 0) -> Any:
    """Of some values with no NaN. On a few dozen, `np.median` takes five times as long."""
    ordered, count = np.sort(values, axis), values.shape[axis]
    return (ordered.take((count - 1) // 2, axis) + ordered.take(count // 2, axis)) / 2


def average(values: Floats, width: int) -> Floats:
    mean: Floats = ndimage.uniform_filter1d(values, width)
    return mean


def blocks(values: Floats, size: int) -> Floats:
    """One row for each whole block."""
    return values[: len(values) // size * size].reshape(-1, size)


def snippets(values: Floats, centres: Indices, before: int, after: int) -> Floats:
    """One row around each centre, along the last axis; the first and last value continue past the ends."""
    return values.take(centres[:, None] + np.arange(-before, after + 1), axis=-1, mode="clip")


def runs(mask: Mask) -> tuple[Indices, Indices]:
    """The starts and exclusive ends of the true stretches."""
    closed = np.concatenate([[False], mask, [False]])
    edges = np.flatnonzero(closed[1:] != closed[:-1])
    return edges[::2], edges[1::2]


def covered(starts: Indices, ends: Indices, length: int) -> Mask:
    steps = np.zeros(length + 1, np.int32)
    np.add.at(steps, starts, 1)
    np.add.at(steps, ends, -1)
    return np.cumsum(steps[:-1], dtype=np.int32) > 0


def unbroken(mask: Mask, starts: Indices, ends: Indices) -> Mask:
    """Whether the mask is true all the way from each start to its end."""
    holes = np.flatnonzero(~mask)
    whole: Mask = np.searchsorted(holes, starts) == np.searchsorted(holes, ends, side="right")
    return whole


def window_edges(length: int, size: int) -> Indices:
    """Windows of `size`; the last takes in the remainder."""
    return np.append(np.arange(max(1, length // size)) * size, length)


def window_quantiles(
    positions: Indices, values: Floats, edges: Indices, fewest: int, quantile: float = 0.5
) -> Floats:
    """The median, or another quantile, of the values in each window, or NaN where there are too few."""
    window = np.searchsorted(edges, positions, side="right") - 1
    counts = np.bincount(window, minlength=len(edges) - 1)
    ordered = values[np.lexsort((values, window))]
    quantiles = np.full(len(counts), np.nan)
    enough = counts >= fewest
    quantiles[enough] = ordered[(np.cumsum(counts) - counts + (counts * quantile).astype(np.intp))[enough]]
    return quantiles


def per_sample(verdicts: Mask, edges: Indices) -> Mask:
    return np.repeat(verdicts, np.diff(edges))


def widened(mask: Mask, samples: int) -> Mask:
    starts, ends = runs(mask)
    return covered(np.maximum(starts - samples, 0), np.minimum(ends + samples, len(mask)), len(mask))


def stretches(mask: Mask, rate: float, shortest: float = 0, longest: float = np.inf) -> Floats:
    """The true stretches of a fitting duration, as rows of start and end in seconds."""
    spans = np.column_stack(runs(mask))
    seconds = (spans[:, 1] - spans[:, 0]) / rate
    return spans[(seconds >= shortest) & (seconds <= longest)] / rate


def require_memory(values: Floats) -> None:
    """A vital sign stays near its last value. Refuses a series that does so no more than chance would."""
    centred = values - np.nanmean(values)
    products = centred[1:] * centred[:-1]
    pairs = np.isfinite(products).sum()
    if not pairs or np.nanmean(products) / np.nanmean(centred**2) < np.clip(3 / np.sqrt(pairs), 0.2, 0.6):
        raise Unusable("the signal is noise: each value is unrelated to the last")
