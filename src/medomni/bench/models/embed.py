"""Pretrained code embeddings, pooled over time under one hidden layer, and fine-tuned with it by Adam."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medomni.bench.models.features import Matrix
from medomni.bench.models.learner import Fit, Learner, Problem, Weights
from medomni.bench.models.pretraining import DIMENSIONS, TOKENS_A_CODE, pools
from medomni.bench.models.scaling import standardised, with_values
from medomni.core.timeline.series import Floats

Array = NDArray[Any]
Inputs = Sequence[Matrix]  # Each pool's tokens, then age.

HIDDEN = 32
BATCH = 128
LEARNING_RATE = 2e-3
DECAY = 1e-3
MIN_CHECKS, UNTUNED_CHECKS, MAX_CHECKS, PATIENCE = 3, 10, 100, 8
STEPS_A_CHECK = 10  # At least; on a large dataset, a check follows each quarter of it.


def _inputs(matrix: Matrix, weights: Weights) -> Inputs:
    pooled = []
    for pool in pools(matrix, weights):
        # Between a sum and a mean: a long record counts for more, but does not swamp the layer above.
        sizes = np.diff(pool.indptr)
        pooled.append(with_values(pool, pool.data / np.repeat(np.sqrt(sizes, dtype=np.float32), sizes)))
    age = standardised(matrix[:, :1], weights)
    return [*pooled, age.astype(np.float32)]


def _forward(inputs: Inputs, weights: Weights) -> tuple[Array, Array, Floats]:
    pooled = np.hstack([*(pool @ weights["embeddings"] for pool in inputs[:-1]), inputs[-1].toarray()])
    # einsum adds up in one order, so a patient's score does not depend on who else is in the batch.
    hidden = np.tanh(np.einsum("np,ph->nh", pooled, weights["hidden"]) + weights["hidden_bias"])
    return pooled, hidden, (hidden * weights["output"]).sum(axis=1, dtype=np.float64) + weights["bias"]


def _backward(
    inputs: Inputs, weights: Weights, pooled: Array, hidden: Array, slopes: Array
) -> tuple[dict[str, Array], list[Array]]:
    """The gradient in each weight, and in each of the pooled inputs."""
    at_hidden = slopes[:, None] * weights["output"] * (1 - hidden**2)
    at_inputs = np.split(at_hidden @ weights["hidden"].T, [DIMENSIONS, 2 * DIMENSIONS], axis=1)
    return {
        "embeddings": inputs[0].T @ at_inputs[0] + inputs[1].T @ at_inputs[1],
        "hidden": pooled.T @ at_hidden,
        "hidden_bias": at_hidden.sum(axis=0),
        "output": slopes @ hidden,
        "bias": slopes.sum(keepdims=True),
    }, at_inputs


def fit(problem: Problem) -> Fit:
    random, objective, labels = np.random.default_rng(problem.seed), problem.objective, problem.train.labels
    train = _inputs(problem.train.matrix, problem.pretrained)
    tuning = problem.tuning and _inputs(problem.tuning.matrix, problem.pretrained)
    width = 2 * DIMENSIONS + 1
    start = {
        "embeddings": problem.pretrained["embeddings"],
        "hidden": random.normal(0, 0.5 / np.sqrt(width), (width, HIDDEN)),
        "hidden_bias": np.zeros(HIDDEN),
        "output": np.zeros(HIDDEN),
        "bias": np.array([objective.baseline(labels)]),
    }
    weights = {name: value.astype(np.float32) for name, value in start.items()}
    adam, best, lowest, best_check = _Adam(weights), weights, np.inf, 0
    steps = max(STEPS_A_CHECK, len(labels) // (4 * BATCH))
    for check in range(1, (MAX_CHECKS if tuning else UNTUNED_CHECKS) + 1):
        for rows in random.integers(len(labels), size=(steps, BATCH)):
            batch = [part[rows] for part in train]
            pooled, hidden, scores = _forward(batch, weights)
            slopes = objective.loss(scores, labels[rows])[1].astype(np.float32)
            gradients = _backward(batch, weights, pooled, hidden, slopes)[0]
            # Embeddings are drawn back to where pretraining left them.
            gradients["embeddings"] += DECAY * (weights["embeddings"] - start["embeddings"])
            weights = adam.step(weights, gradients)
        loss = -float(check)
        if problem.tuning and tuning:
            loss = objective.loss(_forward(tuning, weights)[2], problem.tuning.labels)[0]
        if check <= MIN_CHECKS or loss < lowest:
            best, lowest, best_check = weights, loss, check
        elif check >= best_check + PATIENCE:
            break
    return Fit({**problem.pretrained, **best}, {"steps": best_check * steps}, _importance(train, best))


class _Adam:
    def __init__(self, weights: Weights) -> None:
        self.mean = {name: np.zeros_like(value) for name, value in weights.items()}
        self.square = {name: np.zeros_like(value) for name, value in weights.items()}
        self.steps = 0

    def step(self, weights: Weights, gradients: Weights) -> dict[str, Array]:
        self.steps += 1
        rate = LEARNING_RATE * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for name, gradient in gradients.items():
            self.mean[name] += 0.1 * (gradient - self.mean[name])
            self.square[name] += 0.001 * (gradient**2 - self.square[name])
        return {
            name: value - rate * self.mean[name] / (np.sqrt(self.square[name]) + 1e-6)
            for name, value in weights.items()
        }


def _importance(train: Inputs, weights: Weights) -> Floats:
    """How much each feature's first-order effect on the score varies between samples."""
    inputs = [part[:: 1 + train[0].shape[0] // 1000] for part in train]
    pooled, hidden, scores = _forward(inputs, weights)
    at_inputs = _backward(inputs, weights, pooled, hidden, np.ones(len(scores), np.float32))[1]
    by_pool = []
    for pool, slopes in zip(inputs[:-1], at_inputs, strict=False):
        effects = pool.toarray() * (slopes @ weights["embeddings"].T)
        occurred, low, high = np.moveaxis(effects.reshape(len(scores), -1, TOKENS_A_CODE), 2, 0)
        by_pool += [occurred.std(axis=0), (low + high).std(axis=0)]
    by_feature = np.stack(by_pool, axis=1).ravel()
    return np.append((pooled[:, -1] * at_inputs[-1][:, 0]).std(), by_feature).astype(np.float64)


def scores(weights: Weights, matrix: Matrix) -> Floats:
    return _forward(_inputs(matrix, weights), weights)[2]


LEARNER = Learner(fit, scores, pretrains=True)
