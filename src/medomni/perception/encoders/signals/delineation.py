"""A resting ECG's typical beat, and where its waves begin and end. Arrays are leads by samples, in mV."""

from dataclasses import dataclass

import numpy as np

from medomni.core.timeline.series import Floats
from medomni.perception.encoder import Unusable
from medomni.perception.encoders.signals.cycles import Cycles, likeness
from medomni.perception.encoders.signals.heartbeats import usual_shape
from medomni.perception.encoders.signals.traces import average, blur, median, runs, snippets, unbroken

BEFORE, AFTER = 0.5, 0.7  # Seconds of a beat around its QRS mark.
MOST_BEATS = 200
QRS_SPEED_SHARE = 0.05
SMALLEST_WAVE_MV = 0.03


@dataclass(frozen=True)
class Waves:
    """Sample numbers in `beat`, whose zero is the level just before the QRS."""

    beat: Floats
    beats: Floats  # Those that it is the median of.
    rate: float
    p_onset: float  # NaN where there is no such wave.
    qrs_onset: int
    qrs_end: int
    t_end: float

    def ms(self, start: float, end: float) -> float:
        return 1000 * (end - start) / self.rate


def _dominant_beats(leads: Floats, beats: Cycles) -> Floats:
    """The beats of the commonest shape, aligned and freed of baseline wander: beats by leads by samples."""
    rate = beats.rate
    before, after, reach = round(BEFORE * rate), round(AFTER * rate), round(0.08 * rate)
    marks = beats.positions[(beats.positions >= before) & (beats.positions + after < leads.shape[1])]
    marks = marks[unbroken(beats.readable, marks - before, marks + after)]
    marks = marks[:: 1 + len(marks) // MOST_BEATS]
    if len(marks) < 2:
        raise Unusable("There are too few whole beats to form a typical one.")
    # A mean over exactly one cycle holds the wander and none of the beat.
    steady = leads - average(average(leads, round(60 / beats.per_minute * rate)), round(0.3 * rate))
    cut = snippets(steady, marks, before, after).swapaxes(0, 1)
    dominant: Floats = cut[usual_shape(cut[:, :, before - reach : before + reach])]
    return dominant


def _qrs(beat: Floats, rate: float) -> tuple[int, int]:
    """The stretch around the mark in which the heart's vector moves fast."""
    speed = np.linalg.norm(blur(beat, 0.004 * rate, order=1), axis=0)
    mark, reach = round(BEFORE * rate), round(0.08 * rate)
    fastest = mark - reach + int(speed[mark - reach : mark + reach].argmax())
    floor = np.percentile(speed, 25)
    starts, ends = runs(speed > floor + QRS_SPEED_SHARE * (speed[fastest] - floor))
    # The vector may halt for a moment at a notch; a slow wave that follows it is no part of the QRS.
    brisk = np.maximum.reduceat(speed, starts) > floor + 2 * QRS_SPEED_SHARE * (speed[fastest] - floor)
    starts, ends = starts[brisk], ends[brisk]
    apart = starts[1:] - ends[:-1] > 0.012 * rate
    starts, ends = starts[np.append(True, apart)], ends[np.append(apart, True)]
    own = np.searchsorted(ends, fastest, side="right")
    if not 0.04 <= (ends[own] - starts[own]) / rate <= 0.26:
        raise Unusable("The QRS complex has no clear beginning and end.")
    return int(starts[own]), int(ends[own]) - 1


def levelled(waves: Floats) -> Floats:
    first, count = waves[..., :1], waves.shape[-1]
    level: Floats = waves - (first + np.arange(count) * ((waves[..., -1:] - first) / max(count - 1, 1)))
    return level


def _wave_end(waves: Floats, reach: int) -> float:
    """Where the wave levels out, as the median over the half of the leads that show it best.

    In each it is the corner of the largest trapezium under the steepest point of the wave's return
    (Vázquez-Seisdedos and others, 2011), which needs no threshold.
    """
    waves = levelled(waves)
    sizes = np.abs(waves).max(axis=1)
    waves = waves[sizes >= max(median(sizes), SMALLEST_WAVE_MV)]
    if not len(waves):
        return np.nan
    leads, steps, length = np.arange(len(waves))[:, None], np.arange(reach), waves.shape[1]
    peak = np.abs(waves).argmax(axis=1, keepdims=True)
    # Upright, and so high past their end that no fall or corner is found there.
    falls = np.hstack([waves * np.sign(waves[leads, peak]), np.tile(1e9 * (1 + steps), (len(waves), 1))])
    steepest = peak + np.diff(falls[leads, peak + steps]).argmin(axis=1, keepdims=True)
    tails = falls[leads, steepest + steps]
    areas = (tails[:, :1] - tails) * (2 * np.minimum(reach, length - steepest) - steps).clip(1)
    return float(median(steepest[:, 0] + areas.argmax(axis=1)))


def _t_end(beat: Floats, rate: float, start: int, stop: int) -> float:
    if stop - start < 0.1 * rate:
        return np.nan
    return start + _wave_end(blur(beat, 0.01 * rate)[:, start:stop], round(0.14 * rate))


def _p_onset(beats: Floats, rate: float, start: int, stop: int) -> float:
    """NaN unless the same wave precedes each beat, which fibrillation's does not."""
    if stop - start < 0.08 * rate:
        return np.nan
    backwards = blur(beats[:, :, start:stop], 0.006 * rate)[:, :, ::-1]
    if median(likeness(levelled(backwards).reshape(len(beats), -1))) < 0.5:
        return np.nan
    return stop - 1 - _wave_end(median(backwards, axis=0), round(0.08 * rate))


def delineate(leads: Floats, beats: Cycles) -> Waves:
    rate, cycle = beats.rate, 60 / beats.per_minute
    dominant = _dominant_beats(leads, beats)
    beat = median(dominant, axis=0)
    onset, end = _qrs(beat, rate)
    level = beat[:, onset - round(0.02 * rate) : onset - round(0.005 * rate)].mean(axis=1, keepdims=True)
    # Up to a corrected QT of 650 ms, but not into the next P wave.
    latest = min(0.65 * np.sqrt(cycle), cycle - 0.14)
    t_end = _t_end(beat, rate, end + round(0.04 * rate), min(onset + round(latest * rate), beat.shape[1]))
    earliest = max(0, onset - 0.36 * rate, np.nan_to_num(t_end - (cycle - 0.01) * rate))
    p_onset = _p_onset(dominant, rate, int(earliest), onset - round(0.01 * rate))
    return Waves(beat - level, dominant, rate, p_onset, onset, end, t_end)
