"""Discrimination, calibration and clinical use, for every side of a task."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from medomni.bench.scoring.sample import Sample
from medomni.bench.stats import calibration, probability
from medomni.bench.stats.decisions import Flagged, at_threshold, benefit_at, benefit_of_all
from medomni.bench.stats.intervals import Interval, Measure
from medomni.core.text import listed
from medomni.studio.report.disclosure import failed_band, safe_flags
from medomni.studio.report.pages import band_text, metric_name
from medomni.studio.report.paper.exhibits import (
    WITHHELD,
    Cell,
    Exhibit,
    Omission,
    PaperTable,
    Plate,
    ShownNumber,
)
from medomni.studio.report.paper.small_counts import Headcount, nearest_cuts, safe_cuts
from medomni.studio.report.paper.study import ROUND_RISKS, Scored, TaskStudy, is_yes_or_no
from medomni.studio.report.plots.charts import (
    ChartAxis,
    Curve,
    Mark,
    Point,
    curves_chart,
    panels_chart,
    round_span,
    rows_chart,
)
from medomni.studio.report.plots.figure import Figure, Heading, file_stem
from medomni.studio.report.plots.looks import DOTTED, Look

INTERVALS = "Brackets hold 95% intervals, with the patient as the unit."
_GROUPS, _MARKED_UP_TO, _ENOUGH_EVENTS = 10, 15, 200
_UNIT = (0.0, 1.0)


@dataclass(frozen=True)
class _Grey(Look):
    """Of a line that is no side's."""

    @property
    def colour(self) -> str:
        return "#888888"


def heading(title: str) -> Heading:
    return Heading(title, in_figure=False)


def rounded_point(x: float, y: float) -> Point:
    return float(f"{x:.4g}"), float(f"{y:.4g}")


def points(across: Iterable[float], up: Iterable[float]) -> list[Point]:
    return list(map(rounded_point, across, up))


def whisker(x: float, measure: Measure) -> tuple[float, float, float, float]:
    return *rounded_point(x, measure.interval[0]), *rounded_point(measure.value, measure.interval[1])


def shading(across: Sequence[float], limits: Iterable[Interval]) -> list[tuple[float, float, float]]:
    return [(rounded_point(x, 0)[0], *rounded_point(*ends)) for x, ends in zip(across, limits, strict=True)]


def score_of(one: Scored) -> ShownNumber:
    row = one.row
    assert row.value is not None and row.ci_low is not None and row.ci_high is not None
    return ShownNumber(row.value, (row.ci_low, row.ci_high))


def recorded(one: Scored, name: str, places: int = 3) -> ShownNumber | None:
    value = getattr(one.record, name)
    return None if value is None else ShownNumber(value, getattr(one.record, f"{name}_ci"), places)


def mark_of(label: str, reading: ShownNumber, look: Look, group: str) -> Mark:
    value, low, high = reading.rounded
    return Mark(label, value, str(reading), look, (low, high), group)


def basis(scored: Sequence[Scored], *, of_first: bool = True) -> list[str]:
    """What a reader must know of the patients and predictions behind a table or figure."""
    repeated = any(one.row.reps > 1 for one in scored)
    return [
        "A side marked (sample) answered only the agents' sample."
        * any(not one.question.included.all() for one in scored),
        "Patients are weighted to stand for all who were eligible, so risks are at that population's rate."
        * any(bool(np.ptp(one.question.pool_weight)) for one in scored),
        "Those still followed are weighted to stand for the censored; the outcome is the event by "
        "the horizon." * any(bool(one.question.target.horizon) for one in scored),
        "Of a side that ran several times, this is the first repetition." * (repeated and of_first),
        "The score is the mean over repetitions, and the other figures are of the first."
        * (repeated and not of_first),
        "A patient with no valid answer stays in, with the answer that chance would give."
        * any(bool(one.row.failure_rate) for one in scored),
    ]


