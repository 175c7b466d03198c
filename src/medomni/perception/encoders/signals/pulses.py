"""Pulses in a pressure or photoplethysmogram, by the slope sum of Zong and others (2003)."""

import numpy as np

from medomni.perception.encoders.signals.cycles import Cycles, likeness, pick_beats
from medomni.perception.encoders.signals.traces import (
    Trace,
    average,
    blur,
    per_sample,
    snippets,
    window_edges,
    window_quantiles,
)

# In 10 s windows of noise, likeness stays under 0.5.
LEAST_LIKENESS = 0.65


def live_pulse_wave(wave: Trace) -> Trace:
    return wave.at_least(20).live(flat_seconds=1, needed_seconds=5).thinned(100)


def find_pulses(wave: Trace) -> Cycles:
    """Marks the steepest part of each upstroke of a live wave."""
    slope = blur(wave.bridged(), 0.02 * wave.rate, order=1)
    rise = average(np.maximum(slope, 0), wave.samples(0.128))
    marks = pick_beats(rise, wave.rate, share=0.35, echo_seconds=0.45)
    marks = marks[wave.present[marks]]
    # A pulse rises by a fair share of the wave's swing; the ripple that mains hum leaves does not.
    shapes = snippets(slope, marks, wave.samples(0.2), wave.samples(0.4))
    swing = np.ptp(snippets(wave.bridged(), marks, wave.samples(0.1), wave.samples(0.1)), axis=1)
    pulse_like = rise[marks] * wave.samples(0.128) > 0.3 * swing
    edges = window_edges(len(slope), wave.samples(10))
    alike = window_quantiles(marks, likeness(shapes) * pulse_like, edges, 3)
    return Cycles.among(marks, per_sample(alike >= LEAST_LIKENESS, edges), wave.present, wave.rate, "pulses")
