"""Trains a model on the train split, tunes and calibrates it on the tuning split, and saves it."""

import logging
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from itertools import compress
from operator import itemgetter
from pathlib import Path

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from medomni.bench.models import capacity, store
from medomni.bench.models.features import Matrix, feature_matrix
from medomni.bench.models.fingerprint import row_hashes, take_fingerprint
from medomni.bench.models.learner import Fit, Learner, Part, Problem, Weights
from medomni.bench.models.objectives import (
    MIN_PER_CLASS,
    MIN_TUNING_PER_CLASS,
    Objective,
    class_weights,
    has_enough,
    level,
    repeats,
    require_enough,
)
from medomni.bench.models.samples import Samples, labelled, target_kind, with_sides
from medomni.bench.models.screening import screen
from medomni.bench.models.walking import Walker
from medomni.core.cluster import on_threads
from medomni.core.contracts.built_task import KindName
from medomni.core.contracts.saved_model import Calibration, Feature, SavedEmbeddings, SavedModel
from medomni.core.errors import MedOmniError, UsageError, unknown
from medomni.core.meds.labels import read_labels
from medomni.core.meds.pairing import require_one_clock, require_records
from medomni.core.timeline.series import Floats

_log = logging.getLogger(__name__)

MAX_TUNING = 20_000  # Or where persons have many samples each, as many more.
REFIT_UP_TO = 20_000  # Training samples. Beyond, the tuning split adds too little to pay for a second fit.
_SCORED_TOGETHER = 20_000
ESTIMATOR = "estimator"
# By the name that a saved model gives. Each is imported only when it is used.
LEARNERS = {
    name: f"medomni.bench.models.{name}:LEARNER" for name in ("gbm", "logistic", "embed", "gru", ESTIMATOR)
}


@dataclass(frozen=True)
class Trained:
    saved: SavedModel
    weights: Weights
    rows: Part  # What it learned from, with a column for each of its features.
    left_out: int  # Training samples that did not fit in memory.


def find_learner(model: str | Learner) -> Learner:
    if isinstance(model, Learner):
        return model
    if model not in LEARNERS:
        raise unknown("built-in model", model, LEARNERS.keys() - {ESTIMATOR})
    learner: Learner = pkgutil.resolve_name(LEARNERS[model])
    return learner


def pretrain(dataset: Path, out: Path, *, seed: int = 0) -> SavedEmbeddings:
    """Learn code embeddings from the whole records of the train split."""
    from medomni.bench.models import pretraining

    moments = pretraining.record_moments(dataset)
    features, weights = pretraining.pretrain(Walker(dataset, [moments]), moments, seed)
    saved = SavedEmbeddings(seed=seed, features=features, weights_sha256=store.save_weights(out, weights))
    store.save(out, saved)
    return saved


def train(
    model: str | Learner,
    dataset: Path,
    labels: Path,
    out: Path,
    *,
    seed: int = 0,
    held_out_from: date | None = None,
    pretrained: Path | None = None,
    min_per_class: int = MIN_PER_CLASS,
) -> SavedModel:
    """Train a built-in model by its name, or what `estimator.of_estimators` gives, and save it in `out`.

    `pretrained` is where `pretrain` saved; without it, `embed` first learns from the training samples.
    """
    find_learner(model)
    if pretrained and held_out_from:
        raise UsageError(
            "Pretraining has seen the dates that this split holds out. Leave out one of the two."
        )
    rows = with_sides(read_labels(labels), dataset, held_out_from)
    rows = rows.filter(rows["split"].is_in(["train", "tuning"]))
    kind = target_kind(rows)
    require_one_clock(labels, dataset)
    require_records(rows, dataset)
    samples, tuning = labelled(rows, "train", kind), labelled(rows, "tuning", kind)
    return train_on(
        model,
        dataset,
        kind,
        samples,
        tuning,
        out,
        seed=seed,
        held_out_from=held_out_from,
        pretrained=pretrained,
        min_per_class=min_per_class,
    ).saved


