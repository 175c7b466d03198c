"""Breaths in a flow, belt, impedance or CO2 wave, and the stretches where they shrink or stop."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from medomni.core.timeline.series import Floats
from medomni.perception.encoders.signals.cycles import Cycles
from medomni.perception.encoders.signals.traces import (
    Indices,
    Trace,
    average,
    blocks,
    blur,
    covered,
    per_sample,
    runs,
    stretches,
    unbroken,
    widened,
    window_edges,
    window_quantiles,
)

SHORTEST_EVENT = 10
# A longer silence is more often a sensor that came off.
LONGEST_EVENT = 120
APNOEA_DROP = 0.9
SHALLOW_DROP = 0.5
LARGEST_CHANGE = 0.17


@dataclass(frozen=True)
class Breathing:
    breaths: Cycles
    wave: Trace  # Thinned, and a gap wherever it is unreadable.
    apnoeas: Floats
    shallow: Floats


def _crests(wave: Floats, threshold: Floats) -> Indices:
    """The top of each swing from under minus the threshold to over it, and back."""
    outside = np.flatnonzero(np.abs(wave) > threshold)
    high = wave[outside] > 0
    turns = outside[1:][high[1:] != high[:-1]]
    turns = turns[1:] if len(turns) and wave[turns[0]] < 0 else turns
    pairs = zip(turns[::2], turns[1::2], strict=False)
    return np.array([rise + wave[rise:fall].argmax() for rise, fall in pairs], np.intp)


def _swing(values: Floats, width: int) -> Floats:
    swing: Floats = ndimage.maximum_filter1d(values, width) - ndimage.minimum_filter1d(values, width)
    return swing


def _usual(swing: Floats, wave: Trace) -> Floats:
    """The swing of the larger breaths of the surrounding four minutes, the baseline of unstable breathing."""
    return Trace(swing, wave.rate).only(wave.present).running_percentile(70, 240)


def _attached(wave: Trace) -> Trace:
    """Makes gaps of the silences that are too long for an apnoea."""
    half = wave.samples(SHORTEST_EVENT / 2)
    swing = _swing(blur(wave.bridged(), 0.2 * wave.rate), 2 * half + 1)
    starts, ends = runs(widened(swing < (1 - APNOEA_DROP) * np.percentile(swing[wave.present], 70), half))
    lost = ends - starts > wave.samples(LONGEST_EVENT)
    return wave.only(~covered(starts[lost], ends[lost], len(swing)))


def find_breathing(wave: Trace) -> Breathing:
    wave = _attached(wave.at_least(2).live(flat_seconds=LONGEST_EVENT, needed_seconds=20).slow_part(10))
    wave = wave.live(flat_seconds=LONGEST_EVENT, needed_seconds=20)
    values = wave.bridged()
    smooth = blur(values, 0.2 * wave.rate)
    band = smooth - blur(smooth, 3 * wave.rate)
    half = wave.samples(SHORTEST_EVENT / 2)
    swing = _swing(smooth, 2 * half + 1)
    usual = _usual(_swing(band, 2 * half + 1), wave)
    marks = _crests(band, 0.1 * usual)
    marks = marks[wave.present[marks] & (swing[marks] > (1 - APNOEA_DROP) * usual[marks])]

    # Breaths resemble the one before in length, even between apnoeas; the swings of noise do not.
    lengths = np.diff(marks)
    edges = window_edges(len(values), wave.samples(120))
    change = np.abs(np.diff(lengths)) / np.maximum(lengths[1:], lengths[:-1])
    allowed = LARGEST_CHANGE * min(1, np.sqrt(wave.count / wave.samples(120)))  # Few agree by chance.
    steady = window_quantiles(marks[2:], change, edges, 2) <= allowed
    rest = values - blur(values, 3 * wave.rate)
    in_band = np.add.reduceat(band**2, edges[:-1]) > 0.25 * np.add.reduceat(rest**2, edges[:-1])
    readable = per_sample(steady & in_band, edges)

    def quiet(drop: float) -> Floats:
        spans = stretches(widened(swing <= (1 - drop) * usual, half), wave.rate, longest=LONGEST_EVENT)
        first, last = np.rint(spans * wave.rate).astype(np.intp).T
        inside = (first > 0) & (last < len(values))
        return spans.compress(inside & unbroken(breaths.readable, first - 1, last), axis=0)

    breaths = Cycles.among(marks, readable, wave.present, wave.rate, "breaths")
    return Breathing(breaths, wave.only(breaths.readable), quiet(APNOEA_DROP), quiet(SHALLOW_DROP))


def paradoxical_share(thorax: Trace, abdomen: Trace) -> float:
    """The share of 10 s windows in which two belts move against each other."""
    times = np.arange(len(thorax.values)) / thorax.rate
    other = np.interp(times, np.arange(len(abdomen.values)) / abdomen.rate, abdomen.values)
    width = thorax.samples(10)
    chest, belly = (
        blocks(np.where(belt.present, belt.bridged() - average(belt.bridged(), width), np.nan), width)
        for belt in (thorax, Trace(other, thorax.rate))
    )
    together = (chest * belly).sum(axis=1)
    size = np.sqrt((chest**2).sum(axis=1) * (belly**2).sum(axis=1))
    known = size > 0
    return float(np.mean(together[known] < -0.5 * size[known])) if known.any() else np.nan
