"""The encoder `waveform`: a resting ECG as one vector, for models to learn from. Nothing in it is trained.

Encoders are trained on this vector, the shipped `diagnosis` among them. Train them again if it changes.
"""

import numpy as np
from scipy import fft

from medomni.core.timeline.series import Floats
from medomni.perception.encoder import Findings, Job, Unusable
from medomni.perception.encoders.signals import atria, heartbeats
from medomni.perception.encoders.signals.cycles import Cycles
from medomni.perception.encoders.signals.delineation import Waves, delineate
from medomni.perception.encoders.signals.reporting import Report
from medomni.perception.encoders.signals.traces import blur, median, snippets

LEADS = ("I", "II", "III", "aVR", "aVF", "aVL", "V1", "V2", "V3", "V4", "V5", "V6")
RATE = 250
# Seconds at which the typical beat is read: before and after the QRS begins, and then back from its end.
BEFORE_QRS = np.arange(-0.22, -0.03, 0.03)
INTO_QRS = np.arange(0.01, 0.105, 0.01)
BACK_FROM_END = np.array([-0.04, -0.025, -0.01])
# Shares of the way from the end of the QRS to the latest usual end of the T wave.
THROUGH_T = np.linspace(0.03, 1, 10)


def _common_band(leads: Floats, rate: float) -> Floats:
    """What 100 Hz can hold, at `RATE`, so that the rate of the recording makes no difference."""
    count = leads.shape[1]
    spectrum = fft.dct(leads, norm="forward")
    spectrum *= np.interp(np.arange(count) * rate / count / 2, [35, 45], [1, 0])
    band: Floats = fft.idct(spectrum, n=round(count * RATE / rate), norm="forward")
    return band


def _read(report: Report) -> tuple[Floats, Cycles]:
    traces = dict(report.each(report.channels, lambda _, lead: lead.at_least(100).live(2, needed_seconds=5)))
    if absent := [name for name in LEADS if name not in traces]:
        raise Unusable(f"All twelve leads are needed, and there is no signal in {', '.join(absent)}.")
    if len({traces[name].rate for name in LEADS}) > 1:
        raise Unusable("The leads differ in rate.")
    rate = traces["I"].rate
    leads = _common_band(np.array([traces[name].bridged() for name in LEADS]), rate)
    present = np.all([traces[name].present for name in LEADS], axis=0)
    present = present.take((np.arange(leads.shape[1]) * rate / RATE).astype(np.intp), mode="clip")
    return leads, heartbeats.shared_beats(heartbeats.qrs_band(leads, RATE), present, RATE)


def _at(beat: Floats, samples: Floats) -> Floats:
    return beat.take(np.rint(samples).astype(np.intp), axis=1, mode="clip")


def _angle(first: Floats, second: Floats) -> float:
    return float(
        np.arccos(np.clip(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-12), -1, 1))
    )


