"""Finds the visits that begin after the patient's death, such as an organ donor's second admission.

The visit in which the patient died is not one of them, so its discharge, codes and late results stay.
"""

import polars as pl

from medomni.core.timeline.days import day_edge

DEATH = "MEDS_DEATH"


def visits_after_death(events: pl.DataFrame) -> pl.DataFrame:
    """`subject_id`, `visit` and the `gap` in microseconds since the death, from all events of some subjects.

    A date with no time of day puts a visit after the death only if it is of a later day.
    """
    timed = events.lazy().select("subject_id", "visit", at=pl.col("occurred_at").cast(pl.Int64), code="code")
    timed, is_death = timed.drop_nulls("at"), pl.col("code") == DEATH
    deaths = timed.filter(is_death).group_by("subject_id").agg(died=pl.col("at").min())
    visits = (
        timed.filter(~is_death, pl.col("visit").is_not_null())
        .join(deaths, on="subject_id")
        .group_by("subject_id", "visit", "died")
        .agg(began=pl.col("at").min())
        .collect()
    )
    gap = day_edge(visits["began"].to_numpy(), last=False) - day_edge(visits["died"].to_numpy(), last=True)
    return visits.select("subject_id", "visit").with_columns(gap=pl.Series(gap)).filter(pl.col("gap") >= 0)
