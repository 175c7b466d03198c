"""The stages that the built-in models' `model.yaml` files name."""

import json
import logging
from dataclasses import asdict
from functools import partial
from pathlib import Path

from medomni.bench.meds_dev.stage import Stage
from medomni.bench.models import estimator, predicting, store, training
from medomni.bench.models.learner import Learner
from medomni.bench.models.objectives import MIN_PER_CLASS
from medomni.core.content import SHIPPED
from medomni.core.contracts.saved_model import SavedModel
from medomni.core.errors import UsageError
from medomni.core.files import write_atomically

_log = logging.getLogger(__name__)

NOTABLE_LOSS = 0.01  # Of a model's importance.


def _given(folder: Path | None, key: str) -> Path:
    if folder is None:
        raise UsageError(f"This stage needs {key}=..., or run every stage with mode=full dataset_type=full.")
    return folder


def pretrain(stage: Stage) -> None:
    training.pretrain(stage.dataset_dir, stage.output_dir, seed=stage.seed)


def _train(model: str | Learner, stage: Stage) -> None:
    training.train(
        model,
        stage.dataset_dir,
        _given(stage.labels_dir, "labels_dir"),
        stage.output_dir,
        seed=stage.seed,
        pretrained=stage.model_initialization_dir,
        min_per_class=1 if stage.demo else MIN_PER_CLASS,
    )


train_gbm, train_logistic, train_embed, train_gru = (
    partial(_train, name) for name in ("gbm", "logistic", "embed", "gru")
)


def train_estimator(stage: Stage) -> None:
    _train(estimator.of_folder(stage.model_dir), stage)


def predict_estimator(stage: Stage) -> None:
    """It reads a pickle, so the training stage's folder must be the user's own."""
    estimator.of_folder(stage.model_dir)
    predict(stage, allow_pickle=True)


def predict(stage: Stage, *, allow_pickle: bool = False) -> None:
    trained = _given(stage.model_initialization_dir, "model_initialization_dir")
    learner = store.load(trained, SavedModel)[0].learner
    if stage.model_dir.is_relative_to(SHIPPED) and learner != stage.model_dir.name:
        raise UsageError(f"{trained} holds a {learner} model. Give model={learner}, or another folder.")
    coverage = predicting.predict(
        trained,
        stage.dataset_dir,
        _given(stage.labels_dir, "labels_dir"),
        stage.output_dir / "predictions.parquet",
        split=stage.split or "held_out",
        allow_missing_codes=stage.allow_missing_codes,
        allow_training_split=stage.allow_training_split,
        allow_pickle=allow_pickle,
    )
    write_atomically(stage.output_dir / "coverage.json", json.dumps(asdict(coverage), indent=2) + "\n")
    if NOTABLE_LOSS <= coverage.missing_importance <= predicting.MOST:
        _log.info(coverage.sentence())
