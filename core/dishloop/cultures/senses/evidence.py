"""The evidence for a variable, in nats: how much better than a constant it predicts what follows.

Each is a marginal likelihood, so a variable with more values has to predict more to gain as much.
"""

import math

import numpy as np

from dishloop.cultures.firing import Whole
from dishloop.cultures.senses.description import Floats

# A variable needs this much evidence, and so does a change of description.
LEAST_NATS = 12
PRIOR_PULSES = 0.5


def _log_gamma(values: Floats) -> Floats:
    # Importing SciPy's would hold up a session.
    return np.reshape([*map(math.lgamma, values.ravel().tolist())], values.shape)


def for_counts(values: Whole, counts: Floats) -> float:
    """Score Poisson counts, `[tick, electrode]`, with a rate for each value and electrode."""
    prior_ticks = PRIOR_PULSES / np.maximum(counts.mean(axis=0), 1e-9)

    def log_likelihood(ticks: Floats, pulses: Floats) -> float:
        fits = _log_gamma(pulses + PRIOR_PULSES) - math.lgamma(PRIOR_PULSES)
        fits += PRIOR_PULSES * np.log(prior_ticks)
        return float((fits - (pulses + PRIOR_PULSES) * np.log(ticks + prior_ticks)).sum())

    ticks, pulses = sums_by_value(values, counts)
    return log_likelihood(ticks, pulses) - log_likelihood(ticks.sum(axis=0), pulses.sum(axis=0))


def for_staying(sequence: Whole) -> float:
    """Score a sequence of electrodes, by the idea that each pulse repeats the one before it."""
    if len(sequence) < 2:
        return 0.0
    changes = sequence[1:] != sequence[:-1]
    before, after = sequence[:-1][changes], sequence[1:][changes]
    pulses, total = np.bincount(sequence), len(sequence)
    if changes.mean() >= 1 - (pulses @ pulses) / total**2:
        return 0.0
    entries = np.bincount(after, minlength=len(pulses)) + 0.5 * (pulses > 0)
    staying = _log_probability(np.array([[len(before), total - 1 - len(before)]]))
    moving = np.log(entries[after] / (entries.sum() - entries[before])).sum()
    seen = pulses[pulses > 0]
    return float(staying + moving - seen @ np.log(seen / total))


def for_outcomes(outcomes: Whole, *contexts: Whole) -> float:
    """Score discrete outcomes, with chances of their own in each combination of the contexts."""
    outcomes = np.unique(outcomes, return_inverse=True)[1]
    combined = np.zeros(len(outcomes), np.int64)
    for context in contexts:
        combined = np.unique(combined * 2**20 + context, return_inverse=True)[1]
    counts = sums_by_value(combined, np.eye(outcomes.max() + 1)[outcomes])[1]
    return _log_probability(counts) - _log_probability(counts.sum(axis=0, keepdims=True))


def _log_probability(counts: Floats) -> float:
    """Give that of sequences with these counts, a row for each, under flat Dirichlet priors."""
    prior = 1 / counts.shape[1]
    cells = _log_gamma(counts[counts > 0] + prior) - math.lgamma(prior)
    return float(cells.sum() - _log_gamma(counts.sum(axis=1) + 1).sum())


def sums_by_value(values: Whole, rows: Floats) -> tuple[Floats, Floats]:
    """For each value that occurs, count its rows and add them up."""
    members = (values == np.unique(values)[:, None]).astype(float)
    return members.sum(axis=1, keepdims=True), members @ rows
