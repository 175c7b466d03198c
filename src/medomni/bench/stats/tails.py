"""How much of a population's tail a sample has missed."""

import numpy as np

from medomni.bench.stats.rows import Floats


def missed_tail(values: Floats, weight: Floats, population: Floats) -> float:
    """The most that the values above any threshold add to the population's mean and not to the sample's.

    Thresholds start at the sample's second largest value. A tail that it holds two of shows in its variance.
    """
    start = np.sort(values)[-2:][0]
    own, others = values >= start, population[population >= start]
    thresholds, place = np.unique(np.concatenate([values[own], others]), return_inverse=True)
    mass = np.concatenate([-weight[own] / np.sum(weight), np.full(len(others), 1 / len(population))])
    shortfalls = np.cumsum((thresholds * np.bincount(place, mass))[::-1])
    return max(float(np.max(shortfalls)), 0)
