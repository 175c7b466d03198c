"""What an outside recipe is handed, and the check of what it hands back."""

import logging
from pathlib import Path

import polars as pl

from medomni.bench.meds_dev.tables import KEY, label_column, read_rows, read_table, rows_in_split, table_files
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_file
from medomni.core.timeline.dataset import shard_paths

_log = logging.getLogger(__name__)


def labels_for_recipe(labels_dir: Path, dataset_dir: Path, staging: Path) -> Path:
    """A folder of these labels as recipes assume them: a file for each data shard, and no label missing.

    A withheld label gets a stand-in that depends only on its row number.
    """
    labels, data = read_rows(labels_dir), dataset_dir / "data"
    column = label_column(labels)
    withheld = labels[column].null_count() if column else 0
    shards = [path.relative_to(data) for path in shard_paths(dataset_dir)]
    if not withheld and shards == [path.relative_to(labels_dir) for path in table_files(labels_dir)]:
        return labels_dir
    labels = labels.sort(KEY, maintain_order=True)
    if column and withheld:
        if rows_in_split(labels, dataset_dir, "held_out")[column].null_count() != withheld:
            raise MedOmniError(f"{labels_dir} has an empty {column} outside held_out. Remove those rows.")
        stand_in = (pl.int_range(pl.len()) % 2).cast(labels.schema[column])
        labels = labels.with_columns(pl.col(column).fill_null(stand_in))
    placed = 0
    for shard in shards:
        subjects = pl.read_parquet(data / shard, columns=["subject_id"], glob=False).unique().cast(pl.Int64)
        rows = labels.join(subjects, on="subject_id", how="semi", maintain_order="left")
        (staging / shard).parent.mkdir(parents=True, exist_ok=True)
        rows.write_parquet(staging / shard)
        placed += rows.height
    if placed != labels.height:
        raise MedOmniError(
            f"Not every subject in {labels_dir} is in exactly one shard of {dataset_dir}. "
            "Extract the labels from this dataset."
        )
    return staging


def _restore_times(path: Path, labels: pl.DataFrame) -> int:
    """Undo the rounding of times that a model kept as float32 seconds, and count the rows that had it."""
    rows, time, exact = read_table(path).with_row_index("_row"), pl.col("prediction_time"), pl.col("_exact")
    is_rounding = (time - exact).dt.total_microseconds().abs() <= exact.dt.epoch("us").abs() / 2**24
    nearest = rows.sort(time).join_asof(
        labels.select(*KEY, _exact=time).sort(time),
        on="prediction_time",
        by="subject_id",
        strategy="nearest",
        check_sortedness=False,
    )
    if rounded := nearest.filter(is_rounding, time != exact).height:
        restored = nearest.with_columns(prediction_time=pl.when(is_rounding).then(exact).otherwise(time))
        with atomic_file(path) as partial:
            restored.sort("_row").drop("_row", "_exact").write_parquet(partial)
    return rounded


def accept_predictions(folder: Path, labels_dir: Path, dataset_dir: Path, split: str) -> float:
    """Refuse predictions that are not about these labels, and take the stand-ins out again.

    Returns the share of the labels that have no prediction.
    """
    labels = rows_in_split(read_rows(labels_dir), dataset_dir, split)
    if not table_files(folder):
        raise MedOmniError(f"The model wrote no Parquet file into {folder}. See .logs/cmd.log there.")
    if rounded := sum(_restore_times(path, labels) for path in table_files(folder)):
        _log.warning(
            f"The model rounded {rounded:,} prediction times; they were set back to those of the labels."
        )
    predictions = read_rows(folder)
    column = label_column(predictions)
    withheld = labels.filter(pl.col(column).is_null()) if column and column in labels else labels.clear()
    compared = [*KEY, column] if column and column in labels else KEY
    strangers = predictions.join(withheld, on=KEY, how="anti").join(
        labels.cast({name: predictions.schema[name] for name in compared}), on=compared, how="anti"
    )
    if strangers.height:
        raise MedOmniError(
            f"{strangers.height:,} of the {predictions.height:,} rows in {folder} are not among the {split} "
            f"labels of {labels_dir}. Was the model trained on another task or dataset?"
        )
    if missing := labels.join(predictions, on=KEY, how="anti").height:
        _log.warning(f"The model gave no prediction for {missing:,} of the {labels.height:,} {split} labels.")
    if column and withheld.height:
        is_withheld = pl.struct(KEY).is_in(withheld.select(pl.struct(KEY)).to_series().implode())
        for path in table_files(folder):
            with atomic_file(path) as partial:
                read_table(path).with_columns(pl.when(~is_withheld).then(column)).write_parquet(partial)
    return missing / max(labels.height, 1)