def discrimination(study: TaskStudy) -> Iterator[Exhibit]:
    scored, rows = study.everyone_scored, list[dict[str, Cell]]()
    for one in scored:
        question, heads = one.question, study.heads
        failed = failed_band([question.sample(own) for own in one.side.finished(study.task)], study.least)
        rows.append(
            {
                "Target": question.target.name,
                "Side": one.label,
                "Patients": heads.of(question.included),
                "With outcome": heads.of(study.cases(question)) if is_yes_or_no(question) else None,
                metric_name(question.target.metric): score_of(one),
                "AUPRC": recorded(one, "auprc"),
                "AUC at the horizon": recorded(one, "time_dependent_auc"),
                "Brier score": recorded(one, "brier"),
                "Repetitions": one.row.reps if one.row.reps > 1 else None,
                "Patients failed": band_text(failed) if failed else f"some ({WITHHELD})",
                "Notes": "; ".join(safe_flags(one.row.flags, is_binary=question.target.kind == "binary")),
            }
        )
    notes = [
        INTERVALS,
        *basis(scored, of_first=False),
        "AUPRC, the area under the precision-recall curve, is not given where the sample would overstate it."
        * any(bool(one.record.auprc_reason) for one in scored),
    ]
    yield PaperTable("performance", "discrimination", "Performance of each side", rows, notes, "Target")
    for name, metric in {one.question.target.metric: one.question.metric for one in scored}.items():
        own = [one for one in scored if one.question.target.metric == name]
        marks = [mark_of(one.label, score_of(one), one.look, one.question.target.name) for one in own]
        title, axis = heading(f"{metric_name(name)} of each side"), f"{metric_name(name)} (95% interval)"
        chart = rows_chart(file_stem("scores", name), title, marks, axis, metric.fixed_chance)
        yield Plate("discrimination", chart, basis(own, of_first=False)[:2])


@dataclass(frozen=True)
class _Course:
    """What a side flags at each threshold."""

    one: Scored
    observed: Flagged
    line: Flagged  # The same, or a smoothed one where the observed thresholds are few.

    @classmethod
    def of(cls, one: Scored) -> "_Course | None":
        if not one.risks:
            return None
        observed = Flagged.of(one.risks, one.cuts)
        line = (one.smoothed() if len(one.cuts) <= _MARKED_UP_TO else None) or observed
        return cls(one, observed, line) if len(line.thresholds) else None

    def curve(self, place: Callable[[Flagged], list[Point]], ends: Sequence[Point], area: str = "") -> Curve:
        """`ends` has where the line starts, and then where it ends if that is known."""
        seen = place(self.observed) if len(self.one.cuts) <= _MARKED_UP_TO else []
        line = [rounded_point(*end) for end in ends]
        line[1:1] = place(self.line)
        return Curve(
            self.one.label, self.one.look, line, estimates=[(x, None, y, None) for x, y in seen], text=area
        )


def _area(name: str, reading: ShownNumber | None) -> str:
    return f"{name} {reading}" if reading else ""


def _roc(target: str, drawn: Sequence[_Course]) -> Figure:
    lines = []
    for own in drawn:
        is_auc = own.one.question.target.metric == "auc"
        area = _area("AUC", score_of(own.one) if is_auc else recorded(own.one, "time_dependent_auc"))
        lines.append(
            own.curve(lambda at: points(at.false_positive_rate, at.sensitivity), [(1, 1), (0, 0)], area)
        )
    axes = ChartAxis("1 \N{MINUS SIGN} specificity", _UNIT), ChartAxis("Sensitivity", _UNIT)
    title = heading(f"ROC curves for {target}")
    return curves_chart(file_stem("roc", target), title, lines, *axes, [[(0, 0), (1, 1)]])


def _precision_recall(target: str, drawn: Sequence[_Course], share: float) -> Figure:
    lines = [
        own.curve(
            lambda at: points(at.sensitivity, at.precision),
            [(1, own.observed.prevalence)],
            _area("AUPRC", recorded(own.one, "auprc")),
        )
        for own in drawn
    ]
    reach = [y for line in lines for y in (*(y for _, y in line.points), *(own[2] for own in line.estimates))]
    up = ChartAxis("Positive predictive value (precision)", (0, min(round_span([0, *reach])[1], 1)))
    name, title = file_stem("precision-recall", target), heading(f"Precision and recall for {target}")
    return curves_chart(
        name, title, lines, ChartAxis("Sensitivity (recall)", _UNIT), up, [[(0, share), (1, share)]]
    )


def _decisions(target: str, drawn: Sequence[_Course], share: float) -> Figure:
    lines = [
        own.curve(lambda at: points(at.thresholds, at.net_benefit), [(0, own.observed.prevalence)])
        for own in drawn
    ]
    reach = min(round_span([0, *(own.line.thresholds[-1] for own in drawn)])[1], 1)
    grid = np.linspace(0, min(reach, 0.99), 100)
    lines += [
        Curve("Treat all", _Grey(), points(grid, benefit_of_all(share, grid))),
        Curve("Treat none", _Grey(dash=DOTTED), [(0, 0), (reach, 0)]),
    ]
    axes = ChartAxis("Threshold risk", (0, reach)), ChartAxis("Net benefit", (-0.2 * share, 1.05 * share))
    title = heading(f"Decision curves for {target}")
    return curves_chart(file_stem("decision", target), title, lines, *axes, height=2.1)


