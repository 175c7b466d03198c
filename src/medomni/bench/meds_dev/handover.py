"""What an outside recipe is handed, and the check of what it hands back."""

import logging
from pathlib import Path

import polars as pl

from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_file
from medomni.core.meds.dataset import shard_paths
from medomni.core.meds.labels import label_column, read_labels
from medomni.core.meds.pairing import require_one_clock
from medomni.core.meds.predictions import match_labels
from medomni.core.meds.splits import rows_of_split, with_splits
from medomni.core.meds.tables import KEY, SUBJECT, read_rows, table_files
from medomni.core.storage.outputs import files_beneath
from medomni.core.timeline.series import distinct_ids
from medomni.core.timeline.shard import Shard

_log = logging.getLogger(__name__)


def labels_for_recipe(labels_dir: Path, dataset_dir: Path, staging: Path) -> Path:
    """A folder of these labels as recipes assume them: a file for each data shard, and no label missing.

    A withheld label gets a stand-in that depends only on its row number.
    """
    labels, data = read_labels(labels_dir), dataset_dir / "data"
    require_one_clock(labels_dir, dataset_dir)
    column = label_column(labels)
    withheld = labels[column].null_count() if column else 0
    shards = [path.relative_to(data) for path in shard_paths(dataset_dir)]
    if not withheld and shards == [path.relative_to(labels_dir) for path in table_files(labels_dir)]:
        return labels_dir
    labels = labels.sort(KEY, maintain_order=True)
    if column and withheld:
        if with_splits(labels, dataset_dir).filter(split="held_out")[column].null_count() != withheld:
            raise MedOmniError(f"{labels_dir} has an empty {column} outside held_out. Remove those rows.")
        stand_in = (pl.int_range(pl.len()) % 2).cast(labels.schema[column])
        labels = labels.with_columns(pl.col(column).fill_null(stand_in))
    placed = 0
    for shard in shards:
        subjects = pl.DataFrame({SUBJECT: distinct_ids(Shard(data / shard).subjects)})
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
    rows, time, exact = read_rows([path]).with_row_index("_row"), pl.col("prediction_time"), pl.col("_exact")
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
    labels = rows_of_split(with_splits(read_labels(labels_dir), dataset_dir), split)
    if not (files := files_beneath(folder, ".parquet")):
        raise MedOmniError(f"The model wrote no Parquet file into {folder}. See .logs/cmd.log there.")
    if rounded := sum(_restore_times(path, labels) for path in files):
        _log.warning(
            f"The model rounded {rounded:,} prediction times; they were set back to those of the labels."
        )
    predictions = read_rows(files)
    column = label_column(predictions)
    withheld = labels.filter(pl.col(column).is_null()) if column and column in labels else labels.clear()
    try:
        matched = match_labels(predictions.select(*KEY, *filter(None, [column])), labels)
    except MedOmniError as error:
        raise MedOmniError(f"{folder} does not answer the {split} labels of {labels_dir}: {error}") from None
    if missing := int((~matched["predicted"]).sum()):
        _log.warning(f"The model gave no prediction for {missing:,} of the {labels.height:,} {split} labels.")
    if column and withheld.height:
        is_withheld = pl.struct(KEY).is_in(withheld.select(pl.struct(KEY)).to_series().implode())
        for path in files:
            with atomic_file(path) as partial:
                read_rows([path]).with_columns(pl.when(~is_withheld).then(column)).write_parquet(partial)
    return missing / max(labels.height, 1)
