"""What happens over time: the incidence of an event by predicted risk, and how early alarms come."""

from collections.abc import Iterator, Sequence

import numpy as np

from medomni.bench.scoring.over_time import raised_by
from medomni.bench.scoring.sample import Sample
from medomni.bench.stats import alarms, probability
from medomni.bench.stats.survival import cumulative_incidence
from medomni.studio.report.paper.exhibits import (
    WITHHELD,
    Cell,
    Exhibit,
    Omission,
    PaperTable,
    Plate,
    ShownNumber,
)
from medomni.studio.report.paper.performance import (
    INTERVALS,
    basis,
    heading,
    points,
    recorded,
    shading,
    whisker,
)
from medomni.studio.report.paper.small_counts import Headcount, nearest_cuts, safe_cuts
from medomni.studio.report.paper.study import Scored
from medomni.studio.report.plots.charts import ChartAxis, Curve, curves_chart, round_span
from medomni.studio.report.plots.figure import file_stem
from medomni.studio.report.plots.looks import Look

# As parts of the horizon: its half first, then its quarters, and so on.
_TIMES = (1 / 2, 1 / 4, 3 / 4, *(part / 8 for part in (1, 3, 5, 7)), *(part / 16 for part in range(1, 16, 2)))
_LEADS = (6, 3, 9, 12, 1, 2, 4, 5, 7, 8, 10, 11, 24, 18, 48)


def _risk_groups(one: Scored, risks: Sample) -> Iterator[tuple[str, Sample]]:
    """Up to three, the highest first."""
    everyone = one.first()
    everyone = everyone.predicting(everyone.filled(probability.prevalence(risks)))
    cuts = nearest_cuts(one.cuts, risks.prediction, risks.weight, 3)
    groups = np.searchsorted(cuts, everyone.prediction, side="right")
    edges = [f"{100 * cut:.3g}%" for cut in cuts]
    kind = "Risk" if one.has_risks else "Percentile"
    for number in range(len(cuts), -1, -1):
        limits = [f"from {edge}" for edge in edges[:number][-1:]] + [
            f"under {edge}" for edge in edges[number:][:1]
        ]
        yield f"{kind} {', '.join(limits)}", everyone.rows(groups == number)


def incidence(target: str, scored: Sequence[Scored]) -> Iterator[Exhibit]:
    rows: list[dict[str, Cell]] = []
    for one in scored:
        if not (one.risks and len(one.cuts) and (horizon := one.question.target.horizon)):
            continue
        lines = []
        for dash, (name, group) in enumerate(_risk_groups(one, one.risks)):
            heads, is_case = Headcount(group.person, one.least), group.follow_up.is_case
            has_left = group.truth <= horizon
            # Someone who leaves at a time is counted by that time, so lies below a cut there.
            hours, parts = np.nextafter(group.truth, 0), [is_case, has_left & ~is_case]
            times = safe_cuts(
                hours, heads, [rows for rows in parts if rows.any()], [], [horizon * part for part in _TIMES]
            ).tolist()
            is_known = not heads.is_small(heads.of(parts[1]), heads.of(~has_left))
            estimates = []
            for time in [*times, horizon]:
                if found := cumulative_incidence(group.follow_up, group.person, time):
                    estimates.append(whisker(time, found))
                    rows.append(
                        {
                            "Side and group": f"{one.label}: {name[0].lower()}{name[1:]}",
                            "Hours": f"{time:g}",
                            "Still at risk": heads.of(group.truth > time) if is_known else WITHHELD,
                            "Cumulative incidence, %": ShownNumber.percent(found),
                        }
                    )
            line = [(0.0, 0.0), *((time, value) for time, _, value, _ in estimates)]
            lines.append(Curve(name, Look(one.look.hue, dash), line, estimates=estimates))
        top = round_span([0, *(own[-1] or 0 for line in lines for own in line.estimates)])[1]
        axes = (
            ChartAxis("Hours from the prediction time", (0, horizon)),
            ChartAxis(f"Cumulative incidence of {target}", (0, min(top, 1))),
        )
        title = heading(f"Incidence of {target}, by the prediction of {one.label}")
        chart = curves_chart(file_stem("incidence", target, one.side.label), title, lines, *axes, height=2.1)
        yield Plate(
            "time",
            chart,
            [_incidence_note(one), "Lines only join them. Whiskers are 95% intervals.", *basis([one])],
        )
    if rows:
        caption, notes = (
            f"Incidence of {target} and patients at risk",
            [_incidence_note(scored[0]), INTERVALS],
        )
        yield PaperTable(file_stem("incidence", target), "time", caption, rows, notes, "Side and group")


