"""A model's predictions.parquet: a row for each batch, target and anchor."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from medomni.core.contracts.records import BatchRecord
from medomni.core.files import atomic_file

FILE_NAME = "predictions.parquet"
SCHEMA = pl.Schema(
    {"run_id": pl.String, "target": pl.String, "anchor": pl.Int64, "atom": pl.String, "value": pl.Float64}
)


def batch_rows(run_id: str, atoms: pl.Series, values: Mapping[str, NDArray[np.float64]]) -> pl.DataFrame:
    """A model's predictions for one task, as the rows that are stored.

    `atoms` names each anchor's atom, if it has one. A value of NaN is a failure.
    """
    anchors = pl.DataFrame({"atom": atoms}).with_row_index("anchor").with_columns(run_id=pl.lit(run_id))
    targets = (anchors.with_columns(target=pl.lit(name), value=given) for name, given in values.items())
    return pl.concat(targets).select(SCHEMA.names()).cast(SCHEMA)


def values_by_target(rows: pl.DataFrame) -> dict[str, NDArray[np.float64]]:
    parts = rows.select("target", "value").partition_by("target", as_dict=True)
    return {str(target): part["value"].to_numpy() for (target,), part in parts.items()}


def checksum(rows: pl.DataFrame) -> str:
    digest = hashlib.sha256()
    for target, values in values_by_target(rows).items():
        digest.update(target.encode())
        digest.update(values.astype("<f8").tobytes())
    return digest.hexdigest()


def read_batch(folder: Path, record: BatchRecord) -> pl.DataFrame | None:
    """The batch's rows; None unless they are all there and as they were written."""
    with suppress(OSError, ValueError, pa.ArrowException), _open(folder) as file:
        groups = [group for group, run_id in _batch_of_each_group(file) if run_id == record.run_id]
        table = file.read_row_groups(groups)
        table.validate(full=True)
        if groups and (rows := pl.DataFrame(table)).schema == SCHEMA and checksum(rows) == record.checksum:
            return rows
    return None


def add_batch(folder: Path, rows: pl.DataFrame, kept: Iterable[BatchRecord]) -> None:
    """Replace the file by one with `rows`, and those of the `kept` batches that are whole."""
    new = rows.to_arrow()
    with (
        atomic_file(folder / FILE_NAME, durable=True) as partial,
        pq.ParquetWriter(partial, new.schema, compression="zstd", write_page_checksum=True) as writer,
    ):
        for record in kept:
            if (earlier := read_batch(folder, record)) is not None:
                writer.write_table(earlier.to_arrow())
        writer.write_table(new)


def _open(folder: Path) -> pq.ParquetFile:
    return pq.ParquetFile(folder / FILE_NAME, page_checksum_verification=True)


def _batch_of_each_group(file: pq.ParquetFile) -> Iterator[tuple[int, str | None]]:
    """Each batch is written by itself, so no row group holds two."""
    for group in range(file.num_row_groups):
        statistics = file.metadata.row_group(group).column(0).statistics
        yield group, statistics.min if statistics else None
