"""The attempts on the builds that are scored, each with its side and its kind of failure."""

from collections.abc import Iterable

import polars as pl

from medomni.studio.report.analysis import Analysis

INFRASTRUCTURE, OTHER = "infrastructure", "other"
_SIDE = ("intelligence_name", "intelligence_fingerprint", "arm", "arm_variant")
_BUILD = ("task", "content_hash", "config_hash")


def current_attempts(runs: pl.DataFrame, analyses: Iterable[Analysis]) -> pl.DataFrame:
    """In the order in which they ended. `failed` marks those that the score counts as failures."""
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
    is_lost, failed = pl.col("error_kind").eq_missing("infra"), pl.col("error_kind").eq_missing("agent")
    attempts = runs.filter(pl.col("is_result") | is_lost).join(sides, on=(*_SIDE, *_BUILD), nulls_equal=True)
    cause = pl.col("cause").cast(pl.String).fill_null(OTHER)
    return attempts.sort("finished_at").with_columns(
        failed=failed, failure=pl.when(is_lost).then(pl.lit(INFRASTRUCTURE)).when(failed).then(cause)
    )
