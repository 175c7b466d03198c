"""The attempts on the builds that are scored, each with its side and its kind of failure."""

from collections.abc import Iterable

import polars as pl

from medomni.studio.report.analysis import Analysis

INFRASTRUCTURE, OTHER = "infrastructure", "other"
_SIDE = ("intelligence_name", "intelligence_fingerprint", "arm", "arm_variant")
_BUILD = ("task", "content_hash", "config_hash")


def current_attempts(runs: pl.DataFrame, analyses: Iterable[Analysis]) -> pl.DataFrame:
    """In the order in which they ended."""
    current = {
        (
            *(side.intelligence.name, side.intelligence.fingerprint, side.arm, side.variant),
            *(task.name, task.manifest.content_hash, repetition.config_hash),
        ): label
        for analysis in analyses
        for label, side in analysis.sides.items()
        for task in analysis.tasks
        for repetition in side.repetitions.get(task.name, ())
    }
    sides = pl.DataFrame(
        [(*key, label) for key, label in current.items()],
        schema=dict.fromkeys((*_SIDE, *_BUILD, "side"), pl.String),
        orient="row",
    )
    attempts = runs.filter(~pl.col("damaged")).join(sides, on=(*_SIDE, *_BUILD), nulls_equal=True)
    failure = pl.coalesce(
        pl.when(pl.col("error_kind") == "infra").then(pl.lit(INFRASTRUCTURE)),
        pl.col("cause").cast(pl.String),
        pl.lit(OTHER),
    )
    return attempts.sort("finished_at").with_columns(
        failure=pl.when(pl.col("error_kind").is_not_null()).then(failure)
    )
