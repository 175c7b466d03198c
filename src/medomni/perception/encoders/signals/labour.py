"""The encoder `cardiotocogram`. Its thresholds are those of the FIGO guideline of 2015."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from medomni.core.timeline.series import Floats, Mask
from medomni.perception.encoder import Findings, Job, Unusable
from medomni.perception.encoders.signals.reporting import Report
from medomni.perception.encoders.signals.traces import (
    Indices,
    Trace,
    blocks,
    blur,
    covered,
    require_memory,
    runs,
    snippets,
    unbroken,
)

EPISODE_BPM, EPISODE_SECONDS = 15, 15
PROLONGED_SECONDS = 180
LATE_SECONDS = 20
LAST_SECONDS = 1800
BRIDGED_SECONDS = 15
LEAST_SECONDS = 300


@dataclass(frozen=True)
class Episodes:
    """Samples at which each excursion from a resting level starts, peaks and ends."""

    starts: Indices
    peaks: Indices
    ends: Indices

    @classmethod
    def of(cls, excess: Trace, edge: float, height: float, seconds: float) -> "Episodes":
        """Stretches over `edge` that last `seconds` and reach `height`."""
        found = [
            (start, start + int(excess.values[start:end].argmax()), end)
            for start, end in zip(*runs(excess.values > edge), strict=True)
            if end - start >= seconds * excess.rate and excess.values[start:end].max() >= height
        ]
        return cls(*np.array(found, np.intp).reshape(-1, 3).T)

    def where(self, chosen: Mask) -> "Episodes":
        return Episodes(self.starts[chosen], self.peaks[chosen], self.ends[chosen])

    def mask(self, length: int) -> Mask:
        return covered(self.starts, self.ends, length)


@dataclass(frozen=True)
class Tracing:
    heart: Trace  # As it was recorded, without artefacts.
    baseline: Floats
    excess: Trace  # Over the baseline, with short gaps bridged.
    accelerations: Episodes
    decelerations: Episodes


def _without_artefacts(heart: Trace) -> Trace:
    """A monitor that halves or doubles the rate, or picks up the mother's, jumps by over 25 and soon back."""
    heart = heart.within(50, 220).live(flat_seconds=60, needed_seconds=LEAST_SECONDS)
    require_memory(heart.values)
    usual = ndimage.median_filter(heart.bridged(), 2 * heart.samples(5) + 1, mode="nearest")
    return heart.only(np.abs(heart.values - usual) <= 25).live(np.inf, LEAST_SECONDS)


def _baseline(heart: Trace) -> Floats:
    """The median over ten minutes of what is left when ever smaller excursions are set aside."""
    level = heart.running_percentile(50, 1200)
    for reach in (25, 15, 10):
        steady = heart.only(np.abs(heart.values - level) <= reach)
        level = steady.running_percentile(50, 600)
    return level


def _tracing(recorded: Trace) -> Tracing:
    heart = _without_artefacts(recorded)
    baseline = _baseline(heart)
    starts, ends = runs(~heart.present)
    long = ends - starts > BRIDGED_SECONDS * heart.rate
    excess = Trace(blur(heart.bridged(), heart.rate) - baseline, heart.rate)
    excess = excess.only(~covered(starts[long], ends[long], len(baseline)))
    # An excursion begins where it leaves the band of normal variability.
    rises, falls = (
        Episodes.of(Trace(sign * excess.values, heart.rate), 5, EPISODE_BPM, EPISODE_SECONDS)
        for sign in (1, -1)
    )
    return Tracing(heart, baseline, excess, rises, falls)


def _contractions(uterus: Trace) -> tuple[Trace, Episodes]:
    """The sensor has no calibration, so a rise counts by its size against the larger ones around it."""
    uterus = uterus.live(flat_seconds=120, needed_seconds=LEAST_SECONDS)
    require_memory(uterus.values)
    smooth = Trace(blur(uterus.bridged(), 6 * uterus.rate), uterus.rate).only(uterus.present)
    tone = smooth.running_percentile(15, 600)
    swing = np.maximum(smooth.running_percentile(95, 1200) - tone, 10)
    return uterus, Episodes.of(Trace((smooth.values - tone) / swing, uterus.rate), 0.3, 0.5, 25)


def _report_level(report: Report, tracing: Tracing, part: Mask, source: str | None) -> None:
    values, baseline = tracing.heart.values[part], tracing.baseline[part]
    report.measure("baseline", np.median(baseline), "/min", source)
    report.measure("baseline_lowest", baseline.min(), "/min", source)
    report.measure("baseline_highest", baseline.max(), "/min", source)
    report.spread("heart_rate", values, "/min", source)
    report.measure("heart_rate_sd", values.std(), "/min", source)
    report.measure("time_under_110", 100 * np.mean(values < 110), "%", source)
    report.measure("time_over_160", 100 * np.mean(values > 160), "%", source)


