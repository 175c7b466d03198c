"""The figures that show single patients or exact counts, and so are never published."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from medomni.bench.scoring.records import at_pool
from medomni.bench.scoring.sample import Sample
from medomni.bench.scoring.score import ScoreRow
from medomni.bench.scoring.tables import percent
from medomni.bench.scoring.targets import Question
from medomni.bench.stats.probability import Bin, calibration_bins
from medomni.core.built import BuiltTask
from medomni.core.contracts.records import ScoreRecord, ranks_only
from medomni.studio.report.analysis import Analysis
from medomni.studio.report.charts import Axis, Curve, Entry, panel, rows_chart, small_panels
from medomni.studio.report.drawing import Point, ticks_around
from medomni.studio.report.figures import Figure, Figures, estimate_text, file_stem
from medomni.studio.report.pages import metric_name
from medomni.studio.report.score_table import cohorts_of, label_of, measured

_SHARES = (0, 0.2, 0.4, 0.6, 0.8, 1)
_DIAGONAL = (0, 0), (1, 1)
_FINEST = 1 / 400  # Under a pixel.
_MOST_BINS, _FEWEST_IN_A_BIN = 10, 10
_USES = {"called": "called one", "surfaced": "got a result", "cited": "referred to it"}


def figures_of(analysis: Analysis) -> Figures:
    return Figures(analysis.title, analysis.scores.rows, cohorts_of(analysis))


def roc_points(sample: Sample) -> list[Point]:
    """The false and true positive rates at each threshold, among the patients who got an answer."""
    negative, positive = sample.rows(~sample.failed).class_weight_by_rank
    if not (negative.any() and positive.any()):
        return []
    x, y = (np.cumsum([0, *weight[::-1]]) / weight.sum() for weight in (negative, positive))
    _, visible = np.unique(np.ceil((x + y) / _FINEST), return_index=True)
    return list(zip(x[visible].tolist(), y[visible].tolist(), strict=True))


def calibration_points(pool: Sample) -> list[Bin]:
    """In bins of equally many patients. Bins of equal width would put nearly all of a rare outcome in one."""
    bins = min(max(len(pool) // _FEWEST_IN_A_BIN, 2), _MOST_BINS)
    return calibration_bins(pool, np.quantile(pool.prediction, np.arange(1, bins) / bins))


def curves(
    figures: Figures, analysis: Analysis, question: Question, rows: Sequence[ScoreRow]
) -> list[Figure]:
    """ROC and calibration, from each side's first finished repetition. A ladder shows its top rung."""
    task, target = question.task.name, question.target.name
    scored = [row for row in rows if question.target.kind == "binary" and row.value is not None]
    top = {(row.intelligence, row.arm): row for row in sorted(scored, key=lambda row: row.arm_variant or "")}
    shown = [row for row in scored if top[row.intelligence, row.arm] is row]
    rocs, calibrations = [], []
    for number, row in enumerate(shown):
        side, look = analysis.sides[label_of(row)], figures.look(row.intelligence, row.arm)
        asked = analysis.asked[task, target, side.label]
        sample = asked.sample(side.finished(task)[0])
        if (points := roc_points(sample)) and (ends := measured(row)):
            x, y = np.transpose(points)
            # Each curve is marked at its own places.
            along = np.array([0.3, 0.9]) + 0.6 * number / len(shown)
            marked = list(zip(np.interp(along, x + y, x), np.interp(along, x + y, y), strict=True))
            rocs.append(
                Curve(
                    side.label,
                    look,
                    points,
                    marked,
                    text=estimate_text(*ends),
                )
            )
        if sample.failed.all() or ranks_only(target) in row.flags:
            continue
        # The score gives a failed patient the pool's rate, which is calibrated whatever the side does.
        bins = calibration_points(at_pool(side, asked, sample).rows(~sample.failed))
        means = [(one.predicted, one.observed) for one in bins]
        whiskers = [(one.predicted, one.low, one.high) for one in bins]
        failed = percent(float(sample.failed.mean()))
        label = f"({failed} failed) " * bool(sample.failed.any()) + side.label
        calibrations.append(Curve(label, look, means, means, whiskers))
    drawn = []
    if rocs:
        axes = Axis("False positive rate", _SHARES, inset=6), Axis("True positive rate", _SHARES, inset=6)
        heading, metric = figures.heading(f"ROC: {target}", task), metric_name(question.target.metric)
        key = [f"Beside each name: {metric} (95% interval)."]
        key += ["Curves are of the first repetition; scores of all."] * any(row.reps > 1 for row in shown)
        key += ["Curves leave out failures; scores count them."] * any(row.failure_rate for row in shown)
        drawn.append(Figure(file_stem("roc", task, target), panel(heading, rocs, *axes, _DIAGONAL, key)))
    if calibrations:
        reach = max(max(at, high) for one in calibrations for at, _, high in one.whiskers)
        risks = ticks_around([0, reach], 2)
        axes = Axis("Predicted risk", risks, inset=6), Axis("Observed risk", risks, inset=6)
        heading, diagonal = figures.heading(f"Calibration: {target}", task), ((0, 0), (risks[-1], risks[-1]))
        draw = partial(small_panels, heading, calibrations, *axes, diagonal)
        drawn.append(Figure.both_ways(file_stem("calibration", task, target), draw))
    return drawn


