"""The encoders `rhythm` and `intervals`."""

from functools import cache

import numpy as np

from medomni.core.timeline.series import Floats, Mask
from medomni.perception.encoder import Findings, Job, Unusable
from medomni.perception.encoders.signals import atria, heartbeats, rhythms
from medomni.perception.encoders.signals.cycles import Cycles
from medomni.perception.encoders.signals.delineation import Waves, delineate
from medomni.perception.encoders.signals.reporting import Report
from medomni.perception.encoders.signals.traces import Trace, median, stretches

# Each limb lead's direction in degrees, and its gain against lead I.
LIMB_LEADS = {
    "I": (0, 1),
    "II": (60, 1),
    "III": (120, 1),
    "aVR": (-150, 0.866),
    "aVL": (-30, 0.866),
    "aVF": (90, 0.866),
}
PAUSE_SECONDS = 2.5


def report_variability(report: Report, beats: Cycles) -> None:
    normal = 1000 * rhythms.normal_intervals(beats)
    steps = np.diff(normal)
    if np.isfinite(steps).sum() < max(5, beats.whole.sum() / 3):
        report.notes.append("Too few regular beats follow one another for sdnn and rmssd.")
        return
    report.measure("sdnn", np.nanstd(normal, ddof=1), "ms")
    report.measure("rmssd", np.sqrt(np.nanmean(steps**2)), "ms")


def _report_time_in(report: Report, name: str, beats: rhythms.Beats, chosen: Mask) -> None:
    report.measure(f"{name}_time", 100 * np.nansum(beats.intervals[chosen]) / np.nansum(beats.intervals), "%")
    report.episodes(name, stretches(beats.spans(chosen), beats.rate, shortest=30))


def rhythm(job: Job) -> Findings:
    report = Report(job, any_unit=True)
    leads = dict(sorted(report.channels.items(), key=lambda lead: lead[0] != "ii"))
    beats = rhythms.across_leads(
        found for _, found in report.each(leads, lambda _, one: rhythms.examine(one))
    )
    report.measure("beats", len(beats.positions), "count")
    report.rates("heart_rate", beats)
    report_variability(report, beats)
    flutter, fibrillation = rhythms.fluttering(beats), rhythms.fibrillating(beats)
    if (irregular := rhythms.irregular(beats)) is not None:
        _report_time_in(report, "irregular", beats, irregular)
        _report_time_in(report, "fibrillation", beats, fibrillation)
    _report_time_in(report, "flutter", beats, flutter)
    early = rhythms.premature(beats, fibrillation | flutter)
    report.measure("premature_beats", 100 * early.sum() / max(beats.whole.sum(), 1), "%")
    report.instants("premature_beat", beats.times[1:][early])
    report.measure("longest_rr", np.nanmax(beats.intervals), "s")
    pauses = np.flatnonzero(beats.intervals >= PAUSE_SECONDS)
    report.episodes("pause", np.column_stack([beats.times[pauses], beats.times[pauses + 1]]))
    report.instants("beat", beats.times)
    report.analysed(beats.seconds, max(lead.seconds for lead in leads.values()))
    return report


@cache
def _from_limb_leads(limb: tuple[str, ...]) -> Floats:
    """What turns their areas into the vector that fits them by least squares."""
    degrees, gain = np.array([LIMB_LEADS[name] for name in limb]).T
    directions = gain[:, None] * np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    return np.linalg.pinv(directions)


def _axis(complexes: dict[str, Floats]) -> float:
    """The direction that best explains the net QRS area of the limb leads."""
    limb = tuple(name for name in LIMB_LEADS if name in complexes)
    if len(limb) < 3:
        return np.nan
    leftward, downward = _from_limb_leads(limb) @ np.sum([complexes[name] for name in limb], axis=1)
    return float(np.degrees(np.arctan2(downward, leftward)))


def _report_shape(report: Report, names: list[str], waves: Waves) -> None:
    complexes = dict(zip(names, waves.beat[:, waves.qrs_onset : waves.qrs_end + 1], strict=True))
    report.measure("qrs_axis", np.rint(_axis(complexes)), "deg")
    if {"V1", "V5", "V6"} <= complexes.keys():
        tallest = max(complexes["V5"].max(), complexes["V6"].max(), 0)
        report.measure("sokolow_lyon", tallest - min(complexes["V1"].min(), 0), "mV")
    first, last = (waves.qrs_end + round(seconds * waves.rate) for seconds in (0.05, 0.07))
    for name, level in zip(names, waves.beat[:, first:last].mean(axis=1), strict=True):
        report.measure("st_level", level, "mV", name)


def _nearly_as_full(lead: Trace, fullest: Trace) -> Trace:
    """A gap in one lead is a gap in all that are measured together, so a long one costs the lead instead."""
    if lead.count < 0.8 * fullest.count:
        raise Unusable("much of the lead is missing")
    return lead


def _unless_noise(lead: Trace, shows_beats: bool) -> Trace:
    if not shows_beats:
        raise Unusable("the lead is noise")
    return lead


def _stacked(leads: dict[str, Trace]) -> Floats:
    return np.array([lead.bridged() for lead in leads.values()])


def _why_no_pr(leads: dict[str, Trace], beats: Cycles, waves: Waves) -> str | None:
    if "II" in leads and median(atria.flutter_likeness(leads["II"], beats)) >= atria.FLUTTER_LIKENESS:
        return "Lead II shows waves like those of atrial flutter, so there is no pr."
    if np.isnan(waves.p_onset) or atria.p_wave_steadiness(waves).ratio < atria.LEAST_P_WAVE_RATIO:
        return "No consistent P wave was found, so there is no pr. A small one can be missed."
    return None


def intervals(job: Job) -> Findings:
    report = Report(job)
    leads = dict(
        report.each(
            report.channels, lambda _, lead: lead.at_least(100).live(flat_seconds=2, needed_seconds=5)
        )
    )
    if len({lead.rate for lead in leads.values()}) > 1:
        raise Unusable("The leads differ in rate.")
    fullest = max(leads.values(), key=lambda lead: lead.count)
    leads = dict(report.each(leads, lambda _, lead: _nearly_as_full(lead, fullest)))
    present = np.all([lead.present for lead in leads.values()], axis=0)
    bands = heartbeats.qrs_band(_stacked(leads), fullest.rate)
    beats = heartbeats.shared_beats(bands, present, fullest.rate)
    shows = dict(zip(leads, heartbeats.showing(beats, bands), strict=True))
    leads = dict(report.each(leads, lambda name, lead: _unless_noise(lead, shows[name])))
    waves = delineate(_stacked(leads), beats)
    qt = waves.ms(waves.qrs_onset, waves.t_end)
    report.measure("heart_rate", beats.per_minute, "/min")
    cycles = beats.intervals[beats.whole]
    report.measure("rr_variation", 100 * cycles.std() / cycles.mean(), "%")
    if reason := _why_no_pr(leads, beats, waves):
        report.notes.append(reason)
    else:
        report.measure("pr", waves.ms(waves.p_onset, waves.qrs_onset), "ms")
    report.measure("qrs", waves.ms(waves.qrs_onset, waves.qrs_end), "ms")
    report.measure("qt", qt, "ms")
    report.measure("qtc", np.rint(qt * np.cbrt(beats.per_minute / 60)), "ms")
    _report_shape(report, list(leads), waves)
    if np.isnan(qt):
        report.notes.append("The T wave is too flat or too close to the next beat for qt.")
    return report
