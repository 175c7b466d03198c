"""The attempts on the tasks as they are built now, each with its side and its kind of failure."""

from collections.abc import Iterable

import polars as pl

from medomni.bench.scoring.sides import config_hash
from medomni.studio.report.analysis import Analysis

INFRASTRUCTURE, OTHER = "infrastructure", "other"
# By how the run's error begins. What follows can quote the agent.
_CAUSES = {
    "out of time": r"^It ran past",
    "out of turns": r"^It used its \S+ turns",
    "out of tokens": r"^It used its \S+ tokens",
    "over a sandbox limit": r"^It (used|wrote|ran) over",
    "request rejected": r"^(Its last request got|\d+ of its requests)",
    "no encoder run": r"^It ran no encoder",
    "no answer": r"^(It|The model) (wrote|gave) no",
    "invalid answer": r"^(predictions\.csv|The prediction for|Its answer is not valid)",
}
_SIDE = ("intelligence_name", "intelligence_fingerprint", "arm", "arm_variant")
_BUILD = ("task", "content_hash", "config_hash")


def current_attempts(runs: pl.DataFrame, analyses: Iterable[Analysis]) -> pl.DataFrame:
    """In the order in which they ended."""
    current = {
        (
            *(side.intelligence.name, side.intelligence.fingerprint, side.arm, side.variant),
            *(task.name, task.manifest.content_hash, config_hash(task, side.arm, side.variant)),
        ): label
        for analysis in analyses
        for label, side in analysis.sides.items()
        for task in analysis.tasks
    }
    sides = pl.DataFrame(
        [(*key, label) for key, label in current.items()],
        schema=dict.fromkeys((*_SIDE, *_BUILD, "side"), pl.String),
        orient="row",
    )
    attempts = runs.join(sides, on=(*_SIDE, *_BUILD), nulls_equal=True)
    failure = pl.coalesce(
        pl.when(pl.col("error_kind") == "infra").then(pl.lit(INFRASTRUCTURE)),
        *(pl.when(pl.col("error").str.contains(cue)).then(pl.lit(cause)) for cause, cue in _CAUSES.items()),
        pl.lit(OTHER),
    )
    return attempts.sort("finished_at").with_columns(
        failure=pl.when(pl.col("error_kind").is_not_null()).then(failure)
    )
