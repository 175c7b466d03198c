"""The figures of aggregate scores, which a published report may also hold."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from markupsafe import Markup

from medomni.bench.arms import NO_PERCEPTION
from medomni.bench.scoring.sides import side_label
from medomni.bench.scoring.tables import dollars
from medomni.core.contracts.published import EncoderEffect
from medomni.studio.report.charts import Axis, Curve, Entry, Heading, flow, panel, rows_chart
from medomni.studio.report.drawing import Look, ticks_around
from medomni.studio.report.score_table import (
    Cohort,
    Score,
    Summary,
    chance_of,
    label_of,
    measured,
    metric_label,
)

SKILL = "Skill (0 is chance, 1 is perfect)"
_MOST_ROWS = 40
_SAMPLE = "the agents' sample"
_CORRECTED = "verdicts are corrected for the number of targets"


@dataclass(frozen=True)
class Figure:
    name: str  # Also the stem of its file.
    svg: Markup
    narrow: Markup | None = None  # What a phone shows instead.

    @classmethod
    def both_ways(cls, name: str, draw: Callable[..., Markup]) -> "Figure":
        return cls(name, draw(narrow=False), draw(narrow=True))


def file_stem(*parts: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.@-]+", "-", "-".join(parts))


class Figures:
    """Of one set. A side looks the same in all, and each says so if it shows dummy data."""

    def __init__(self, title: str, rows: Sequence[Score], cohorts: Mapping[str, Cohort]) -> None:
        self._title, self._rows, self._cohorts = title, rows, cohorts
        self._names = sorted({row.intelligence for row in rows})
        self._arms = sorted({row.arm for row in rows if row.arm and row.arm != NO_PERCEPTION.name})

    def look(self, intelligence: str, arm: str | None) -> Look:
        """Without encoders a line is dashed and its markers are hollow."""
        dash = 1 if arm == NO_PERCEPTION.name else (0, 2, 3)[self._arms.index(arm) % 3] if arm else 0
        return Look(self._names.index(intelligence), dash)

    def heading(self, title: str, task: str | None = None) -> Heading:
        """With no task it is about the whole set."""
        about = f"{task} · {self._cohorts[task].size}" if task else self._title
        dummy = [one.is_dummy for name, one in self._cohorts.items() if task in (None, name)]
        return Heading(
            title, about + (" · dummy data" if all(dummy) else " · partly dummy data" * any(dummy))
        )

    def _is_on_sample(self, row: Score) -> bool:
        return label_of(row) in self._cohorts[row.task].on_sample

    def overall(self, summaries: Sequence[Summary]) -> list[Figure]:
        """Sides that were scored on other targets or patients are set apart: their means do not compare."""
        targets = max((one.targets for one in summaries), default=0)
        scored: dict[str, set[tuple[str, str, bool]]] = defaultdict(set)
        for row in self._rows:
            if row.value is not None:
                scored[label_of(row)].add((row.task, row.target, self._is_on_sample(row)))
        peers: dict[frozenset[tuple[str, str, bool]], list[Summary]] = defaultdict(list)
        for one in sorted(summaries, key=lambda one: (-one.targets_scored, -one.skill)):
            peers[frozenset(scored[label_of(one)])].append(one)
        entries = [
            Entry(
                label_of(one),
                one.skill,
                estimate_text(one.ci_low, one.skill, one.ci_high),
                self.look(one.intelligence, one.arm),
                (one.ci_low, one.ci_high),
                (f"Group {number}: " * (len(peers) > 1) + f"{len(own)} of {targets} targets")
                * (len(peers) > 1 or len(own) < targets)
                + f", on {_SAMPLE}" * (len(peers) > 1 and any(on_sample for *_, on_sample in own)),
            )
            for number, (own, group) in enumerate(peers.items(), 1)
            for one in group
            if targets > 1
        ]
        scope = "targets" if any(entry.group for entry in entries) else f"{targets} targets"
        heading = self.heading(f"Mean skill over {scope}, with 95% intervals")
        return _forest("leaderboard", heading, entries, SKILL, 0, span=(1,))

    def scores(self, rows: Sequence[Score]) -> list[Figure]:
        """Of one target."""
        task, target, metric = rows[0].task, rows[0].target, rows[0].metric
        groups = ("On everyone", f"On {_SAMPLE}") if self._cohorts[task].on_sample else ("", "")
        entries = [
            Entry(
                label_of(row),
                ends[1],
                estimate_text(*ends),
                self.look(row.intelligence, row.arm),
                ends[::2],
                groups[self._is_on_sample(row)],
            )
            for row in sorted(rows, key=self._is_on_sample)
            if (ends := measured(row))
        ]
        name, heading = file_stem("scores", task, target), self.heading(target, task)
        return _forest(
            name, heading, entries, f"{metric_label(metric)}, with 95% interval", chance_of(metric)
        )

    def effects(self, effects: Sequence[EncoderEffect]) -> list[Figure]:
        """One for the means over targets, then one for each metric, split by side if it is long.

        An error is in its target's own unit, so it shares its axis with no other target.
        """
        sizes = Counter(one.metric for one in effects)
        has_several = any(one.task is None for one in effects)
        groups: dict[tuple[Heading, str], list[Entry]] = defaultdict(list)
        for one in sorted(effects, key=lambda one: one.task is not None):
            label, group = side_label(one.intelligence, one.arm, None), ""
            if not one.task:
                heading = self.heading("Effect of encoders on mean skill")
            elif chance_of(one.metric) is None:
                heading = self.heading(
                    f"Effect of encoders on {one.target}: {metric_label(one.metric)}", one.task
                )
            else:
                heading = self.heading(f"Effect of encoders on {metric_label(one.metric)}")
                label, group = f"{one.target} · {one.task}", label
            if one.task and has_several:
                heading = replace(heading, subtitle=f"{heading.subtitle} · {_CORRECTED}")
            text = f"{estimate_text(one.ci_low, one.difference, one.ci_high, '+')}, {one.verdict}"
            look, interval = self.look(one.intelligence, one.arm), (one.ci_low, one.ci_high)
            groups[heading, group * (sizes[one.metric] > _MOST_ROWS)].append(
                Entry(label, one.difference, text, look, interval, group)
            )
        axis = "With encoders minus without, and 95% interval"
        return [
            figure
            for number, ((heading, _), entries) in enumerate(groups.items(), 1)
            for figure in _forest(f"effect-{number}", heading, entries, axis, 0)
        ]

    def ladder(self, rows: Sequence[Score]) -> list[Figure]:
        """Of one target."""
        task, target, metric = rows[0].task, rows[0].target, rows[0].metric
        climbs: dict[tuple[str, str | None], dict[str, tuple[float, float, float]]] = defaultdict(dict)
        for row in rows:
            if row.arm_variant and (ends := measured(row)):
                climbs[row.intelligence, row.arm][row.arm_variant] = ends
        if not climbs:
            return []
        rungs = sorted({rung for climb in climbs.values() for rung in climb}, key=lambda r: (len(r), r))
        curves = []
        for number, ((name, arm), climb) in enumerate(sorted(climbs.items())):
            aside = 0.3 * (number - (len(climbs) - 1) / 2) / len(climbs)  # So that intervals do not overlap.
            steps = [(place + aside, *climb[rung]) for place, rung in enumerate(rungs) if rung in climb]
            points, whiskers = [(x, y) for x, _, y, _ in steps], [(x, low, high) for x, low, _, high in steps]
            curves.append(Curve(name, Look(self.look(name, arm).hue), points, points, whiskers))
        last, chance = max(len(rungs) - 1, 1), chance_of(metric)
        reach = [end for climb in climbs.values() for ends in climb.values() for end in ends]
        svg = panel(
            self.heading(f"{target} by rung", task),
            curves,
            Axis("Rung", range(last + 1), [*rungs, ""][: last + 1], inset=22),
            Axis(
                metric_label(metric), ticks_around([*reach, *([] if chance is None else [chance])]), inset=8
            ),
            None if chance is None else ((0, chance), (last, chance)),
            [f"{rung} adds {adds}" for rung, adds in self._cohorts[task].rungs.items() if rung in rungs],
        )
        return [Figure(file_stem("ladder", task, target), svg)]

    def cost(self, summaries: Iterable[Summary]) -> list[Figure]:
        """Of the sides that were scored on every target and whose price is known."""
        by_task: dict[str, dict[str, float]] = defaultdict(dict)
        for row in self._rows:
            if row.reps and row.api_cost is not None:
                by_task[label_of(row)][row.task] = row.api_cost / row.reps
        priced = [
            (one, sum(by_task[label_of(one)].values()))
            for one in summaries
            if one.api_cost is not None and one.targets_scored == one.targets
        ]
        if not any(cost for _, cost in priced):
            return []
        across, place = _cost_axis([cost for _, cost in priced])
        curves = [
            Curve(
                label_of(one),
                self.look(one.intelligence, one.arm),
                (),
                [(place(cost), one.skill)],
                [(place(cost), one.ci_low, one.ci_high)],
                f"{one.skill:.3f} for {dollars(cost)}".replace("-", "\N{MINUS SIGN}"),
            )
            for one, cost in sorted(priced, key=lambda pair: -pair[0].skill)
        ]
        reach = [0, *(end for one, _ in priced for end in (one.ci_low, one.ci_high))]
        chance = (across.ticks[0], 0), (across.ticks[-1], 0)
        up = Axis(SKILL, ticks_around(reach), inset=8)
        return [Figure("cost", panel(self.heading("Mean skill against cost"), curves, across, up, chance))]

    def attrition(self, task: str, steps: Sequence[tuple[str, str, str]]) -> list[Figure]:
        return [Figure(file_stem("cohort", task), flow(self.heading("Cohort", task), steps))] if steps else []


def _cost_axis(costs: Sequence[float]) -> tuple[Axis, Callable[[float], float]]:
    """The axis, and where a cost lies on it. Prices differ by factors, and what is free stands apart."""
    powers = [math.log10(cost) for cost in costs if cost]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1
    names = {power: f"${10.0**power:,.{max(-power, 0)}f}" for power in range(low, high + 1)}
    ticks = {low - 0.5: "free"} if 0 in costs else {}
    ticks.update(names.items())
    axis = Axis("API cost of one repetition (log scale)", list(ticks), list(ticks.values()), inset=16)
    return axis, lambda cost: math.log10(cost) if cost else low - 0.5


def estimate_text(low: float, value: float, high: float, sign: str = "") -> str:
    return f"{value:{sign}z.3f} ({low:{sign}z.3f} to {high:{sign}z.3f})".replace("-", "\N{MINUS SIGN}")


def _forest(
    name: str,
    heading: Heading,
    entries: Sequence[Entry],
    axis: str,
    mark: float | None,
    span: Sequence[float] = (),
) -> list[Figure]:
    return (
        [Figure.both_ways(name, partial(rows_chart, heading, entries, axis, mark, span))] if entries else []
    )
