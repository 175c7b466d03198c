"""A gated recurrent network over the record, in steps that grow shorter towards T.

It reads the same window features as any learner: the first value and the count in each of a row of
look-backs. Where a count exceeds that of the next shorter one, that first value lies in the step between.
"""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medomni.bench.models.features import AGE, Matrix
from medomni.bench.models.learner import Fit, Learner, Problem, Weights
from medomni.bench.models.scaling import fit_scaling, standardised
from medomni.core.contracts.saved_model import Feature
from medomni.core.errors import MedOmniError
from medomni.core.extras import install_command
from medomni.core.timeline.series import Floats, Mask

try:
    import torch
except ModuleNotFoundError:
    raise MedOmniError(f"The model gru needs PyTorch. Run `{install_command('gru')}`.") from None

LOOK_BACKS = (None, 168, 72, 48, 36, 24, 18, 12, 9, 6, 4, 3, 2, 1)
MAX_CODES, HIDDEN, BATCH = 48, 64, 128
LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 2e-3, 0.05, 0.2
STEPS_A_CHECK, MAX_CHECKS, UNTUNED_CHECKS, PATIENCE = 25, 400, 6, 8
_FEATURES_A_CODE = 2 * len(LOOK_BACKS) + 1
_PARAMETER = "network_"


def as_sequences(screened: Sequence[Feature], strong: Mask) -> list[Feature]:
    """Age; then for each code, its first values, its last, and its counts. Strong codes come first."""
    in_order = (feature.code for feature in (*compress(screened, strong), *screened) if feature != AGE)
    features = [AGE]
    for code in list(dict.fromkeys(in_order))[:MAX_CODES]:
        features += [Feature(code=code, summary="first", hours=hours) for hours in LOOK_BACKS]
        features.append(Feature(code=code, summary="last"))
        features += [Feature(code=code, summary="count", hours=hours) for hours in LOOK_BACKS]
    return features


def _sequences(matrix: Matrix, scaling: Weights) -> NDArray[np.float32]:
    """By sample and step: each code's latest value, the log of its count, the age and the step."""
    count, steps = matrix.shape[0], len(LOOK_BACKS) + 1
    shape = count, (matrix.shape[1] - 1) // _FEATURES_A_CODE, _FEATURES_A_CODE
    scaled = standardised(matrix, scaling).toarray()
    values = scaled[:, 1:].reshape(shape)[:, :, :steps]
    counts = matrix[:, 1:].toarray().reshape(shape)[:, :, steps:]
    # The last step holds the last values, and the whole record's counts.
    events = np.dstack([-np.diff(counts, append=0), counts[:, :, :1]])
    latest = np.maximum.accumulate(np.where(events > 0, np.arange(steps), -1), axis=2)
    carried = np.take_along_axis(values, latest.clip(0), axis=2) * (latest >= 0)
    always = [
        np.broadcast_to(one, (count, 1, steps)) for one in (scaled[:, :1, None], np.linspace(0, 1, steps))
    ]
    return np.hstack([carried, np.log1p(events), *always], dtype=np.float32).transpose(0, 2, 1)


def _network(n_features: int) -> Any:
    inputs = 2 * ((n_features - 1) // _FEATURES_A_CODE) + 2
    parts = {"recurrent": torch.nn.GRU(inputs, HIDDEN, batch_first=True), "out": torch.nn.Linear(HIDDEN, 1)}
    return torch.nn.ModuleDict(parts)


def _forward(network: Any, sequences: Any, *, is_learning: bool = False) -> Any:
    state = network["recurrent"](sequences)[1][0]
    return network["out"](torch.nn.functional.dropout(state, DROPOUT, is_learning))[:, 0]


def _scores(network: Any, matrix: Matrix, scaling: Weights) -> Floats:
    with torch.no_grad():
        starts = range(0, matrix.shape[0], 8 * BATCH)
        batches = (
            torch.from_numpy(_sequences(matrix[start : start + 8 * BATCH], scaling)) for start in starts
        )
        return np.concatenate([np.empty(0), *(_forward(network, batch).numpy() for batch in batches)])


def _scaling(problem: Problem) -> Weights:
    """All values of a code are on the scale of its last ones, so that steps can be compared."""
    scaling = fit_scaling(problem.train.matrix, problem.features)
    by_code = scaling["scaling"][:, 1:].reshape(4, -1, _FEATURES_A_CODE).copy()
    by_code[:, :, : len(LOOK_BACKS)] = by_code[:, :, [len(LOOK_BACKS)]]
    return {**scaling, "scaling": np.c_[scaling["scaling"][:, 0], by_code.reshape(4, -1)]}


def fit(problem: Problem) -> Fit:
    torch.set_num_threads(1)  # Their number would change the result.
    torch.manual_seed(problem.seed)
    objective, train, scaling = problem.objective, problem.train, _scaling(problem)
    random, network = np.random.default_rng(problem.seed), _network(len(problem.features))
    torch.nn.init.constant_(network["out"].bias, objective.baseline(train.labels))
    weighted = [
        {"params": network["recurrent"].parameters()},
        {"params": network["out"].parameters(), "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(weighted, LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    # With many samples a check comes later, so that a lull is not taken for the end.
    steps = max(STEPS_A_CHECK, len(train.labels) // (10 * BATCH))
    best, kept = (np.inf, 0), {}
    for check in range(1, (MAX_CHECKS if problem.tuning else UNTUNED_CHECKS) + 1):
        for rows in random.integers(len(train.labels), size=(steps, BATCH)):
            scores = _forward(
                network, torch.from_numpy(_sequences(train.matrix[rows], scaling)), is_learning=True
            )
            slopes = objective.loss(scores.detach().numpy().astype(np.float64), train.labels[rows])[1]
            optimiser.zero_grad()
            scores.backward(torch.from_numpy(slopes.astype(np.float32)))
            optimiser.step()
        loss = -float(check)
        if problem.tuning:
            loss = objective.loss(_scores(network, problem.tuning.matrix, scaling), problem.tuning.labels)[0]
        if loss < best[0]:
            best, kept = (loss, check), {name: one.clone() for name, one in network.state_dict().items()}
        if check >= best[1] + PATIENCE:
            break
    network.load_state_dict(kept)
    weights = {**scaling, **{_PARAMETER + name: one.numpy() for name, one in kept.items()}}
    some = train.matrix[random.permutation(len(train.labels))[: 8 * BATCH]]
    return Fit(weights, {"steps": best[1] * steps}, _importance(network, _sequences(some, scaling)))


def _importance(network: Any, sequences: NDArray[np.float32]) -> Floats:
    """The spread of each code's first-order effect, which goes to the feature of its last value."""
    inputs = torch.from_numpy(sequences).requires_grad_()
    effects = (torch.autograd.grad(_forward(network, inputs).sum(), inputs)[0].numpy() * sequences).sum(
        axis=1
    )
    of_values, of_counts = np.split(effects[:, :-2], 2, axis=1)
    by_code = np.zeros((of_values.shape[1], _FEATURES_A_CODE))
    by_code[:, len(LOOK_BACKS)] = (of_values + of_counts).std(axis=0)
    return np.append(effects[:, -2].std(), by_code)


def scores(weights: Weights, matrix: Matrix) -> Floats:
    network = _network(matrix.shape[1])
    own = {name.removeprefix(_PARAMETER): one for name, one in weights.items() if name.startswith(_PARAMETER)}
    network.load_state_dict({name: torch.tensor(one) for name, one in own.items()})
    return _scores(network, matrix, weights)


LEARNER = Learner(fit, scores, own_features=as_sequences)
