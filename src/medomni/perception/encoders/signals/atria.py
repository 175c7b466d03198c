"""What the atria do: a P wave before each beat, or the waves of flutter or fibrillation between beats."""

from typing import NamedTuple

import numpy as np

from medomni.core.timeline.series import Floats, Mask
from medomni.perception.encoders.signals.cycles import Cycles, likeness
from medomni.perception.encoders.signals.delineation import Waves, levelled
from medomni.perception.encoders.signals.traces import (
    Indices,
    Trace,
    average,
    blocks,
    blur,
    covered,
    median,
    snippets,
)

FLUTTER_LIKENESS = 0.6
LEAST_P_WAVE_RATIO = 1.1


class PWave(NamedTuple):
    """The stretch before the QRS, over the leads: what all beats share, in mV, against what they do not."""

    shared: float
    own: float
    ratio: float
    best_ratio: float


def p_wave_steadiness(waves: Waves) -> PWave:
    start, stop = (waves.qrs_onset - round(seconds * waves.rate) for seconds in (0.22, 0.015))
    before = levelled(blur(waves.beats[:, :, max(start, 0) : stop], 0.008 * waves.rate))
    before -= before.mean(axis=2, keepdims=True)
    typical = median(before, axis=0)
    shared, own = typical.std(axis=1), median((before - typical).std(axis=2), axis=0)
    ratio = np.sort(shared / (own + 0.001))
    return PWave(*map(float, (median(shared), median(own), median(ratio), ratio[-3:].mean())))


def _near(marks: Indices, reach: int, length: int) -> Mask:
    return covered((marks - reach).clip(0), (marks + reach).clip(0, length), length)


def atrial_band(lead: Floats, beats: Cycles) -> tuple[float, float, float]:
    """With the typical beat taken out: the size of what is left at 4 to 9 Hz, its share, and its peak."""
    rate, marks = beats.rate, beats.positions
    values = lead - average(lead, round(0.4 * rate))
    before, after = round(0.25 * rate), round(0.45 * rate)
    places = marks[:, None] + np.arange(-before, after + 1)
    # Each sample belongs to one beat: the next takes over where its P wave may begin.
    handover = marks[1:] - np.minimum(before, np.diff(marks) // 3)
    own = (places >= np.append(0, handover)[:, None]) & (places < np.append(handover, len(lead))[:, None])
    typical = median(snippets(values, marks, before, after), axis=0)
    values[places[own]] -= np.broadcast_to(typical, places.shape)[own]
    reach = round(0.06 * rate)
    values[_near(marks, reach, len(lead)) | ~beats.readable] = 0
    power = np.abs(np.fft.rfft(values)) ** 2 / len(values) ** 2 + 1e-15
    hertz = np.fft.rfftfreq(len(values), 1 / rate)
    band = (hertz >= 4) & (hertz <= 9)
    share = power[band].sum() / power[hertz <= 30].sum()
    return float(np.sqrt(2 * power[band].sum())), float(share), float(hertz[band][power[band].argmax()])


def p_wave_likeness(lead: Floats, beats: Cycles, chosen: Mask) -> Floats:
    """For each chosen beat, how well what precedes its QRS repeats that of the chosen ones before it."""
    rate, found = beats.rate, np.full(len(chosen), np.nan)
    if chosen.sum() > 2:
        before = snippets(
            blur(lead, 0.01 * rate), beats.positions[chosen], round(0.26 * rate), -round(0.07 * rate)
        )
        # The slope holds little of the last beat's T wave, or of a wandering baseline.
        found[chosen] = likeness(np.diff(before))
    return found


def flutter_likeness(lead: Trace, beats: Cycles) -> Floats:
    """For each beat, how well the lead between the complexes repeats at 200 to 360 a minute, in its 10 s."""
    thin = Trace(lead.bridged(), lead.rate).thinned(100)
    rate, size = thin.rate, min(thin.samples(10), len(thin.values))
    marks, reach = (beats.times * rate).astype(np.intp), thin.samples(0.06)
    between = ~_near(marks, reach, len(thin.values))
    slope = blocks(np.where(between, blur(thin.values, 0.012 * rate, order=1), 0), size)
    weights = blocks(between.astype(float), size)
    slope -= weights * slope.sum(axis=1, keepdims=True) / np.maximum(weights.sum(axis=1, keepdims=True), 1)

    of_slope, of_square, of_weights = np.fft.rfft([slope, slope**2, weights], 2 * size)
    spectra = [(of_slope.conj() * of_slope).real, (of_square.conj() * of_weights).real]
    shared, energy = 2 * np.fft.irfft(spectra)[:, :, : thin.samples(0.62)]  # By lag.
    alike = shared / (energy + 1e-12)
    lags = np.arange(thin.samples(60 / 360), thin.samples(60 / 200) + 1)
    # Hum repeats at half the period too, and a fast heartbeat's own waves repeat only with it.
    repeats = np.where(alike[:, lags // 2] < 0.1, np.minimum(alike[:, lags], alike[:, 2 * lags]), 0)
    own = repeats[np.minimum(marks // size, len(repeats) - 1)]
    wait = np.nan_to_num(np.append(beats.intervals[:1], beats.intervals))
    best: Floats = np.where(lags / rate < 0.75 * wait[:, None], own, 0).max(axis=1)
    return best
