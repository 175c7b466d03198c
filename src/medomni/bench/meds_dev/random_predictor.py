"""The `random_predictor` model: chance, as a floor for any metric."""

import numpy as np
import polars as pl

from medomni.bench.meds_dev.stage import Stage
from medomni.core.errors import MedOmniError
from medomni.core.meds.labels import label_column, read_labels
from medomni.core.meds.splits import rows_of_split, with_splits
from medomni.core.meds.tables import KEY


def predict(stage: Stage) -> None:
    assert stage.labels_dir and stage.split
    labels = read_labels(stage.labels_dir)
    if label_column(labels) not in ("boolean_value", None):
        raise MedOmniError("random_predictor takes binary labels only. Choose another model for this task.")
    rows = rows_of_split(with_splits(labels, stage.dataset_dir), stage.split).drop("split")
    rows = rows.sort(KEY, maintain_order=True)
    probability = pl.Series(np.random.default_rng(stage.seed).random(rows.height))
    rows.with_columns(
        predicted_boolean_value=probability > 0.5, predicted_boolean_probability=probability
    ).write_parquet(stage.output_dir / "predictions.parquet")