def curves(target: str, scored: Sequence[Scored]) -> Iterator[Exhibit]:
    """ROC, precision against recall, and net benefit."""
    if coarse := [one.label for one in scored if one.risks and not len(one.cuts)]:
        why = "Every threshold leaves a small group on one side."
        yield Omission(f"Results at thresholds of {listed(coarse)} on {target}", why)
    if not (drawn := list(filter(None, map(_Course.of, scored)))):
        return
    smoothed = [own.one.label for own in drawn if own.line is not own.observed]
    notes = [
        "Results are observed at thresholds between which each class has at least "
        f"{scored[0].least} patients, "
        "or none. Areas are computed from all predictions.",
        f"For {listed(smoothed)} these are few, and are the points. The line is then smoothed: it takes each "
        "outcome as its chance on the calibration curve." * bool(smoothed),
        *basis([own.one for own in drawn]),
        "Such a patient is drawn at the outcome's rate, but ties with everyone in the AUC, so the area under "
        "the line can differ from it." * any(bool(own.one.row.failure_rate) for own in drawn),
    ]
    share = max(drawn, key=lambda own: len(own.one.question.answers)).observed.prevalence
    yield Plate("discrimination", _roc(target, drawn), notes)
    if precise := [own for own in drawn if not own.one.record.auprc_reason]:
        chart = _precision_recall(target, precise, share)
        yield Plate("discrimination", chart, ["The dashed line is the rate of the outcome.", *notes])
    if risks := [own for own in drawn if own.one.has_risks]:
        meaning = (
            "Net benefit is true positives less false ones at the threshold's odds, for each prediction."
        )
        yield Plate("utility", _decisions(target, risks, share), [meaning, *notes])


def thresholds(study: TaskStudy) -> Iterator[Exhibit]:
    scored, rows = [one for one in study.everyone_scored if one.has_risks], list[dict[str, Cell]]()
    for one in scored:
        if not (risks := one.risks):
            continue
        cuts = np.intersect1d(one.cuts, [*ROUND_RISKS, one.record.alarm_threshold or 0])
        if len(cuts) < 3:
            cuts = np.union1d(cuts, nearest_cuts(one.cuts, risks.prediction, risks.weight, 4))
        for cut in cuts.tolist():
            headings = "Flagged", "Sensitivity", "Specificity", "PPV", "NPV"
            rates = zip(headings, at_threshold(risks, cut), strict=True)
            rows.append(
                {
                    "Target and side": f"{one.question.target.name}: {one.label}",
                    "Threshold, %": f"{100 * cut:.3g}" + " (alarm)" * (cut == one.record.alarm_threshold),
                    **{f"{name}, %": ShownNumber.percent(rate) for name, rate in rates},
                    "Net benefit": ShownNumber(
                        *benefit_at(risks, cut), places=4 if probability.prevalence(risks) < 0.05 else 3
                    ),
                }
            )
    notes = [
        "A prediction is flagged from the threshold up. PPV and NPV are the positive and negative predictive "
        "values. No threshold was chosen by its performance.",
        f"One is left out where under {study.least} patients of a class lie between it and the next.",
        INTERVALS,
        *basis(scored),
    ]
    if rows:
        yield PaperTable(
            "thresholds", "utility", "Performance at thresholds of risk", rows, notes, "Target and side"
        )


