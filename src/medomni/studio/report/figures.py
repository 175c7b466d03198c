"""The figures of aggregate scores, which a published report may also hold."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from medomni.bench.arms import NO_PERCEPTION
from medomni.bench.scoring.pages import side_label
from medomni.bench.scoring.tables import dollars
from medomni.core.contracts.published import EncoderEffect
from medomni.studio.report.charts import Axis, Curve, Entry, Heading, flow, panel, rows_chart
from medomni.studio.report.drawing import Look, ticks_around
from medomni.studio.report.score_table import CHANCE, Score, Summary, label_of, measured, metric_label

SKILL = "Skill (0 is chance, 1 is perfect)"
_MOST_ROWS = 40


@dataclass(frozen=True)
class Figure:
    name: str  # Also the stem of its file.
    svg: Markup
    is_wide: bool = False


def file_stem(*parts: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.@-]+", "-", "-".join(parts))


class Figures:
    """Of one set. A side looks the same in all, and each says so if it shows dummy data."""

    def __init__(self, title: str, rows: Sequence[Score], dummy: Collection[str]) -> None:
        self._title, self._dummy = title, dummy
        self._names = sorted({row.intelligence for row in rows})
        self._arms = sorted({row.arm for row in rows if row.arm and row.arm != NO_PERCEPTION.name})
        self._is_all_dummy = all(row.task in dummy for row in rows)

    def look(self, intelligence: str, arm: str | None) -> Look:
        """Without encoders a line is dashed and its markers are hollow."""
        dash = 1 if arm == NO_PERCEPTION.name else (0, 2, 3)[self._arms.index(arm) % 3] if arm else 0
        return Look(self._names.index(intelligence), dash)

    def heading(self, title: str, task: str | None = None) -> Heading:
        """With no task it is about the whole set."""
        if task:
            return Heading(title, task + " · dummy data" * (task in self._dummy))
        mark = " · dummy data" if self._is_all_dummy else " · partly dummy data" * bool(self._dummy)
        return Heading(title, self._title + mark)

    def overall(self, summaries: Iterable[Summary]) -> list[Figure]:
        """Sides that were scored on fewer targets are set apart, since their means are of other things."""
        entries = [
            Entry(
                label_of(one),
                one.skill,
                _estimate(one.ci_low, one.skill, one.ci_high),
                self.look(one.intelligence, one.arm),
                (one.ci_low, one.ci_high),
                f"All {one.targets} targets"
                if one.targets_scored == one.targets
                else f"Only {one.targets_scored} of {one.targets} targets",
            )
            for one in sorted(summaries, key=lambda one: (-one.targets_scored, -one.skill))
            if one.targets > 1
        ]
        return _forest("leaderboard", self.heading("Mean skill over targets"), entries, SKILL, 0)

    def scores(self, rows: Sequence[Score]) -> list[Figure]:
        """Of one target."""
        task, target, metric = rows[0].task, rows[0].target, rows[0].metric
        entries = [
            Entry(label_of(row), ends[1], _estimate(*ends), self.look(row.intelligence, row.arm), ends[::2])
            for row in rows
            if (ends := measured(row))
        ]
        name, heading = file_stem("scores", task, target), self.heading(target, task)
        return _forest(name, heading, entries, metric_label(metric), CHANCE.get(metric))

    def effects(self, effects: Sequence[EncoderEffect]) -> list[Figure]:
        """One for the means over targets, then one for each metric, split by side if it is long."""
        sizes = Counter(one.metric for one in effects)
        groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for one in sorted(effects, key=lambda one: one.task is not None):
            side, look = side_label(one.intelligence, one.arm, None), self.look(one.intelligence, one.arm)
            label, group = (f"{one.target} · {one.task}", side) if one.task else (side, "")
            text = f"{_estimate(one.ci_low, one.difference, one.ci_high, '+')}, {one.verdict}"
            entry = Entry(label, one.difference, text, look, (one.ci_low, one.ci_high), group)
            groups[one.metric, group * (sizes[one.metric] > _MOST_ROWS)].append(entry)
        figures = []
        for number, ((metric, _), entries) in enumerate(groups.items(), 1):
            scope = metric_label(metric) if entries[0].group else "mean skill over targets"
            heading, axis = self.heading(f"Effect of encoders on {scope}"), "With encoders, minus without"
            figures += _forest(f"effect-{number}", heading, entries, axis, 0)
        return figures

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
        last, chance = max(len(rungs) - 1, 1), CHANCE.get(metric)
        reach = [end for climb in climbs.values() for ends in climb.values() for end in ends]
        svg = panel(
            self.heading(f"{target} by rung", task),
            curves,
            Axis("Rung: each adds evidence", range(last + 1), [*rungs, ""][: last + 1], inset=22),
            Axis(metric_label(metric), ticks_around([*reach, *([] if chance is None else [chance])])),
            None if chance is None else ((0, chance), (last, chance)),
        )
        return [Figure(file_stem("ladder", task, target), svg)]

    def cost(self, summaries: Iterable[Summary]) -> list[Figure]:
        """Of the sides that were scored on every target and whose price is known."""
        priced = [
            (one, one.api_cost)
            for one in summaries
            if one.api_cost is not None and one.targets_scored == one.targets
        ]
        if not any(cost for _, cost in priced):
            return []
        curves = [
            Curve(
                label_of(one),
                self.look(one.intelligence, one.arm),
                (),
                [(cost, one.skill)],
                [(cost, one.ci_low, one.ci_high)],
                dollars(cost) or "",
            )
            for one, cost in priced
        ]
        across = Axis(
            "API cost of all attempts (US dollars)", ticks_around([0, *(c for _, c in priced)]), inset=10
        )
        up = Axis(SKILL, ticks_around([0, *(end for one, _ in priced for end in (one.ci_low, one.ci_high))]))
        chance = (across.ticks[0], 0), (across.ticks[-1], 0)
        return [
            Figure("cost", panel(self.heading("Score against cost"), curves, across, up, chance, width=420))
        ]

    def attrition(self, task: str, steps: Sequence[tuple[str, str, str]]) -> list[Figure]:
        return [Figure(file_stem("cohort", task), flow(self.heading("Cohort", task), steps))] if steps else []


def _estimate(low: float, value: float, high: float, sign: str = "") -> str:
    return f"{value:{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})".replace("-", "\N{MINUS SIGN}")


def _forest(
    name: str, heading: Heading, entries: Sequence[Entry], axis: str, mark: float | None
) -> list[Figure]:
    return [Figure(name, rows_chart(heading, entries, axis, mark), is_wide=True)] if entries else []
