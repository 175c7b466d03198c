"""Label and prediction tables, as recipes read and write them."""

from pathlib import Path

import polars as pl

from medomni.core.errors import MedOmniError, did_you_mean
from medomni.core.storage.outputs import files_beneath

KEY = ["subject_id", "prediction_time"]
LABEL_COLUMNS = ("boolean_value", "integer_value", "float_value")


def table_files(folder: Path) -> list[Path]:
    return files_beneath(folder, ".parquet")


def read_table(path: Path) -> pl.DataFrame:
    try:
        table = pl.read_parquet(path, glob=False)
        return table.cast({"subject_id": pl.Int64, "prediction_time": pl.Datetime("us")})
    except pl.exceptions.PolarsError as error:
        raise MedOmniError(
            f"{path} is not a table with subject_id and prediction_time: {str(error).splitlines()[0]}. "
            "Check the folder, which should hold only labels or only predictions."
        ) from None


def read_rows(folder: Path) -> pl.DataFrame:
    """Every label or prediction beneath a folder."""
    if not (files := table_files(folder)):
        raise MedOmniError(f"{folder} holds no Parquet file. Check the path, and the step that wrote it.")
    return pl.concat(map(read_table, files), how="diagonal_relaxed")


def rows_in_split(rows: pl.DataFrame, dataset_dir: Path, split: str) -> pl.DataFrame:
    path = dataset_dir / "metadata" / "subject_splits.parquet"
    try:
        splits = pl.read_parquet(path, columns=["subject_id", "split"], glob=False)
    except (FileNotFoundError, pl.exceptions.PolarsError):
        raise MedOmniError(f"{path} must give each subject_id its split. Add it to the dataset.") from None
    splits = splits.cast({"subject_id": pl.Int64, "split": pl.String})
    known = splits["split"].drop_nulls().unique().sort().to_list()
    if split not in known:
        hint = did_you_mean(split, known) or f" It has: {', '.join(known)}."
        raise MedOmniError(f"{dataset_dir} has no split {split!r}.{hint}")
    return rows.join(splits.filter(split=split), on="subject_id", how="semi", maintain_order="left")


def label_column(labels: pl.DataFrame) -> str | None:
    """The column that this task's labels are in."""
    return next((name for name in LABEL_COLUMNS if name in labels and labels[name].count()), None)
