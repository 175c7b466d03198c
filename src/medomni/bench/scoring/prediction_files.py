"""Reads MEDS prediction files, and checks them on their own and against their labels."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from medomni.bench.meds_dev.tables import KEY, table_files
from medomni.core.errors import MedOmniError, did_you_mean, unknown

TRUTH, CLASS, PROBABILITY = "boolean_value", "predicted_boolean_value", "predicted_boolean_probability"
_LABELS: dict[str, pl.DataType] = {KEY[0]: pl.Int64(), KEY[1]: pl.Datetime("us"), TRUTH: pl.Float64()}
_PREDICTIONS = _LABELS | {CLASS: pl.Float64(), PROBABILITY: pl.Float64()}


def parquet_files(place: str | Path) -> list[Path]:
    """A file, the files beneath a folder, or those that a glob pattern matches."""
    if Path(place).is_file():
        return [Path(place)]
    matches = table_files(Path(place)) if Path(place).is_dir() else glob.glob(str(place), recursive=True)
    if files := sorted(Path(match) for match in matches if not Path(match).is_dir()):
        return files
    raise MedOmniError(f"There is no parquet file at {place}. Check the path.")


def read_predictions(files: Sequence[Path], labels: pl.DataFrame | None) -> pl.DataFrame:
    """Checked rows, with the truth, the prediction columns that are filled, and the split if given labels."""
    rows = pl.concat(_read(file, _PREDICTIONS, needed=(CLASS, PROBABILITY)) for file in files)
    if rows.is_empty():
        raise MedOmniError(f"{files[0]} holds no rows. Check that the model predicted the right split.")
    rows = rows.drop(name for name in (TRUTH, CLASS, PROBABILITY) if rows[name].null_count() == rows.height)
    if CLASS not in rows.columns and PROBABILITY not in rows.columns:
        raise MedOmniError(f"{PROBABILITY} and {CLASS} are empty in {files[0]}. The model must fill one.")
    if TRUTH not in rows.columns and labels is None:
        raise MedOmniError(f"{files[0]} has no {TRUTH}. Add labels_dir= to take the truth from the labels.")
    for name in rows.columns:
        if rows[name].has_nulls():
            _refuse(rows, pl.col(name).is_null(), f"no {name}", "Fill it in for every row.")
    if PROBABILITY in rows.columns:
        said = pl.col(PROBABILITY)
        _refuse(rows, said.is_nan(), f"NaN as {PROBABILITY}", "Check the model for missing inputs.")
        _refuse(rows, ~said.is_between(0, 1), f"a {PROBABILITY} outside 0 to 1", "Write probabilities.")
    for name in {TRUTH, CLASS}.intersection(rows.columns):
        _refuse(rows, _not_boolean(name), f"a {name} that is not true or false", "Write booleans.")
    if labels is not None:
        return _with_labels(rows.sort(rows.columns), labels)
    hashes = np.sort(rows.select(KEY).hash_rows().to_numpy())
    if np.any(hashes[1:] == hashes[:-1]):
        advice = "Keep one prediction for each; if the labels themselves repeat, add labels_dir=."
        _refuse(rows.sort(KEY), _repeats(), "a duplicate subject_id and prediction_time", advice)
    return rows


def read_labels(labels_dir: Path, splits_file: Path | None) -> pl.DataFrame:
    """With each row's split: from the dataset's table of splits if given, else from its top folder."""
    frames = []
    for file in parquet_files(labels_dir):
        folders = file.relative_to(labels_dir).parts[:-1] if labels_dir.is_dir() else ()
        frames.append(_read(file, _LABELS, needed=(TRUTH,)).with_columns(split=pl.lit((*folders, "")[0])))
    labels = pl.concat(frames)
    if splits_file is None:
        return labels
    splits = _read(splits_file, {KEY[0]: pl.Int64(), "split": pl.String()}, needed=("split",))
    return labels.drop("split").join(splits.unique(KEY[0]), on=KEY[0], how="left")


def only_split(labels: pl.DataFrame, split: str) -> pl.DataFrame:
    if split not in (known := set(labels["split"].drop_nulls()) - {""}):
        raise unknown("split of the labels", split, known)
    return labels.filter(pl.col("split") == split)


def _read(file: Path, schema: Mapping[str, pl.DataType], needed: Sequence[str]) -> pl.DataFrame:
    """The file must have the key columns and one of `needed`; the other columns may be absent."""
    try:
        scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
        present = scan.collect_schema()
        for wanted in (needed, *([name] for name in KEY if name in schema)):
            if not any(name in present for name in wanted):
                hint = did_you_mean(wanted[-1], present.keys() - schema.keys())
                raise MedOmniError(
                    f"{file} has no column {' or '.join(wanted)}.{hint} Add it, or name only the right files."
                )
        frame = scan.select(name for name in schema if name in present).collect()
    except pl.exceptions.PolarsError as error:
        raise MedOmniError(f"{file} cannot be read as parquet: {error}. Write it again.") from None
    for name, dtype in schema.items():
        try:
            frame = frame.with_columns(
                (pl.col(name) if name in present else pl.lit(None)).cast(dtype).alias(name)
            )
        except pl.exceptions.PolarsError:
            raise MedOmniError(f"{file}: {name} is {present[name]}. Write it with its MEDS type.") from None
    return frame.select(list(schema))


def _not_boolean(name: str) -> pl.Expr:
    return pl.col(name).ne_missing(0) & pl.col(name).ne_missing(1)


def _repeats() -> pl.Expr:
    """In sorted rows, those with the key of the row before."""
    return pl.all_horizontal(pl.col(name).eq_missing(pl.col(name).shift()) for name in KEY)


def _refuse(rows: pl.DataFrame, wrong: pl.Expr, what: str, advice: str) -> None:
    if not (found := rows.filter(wrong)).is_empty():
        subject, time = found.select(KEY).row(0)
        raise MedOmniError(
            f"{found.height:,} of {rows.height:,} rows {'has' if found.height == 1 else 'have'} {what}, "
            f"such as subject {subject} at {time}. {advice}"
        )


def _with_labels(rows: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Every label of each split that the predictions touch must have exactly one prediction."""
    place = pl.int_range(pl.len())
    copy = (place - pl.when(~_repeats()).then(place).forward_fill()).alias("copy")
    labels = labels.sort(*KEY, TRUTH).with_columns(copy, labelled=True).rename({TRUTH: "label"})
    rows = rows.with_columns(copy).join(labels, on=(*KEY, "copy"), how="left", maintain_order="left")
    stranger, label = pl.col("labelled").is_null(), pl.col("label")
    advice = "Check that the model ran on these labels."
    _refuse(rows, stranger & (pl.col("copy") == 0), "a subject_id and prediction_time with no label", advice)
    _refuse(
        rows, stranger, "a duplicate subject_id and prediction_time", "Keep one prediction for each label."
    )
    _refuse(rows, _not_boolean("label"), "a label that is not true or false", advice)
    if TRUTH in rows.columns:
        _refuse(rows, label != pl.col(TRUTH), f"a {TRUTH} that differs from the label", advice)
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
    return rows.with_columns(label.alias(TRUTH)).drop("label", "labelled", "copy")
