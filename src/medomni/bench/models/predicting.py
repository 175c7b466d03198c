"""Applies a saved model to a MEDS dataset, its own or another."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from medomni import __version__
from medomni.bench.models import store
from medomni.bench.models.features import Matrix, describe, map_features, missing_codes
from medomni.bench.models.fingerprint import row_hashes, share_recognised
from medomni.bench.models.learner import Weights
from medomni.bench.models.objectives import calibrated
from medomni.bench.models.samples import Samples, with_sides
from medomni.bench.models.training import ESTIMATOR, find_learner
from medomni.bench.models.walking import Walker
from medomni.core.contracts.saved_model import SavedModel
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_file
from medomni.core.meds.labels import read_labels
from medomni.core.meds.pairing import require_one_clock, require_records
from medomni.core.meds.predictions import CAVEAT
from medomni.core.meds.splits import rows_of_split
from medomni.core.meds.tables import KEY
from medomni.core.timeline.series import Floats, Ints, Mask

_log = logging.getLogger(__name__)

EVERY_SPLIT = "all"
MOST = 0.5  # Of a model's importance.
ENOUGH_TO_TELL = 100  # Fewer samples can lack a feature by chance.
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


def predict(
    model: Path,
    dataset: Path,
    labels: Path,
    out: Path,
    *,
    split: str = "held_out",
    allow_missing_codes: bool = False,
    allow_training_split: bool = False,
    allow_pickle: bool = False,
) -> Coverage:
    """Write the split's label rows, with MEDS-DEV's prediction columns, to the Parquet file `out`.

    It refuses a dataset that lacks most of what the model learned from, and the model's own training
    samples. Where an `allow_` argument lifts that, the column `caveat` says so, and evaluation repeats it.
    A scikit-learn estimator is saved as a pickle, and is read only with `allow_pickle`.
    """
    saved, weights = store.load(model, SavedModel)
    if saved.learner == ESTIMATOR and not allow_pickle:
        raise MedOmniError(
            f"{model} holds a pickled estimator, which can run any code when it is read. If you trained it "
            "yourself, add --allow-pickle (allow_pickle=True in Python)."
        )
    rows = read_labels(labels)
    if split != EVERY_SPLIT:
        rows = rows_of_split(with_sides(rows, dataset, saved.held_out_from), split).drop("person_id", "split")
    require_one_clock(labels, dataset)
    require_records(rows, dataset)
    moments = rows.select(KEY).unique().sort(KEY)
    samples = Samples.of(moments.with_columns(person_id="subject_id"))
    values, coverage = apply_model(
        saved, weights, dataset, samples, allow_missing_codes, allow_training_split
    )
    predicted = moments.hstack(values)
    rows = rows.drop(*predicted.drop(KEY).columns, CAVEAT, strict=False)
    rows = rows.join(predicted, on=KEY, maintain_order="left")
    with atomic_file(out) as partial:
        rows.write_parquet(partial, metadata={"medomni_release": __version__})
    return coverage


def apply_model(
    saved: SavedModel,
    weights: Weights,
    dataset: Path,
    samples: Samples,
    allow_missing_codes: bool,
    allow_training_split: bool,
) -> tuple[pl.DataFrame, Coverage]:
    """The prediction columns for the samples, with the refusals and caveats of `predict`."""
    coverage = _coverage(saved, dataset)
    if coverage.missing_share == 1:
        raise MedOmniError(
            f"{dataset} has none of the model's codes, such as {coverage.missing_codes[0]!r}. "
            "Map its codes to those of the training dataset."
        )
    caveats = []
    if coverage.missing_importance > MOST:
        advice = f"Map its codes to those of the training dataset, such as {coverage.missing_codes[0]!r}"
        caveats.append(_allowed(coverage.sentence(), advice, "allow_missing_codes", allow_missing_codes))
    learner = find_learner(saved.learner).scores

    def apply(matrix: Matrix) -> tuple[Floats, Ints, Mask]:
        return (
            learner(weights, matrix),
            row_hashes(matrix),
            np.bincount(matrix.indices, minlength=matrix.shape[1]) > 0,
        )

    parts, order = map_features(Walker(dataset), samples, saved.features, apply)
    scores, hashes, filled = zip(*parts, strict=True)
    is_filled = np.any(filled, axis=0)
    if not is_filled.any():
        raise MedOmniError(
            f"No labelled subject has any of the model's codes in {dataset} by its prediction time. "
            "Check that the labels were extracted from this dataset."
        )
    unused = float(np.dot(saved.importance, ~is_filled))
    if not caveats and unused > MOST and len(samples) >= ENOUGH_TO_TELL:
        fault = f"No sample has a value for features that carry {unused:.1%} of the model's importance."
        advice = "Check that its codes have numbers in this dataset, known by the prediction times"
        caveats.append(_allowed(fault, advice, "allow_missing_codes", allow_missing_codes))
    if saved.trained_on and (
        share := share_recognised(saved.trained_on, samples, np.concatenate(hashes)[order])
    ):
        fault = (
            f"These samples include about {share:.0%} of those that the model was trained on, "
            "so its scores on them are too good."
        )
        advice = "Predict held_out, or another dataset"
        caveats.append(_allowed(fault, advice, "allow_training_split", allow_training_split))
    predicted = pl.DataFrame(_columns(saved, np.concatenate(scores)[order]))
    if caveats:
        predicted = predicted.with_columns(pl.lit(" ".join(caveats)).alias(CAVEAT))
    return predicted, coverage


def _allowed(fault: str, advice: str, option: str, is_allowed: bool) -> str:
    if not is_allowed:
        raise MedOmniError(
            f"{fault} {advice}. If this is meant, add --{option.replace('_', '-')} "
            f"({option}=True for meds-dev-model and in Python)."
        )
    _log.warning(fault)
    return fault


def _columns(saved: SavedModel, scores: Floats) -> dict[str, pl.Series]:
    values = pl.Series(calibrated(saved.kind, saved.calibration, scores))
    if saved.kind == "binary":
        return {"predicted_boolean_value": values >= 0.5, "predicted_boolean_probability": values}
    if saved.kind == "time_to_event":
        return {"predicted_boolean_probability": values}
    columns = {"predicted_float_value": values}
    if saved.balanced_calibration:
        columns["predicted_integer_value"] = (values + 0.5).floor().cast(pl.Int64)
        columns[IF_BALANCED] = pl.Series(calibrated(saved.kind, saved.balanced_calibration, scores))
    return columns


def _coverage(saved: SavedModel, dataset: Path) -> Coverage:
    importance: dict[str, float] = {}
    for feature, share in zip(saved.features, saved.importance, strict=True):
        importance[feature.code] = importance.get(feature.code, 0) + share
    missing = sorted(missing_codes(dataset, saved.features), key=lambda code: (-importance[code], code))
    lost = sum(importance[code] for code in missing)
    return Coverage(len(importance), tuple(missing), len(missing) / len(importance), lost)
