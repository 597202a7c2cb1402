"""Dividing the rates of some electrodes into a few levels."""

import numpy as np

from dishloop.cultures.firing import Whole
from dishloop.cultures.senses.description import Floats
from dishloop.cultures.senses.evidence import sums_by_value

ROUNDS = 4


def nearest(levels_hz: Floats, rates_hz: Floats) -> Whole:
    return ((levels_hz * levels_hz).sum(axis=1) - 2 * rates_hz @ levels_hz.T).argmin(axis=1)


def _spread(rates_hz: Floats) -> Floats:
    """Give each electrode's variance, times the root of the count: strays get no level."""
    errors = rates_hz - rates_hz.sum(axis=0) / len(rates_hz)
    spread: Floats = np.einsum("ij,ij->j", errors, errors) / len(rates_hz) ** 0.5
    return spread


def fit_levels(rates_hz: Floats, count: int) -> Floats:
    """Cluster rows of rates by k-means, from a start that halves the widest cluster each time."""
    clusters, spreads = [rates_hz], [_spread(rates_hz)]
    while len(clusters) < count:
        widest = int(np.argmax([spread.sum() for spread in spreads]))
        along = clusters[widest][:, spreads[widest].argmax()]
        if (upper := along > along.mean()).all() or not upper.any():
            break
        halves = [clusters[widest][upper], clusters[widest][~upper]]
        clusters[widest : widest + 1] = halves
        spreads[widest : widest + 1] = map(_spread, halves)
    levels_hz = np.array([cluster.mean(axis=0) for cluster in clusters])
    for _ in range(ROUNDS):
        sizes, sums = sums_by_value(nearest(levels_hz, rates_hz), rates_hz)
        levels_hz = sums / sizes
    weights = np.arange(1, levels_hz.shape[1] + 1)
    sorted_hz: Floats = levels_hz[np.argsort(levels_hz @ weights)]
    return sorted_hz
