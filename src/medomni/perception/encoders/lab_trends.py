"""The level and direction of each measurement in a patient's events, or in a device's numbers."""

import numpy as np
import polars as pl

from medomni.core.families.reading import read_observations
from medomni.perception.encoder import Findings, Job, Unusable
from medomni.perception.encoders.event_table import read_events

# A line through fewer readings, or through readings closer together, says nothing of a day's change.
SLOPE_READINGS = 3
SLOPE_HOURS = 6


def _readings(job: Job) -> pl.DataFrame:
    if job.family != "numeric-observation":
        return read_events(job).drop_nulls(["hours", "code", "value"])
    parts = [
        pl.DataFrame({"hours": one.seconds / 3600, "code": one.name, "value": one.values, "unit": one.unit})
        for one in read_observations(job.family, job.path).series.values()
        if np.any(one.values)  # A sensor that is off reads 0 throughout.
    ]
    if not parts:
        raise Unusable("The file has no reading but 0.")
    hours = pl.col("hours")
    return pl.concat(parts).with_columns(hours - hours.max(), description=pl.lit(None, pl.String))


def encode(job: Job) -> Findings:
    hours, value = pl.col("hours"), pl.col("value")
    readings = _readings(job)
    if "hours" in job.options:
        readings = readings.filter(hours >= -job.options["hours"])
    if words := [word for part in job.options.get("match", "").lower().split(",") if (word := part.strip())]:
        name = pl.concat_str("code", "description", separator=" ", ignore_nulls=True)
        readings = readings.filter(name.str.to_lowercase().str.contains_any(words))
    if readings.is_empty():
        raise Unusable("The table has no timed numeric measurement that the options allow.")

    has_trend = (pl.len() >= SLOPE_READINGS) & (hours.max() - hours.min() >= SLOPE_HOURS)
    series = (
        readings.sort("hours", maintain_order=True)
        .group_by("code", "unit")  # Values in different units are never mixed.
        .agg(
            pl.col("description").drop_nulls().first(),
            count=pl.len(),
            last=value.last(),
            last_hours=hours.last(),
            mean=value.mean(),
            lowest=value.min(),
            highest=value.max(),
            change=pl.when(pl.len() > 1).then(value.last() - value.first()),
            slope=pl.when(has_trend).then(24 * pl.cov(hours, value) / hours.var()),
        )
        .sort("count", "last_hours", "code", "unit", descending=[True, True, False, False])
    )
    findings, top = Findings(), job.options["top"]
    for row in series.head(top).iter_rows(named=True):
        unit, source = (
            row["unit"] or None,
            row["code"] + (f" ({row['description']})" if row["description"] else ""),
        )
        findings.label("count", row["count"], None, source)
        findings.label("last", row["last"], unit, source)
        findings.label("last_hours", row["last_hours"], "h", source)
        if row["count"] > 1:
            for label in ("mean", "lowest", "highest", "change"):
                findings.label(label, row[label], unit, source)
            findings.label("slope", row["slope"], f"{unit or ''}/day", source)
    if len(series) > top:
        findings.notes.append(
            f"These are the {top} most measured of {len(series)}. The options `match` and `top` give others."
        )
    return findings