def _shape(waves: Waves, cycle: float) -> Floats:
    """Each lead's course and amplitudes, then what is measured across the leads."""
    beat, onset, end = waves.beat, waves.qrs_onset, waves.qrs_end
    slow = blur(beat, 0.008 * RATE)
    last = max(min(onset + round(0.45 * np.sqrt(cycle) * RATE), beat.shape[1] - 1), end + round(0.1 * RATE))
    qrs, t_wave = beat[:, onset : end + 1], slow[:, end + round(0.06 * RATE) : last + 1]
    p_wave = _at(slow, onset + RATE * BEFORE_QRS)
    r, s = qrs.max(axis=1).clip(0), -qrs.min(axis=1).clip(None, 0)
    before_r = np.cumsum(qrs > 0.03, axis=1) == 0
    q = -np.where(before_r, qrs, 0).min(axis=1)
    st = _at(slow, end + RATE * np.array([0.02, 0.08]))
    t_high, t_low = t_wave.max(axis=1), t_wave.min(axis=1)
    qrs_area, t_area = qrs.sum(axis=1) / RATE, t_wave.sum(axis=1) / RATE
    by_lead = np.column_stack(
        [
            p_wave,
            _at(beat, onset + RATE * INTO_QRS),
            _at(beat, end + RATE * BACK_FROM_END),
            _at(slow, end + (last - end) * THROUGH_T),
            *(r, s, q, r / (r + s + 0.01), q / (q + r + 0.01)),
            (before_r & (qrs < -0.02)).sum(axis=1) / RATE,
            qrs.argmax(axis=1) / RATE,
            np.abs(np.diff(qrs)).sum(axis=1) / (r + s + 0.01),
            *(qrs_area, st[:, 1] - st[:, 0], t_high, t_low, (t_high + t_low) / (r + s + 0.1)),
            np.ptp(p_wave, axis=1),
        ]
    )
    i, ii, iii, _, avf, avl, v1, v2, v3, v4, v5, v6 = range(len(LEADS))
    t_peak, speed = t_high + t_low, np.linalg.norm(np.diff(qrs), axis=0)
    overall = [
        *(waves.ms(onset, end), waves.ms(waves.p_onset, onset), waves.ms(onset, waves.t_end)),
        waves.ms(onset, waves.t_end) / np.cbrt(cycle),
        *(np.arctan2(area[avf], area[i]) for area in (qrs_area, t_area, r - s)),
        _angle(qrs_area, t_area),
        *(s[v1] + r[[v5, v6]].max(), r[avl] + s[v3], r[i] + s[iii], r[v1] + s[[v5, v6]].max()),
        *(r[v1:].max() + s[v1:].max(), (r + s)[:v1].max(), (r + s).sum(), r[[v1, v2, v3]].sum()),
        *(q[[ii, iii, avf]].sum(), q[[v2, v3, v4]].sum(), (r[[v2, v3, v4]] - r[[v1, v2, v3]]).min()),
        *(t_peak[[i, ii, v4, v5, v6]].min(), t_peak[[i, ii, v4, v5, v6]].mean(), t_peak[[v2, v3, v4]].min()),
        *(st[[i, ii, v4, v5, v6], 1].min(), np.linalg.norm(t_wave, axis=0).max()),
        *(speed.max(), speed.sum() / speed.max(), speed[-round(0.04 * RATE) :].sum() / speed.sum()),
    ]
    return np.append(by_lead, overall)


def _spacing(intervals: Floats) -> list[float]:
    """How the intervals differ from one another, as shares of their median."""
    if np.isfinite(intervals[3:] + intervals[2:-1] + intervals[1:-2] + intervals[:-3]).sum() < 1:
        return [0.0] * 9
    shares = intervals / np.nanmedian(intervals)
    known = np.sort(shares[np.isfinite(shares)])
    steps = np.abs([shares[3:] - shares[3 - lag : -lag] for lag in (1, 2, 3)])
    steps = steps[:, np.isfinite(steps).all(axis=0)]
    change = np.diff(shares)
    return [
        *(known.std(), known[0], known[-1], median(np.abs(known - 1)), median(np.diff(known))),
        *np.percentile(np.abs(change[np.isfinite(change)]), [25, 50]),
        median(steps.min(axis=0)),
        np.sqrt(np.nanmean(change**2)) / (known.std() + 0.01),
    ]


def _rhythm(leads: Floats, beats: Cycles, waves: Waves) -> list[float]:
    reach = round(0.08 * RATE)
    usual = heartbeats.usual_shape(snippets(leads, beats.positions, reach, reach).swapaxes(0, 1))
    between_usual = np.where(usual[:-1] & usual[1:], beats.intervals, np.nan)
    return [
        beats.per_minute,
        usual.mean(),
        *_spacing(beats.intervals),
        *_spacing(between_usual),
        *atria.p_wave_steadiness(waves),
        *(value for lead in ("II", "V1") for value in atria.atrial_band(leads[LEADS.index(lead)], beats)),
    ]


def waveform(job: Job) -> Findings:
    report = Report(job)
    leads, beats = _read(report)
    waves = delineate(leads, beats)
    # An interval that could not be measured is 0.
    report.embed(np.nan_to_num(np.append(_shape(waves, 60 / beats.per_minute), _rhythm(leads, beats, waves))))
    return report
