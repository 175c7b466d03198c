"""The workspace's records as polars dataframes. `.to_pandas()` converts one."""

from collections.abc import Collection

import polars as pl

from medomni.bench.stored import WHO, StoredRuns, flatten
from medomni.core.contracts.records import AgentBlock, BatchRecord, ScoreRecord
from medomni.core.storage.record_frames import read_frame
from medomni.core.workspace import Workspace

_ABOUT = ("run_id", "task", "config_hash", "content_hash", "atom", "rep", *WHO, "arm", "arm_variant")
_COLUMNS_OF = {"intelligence": WHO, "agent": tuple(AgentBlock.model_fields)}


def results_frame(workspace: Workspace | None = None) -> pl.DataFrame:
    """Every score record."""
    return flatten(read_frame([(workspace or Workspace.open()).results], ScoreRecord))


def runs_frame(workspace: Workspace | None = None, fields: Collection[str] | None = None) -> pl.DataFrame:
    """Every attempt at an atom, those lost to infrastructure included. `fields` keeps only some.

    `is_result` marks the attempts that count. A model has a row for each atom that agents run on.
    """
    attempts, _ = by_atom(StoredRuns.read(workspace or Workspace.open()))
    if not fields:
        return attempts
    return attempts.select(column for field in fields for column in _COLUMNS_OF.get(field, (field,)))


def predictions_frame(workspace: Workspace | None = None) -> pl.DataFrame:
    """Every prediction of a finished attempt, with the task, intelligence, arm and repetition it is for.

    A model's have `anchor`, their row in the task's table of anchors. Only the agents' sample has an `atom`.
    """
    stored = StoredRuns.read(workspace or Workspace.open())
    answered = stored.attempts.filter(pl.col("error_kind").is_null(), ~pl.col("damaged")).select(_ABOUT)
    parts = [answered.join(stored.values, on="run_id", maintain_order="left")]
    for batch, rows in stored.whole_batches():
        parts.append(_described(rows.filter(pl.col("value").is_not_nan()), batch, answered.schema))
    return pl.concat([*parts, pl.DataFrame(schema={"anchor": pl.Int64})], how="diagonal")


def by_atom(stored: StoredRuns) -> tuple[pl.DataFrame, pl.DataFrame]:
    """All attempts and their predictions, with a model's batch shown as one attempt at each atom."""
    attempts, values = [stored.attempts], [stored.values]
    failed = pl.col("failed")
    for batch, rows in stored.whole_batches():
        rows = _described(rows.filter(pl.col("atom").is_not_null()), batch, stored.attempts.schema)
        rows = rows.with_columns(failed=pl.col("value").is_nan().any().over("atom"))
        values.append(rows.filter(~failed).select(stored.values.columns))
        atoms = rows.unique("atom", keep="first", maintain_order=True).with_columns(
            kind=pl.lit("run"),
            error_kind=pl.when(failed).then(pl.lit("agent")),
            error=pl.when(failed).then(pl.lit("The model gave no valid prediction.")),
            cause=pl.when(failed).then(pl.lit("no answer")),
            api_cost=0.0,
            input_tokens=0,
            output_tokens=0,
            turns=0,
            seconds=0.0,
            damaged=False,
            is_result=True,
        )
        known = {name: kind for name, kind in stored.attempts.schema.items() if name in atoms.columns}
        attempts.append(atoms.select(list(known)).cast(pl.Schema(known)))
    return pl.concat(attempts, how="diagonal"), pl.concat(values)


def _described(rows: pl.DataFrame, batch: BatchRecord, schema: pl.Schema) -> pl.DataFrame:
    """The rows with those fields of their batch that `schema` has, and a `run_id` for each anchor."""
    fields = batch.model_dump(mode="python", exclude={"run_id", "trained_on", "encoders_trained_on"})
    about = flatten(pl.DataFrame([fields]))
    known = {name: kind for name, kind in schema.items() if name in about.columns}
    own_id = pl.concat_str(pl.coalesce("atom", pl.col("anchor").cast(pl.String)), "run_id", separator=".")
    return rows.with_columns(run_id=own_id).join(
        about.select(list(known)).cast(pl.Schema(known)), how="cross"
    )
