"""Applies a saved model to a MEDS dataset, its own or another."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from medomni import __version__
from medomni.bench.models import store
from medomni.bench.models.features import describe, map_features, missing_codes
from medomni.bench.models.objectives import calibrated
from medomni.bench.models.samples import Samples, with_splits
from medomni.bench.models.training import find_learner
from medomni.core.contracts.saved_model import SavedModel
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_file
from medomni.core.meds.labels import read_labels
from medomni.core.meds.splits import rows_of_split
from medomni.core.meds.tables import KEY
from medomni.core.timeline.series import Floats

EVERY_SPLIT = "all"
IF_BALANCED = "predicted_value_if_balanced"


@dataclass(frozen=True)
class Coverage:
    """How much of a model's vocabulary a dataset lacks."""

    n_codes: int
    missing_codes: tuple[str, ...]  # The most important first.
    missing_share: float
    missing_importance: float
    release: str = __version__

    def sentence(self) -> str:
        return (
            f"The dataset lacks {len(self.missing_codes):,} of the model's {self.n_codes:,} codes "
            f"({self.missing_share:.1%}), which carry {self.missing_importance:.1%} of its importance."
        )


def leading_features(saved: SavedModel, count: int) -> list[dict[str, object]]:
    ranked = sorted(zip(saved.importance, saved.features, strict=True), key=lambda pair: -pair[0])
    return [{"feature": describe(feature), "importance": share} for share, feature in ranked[:count] if share]


def predict(model: Path, dataset: Path, labels: Path, out: Path, *, split: str = "held_out") -> Coverage:
    """Write the split's label rows, with MEDS-DEV's prediction columns, to the Parquet file `out`."""
    saved, weights = store.load(model, SavedModel)
    rows = read_labels(labels)
    if split != EVERY_SPLIT:
        rows = rows_of_split(with_splits(rows, dataset, saved.held_out_from), split).drop(
            "person_id", "split"
        )
    coverage = _coverage(saved, dataset)
    if coverage.missing_share == 1:
        raise MedOmniError(
            f"{dataset} has none of the model's codes, such as {coverage.missing_codes[0]!r}. "
            "Map its codes to those of the training dataset."
        )
    moments = rows.select(KEY).unique().sort(KEY)
    samples = Samples.of(moments.with_columns(person_id="subject_id"))
    scores = find_learner(saved.learner).scores
    parts, order = map_features(dataset, samples, saved.features, lambda m: (scores(weights, m), m.nnz))
    if not any(entries for _, entries in parts):
        raise MedOmniError(
            f"No labelled subject has any of the model's codes in {dataset} by its prediction time. "
            "Check that the labels were extracted from this dataset."
        )
    predicted = moments.with_columns(**_columns(saved, np.concatenate([part for part, _ in parts])[order]))
    rows = rows.drop(*predicted.drop(KEY).columns, strict=False).join(
        predicted, on=KEY, maintain_order="left"
    )
    with atomic_file(out) as partial:
        rows.write_parquet(partial, metadata={"medomni_release": __version__})
    return coverage


def _columns(saved: SavedModel, scores: Floats) -> dict[str, pl.Series]:
    values = pl.Series(calibrated(saved.target, saved.calibration, scores))
    if saved.target == "binary":
        return {"predicted_boolean_value": values >= 0.5, "predicted_boolean_probability": values}
    columns = {"predicted_float_value": values}
    if saved.balanced_calibration:
        columns["predicted_integer_value"] = (values + 0.5).floor().cast(pl.Int64)
        columns[IF_BALANCED] = pl.Series(calibrated(saved.target, saved.balanced_calibration, scores))
    return columns


def _coverage(saved: SavedModel, dataset: Path) -> Coverage:
    importance: dict[str, float] = {}
    for feature, share in zip(saved.features, saved.importance, strict=True):
        importance[feature.code] = importance.get(feature.code, 0) + share
    missing = sorted(missing_codes(dataset, saved.features), key=lambda code: (-importance[code], code))
    lost = sum(importance[code] for code in missing)
    return Coverage(len(importance), tuple(missing), len(missing) / len(importance), lost)