def failures(figures: Figures, analysis: Analysis) -> list[Figure]:
    """Those that the scores count. An attempt that was lost and made again is none."""
    entries = []
    for label, side in sorted(analysis.sides.items()):
        passes = [one for task in analysis.tasks for one in side.finished(task)]
        asked, look = sum(int(one.asked.sum()) for one in passes), figures.look(side.name, None)
        causes = sum((Counter(one.failures) for one in passes), Counter[str]())
        entries += [
            Entry(cause, count, f"{count:,} of {asked:,}", look, group=label)
            for cause, count in sorted(causes.items(), key=lambda one: (-one[1], one[0]))
        ]
    return _bars(figures, "failures", "Failures by kind", entries, "Patients, over all repetitions")


def encoder_use(figures: Figures, analysis: Analysis) -> list[Figure]:
    passes: dict[str, dict[tuple[str, int], ScoreRecord]] = defaultdict(dict)
    labels = {(side.intelligence, side.arm, side.variant): label for label, side in analysis.sides.items()}
    for record in analysis.scores.records:
        if record.encoder_use and "refused" not in record.flags:
            passes[labels[record.intelligence, record.arm, record.arm_variant]][record.task, record.rep] = (
                record
            )
    entries = []
    for label, records in sorted(passes.items()):
        for use, words in _USES.items():
            shares = [(getattr(record.encoder_use, use), record.n_atoms) for record in records.values()]
            if known := [(share, atoms) for share, atoms in shares if share is not None]:
                mean = sum(share * atoms for share, atoms in known) / sum(atoms for _, atoms in known)
                look = figures.look(analysis.sides[label].name, None)
                entries.append(Entry(words, 100 * mean, percent(mean) or "", look, group=label))
    return _bars(figures, "encoder-use", "Encoder use", entries, "Patients (%)", reach=100)


def _bars(
    figures: Figures, name: str, title: str, entries: Sequence[Entry], axis: str, reach: float = 5
) -> list[Figure]:
    if not entries:
        return []
    return [
        Figure.both_ways(name, partial(rows_chart, figures.heading(title), entries, axis, span=(0, reach)))
    ]


def attrition(figures: Figures, task: BuiltTask) -> list[Figure]:
    steps, before = [], task.manifest.steps[:1]
    for step in task.manifest.steps:
        left = f"{step.subjects:,} subjects" + f", {step.anchors:,} anchors" * (step.anchors != step.subjects)
        subjects, anchors = before[0].subjects - step.subjects, before[0].anchors - step.anchors
        lost = f"{subjects:,} left out" + f" ({anchors:,} anchors)" * (anchors != subjects)
        steps.append((step.step, left, lost if anchors or subjects else ""))
        before = (step,)
    return figures.attrition(task.name, steps)
