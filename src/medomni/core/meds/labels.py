"""MEDS labels: a subject, a prediction time, and a value in the column of the task's kind."""

from pathlib import Path

import polars as pl

from medomni.core.meds.tables import KEY, read_rows, refuse_rows, table_files

LABEL_TYPES: dict[str, pl.DataType] = {
    "boolean_value": pl.Boolean(),
    "integer_value": pl.Int64(),
    "float_value": pl.Float32(),
    "categorical_value": pl.String(),
}


def read_labels(place: Path) -> pl.DataFrame:
    """Every label in a file, or beneath a folder."""
    labels = read_rows(table_files(place))
    keyless = pl.any_horizontal(pl.col(KEY).is_null())
    refuse_rows(
        labels, keyless, "no subject_id or no prediction_time", f"Extract the labels in {place} again."
    )
    return labels


def filled_columns(labels: pl.DataFrame) -> list[str]:
    """The label columns that hold a value. MEDS 0.3 writes the others too, empty."""
    return [name for name in LABEL_TYPES if name in labels and labels[name].count()]


def label_column(labels: pl.DataFrame) -> str | None:
    """The column that this task's labels are in."""
    return next(iter(filled_columns(labels)), None)