def _report_variability(report: Report, tracing: Tracing, part: Mask, source: str | None) -> None:
    heart = tracing.heart.only(part)
    steady = heart.only(~(tracing.accelerations.mask(len(part)) | tracing.decelerations.mask(len(part))))
    minutes = blocks(steady.values, steady.samples(60))
    minutes = minutes[np.isfinite(minutes).mean(axis=1) >= 0.5]
    if len(minutes):
        bandwidth = np.nanmax(minutes, axis=1) - np.nanmin(minutes, axis=1)
        report.measure("variability", np.median(bandwidth), "/min", source)
        report.measure("reduced_variability", 100 * np.mean(bandwidth < 5), "%", source)
        report.measure("increased_variability", 100 * np.mean(bandwidth > 25), "%", source)
    # Dawes and Redman take the pulse interval in sixteenths of a minute.
    steps = np.abs(np.diff(60_000 / blocks(steady.values, steady.samples(3.75)).mean(axis=1)))
    if np.isfinite(steps).any():
        report.measure("short_term_variation", np.nanmean(steps), "ms", source)
    # Phase-rectified averaging, over about five beats on each side (Georgieva and others, 2014).
    side = heart.samples(2.5)
    halves = snippets(heart.values, np.flatnonzero(part), side, side - 1).reshape(-1, 2, side).mean(axis=2)
    falls = halves[:, 0] - halves[:, 1]
    if (falls > 0).any():
        report.measure("deceleration_capacity", falls[falls > 0].mean() / 2, "/min", source)


def _report_excursions(report: Report, tracing: Tracing, part: Mask, source: str | None) -> None:
    excess = tracing.excess
    hours = part.sum() / excess.rate / 3600
    for name, episodes in (("acceleration", tracing.accelerations), ("deceleration", tracing.decelerations)):
        inside = episodes.mask(len(part)) & part
        report.measure(f"{name}s", part[episodes.peaks].sum() / hours, "/h", source)
        beats = np.abs(excess.values[inside]).sum() / excess.rate / 60
        report.measure(f"{name}_area", beats / hours, "beats/h", source)
        report.measure(f"{name}_time", 100 * inside.sum() / part.sum(), "%", source)
    falls = tracing.decelerations.where(part[tracing.decelerations.peaks])
    seconds = (falls.ends - falls.starts) / excess.rate
    report.measure("deceleration_deepest", (-excess.values[falls.peaks]).max(initial=0), "/min", source)
    report.measure("deceleration_longest", seconds.max(initial=0), "s", source)
    report.measure("prolonged_decelerations", len(seconds[seconds > PROLONGED_SECONDS]), "count", source)


def _report_contractions(
    report: Report, tracing: Tracing, uterus: Trace, found: Episodes, span: Floats, source: str | None
) -> None:
    first, end = np.rint(span * uterus.rate).astype(np.intp)
    seconds = uterus.present[first:end].sum() / uterus.rate
    if seconds < LEAST_SECONDS:
        return
    peaks = found.peaks[(found.peaks >= first) & (found.peaks < end)] / uterus.rate
    report.measure("contractions", 600 * len(peaks) / seconds, "/10 min", source)
    rate = tracing.excess.rate
    at = np.rint(peaks * rate).astype(np.intp)
    peaks = peaks[unbroken(tracing.excess.present, at, at + round(LATE_SECONDS * rate))]
    if not len(peaks):
        return
    # The first nadir from half a minute before a contraction's peak belongs to it, for a minute after.
    nadirs = np.append(tracing.decelerations.peaks / rate, np.inf)
    lags = nadirs[np.searchsorted(nadirs, peaks - 30)] - peaks
    answered = lags <= 60
    report.measure("contractions_with_deceleration", 100 * answered.mean(), "%", source)
    report.measure("contractions_with_late", 100 * np.mean(answered & (lags > LATE_SECONDS)), "%", source)
    if answered.any():
        report.measure("deceleration_lag", np.median(lags[answered]), "s", source)


def cardiotocogram(job: Job) -> Findings:
    report = Report(job)
    if "FHR" not in report.channels:
        raise Unusable("There is no fetal heart rate.")
    _, tracing = next(report.each({"FHR": report.channels["FHR"]}, lambda _, trace: _tracing(trace)))
    labour = None
    if "UC" in report.channels:
        try:
            labour = _contractions(report.channels["UC"])
        except Unusable as reason:
            report.notes.append(f"UC: {reason}.")
    heart = tracing.heart
    first, last = np.flatnonzero(heart.present)[[0, -1]]
    for source, start in ((None, first), ("last_30_min", max(first, last + 1 - heart.samples(LAST_SECONDS)))):
        span = covered(np.array([start]), np.array([last + 1]), len(heart.values))
        part = heart.present & span
        report.measure("signal_loss", 100 - 100 * part.sum() / (last + 1 - start), "%", source)
        if part.sum() < heart.samples(LEAST_SECONDS) / 2:
            continue
        _report_level(report, tracing, part, source)
        _report_variability(report, tracing, part, source)
        _report_excursions(report, tracing, tracing.excess.present & span, source)
        if labour:
            _report_contractions(report, tracing, *labour, np.array([start, last + 1]) / heart.rate, source)
    for name, episodes in (("acceleration", tracing.accelerations), ("deceleration", tracing.decelerations)):
        report.episodes(name, np.column_stack([episodes.starts, episodes.ends]) / heart.rate)
    if labour:
        report.episodes("contraction", np.column_stack([labour[1].starts, labour[1].ends]) / labour[0].rate)
    report.analysed(heart.count / heart.rate, heart.seconds)
    return report
