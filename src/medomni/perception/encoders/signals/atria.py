"""What the atria do: a P wave before each beat, or the waves of flutter or fibrillation between beats."""

import numpy as np

from medomni.perception.encoders.signals.cycles import Cycles
from medomni.perception.encoders.signals.delineation import Waves, levelled
from medomni.perception.encoders.signals.traces import Floats, average, blur, covered, snippets


def p_wave_steadiness(waves: Waves) -> tuple[float, float, float, float]:
    """Before the QRS: the size of what all beats share, of what they do not, and two ratios of these."""
    start, stop = (waves.qrs_onset - round(seconds * waves.rate) for seconds in (0.22, 0.015))
    before = levelled(blur(waves.beats[:, :, max(start, 0) : stop], 0.008 * waves.rate))
    before -= before.mean(axis=2, keepdims=True)
    typical = np.median(before, axis=0)
    shared, own = typical.std(axis=1), np.median((before - typical).std(axis=2), axis=0)
    ratio = np.sort(shared / (own + 0.001))
    return float(np.median(shared)), float(np.median(own)), float(np.median(ratio)), float(ratio[-3:].mean())


def atrial_band(lead: Floats, beats: Cycles) -> tuple[float, float, float]:
    """With the typical beat taken out: the size of what is left at 4 to 9 Hz, its share, and its peak."""
    rate, marks = beats.rate, beats.positions
    values = lead - average(lead, round(0.4 * rate))
    before, after = round(0.25 * rate), round(0.45 * rate)
    places = marks[:, None] + np.arange(-before, after + 1)
    # Each sample belongs to one beat: the next takes over where its P wave may begin.
    handover = marks[1:] - np.minimum(before, np.diff(marks) // 3)
    own = (places >= np.append(0, handover)[:, None]) & (places < np.append(handover, len(lead))[:, None])
    typical = np.median(snippets(values, marks, before, after), axis=0)
    values[places[own]] -= np.broadcast_to(typical, places.shape)[own]
    reach = round(0.06 * rate)
    values[
        covered((marks - reach).clip(0), (marks + reach).clip(0, len(lead)), len(lead)) | ~beats.readable
    ] = 0
    power = np.abs(np.fft.rfft(values)) ** 2 / len(values) ** 2 + 1e-15
    hertz = np.fft.rfftfreq(len(values), 1 / rate)
    band = (hertz >= 4) & (hertz <= 9)
    share = power[band].sum() / power[hertz <= 30].sum()
    return float(np.sqrt(2 * power[band].sum())), float(share), float(hertz[band][power[band].argmax()])
