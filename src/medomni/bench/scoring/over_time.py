"""The further figures of a score record: of alarms at repeated anchors, and of a time to an event."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from medomni.bench.scoring.metrics import AUC
from medomni.bench.scoring.sample import Sample
from medomni.bench.scoring.sides import fingerprinted
from medomni.bench.scoring.targets import Question
from medomni.bench.stats import alarms, probability
from medomni.bench.stats.intervals import Measure, format_interval
from medomni.core.built import arm_label
from medomni.core.contracts.records import ScoreRecord
from medomni.core.display import Row, cell_text
from medomni.core.targets import onset_column
from medomni.core.timeline.series import Floats, Ints, Mask

_HEADINGS = {
    "utility": "utility",
    "alarms_per_day": "alarms a day",
    "warned": "onsets warned of",
    "lead_hours": "hours of lead",
    "time_dependent_auc": "AUC at the horizon",
    "brier": "Brier",
}


def _fields(measures: Mapping[str, Measure | None]) -> dict[str, Any]:
    found = {name: measure for name, measure in measures.items() if measure}
    return {name: one.value for name, one in found.items()} | {
        f"{name}_ci": one.interval for name, one in found.items()
    }


class Raised(NamedTuple):
    """A side's alarms, in the form that `stats.alarms` takes."""

    alarms: Sample
    to_onset: Floats
    onsets: Ints | None  # None for a sample of the hours, which does not hold a patient's first alarm.
    threshold: float  # With folds, their mean.


def raised_by(question: Question, pool: Sample, failed: Mask) -> Raised | None:
    """The alarms that a side's risks raise; None for a target with no alarms.

    `pool` has the pool's weights, and a risk in every row. One that stands in for a failure raises none.
    """
    if (rule := question.target.alarms) is None:
        return None
    anchors = question.task.anchors.filter(question.included)
    to_onset = question.task.anchor_answers[onset_column(question.target.name)].to_numpy()[question.included]
    thresholds, onsets = np.array(rule.thresholds)[anchors["fold"].to_numpy()], None
    if (pool.weight == 1).all() and not question.is_pilot:
        minute = pl.col("prediction_time").dt.epoch("s") / 60 + pl.Series(60 * np.nan_to_num(to_onset))
        onsets = anchors.select(pl.struct("subject", minute.round()).rank("dense")).to_series().to_numpy()
    raised = pool.predicting((pool.prediction >= thresholds) & ~failed)
    return Raised(raised, to_onset, onsets, float(np.mean(np.unique(thresholds))))


def alarm_scores(question: Question, pool: Sample, failed: Mask) -> dict[str, Any]:
    if not ((rule := question.target.alarms) and (found := raised_by(question, pool, failed))):
        return {}
    raised, to_onset, onsets, threshold = found
    measures = {
        "utility": alarms.utility(raised, to_onset),
        "alarms_per_day": alarms.per_day(raised, rule.step_hours),
    }
    if onsets is not None:
        measures["warned"], measures["lead_hours"] = alarms.warnings(raised, to_onset, onsets)
    return _fields(measures) | {"alarm_threshold": threshold}


def at_horizon(sample: Sample) -> Sample | None:
    """Whether the event came by the horizon is a yes or no, once others stand for the censored."""
    follow_up = sample.follow_up
    if not follow_up.reaches_horizon:
        return None
    weight = follow_up.known_weight
    known = weight > 0
    return Sample.of(
        follow_up.is_case[known], sample.prediction[known], weight=weight[known], person=sample.person[known]
    )


def horizon_scores(sample: Sample, *, has_risks: bool = True) -> dict[str, Any]:
    if (binary := at_horizon(sample)) is None or AUC.undefined(binary):
        return {}
    incidence = probability.prevalence(binary)
    filled = binary.predicting(binary.filled(incidence))
    measures = {"time_dependent_auc": AUC.measure(binary)}
    if has_risks:
        measures |= {
            "brier": probability.brier(filled),
            "calibration_error": probability.calibration_error(filled),
        }
    return _fields(measures) | {"prevalence": incidence}


def _cell(value: float | None, interval: tuple[float | None, float | None]) -> str | None:
    return None if value is None else f"{cell_text(value)} ({format_interval(*interval)})"


def shown_over_time(records: Sequence[ScoreRecord], *, with_score: bool = False) -> list[Row]:
    """A row for each record that has such figures, with the columns that some row fills."""
    timed = [one for one in records if one.alarms_per_day is not None or one.time_dependent_auc is not None]
    rows: list[dict[str, object]] = [
        {
            "task": one.task,
            "target": one.target,
            "subgroup": one.subgroup,
            "intelligence": fingerprinted(one.intelligence)
            if "configured differently" in one.flags
            else one.intelligence.name,
            "arm": arm_label(one.arm, one.arm_variant),
            "rep": one.rep if any(other.rep > 1 for other in timed) else None,
            "metric": one.metric if with_score else None,
            "score": _cell(one.value, (one.ci_low, one.ci_high)) if with_score else None,
            **{
                heading: _cell(getattr(one, name), getattr(one, f"{name}_ci"))
                for name, heading in _HEADINGS.items()
            },
        }
        for one in timed
    ]
    return [{key: row[key] for key in row if any(other[key] for other in rows)} for row in rows]
