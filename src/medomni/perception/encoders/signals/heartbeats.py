"""QRS detection."""

from contextlib import suppress

import numpy as np

from medomni.core.timeline.series import Floats, Mask
from medomni.perception.encoder import Unusable
from medomni.perception.encoders.signals.cycles import Cycles, likeness, pick_beats
from medomni.perception.encoders.signals.traces import (
    Indices,
    Trace,
    average,
    blur,
    median,
    per_sample,
    snippets,
    window_edges,
    window_quantiles,
)

# In 10 s windows of Gaussian noise of any colour, likeness stays under 0.7 and contrast under 2.5.
LEAST_LIKENESS = 0.7
LEAST_CONTRAST = 3
LEAST_HEIGHT_MV = 0.01
WAVELET_SECONDS = 0.015


def despiked(trace: Trace) -> Floats:
    """A three-point median takes out pacing and electrical spikes, where a QRS is wide enough to stay."""
    values = trace.bridged()
    if trace.rate < 190:
        return values
    low, high = np.minimum(values[:-2], values[2:]), np.maximum(values[:-2], values[2:])
    return np.pad(np.clip(values[1:-1], low, high), 1, mode="edge")


def qrs_band(values: Floats, rate: float) -> Floats:
    """The Mexican-hat wavelet that peaks at 15 Hz, where the QRS has its energy and the T wave has none."""
    sigma = WAVELET_SECONDS * rate
    curvature = -np.diff(blur(values, sigma), 2) * sigma**2
    return curvature.take(np.arange(-1, values.shape[-1] - 1), axis=-1, mode="clip")


def _without_t_waves(peaks: Indices, band: Floats, rate: float) -> Indices:
    """Drops a peak that closely follows a much sharper one, however tall it is.

    Breadth is the response to a wavelet 2.5 times as wide, against the band's: about 0.6 for a normal QRS,
    under 3 for a ventricular beat, and from 2.5 up for a T wave. The later a peak, the likelier it is a beat.
    """
    delay = np.diff(peaks) / rate
    if not len(close := np.flatnonzero(delay < 0.5)):
        return peaks
    side, reach = round(0.14 * rate), round(0.06 * rate)

    def breadth(centres: Indices) -> Floats:
        narrow = snippets(band, centres, side + reach, side + reach)
        wide = 2.5**2 * blur(narrow, np.sqrt(2.5**2 - 1) * WAVELET_SECONDS * rate)
        ratio: Floats = np.abs(wide[:, side:-side]).max(axis=1) / np.abs(narrow[:, side:-side]).max(axis=1)
        return ratio

    least = np.maximum(np.interp(delay[close], [0.35, 0.5], [2, 3.5]), 1.5 * breadth(peaks[close]))
    return np.delete(peaks, close[breadth(peaks[close + 1]) > least] + 1)


def beats_in(band: Floats, present: Mask, rate: float) -> Cycles:
    envelope = np.sqrt(np.maximum(average(band**2, round(0.1 * rate)), 0))
    peaks = pick_beats(envelope, rate, share=0.3, echo_seconds=0.36)
    peaks = _without_t_waves(peaks[present[peaks]], band, rate)
    reach = round(0.06 * rate)
    around = snippets(band, peaks, reach, reach)
    # Keeping to the lead's usual polarity stops the mark from hopping between R and S.
    up, down = around.max(axis=1), -around.min(axis=1)
    upright = np.where(2 * (up > down).sum() >= len(peaks), 2 * up > down, up > 2 * down)
    marks = peaks - reach + np.where(upright, around.argmax(axis=1), around.argmin(axis=1))
    marks = marks.clip(0, len(band) - 1)

    edges = window_edges(len(band), round(10 * rate))
    alike = window_quantiles(marks, likeness(snippets(band, marks, 2 * reach, 2 * reach)), edges, 3)
    sampled = np.flatnonzero(present[:: reach // 2]) * (reach // 2)
    floor = window_quantiles(sampled, envelope[sampled], edges, 1, quantile=0.25)
    height = window_quantiles(marks, envelope[peaks], edges, 3)
    clear = height >= np.maximum(LEAST_CONTRAST * floor, LEAST_HEIGHT_MV)
    readable = per_sample((alike >= LEAST_LIKENESS) & clear, edges)
    return Cycles.among(marks, readable, present, rate, "heartbeats")


def prepared(lead: Trace) -> Trace:
    return lead.at_least(50).live(flat_seconds=4, needed_seconds=5).thinned(200)


def find_beats(lead: Trace) -> Cycles:
    lead = prepared(lead)
    return beats_in(qrs_band(despiked(lead), lead.rate), lead.present, lead.rate)


def shared_beats(bands: Floats, present: Mask, rate: float) -> Cycles:
    """Beats in the mix of simultaneous leads that shows the QRS best, or else in the first lead that does.

    `bands` has the `qrs_band` of each lead.
    """
    principal = np.linalg.eigh(bands @ bands.T)[1][:, -1] @ bands
    for band in (principal, *bands):
        with suppress(Unusable):
            return beats_in(band, present, rate)
    raise Unusable("No heartbeats stand out from the noise in any lead.")


def showing(beats: Cycles, bands: Floats) -> Mask:
    """Whether each lead's band repeats itself at beats that were found in all leads together."""
    reach = round(0.12 * beats.rate)
    shows: Mask = median(likeness(snippets(bands, beats.positions, reach, reach)), axis=1) >= 0.5
    return shows


def usual_shape(complexes: Floats) -> Mask:
    """Whether each QRS is like the commonest, given them as beats by leads by samples."""
    shapes = (complexes - complexes.mean(axis=2, keepdims=True)).reshape(len(complexes), -1)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-12
    alike = shapes[:: 1 + len(shapes) // 200] @ shapes.T > 0.8
    usual: Mask = alike[alike.sum(axis=1).argmax()]
    return usual