def train_on(
    model: str | Learner,
    dataset: Path,
    kind: KindName,
    samples: Samples,
    tuning: Samples,
    out: Path,
    *,
    seed: int,
    shares: Mapping[int, float] | None = None,
    held_out_from: date | None = None,
    pretrained: Path | None = None,
    min_per_class: int = MIN_PER_CLASS,
    refit: bool = False,
) -> Trained:
    """Fit to `samples` and save in `out`. `shares` are the classes' in the population to predict for.

    With `refit`, a learner that can do so keeps what it tuned, and is fitted again to both sets of samples.
    """
    learner = find_learner(model)
    require_enough(kind, samples, min_per_class)

    walker = Walker(dataset, [samples, tuning])
    features: Sequence[Feature]
    initial: Weights = {}
    strong = None
    if not learner.pretrains:
        features, strong = screen(walker, samples, seed)
        if learner.own_features:
            features, strong = learner.own_features(features, strong), None
    elif pretrained:
        embeddings, initial = store.load(pretrained, SavedEmbeddings)
        features = embeddings.features
    else:
        from medomni.bench.models import pretraining

        features, initial = pretraining.pretrain(walker, samples, seed)

    def pose(samples: Samples, tuning: Samples) -> Problem:
        objective = Objective.fit(kind, samples.labels)
        fitting = Part(feature_matrix(walker, samples, features), objective.scaled(samples.labels))
        if not fitting.matrix.nnz:
            raise MedOmniError(
                f"No code in {dataset} is common among the training samples by their prediction times. "
                "Check that the labels were extracted from this dataset."
            )
        checking = None
        if has_enough(kind, tuning, MIN_TUNING_PER_CLASS):
            checking = Part(feature_matrix(walker, tuning, features), objective.scaled(tuning.labels))
        return Problem(
            objective, features, fitting, checking, initial, seed, strong, repeats=repeats(kind, samples)
        )

    notes, full = [], capacity.fullness(walker, samples, features, seed, learner.is_dense)
    pilot = samples.at_most(int(capacity.PILOT_SHARE * capacity.room(full)), seed)
    has_too_many = capacity.room(full) < len(samples) and len(features) > capacity.FEWEST_FEATURES
    if has_too_many and strong is not None and has_enough(kind, pilot, MIN_TUNING_PER_CLASS):
        importance = _solve(learner, pose(pilot, tuning.at_most(MAX_TUNING, seed)))[2].importance
        kept = capacity.leading_that_fit(importance, full, len(samples))
        notes.append(f"To bound memory, it keeps the leading {kept.sum()} of {len(features)} features.")
        features, strong, full = list(compress(features, kept)), strong[kept], full[kept]
    room = capacity.room(full)
    if left_out := max(len(samples) - room, 0):
        notes.append(f"Trained on a seeded sample of {room:,} of {len(samples):,} samples, to bound memory.")
        _log.warning(notes[-1])
        samples = samples.at_most(room, seed)
        require_enough(kind, samples, min_per_class)
    tuning = tuning.at_most(
        max(MAX_TUNING, min(int(MAX_TUNING * repeats(kind, samples)), len(samples) // 4)), seed
    )
    problems = [pose(samples, tuning)]
    walker.forget()
    objective, checking = problems[0].objective, problems[0].tuning
    if not checking:
        notes.append("Neither tuned nor calibrated: the tuning split is too small.")
    if checking and strong is not None and learner.tries_strong and problems[0].has_few_strong:
        problems.append(problems[0].only(strong))
    _, chosen, fit, scores = min((_solve(learner, problem) for problem in problems), key=itemgetter(0))
    truth, labels = (checking.labels, tuning.labels) if checking else (scores, scores)
    calibration = objective.calibrate(
        scores, truth, class_weights(labels, shares) if shares else tuning.known, chosen.repeats
    )
    # Many samples of a few tuning persons would set the level by who they happen to be.
    if shares and kind == "binary" and (not checking or chosen.repeats >= 2):
        own, weight = _scores(learner, fit, chosen.train.matrix), class_weights(samples.labels, shares)
        calibration = calibration.model_copy(
            update={"intercept": level(calibration.slope * own, samples.labels, weight)}
        )
    even = objective.calibrate(scores, truth, class_weights(labels)) if kind == "ordinal" else None
    if refit and learner.refits and checking and len(samples) <= REFIT_UP_TO:
        samples, chosen = samples.followed_by(tuning), _with_tuning(chosen, checking, fit)
        tuned, fit = fit, _solve(learner, chosen)[2]
        # The calibration set the level of the first fit's scores, so the second's are moved to that.
        before, after = (_scores(learner, one, chosen.train.matrix).mean() for one in (tuned, fit))
        calibration, even = _moved(calibration, before - after), even and _moved(even, before - after)
        notes.append("After tuning and calibration, it was fitted again with the tuning samples too.")
    saved = SavedModel(
        learner=model if isinstance(model, str) else ESTIMATOR,
        target="numeric" if kind == "number" else kind,
        seed=seed,
        held_out_from=held_out_from,
        n_train=len(samples),
        n_tuning=len(scores),
        settings=fit.settings,
        calibration=calibration,
        balanced_calibration=even,
        features=chosen.features,
        importance=(fit.importance / (fit.importance.sum() or 1)).tolist(),
        trained_on=take_fingerprint(samples, row_hashes(chosen.train.matrix)),
        notes=notes,
        weights_sha256=store.save_weights(out, fit.weights),
    )
    store.save(out, saved)
    return Trained(saved, fit.weights, chosen.train, left_out)


def _scores(learner: Learner, fit: Fit, matrix: Matrix) -> Floats:
    def of_rows(start: int) -> Floats:
        return learner.scores(fit.weights, matrix[start : start + _SCORED_TOGETHER])

    return np.concatenate(on_threads(of_rows, range(0, matrix.shape[0], _SCORED_TOGETHER)))


def _moved(calibration: Calibration, shift: float) -> Calibration:
    return calibration.model_copy(
        update={"intercept": calibration.intercept + calibration.slope * float(shift)}
    )


def _with_tuning(problem: Problem, tuning: Part, fit: Fit) -> Problem:
    matrix = sparse.vstack([problem.train.matrix, tuning.matrix], format="csr")
    both = Part(matrix, np.r_[problem.train.labels, tuning.labels])
    return replace(problem, train=both, tuning=None, settings=fit.settings)


@lru_cache(maxsize=len(LEARNERS))
def _thread_pools(_: Learner) -> ThreadpoolController:
    """Of the libraries that were loaded with the learner. Finding them takes as long as a small fit."""
    return ThreadpoolController()


def _solve(learner: Learner, problem: Problem) -> tuple[float, Problem, Fit, Floats]:
    """The tuning loss, the problem, the fit, and its scores on the tuning split."""
    with _thread_pools(learner).limit(limits=1, user_api="blas"):  # On small arrays its threads only spin.
        fit = learner.fit(problem)
    if problem.tuning is None:
        return 0, problem, fit, np.empty(0)
    if (scores := fit.tuning_scores) is None:
        scores = learner.scores(fit.weights, problem.tuning.matrix)
    return problem.objective.loss(scores, problem.tuning.labels)[0], problem, fit, scores
