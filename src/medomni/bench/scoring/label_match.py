"""Checks that predictions cover one split of the labels exactly."""

from pathlib import Path

import polars as pl

from medomni.bench.scoring import prediction_files as files
from medomni.bench.scoring.prediction_files import KEY, SUBJECT, TRUTH, Rows
from medomni.core.errors import MedOmniError, unknown


def with_labels(
    predictions: Rows, labels_dir: Path, splits_file: Path | None, split: str | None
) -> tuple[Rows, str | None]:
    """The rows with the labels' truth, and the split that they are of."""
    labels = _read_labels(labels_dir, splits_file)
    if split:
        if split not in (known := set(labels["split"].drop_nulls().unique()) - {""}):
            raise unknown("split of the labels", split, known)
        labels = labels.filter(pl.col("split") == split)
    rows = _match(pl.DataFrame(predictions).sort(list(predictions)), labels)
    return {name: rows[name].to_numpy() for name in {*predictions, TRUTH}}, rows["split"][0]


def _read_labels(labels_dir: Path, splits_file: Path | None) -> pl.DataFrame:
    """With each row's split: from the dataset's table of splits if given, else from its top folder."""
    frames = []
    for file in files.parquet_files(labels_dir):
        folders = file.relative_to(labels_dir).parts[:-1] if labels_dir.is_dir() else ()
        frame = pl.DataFrame(files.read_rows(file, (TRUTH,), needed=(TRUTH,)))
        frames.append(frame.with_columns(pl.col(TRUTH).cast(pl.Float64), split=pl.lit((*folders, "")[0])))
    labels = pl.concat(frames)
    if splits_file is None:
        return labels
    table = files.read_columns(splits_file, (SUBJECT, "split"), ([SUBJECT], ["split"]))
    names = pl.Series(table["split"]).cast(pl.String)
    splits = pl.DataFrame({SUBJECT: files.numbers(table, SUBJECT, splits_file), "split": names})
    return labels.drop("split").join(splits.unique(SUBJECT), on=SUBJECT, how="left")


def _refuse(rows: pl.DataFrame, wrong: pl.Expr, what: str, advice: str) -> None:
    keys = {name: rows[name].to_numpy() for name in KEY}
    files.refuse(keys, rows.select(wrong).to_series().to_numpy(), what, advice)


def _match(rows: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Labels can repeat a key, so the rows of each key are numbered, and matched by that number too."""
    place = pl.int_range(pl.len())
    repeats = pl.all_horizontal(pl.col(name).eq_missing(pl.col(name).shift()) for name in KEY)
    copy = (place - pl.when(~repeats).then(place).forward_fill()).alias("copy")
    labels = labels.sort(*KEY, TRUTH).with_columns(copy).rename({TRUTH: "label"})
    rows = rows.with_columns(copy).join(labels, on=(*KEY, "copy"), how="left", maintain_order="left")
    label, advice = pl.col("label"), "Check that the model ran on these labels."
    stranger = label.is_null()
    _refuse(rows, stranger & (pl.col("copy") == 0), "a subject_id and prediction_time with no label", advice)
    _refuse(rows, stranger, "a duplicate subject_id and prediction_time", "Keep one for each label.")
    _refuse(rows, (label != 0) & (label != 1), "a label that is not true or false", advice)
    if TRUTH in rows.columns:
        _refuse(rows, (label == 1) != pl.col(TRUTH), f"a {TRUTH} that differs from the label", advice)
    if rows["split"].n_unique() > 1:
        raise MedOmniError(
            f"The predictions mix the splits {', '.join(sorted(map(str, rows['split'].unique())))}. "
            "Name only the files of one split, usually held_out."
        )
    due = labels.filter(pl.col("split").eq_missing(rows["split"][0]))
    if due.height > rows.height:
        due = due.join(rows.select(*KEY, "copy", predicted=True), on=(*KEY, "copy"), how="left")
        advice = "Predict every row of the split; if the labels are not in split folders, add dataset_dir=."
        _refuse(due, pl.col("predicted").is_null(), "a label whose prediction is missing", advice)
    return rows.with_columns((label == 1).alias(TRUTH))
