"""Heartbeats, pulses and breaths: picking them from an envelope, and telling them from noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from medomni.core.timeline.series import Floats, Mask
from medomni.perception.encoder import Unusable
from medomni.perception.encoders.signals.traces import Indices, median, unbroken, window_edges

# In a long stretch of noise a few windows pass any test by chance.
LEAST_READABLE_SHARE = 0.1


@dataclass(frozen=True)
class Cycles:
    positions: Indices
    readable: Mask  # For each sample; every position lies in a readable stretch.
    rate: float

    @classmethod
    def among(cls, positions: Indices, readable: Mask, present: Mask, rate: float, what: str) -> "Cycles":
        readable = readable & present
        found = cls(positions[readable[positions]], readable, rate)
        if readable.sum() < LEAST_READABLE_SHARE * present.sum() or found.whole.sum() < 2:
            raise Unusable(f"no {what} stand out from the noise")
        return found

    @property
    def times(self) -> Floats:
        return self.positions / self.rate

    @property
    def seconds(self) -> float:
        return float(self.readable.sum() / self.rate)

    @cached_property
    def whole(self) -> Mask:
        """For each cycle but the last, whether the signal is readable until the next."""
        return unbroken(self.readable, self.positions[:-1], self.positions[1:])

    @cached_property
    def intervals(self) -> Floats:
        """Seconds to the next cycle; NaN across a gap."""
        return np.where(self.whole, np.diff(self.times), np.nan)

    @cached_property
    def per_minute(self) -> float:
        return float(median(self.running_rate))

    @cached_property
    def running_rate(self) -> Floats:
        """The rate a minute over each eight consecutive intervals, as a monitor shows it."""
        intervals = self.intervals[self.whole]
        count = min(8, len(intervals))
        return 60 * count / np.convolve(intervals, np.ones(count), "valid")


def pick_beats(envelope: Floats, rate: float, share: float, echo_seconds: float) -> Indices:
    """Peaks that reach `share` of the height of the beats around them.

    After Hamilton and Tompkins: 200 ms of refractory time, and a peak of under half the height
    of one that came within `echo_seconds` before it is that beat's T wave or dicrotic wave.
    """
    tallest = ndimage.maximum_filter1d(envelope, 2 * round(0.2 * rate) + 1)
    peaks = np.flatnonzero((envelope[1:-1] == tallest[1:-1]) & (envelope[1:-1] > envelope[:-2])) + 1
    # Two seconds hold a beat at any rate from 30 a minute up.
    edges = window_edges(len(envelope), round(2 * rate))
    level = ndimage.median_filter(np.maximum.reduceat(envelope, edges[:-1]), 7, mode="mirror")
    peaks = peaks[envelope[peaks] > share * np.interp(peaks, (edges[:-1] + edges[1:]) / 2, level)]
    echo = (np.diff(peaks) < echo_seconds * rate) & (envelope[peaks[1:]] < envelope[peaks[:-1]] / 2)
    return np.delete(peaks, np.flatnonzero(echo) + 1)


def likeness(shapes: Floats) -> Floats:
    """How well each row repeats, in shape and size, the row one or two before it: 1 at best.

    Looking two away keeps bigeminy, where every other beat differs, from passing for noise.
    """
    shapes = shapes - shapes.mean(axis=-1, keepdims=True)
    energy = np.einsum("...j,...j", shapes, shapes) + np.finfo(float).tiny
    best = np.zeros(energy.shape)
    for lag in (1, 2):
        shared = np.einsum("...j,...j", shapes[..., lag:, :], shapes[..., :-lag, :])
        best[..., lag:] = np.maximum(best[..., lag:], 2 * shared / (energy[..., lag:] + energy[..., :-lag]))
    best[..., :1] = best[..., 1:3].max(axis=-1, initial=0, keepdims=True)
    return best
