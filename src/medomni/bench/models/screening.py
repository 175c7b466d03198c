"""Chooses, from every summary of every code, the features that a learner gets. It reads only `train`."""

from collections.abc import Iterator

import numpy as np

from medomni.bench.models.blocks import Block
from medomni.bench.models.features import AGE, MIN_PERSONS, SHAPES, Columns, fit_vocabulary
from medomni.bench.models.samples import Samples
from medomni.bench.models.walking import Walker
from medomni.core.contracts.saved_model import Feature
from medomni.core.timeline.series import Floats, Ints, Mask

MAX_CODES = 10_000
MAX_SAMPLES = 30_000
BEST_FEATURES = 700
BEST_CODES = 300  # Each gives its best feature, so that a few strong codes cannot crowd out the rest.
STRONG_CODES = 10  # Their best features count as strong, since few cases can prove nothing.


def screen(walker: Walker, train: Samples, seed: int) -> tuple[list[Feature], Mask]:
    """The features, and which of them stand out from what chance would give among so many."""
    codes = fit_vocabulary(walker, train, MAX_CODES, seed)
    if not codes:
        return [AGE], np.array([True])
    samples = train.at_most(MAX_SAMPLES, seed)
    sums = _sums(walker, samples, Columns.every(codes))
    # Rounded, so that the order in which shards were added up cannot change the choice.
    scores = _chi_square(sums, len(samples)).astype(np.float32)
    seen = np.flatnonzero(sums[0] >= MIN_PERSONS)
    signatures = np.c_[seen // len(SHAPES), sums[:5, seen].T.astype(np.float32)]
    distinct = np.sort(seen[np.unique(signatures, axis=0, return_index=True)[1]])
    ranked = distinct[np.argsort(-scores[distinct], kind="stable")]
    best_of_code = np.sort(np.unique(ranked // len(SHAPES), return_index=True)[1])
    chosen = np.union1d(ranked[:BEST_FEATURES], ranked[best_of_code[:BEST_CODES]])
    features = [
        Feature(code=codes[code], summary=SHAPES[shape][0], hours=SHAPES[shape][1])
        for code, shape in zip(*np.divmod(chosen, len(SHAPES)), strict=True)
    ]
    is_strong = scores[chosen] > 2 * np.log(1 + len(distinct))
    return [AGE, *features], np.r_[True, is_strong | np.isin(chosen, ranked[best_of_code[:STRONG_CODES]])]


def _sums(walker: Walker, samples: Samples, columns: Columns) -> Floats:
    """For each column, over the samples that have it: the sums of 1, x, x², y, xy, y², xy² and x²y².

    x is the value's asinh and y the label's standardised rank, so that no outlier decides.
    """
    ordered = np.sort(samples.labels)
    ranks = np.searchsorted(ordered, samples.labels) + np.searchsorted(ordered, samples.labels, "right")
    centred = (ranks - len(samples)) / (ranks.std() or 1)

    def add_up(blocks: Iterator[Block]) -> tuple[Ints, Floats]:
        sums = np.zeros((8, columns.width))
        for block in blocks:
            labels = centred[block.samples]
            for rows, places, values in columns.entries(block):
                if len(kept := np.flatnonzero(~np.isnan(values))) < len(values):
                    rows, places, values = rows[kept], places[kept], values[kept]
                x, y = np.arcsinh(values), labels[rows]
                xy = x * y
                for total, weights in zip(sums, (1.0, x, x * x, y, xy, y * y, xy * y, xy * xy), strict=True):
                    np.add.at(total, places, weights)
        seen = np.flatnonzero(sums[0])
        return seen, sums[:, seen]

    sums = np.zeros((8, columns.width))
    for seen, part in walker.walk(samples, columns.codes, add_up):
        sums[:, seen] += part
    return sums


def _chi_square(sums: Floats, n_samples: int) -> Floats:
    """What a feature explains of the labels by being present and by its value: two degrees of freedom.

    Each variance is the mean of that under chance and that observed. By the first alone, one case of a
    rare outcome would make every rare code of that patient look strong.
    """
    n, x, xx, y, xy, yy, xyy, xxyy = sums
    n = np.maximum(n, 1)
    share, mean = n / n_samples, x / n
    of_presence = (n * (1 - share) + yy * (1 - share) ** 2 + (n_samples - yy) * share**2) / 2
    by_presence = y * y / np.maximum(of_presence, 1e-6 * n)
    spread = xx - x * mean
    of_value = (spread + np.maximum(xxyy - 2 * mean * xyy + mean * mean * yy, 0)) / 2
    by_value = (xy - mean * y) ** 2 / np.where(spread > 1e-9 * xx, of_value, np.inf)
    explained: Floats = by_presence + by_value
    return explained
