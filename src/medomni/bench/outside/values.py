"""Lays a predictor's values beside a task's anchors, and makes predictions of them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from medomni.core.contracts.built_task import Target
from medomni.core.contracts.records import ranks_only
from medomni.core.errors import MedOmniError
from medomni.core.targets import kind_of
from medomni.core.timeline.series import Floats

AFTER_T = "uses what was not known by T"
_ALLOW_LATER = "To compare with it all the same, add --allow-later-values, which flags every score."


@dataclass(frozen=True)
class Values:
    """A value for each anchor, null where there is none, and what a score of them must say."""

    column: pl.Series
    flags: tuple[str, ...] = ()


def known_by_t(anchors: pl.DataFrame, events: pl.DataFrame, name: str, *, allow_later: bool) -> Values:
    """Each anchor's latest value among `events` (subject, time, value). With no time, one is always known.

    With `allow_later`, an anchor that has none by T takes the first that follows.
    """
    time = pl.col("time").fill_null(pl.lit(-(2**62)).cast(anchors.schema["prediction_time"]))
    events = events.drop_nulls("value").with_columns(time).sort("time", "value")
    moments = anchors.select("anchor", "subject", time="prediction_time").sort("time")
    before, after = (
        moments.join_asof(events, on="time", by="subject", strategy=side, check_sortedness=False)
        .sort("anchor")
        .get_column("value")
        for side in ("backward", "forward")
    )
    if not (before.is_null() & after.is_not_null()).any():
        return Values(before)
    if allow_later:
        return Values(before.fill_null(after), (AFTER_T,))
    if not before.count():
        raise MedOmniError(f"Every value of {name} became known only after T. {_ALLOW_LATER}")
    return Values(before)


def as_predictions(values: Values, target: Target, name: str) -> tuple[Floats, tuple[str, ...]]:
    """NaN where there is no value. What is asked for as a risk and is none becomes a percentile."""
    column = values.column.cast(pl.Float64).fill_nan(None)
    if not column.count():
        raise MedOmniError(f"{name} has a value for none of the patients who are scored.")
    if "predicted_boolean_probability" not in kind_of(target).prediction_columns:
        return column.to_numpy(), (*values.flags, f"taken to be in the unit of {target.name}")
    distinct = column.drop_nulls().unique().to_numpy()
    strays = distinct[(distinct < 0) | (distinct > 1)]
    has_fractions = bool(np.any((distinct > 0) & (distinct < 1)))
    if has_fractions and not len(strays):
        return column.to_numpy(), values.flags
    if has_fractions and len(strays) == 1 and strays[0] == round(strays[0]):
        raise MedOmniError(
            f"{name} holds probabilities, and also {strays[0]:g}. If that stands for no prediction, leave "
            "those cells empty, or list it under `no_answer` in the dataset's package."
        )
    return (column.rank() / (column.count() + 1)).to_numpy(), (*values.flags, ranks_only(target.name))
