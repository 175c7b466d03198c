"""Reads files of one record a line into a dataframe whose columns are the contract's fields."""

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
from medomni.core.errors import ContractError
from medomni.core.storage.jsonl import read_records

_BLOCKS = pyarrow.json.ReadOptions(block_size=1 << 24)  # No line can be longer.
_PLAIN: dict[Any, pl.DataType] = {
    str: pl.String(),
    int: pl.Int64(),
    float: pl.Float64(),
    bool: pl.Boolean(),
    datetime: pl.Datetime("us", "UTC"),
}


def read_frame(
    paths: Iterable[Path],
    model: type[BaseModel],
    fields: Collection[str] | None = None,
    *,
    skip_damaged: bool = False,
) -> pl.DataFrame:
    """The records of the files that exist, with all their fields or those named."""
    wanted = {name: field for name, field in model.model_fields.items() if not fields or name in fields}
    schema = {"release": _dtype(str)} | {name: _dtype(field.annotation) for name, field in wanted.items()}
    required = [
        name for name, field in wanted.items() if field.is_required() and not _nullable(field.annotation)
    ]
    frames = [pl.DataFrame(schema=schema)]
    for path in filter(Path.exists, paths):
        frame = _parse(path.read_bytes(), schema, required)
        if frame is None or not frame["release"].eq_missing(__version__).all():
            # The contract is far slower. It skips a torn line, knows other releases, and says what is wrong.
            records = read_records(path, model, skip_damaged=skip_damaged)
            text = "".join(f"{record.model_dump_json()}\n" for record in records)
            frame = _parse(text.encode(), schema, required) if text else frames[0]
        if frame is None:
            raise ContractError(f"{path} holds a line that MedOmni did not write. Remove that line.")
        frames.append(frame)
    defaults = {
        name: pl.lit(list(field.default) if isinstance(field.default, tuple) else field.default, schema[name])
        for name, field in wanted.items()
        if isinstance(field.default, int | str | tuple)
    }
    table = pl.concat(frames).select(list(wanted))
    return table.with_columns(pl.col(name).fill_null(value) for name, value in defaults.items())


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
    if origin is dict:  # Its keys must be a Literal.
        return pl.Struct(dict.fromkeys(get_args(arguments[0]), _dtype(arguments[1])))
    if annotation in _PLAIN:
        return _PLAIN[annotation]
    return pl.Struct({name: _dtype(field.annotation) for name, field in annotation.model_fields.items()})
