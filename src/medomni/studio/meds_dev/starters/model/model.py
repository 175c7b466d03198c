"""Events are in <dataset_dir>/data. A prediction may use only those at or before its prediction_time."""

import json
import sys
from pathlib import Path

import polars as pl


def labels_of(split: str, dataset_dir: str, labels_dir: str) -> pl.DataFrame:
    subjects = pl.read_parquet(f"{dataset_dir}/metadata/subject_splits.parquet").filter(split=split)
    labels = pl.read_parquet(sorted(Path(labels_dir).rglob("*.parquet")))
    return labels.join(subjects, on="subject_id", how="semi")


def train(dataset_dir: str, labels_dir: str, output_dir: str) -> None:
    prevalence = labels_of("train", dataset_dir, labels_dir)["boolean_value"].mean()
    Path(output_dir, "model.json").write_text(json.dumps(prevalence))


def predict(dataset_dir: str, labels_dir: str, output_dir: str, trained_dir: str, split: str) -> None:
    prevalence = json.loads(Path(trained_dir, "model.json").read_text())
    labels_of(split, dataset_dir, labels_dir).with_columns(
        predicted_boolean_probability=prevalence, predicted_boolean_value=prevalence > 0.5
    ).write_parquet(Path(output_dir, "predictions.parquet"))


if __name__ == "__main__":
    stage, *arguments = sys.argv[1:]
    if stage == "train":
        train(*arguments)
    else:
        predict(*arguments)
