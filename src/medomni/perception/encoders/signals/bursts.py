"""The encoders that count bursts: `muscle-tone`, `limb-movements`, `eye-movements` and `snoring`."""

import numpy as np

from medomni.core.timeline.series import Floats, Mask
from medomni.perception.encoder import Findings, Job, Unusable
from medomni.perception.encoders.signals.reporting import Report
from medomni.perception.encoders.signals.traces import Trace, average, blocks, blur, covered, runs

LOUDNESS_RATE = 10


def loudness(trace: Trace) -> Trace:
    """The root mean square above about 10 Hz, ten times a second."""
    trace = trace.at_least(50).live(flat_seconds=30, needed_seconds=30)
    values = trace.bridged()
    fast = np.where(trace.present, values - blur(values, 0.02 * trace.rate), np.nan)
    power = Trace(fast**2, trace.rate).thinned(LOUDNESS_RATE)
    level = Trace(np.sqrt(average(power.bridged(), 3).clip(0)), power.rate).only(power.present)
    # Muscle and sound are noise too, but they wax and wane.
    quiet, usual, loudest = np.nanpercentile(level.values, [5, 50, 100])
    if loudest <= 2 * usual and quiet >= usual / 2:
        raise Unusable(
            "the signal never changes in strength, so it cannot be told from a detached sensor's noise"
        )
    return level


def _resting(level: Trace) -> Floats:
    return level.running_percentile(25, seconds=60)


def _joined(spans: Floats, pause: float) -> Floats:
    """Joins spans, sorted by start, that lie less than `pause` apart."""
    if not len(spans):
        return spans
    ends = np.maximum.accumulate(spans[:, 1])
    apart = spans[1:, 0] - ends[:-1] >= pause
    return np.column_stack([spans[np.append(True, apart), 0], ends[np.append(apart, True)]])


def _bursts(strong: Mask, active: Mask, rate: float, pause: float, shortest: float, longest: float) -> Floats:
    """Active stretches that are somewhere strong, as rows of start and end in seconds."""
    starts, ends = runs(active)
    reached = np.append(0, np.cumsum(strong))
    spans = _joined(np.column_stack([starts, ends])[reached[ends] > reached[starts]] / rate, pause)
    seconds = spans[:, 1] - spans[:, 0]
    fitting: Floats = spans[(seconds >= shortest) & (seconds <= longest)]
    return fitting


def _series(spans: Floats, nearest: float, farthest: float, fewest: int) -> tuple[Floats, int]:
    """The spans of the series of bursts that follow one another in time, and the number of bursts in them."""
    steps = np.diff(spans[:, 0])
    first, last = runs((steps >= nearest) & (steps <= farthest))
    long = last - first + 1 >= fewest
    return np.column_stack([spans[first[long], 0], spans[last[long], 1]]), int((last - first + 1)[long].sum())


def _seconds(level: Trace) -> float:
    return level.count / level.rate


def muscle_tone(job: Job) -> Findings:
    report = Report(job)
    traces = report.channels
    name, level = next(report.each(traces, lambda _, trace: loudness(trace)))
    epochs = blocks(level.values, min(level.samples(30), len(level.values)))
    tone = np.nanmedian(epochs[np.isfinite(epochs).any(axis=1)], axis=1)
    report.spread("tone", tone, "uV")
    resting = _resting(level)
    bursts = _bursts(level.values > 4 * resting, level.values > 2 * resting, level.rate, 0.5, 0.1, 15)
    report.measure("burst_index", 3600 * len(bursts) / _seconds(level), "/h")
    report.analysed(_seconds(level), traces[name].seconds)
    return report


def limb_movements(job: Job) -> Findings:
    """By the American Academy of Sleep Medicine's rules, but for their exclusion of breathing events."""
    report = Report(job)
    traces = report.channels
    legs, seconds = [], 0.0
    for name, level in report.each(traces, lambda _, trace: loudness(trace)):
        above = level.values - _resting(level)
        # The smoothing lengthens each burst by 0.2 s.
        moves = _bursts(above >= 8, above > 2, level.rate, pause=0.3, shortest=0.69, longest=10.21)
        report.measure("movement_index", 3600 * len(moves) / _seconds(level), "/h", name)
        report.analysed(_seconds(level), traces[name].seconds, name)
        if name.startswith("leg"):
            legs.append(moves)
            seconds = max(seconds, _seconds(level))
    if legs:
        moves = np.concatenate(legs)
        moves = moves[np.argsort(moves[:, 0])]
        moves = moves[np.diff(moves[:, 0], prepend=-np.inf) >= 5]  # Both legs within 5 s are one movement.
        series, count = _series(moves, 5, 90, fewest=4)
        report.measure("leg_movement_index", 3600 * len(moves) / seconds, "/h")
        report.measure("periodic_leg_movement_index", 3600 * count / seconds, "/h")
        report.episodes("periodic_series", series)
    return report


def snoring(job: Job) -> Findings:
    report = Report(job)
    traces = report.channels
    name, level = max(report.each(traces, lambda _, trace: loudness(trace)), key=lambda s: _seconds(s[1]))
    resting = _resting(level)
    sounds = _bursts(level.values > 3 * resting, level.values > 2 * resting, level.rate, 0.2, 0.4, 3.5)
    series, count = _series(sounds, 1.5, 10, fewest=3)  # At the pace of breathing.
    report.measure("snore_index", 3600 * count / _seconds(level), "/h")
    starts, ends = np.rint(series * level.rate).astype(np.intp).T
    report.measure("snoring_time", 100 * covered(starts, ends, len(level.values))[level.present].mean(), "%")
    report.episodes("snoring", series)
    report.analysed(_seconds(level), traces[name].seconds)
    return report


def eye_movements(job: Job) -> Findings:
    """Eyes move the two channels apart; brain waves and reference artefacts move them together."""
    report = Report(job)
    eyes = [
        eye
        for _, eye in report.each(report.channels, lambda _, eye: eye.at_least(25).live(5, 30).slow_part(50))
    ]
    if len(eyes) < 2 or eyes[0].rate != eyes[1].rate:
        raise Unusable("Eye movements need both channels, live and at one rate.")
    rate, present = eyes[0].rate, eyes[0].present & eyes[1].present
    if not present.any():
        raise Unusable("The two channels are never live together.")
    for eye in eyes:
        if np.nanvar(np.diff(eye.values)) > np.nanvar(eye.values):
            raise Unusable("The signal is noise.")
    left, right = (blur(eye.bridged(), 0.04 * rate, order=1) * rate for eye in eyes)
    speed = np.sqrt(np.maximum(-left * right, 0)) * present
    # At least 25 uV in a quarter of a second, and well clear of the background.
    brisk = max(100, 4 * float(np.median(np.abs(left - right)[present])) / 2 / 0.6745)
    moves = _bursts(speed > brisk, speed > brisk / 2, rate, pause=0.1, shortest=0.06, longest=1)
    seconds = present.sum() / rate
    counts = np.bincount((moves[:, 0] // 30).astype(int), minlength=1)
    epochs = len(np.unique(np.flatnonzero(present) // round(30 * rate)))
    report.measure("rapid_eye_movement_index", 3600 * len(moves) / seconds, "/h")
    report.measure("eye_active_time", 100 * np.sum(counts >= 2) / epochs, "%")
    report.analysed(seconds, eyes[0].seconds)
    return report