def _incidence_note(one: Scored) -> str:
    method = "Aalen and Johansen's" if one.question.target.competing else "One less Kaplan and Meier's"
    return f"{method} estimate, at times between which no count of patients is from 1 to {one.least - 1}."


def lead_times(target: str, scored: Sequence[Scored]) -> Iterator[Exhibit]:
    rows, lines = list[dict[str, Cell]](), []
    warning = [one for one in scored if one.has_risks and one.question.target.alarms]
    for one in warning:
        if not (one.risks and (raised := raised_by(one.question, one.risks, one.first().failed))):
            continue
        heads, is_raised = Headcount(raised.alarms.person, one.least), raised.alarms.prediction == 1
        if heads.is_small(heads.of(is_raised), heads.of(~is_raised)):
            yield Omission(f"The alarms of {one.label} on {target}", "Few patients lie on one side of them.")
            continue
        row: dict[str, Cell] = {
            "Side": one.label,
            "Threshold, %": f"{100 * raised.threshold:.3g}",
            "Utility": recorded(one, "utility"),
            "Alarms a patient-day": recorded(one, "alarms_per_day", 2),
        }
        rows.append(row)
        if raised.onsets is None or not (
            onsets := alarms.lead_times(raised.alarms, raised.to_onset, raised.onsets)
        ):
            continue
        any_lead, heads = np.nextafter(0, 1), Headcount(onsets.person, one.least)
        leads = safe_cuts(onsets.prediction, heads, [onsets.truth == 1], [any_lead, *_LEADS])
        if heads.is_small(heads.of(onsets.prediction > 0), heads.of(onsets.prediction == 0)):
            row["Onsets warned of"] = row["Mean lead, hours"] = WITHHELD
            continue
        row |= {
            "Onsets warned of": recorded(one, "warned"),
            "Mean lead, hours": recorded(one, "lead_hours", 1),
        }
        shares = {
            round(lead): probability.share_of(onsets, onsets.prediction >= lead)
            for lead in np.union1d(leads, any_lead)
        }
        lines.append(
            Curve(
                one.label,
                one.look,
                points(shares, (share.value for share in shares.values())),
                band=shading(list(shares), (share.interval for share in shares.values())),
                text=f"{row['Alarms a patient-day']} alarms a day",
            )
        )
    notes = [
        f"An alarm counts for an onset from {alarms.EARLIEST} hours before it, or wherever the "
        "answer is yes.",
        *basis(warning),
    ]
    if rows:
        more = [
            "Utility is the PhysioNet Challenge 2019's: 0 with no alarm, and 1 with the best. The "
            "threshold was set before any run. A sample of the hours holds no first alarm, and so "
            "has no lead time.",
            INTERVALS,
        ]
        yield PaperTable(file_stem("alarms", target), "time", f"Alarms for {target}", rows, [*more, *notes])
    if lines:
        reach = int(max(3, *(lead for line in lines for lead, _ in line.points)))
        ticks = {float(hour): str(hour) for hour in range(0, reach + 1, 3 if reach < 19 else 6)}
        axes = (
            ChartAxis("Hours before the onset", (0, reach), ticks),
            ChartAxis("Share of onsets already warned of", (0, 1)),
        )
        title = heading(f"Lead time of the alarms for {target}")
        chart = curves_chart(file_stem("lead-time", target), title, lines, *axes, height=2.1)
        yield Plate("time", chart, ["Bands are 95% intervals.", *notes])
