"""Trains a model on the train split, tunes and calibrates it on the tuning split, and saves it."""

import importlib
from collections.abc import Sequence
from datetime import date
from operator import itemgetter
from pathlib import Path
from typing import cast, get_args

import numpy as np
from threadpoolctl import threadpool_limits

from medomni.bench.models import store
from medomni.bench.models.features import feature_matrix, map_features
from medomni.bench.models.learner import Fit, Learner, Part, Problem, Weights
from medomni.bench.models.objectives import (
    MIN_PER_CLASS,
    MIN_TUNING_PER_CLASS,
    Objective,
    has_enough,
    require_enough,
)
from medomni.bench.models.samples import Samples, labelled, target_kind, with_splits
from medomni.bench.models.screening import screen
from medomni.core.contracts.saved_model import Feature, LearnerName, SavedEmbeddings, SavedModel
from medomni.core.errors import MedOmniError, UsageError, unknown
from medomni.core.meds.labels import read_labels
from medomni.core.timeline.series import Floats

MAX_ENTRIES = 40_000_000  # Of the training matrix. Samples are drawn to fit, which bounds memory.
MAX_TUNING = 20_000


def find_learner(name: str) -> Learner:
    if name not in get_args(LearnerName):
        raise unknown("built-in model", name, get_args(LearnerName))
    return cast(Learner, importlib.import_module(f"medomni.bench.models.{name}"))


def pretrain(dataset: Path, out: Path, *, seed: int = 0) -> SavedEmbeddings:
    """Learn code embeddings from the whole records of the train split."""
    from medomni.bench.models import pretraining

    features, weights = pretraining.pretrain(dataset, pretraining.record_moments(dataset), seed)
    saved = SavedEmbeddings(seed=seed, features=features, weights_sha256=store.save_weights(out, weights))
    store.save(out, saved)
    return saved


def train(
    model: str,
    dataset: Path,
    labels: Path,
    out: Path,
    *,
    seed: int = 0,
    held_out_from: date | None = None,
    pretrained: Path | None = None,
    min_per_class: int = MIN_PER_CLASS,
) -> SavedModel:
    """`pretrained` is where `pretrain` saved; without it, `embed` first learns from the training samples."""
    learner = find_learner(model)
    if pretrained and held_out_from:
        raise UsageError(
            "Pretraining has seen the dates that this split holds out. Leave out one of the two."
        )
    rows = with_splits(read_labels(labels), dataset, held_out_from)
    rows = rows.filter(rows["split"].is_in(["train", "tuning"]))
    kind = target_kind(rows)
    samples, tuning = labelled(rows, "train", kind), labelled(rows, "tuning", kind).at_most(MAX_TUNING, seed)
    require_enough(kind, samples, min_per_class)

    features: Sequence[Feature]
    initial: Weights = {}
    strong = None
    if model != "embed":
        features, strong = screen(dataset, samples, seed)
    elif pretrained:
        embeddings, initial = store.load(pretrained, SavedEmbeddings)
        features = embeddings.features
    else:
        from medomni.bench.models import pretraining

        features, initial = pretraining.pretrain(dataset, samples, seed)

    notes = []
    if (room := _room(dataset, samples, features, seed)) < len(samples):
        notes.append(f"Trained on a seeded sample of {room:,} of {len(samples):,} samples, to bound memory.")
        samples = samples.at_most(room, seed)
        require_enough(kind, samples, min_per_class)
    objective = Objective.fit(kind, samples.labels)
    fitting = Part(feature_matrix(dataset, samples, features), objective.scaled(samples.labels))
    if not fitting.matrix.nnz:
        raise MedOmniError(
            f"No code in {dataset} is common among the training samples by their prediction times. "
            "Check that the labels were extracted from this dataset."
        )
    checking = None
    if has_enough(kind, tuning, MIN_TUNING_PER_CLASS):
        checking = Part(feature_matrix(dataset, tuning, features), objective.scaled(tuning.labels))
    else:
        notes.append("Neither tuned nor calibrated: the tuning split is too small.")

    problems = [Problem(objective, features, fitting, checking, initial, seed)]
    # Where most features may be noise, the few that are not can do better alone.
    if checking and strong is not None and 1 < strong.sum() < len(strong) / 2:
        problems.append(problems[0].only(strong))
    _, features, fit, scores = min((_solve(learner, problem) for problem in problems), key=itemgetter(0))
    truth = checking.labels if checking else scores
    saved = SavedModel(
        learner=model,
        target=kind,
        seed=seed,
        held_out_from=held_out_from,
        n_train=len(samples),
        n_tuning=len(scores),
        settings=fit.settings,
        calibration=objective.calibrate(scores, truth),
        balanced_calibration=objective.calibrate(scores, truth, balanced=True) if kind == "ordinal" else None,
        features=features,
        importance=(fit.importance / (fit.importance.sum() or 1)).tolist(),
        notes=notes,
        weights_sha256=store.save_weights(out, fit.weights),
    )
    store.save(out, saved)
    return saved


def _solve(learner: Learner, problem: Problem) -> tuple[float, Sequence[Feature], Fit, Floats]:
    """The tuning loss, the features, the fit, and its scores on the tuning split."""
    with threadpool_limits(1, "blas"):  # On arrays this small its threads only spin.
        fit = learner.fit(problem)
    if problem.tuning is None:
        return 0, problem.features, fit, np.empty(0)
    scores = learner.scores(fit.weights, problem.tuning.matrix)
    return problem.objective.loss(scores, problem.tuning.labels)[0], problem.features, fit, scores


def _room(dataset: Path, samples: Samples, features: Sequence[Feature], seed: int) -> int:
    """How many samples fit the matrix, judged by how full a few of their rows are."""
    if len(samples) * len(features) <= MAX_ENTRIES:
        return len(samples)
    few = samples.at_most(1000, seed)
    entries = sum(map_features(dataset, few, features, lambda matrix: matrix.nnz)[0])
    return int(MAX_ENTRIES * len(few) // max(entries, 1))