def _risk_panel(one: Scored, risks: Sample, row: dict[str, Cell]) -> Curve:
    """Fills in the row too."""
    smooth = one.smooth
    row |= {
        "Observed, %": ShownNumber(100 * probability.prevalence(risks), places=1),
        "Predicted, %": ShownNumber(100 * float(risks.share @ risks.prediction), places=1),
        "O/E": ShownNumber.of(calibration.observed_over_expected(risks), 2),
        "Intercept": ShownNumber.of(calibration.calibration_intercept(risks), 2),
        "Slope": ShownNumber.of(calibration.calibration_slope(risks), 2),
        **dict(
            zip(("ICI", "E50", "E90"), map(ShownNumber, smooth.gaps(risks) if smooth else ()), strict=False)
        ),
    }
    edges = nearest_cuts(one.cuts, risks.prediction, risks.weight, _GROUPS)
    bins = probability.calibration_bins(risks, np.nextafter(edges, 0))
    estimates = [whisker(own.predicted, Measure(own.observed, (own.low, own.high))) for own in bins]
    if not smooth:
        return Curve(one.label, one.look, estimates=estimates)
    # It ends at means of patients, so that it does not show the least or greatest risk.
    ends = np.sort(risks.prediction[np.unique(risks.person, return_index=True)[1]])
    count = max(one.least, len(ends) // 25)
    low = min(float(np.mean(ends[:count])), bins[0].predicted)
    high = max(float(np.mean(ends[-count:])), bins[-1].predicted)
    grid = np.union1d(np.linspace(low, high, 40), np.geomspace(max(low, 1e-4), max(high, 1e-4), 20))
    observed, lower, upper = smooth.at(grid)
    band = shading(grid.tolist(), zip(lower, upper, strict=True))
    return Curve(one.label, one.look, points(grid, observed), estimates=estimates, band=band)


def _number_panel(one: Scored, row: dict[str, Cell]) -> Curve:
    """Of a number or an ordered class. Fills in the row too."""
    said = one.first()
    truth = said.truth
    chance = np.average(truth, weights=said.weight) if said.constant is None else said.constant
    said = said.predicting(said.filled(chance))
    row |= {
        "Mean error": ShownNumber.of(calibration.weighted_mean(said, said.prediction - truth), 2),
        "Linear slope": ShownNumber.of(calibration.linear_slope(said), 2),
    }
    deciles = np.quantile(said.prediction, np.arange(1, _GROUPS) / _GROUPS).tolist()
    cuts = safe_cuts(said.prediction, Headcount(said.person, 2 * one.least), [truth == truth], deciles)
    groups, estimates = np.searchsorted(cuts, said.prediction, side="right"), []
    for own in (said.rows(groups == number) for number in range(len(cuts) + 1)):
        estimates.append(
            whisker(float(own.share @ own.prediction), calibration.weighted_mean(own, own.truth))
        )
    return Curve(one.label, one.look, estimates=estimates)


def calibrations(study: TaskStudy) -> Iterator[Exhibit]:
    rows, plates = [], []
    for target, scored in study.scored.items():
        panels, of_risks = [], is_yes_or_no(scored[0].question)
        for one in scored:
            row: dict[str, Cell] = {"Target": target, "Side": one.label}
            if not of_risks:
                panels.append(_number_panel(one, row))
            elif one.has_risks and one.risks:
                panels.append(_risk_panel(one, one.risks, row))
            else:
                why = "Follow-up ends before the horizon." if one.has_risks else "It gives ranks, not risks."
                yield Omission(f"Calibration of {one.label} on {target}", why)
                continue
            rows.append(row)
        if not panels:
            continue
        reach = [end for panel in panels for own in (*panel.points, *panel.estimates) for end in own if end]
        low, high = round_span([*reach, *[0] * of_risks])
        span, noun = (low, min(high, 1) if of_risks else high), "risk" if of_risks else target
        axes = ChartAxis(f"Predicted {noun}", span), ChartAxis(f"Observed {noun}", span)
        name, title = file_stem("calibration", target), heading(f"Calibration for {target}")
        fits = [
            f"{row['Side']}: intercept {row['Intercept']}, slope {row['Slope']}"
            for row in rows
            if row["Target"] == target and row.get("Slope")
        ]
        is_small = of_risks and any(min(one.risks.class_size) < _ENOUGH_EVENTS for one in scored if one.risks)
        notes = [
            "Points are means of up to ten groups of patients, with 95% intervals. The dashed line is ideal.",
            "The curve is a logistic restricted cubic spline of the log-odds, with its 95% band." * of_risks,
            f"With under {_ENOUGH_EVENTS} patients in a class, such a curve is imprecise." * is_small,
            *basis(scored),
        ]
        chart = panels_chart(name, title, panels, *axes, [[(span[0],) * 2, (span[1],) * 2]], fits)
        plates.append(Plate("calibration", chart, notes))
    notes = [
        "Rates are over all predictions. O/E is observed over expected events, ideally 1. The "
        "intercept is ideally 0, and the slope 1. ICI, E50 and E90 are the mean, median and 90th "
        "percentile of the gap between the smooth curve and the ideal." * any("O/E" in row for row in rows),
        "The mean error is predicted less observed. The linear slope of observed on predicted is ideally 1."
        * any("Mean error" in row for row in rows),
        INTERVALS,
        *basis(study.everyone_scored),
    ]
    if rows:
        yield PaperTable("calibration", "calibration", "Calibration of each side", rows, notes, "Target")
    yield from plates
