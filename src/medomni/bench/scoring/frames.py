"""The workspace's records as polars dataframes. `.to_pandas()` converts one."""

import types
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import polars as pl
import pyarrow as pa
import pyarrow.json
from pydantic import BaseModel

from medomni import __version__
from medomni.core.contracts.records import PredictionRecord, RunRecord, ScoreRecord
from medomni.core.errors import ContractError
from medomni.core.storage.jsonl import read_records
from medomni.core.workspace import Workspace

_BLOCKS = pyarrow.json.ReadOptions(block_size=1 << 24)  # No line can be longer.
_PLAIN: dict[Any, pl.DataType] = {
    str: pl.String(),
    int: pl.Int64(),
    float: pl.Float64(),
    bool: pl.Boolean(),
    datetime: pl.Datetime("us", "UTC"),
}


def results_frame(workspace: Workspace | None = None) -> pl.DataFrame:
    """Every score record."""
    return _flatten(_read([(workspace or Workspace.open()).results], ScoreRecord))


def runs_frame(workspace: Workspace | None = None, fields: Collection[str] | None = None) -> pl.DataFrame:
    """Every attempt at an atom, those lost to infrastructure included. `fields` reads only some."""
    runs = _read(sorted((workspace or Workspace.open()).runs.glob("*/runs.jsonl")), RunRecord, fields)
    return _flatten(runs.unique("run_id", maintain_order=True))  # A copied run folder counts once.


def predictions_frame(workspace: Workspace | None = None) -> pl.DataFrame:
    """Every prediction of a finished attempt, with the task, intelligence, arm and repetition it is for."""
    workspace = workspace or Workspace.open()
    about = ("run_id", "task", "content_hash", "config_hash", "intelligence", "agent", "rep", "atom")
    runs = runs_frame(workspace, (*about, "error_kind")).filter(pl.col("error_kind").is_null())
    runs = runs.select(pl.exclude("error_kind", "^encoder.*$", "files_opened"))
    return runs.join(predicted_values(workspace), on="run_id", maintain_order="left")


def predicted_values(workspace: Workspace) -> pl.DataFrame:
    """Also those whose attempt was cut off before its run record."""
    paths = sorted(workspace.runs.glob("*/predictions.jsonl"))
    values = _read(paths, PredictionRecord, ("run_id", "target", "value"))
    return values.unique(("run_id", "target"), keep="first", maintain_order=True)


def _flatten(frame: pl.DataFrame) -> pl.DataFrame:
    if "agent" in frame.columns:
        frame = frame.unnest("agent")
    return frame.with_columns(pl.col("intelligence").name.prefix_fields("intelligence_")).unnest(
        "intelligence"
    )


def _read(
    paths: Iterable[Path], model: type[BaseModel], fields: Collection[str] | None = None
) -> pl.DataFrame:
    wanted = {name: field for name, field in model.model_fields.items() if not fields or name in fields}
    schema = {"release": _dtype(str)} | {name: _dtype(field.annotation) for name, field in wanted.items()}
    required = [
        name for name, field in wanted.items() if field.is_required() and not _nullable(field.annotation)
    ]
    frames = [pl.DataFrame(schema=schema)]
    for path in paths:
        frame = _parse(path.read_bytes(), schema, required)
        if frame is None or not frame["release"].eq_missing(__version__).all():
            # The contract is far slower. It skips a torn line, knows other releases, and says what is wrong.
            text = "".join(f"{record.model_dump_json()}\n" for record in read_records(path, model))
            frame = _parse(text.encode(), schema, required) if text else frames[0]
        if frame is None:
            raise ContractError(f"{path} holds a line that MedOmni did not write. Remove that line.")
        frames.append(frame)
    plain = {name: field.default for name, field in wanted.items() if isinstance(field.default, int | str)}
    records = pl.concat(frames).select(list(wanted))
    return records.with_columns(pl.col(name).fill_null(value) for name, value in plain.items())


def _parse(text: bytes, schema: Mapping[str, pl.DataType], required: list[str]) -> pl.DataFrame | None:
    """None if a line does not fit. Arrow reads nested records and times several times faster than polars."""
    stored = pa.schema({name: _arrow_type(kind) for name, kind in schema.items()})
    options = pyarrow.json.ParseOptions(explicit_schema=stored, unexpected_field_behavior="ignore")
    try:
        table = pyarrow.json.read_json(pa.BufferReader(text), _BLOCKS, options)
        frame = pl.DataFrame(table).cast(pl.Schema(schema))
    except (pa.ArrowException, pl.exceptions.PolarsError):
        return None
    return None if any(frame[name].has_nulls() for name in required) else frame


def _arrow_type(kind: Any) -> pa.DataType:
    if isinstance(kind, pl.Struct):
        return pa.struct({field.name: _arrow_type(field.dtype) for field in kind.fields})
    if isinstance(kind, pl.List):
        return pa.list_(_arrow_type(kind.inner))
    return pa.string() if isinstance(kind, pl.Enum | pl.String) else pl.Series(dtype=kind).to_arrow().type


def _nullable(annotation: Any) -> bool:
    return type(None) in get_args(annotation)


def _dtype(annotation: Any) -> pl.DataType:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, types.UnionType):
        return _dtype(arguments[0])
    if origin is Literal:
        return pl.Enum(arguments)
    if origin is tuple:
        return pl.List(_dtype(arguments[0]))
    if annotation in _PLAIN:
        return _PLAIN[annotation]
    return pl.Struct({name: _dtype(field.annotation) for name, field in annotation.model_fields.items()})
