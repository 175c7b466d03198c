"""The `random_predictor` model: chance, as a floor for any metric."""

import numpy as np
import polars as pl

from medomni.bench.meds_dev.stage import Stage
from medomni.bench.meds_dev.tables import KEY, label_column, read_rows, rows_in_split
from medomni.core.errors import MedOmniError


def predict(stage: Stage) -> None:
    assert stage.labels_dir and stage.split
    labels = read_rows(stage.labels_dir)
    if label_column(labels) not in ("boolean_value", None):
        raise MedOmniError("random_predictor takes binary labels only. Choose another model for this task.")
    rows = rows_in_split(labels, stage.dataset_dir, stage.split).sort(KEY, maintain_order=True)
    if rows.is_empty():
        raise MedOmniError(f"{stage.labels_dir} has no label in the {stage.split} split. Use more subjects.")
    probability = pl.Series(np.random.default_rng(stage.seed).random(rows.height))
    rows.with_columns(
        predicted_boolean_value=probability > 0.5, predicted_boolean_probability=probability
    ).write_parquet(stage.output_dir / "predictions.parquet")
