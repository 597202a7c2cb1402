"""Finding the groups of electrodes among which one train of pulses moves: place variables."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from dishloop.cultures.firing import Whole
from dishloop.cultures.senses import evidence
from dishloop.cultures.senses.description import Group
from dishloop.cultures.senses.evidence import LEAST_NATS
from dishloop.cultures.senses.history import History, Work

# One place variable is plain with this share of the most evidence that it could have.
PLAIN = 0.3
# So it is if this share of the gaps are like the one before: several trains would break step.
REGULAR = 0.9
FEWEST_VOLLEYS, MOST_TRIED = 4, 16
SWEEPS = 3


def plainly_one(history: History) -> bool:
    """Say whether one train moves among all the patterns, which spares a search."""
    sequence = history.patterns[history.game_volleys()]
    volleys = np.bincount(sequence)
    usual = np.flatnonzero(volleys >= FEWEST_VOLLEYS)
    # Two variables that keep in step make more patterns than they have electrodes.
    if not 2 < len(usual) <= np.count_nonzero(np.bincount(history.channels[history.game])):
        return False
    nats = evidence.for_staying(sequence)
    if nats > 0 and history.regular_share() > REGULAR:
        return True
    busiest = usual[np.argsort(-volleys[usual])[:MOST_TRIED]]
    without = (evidence.for_staying(sequence[sequence != pattern]) for pattern in busiest)
    most = volleys[usual] @ np.log(len(sequence) / volleys[usual])
    return bool(nats > PLAIN * most) and max(without) < nats + LEAST_NATS


def place_groups(sequence: Whole, electrodes: Sequence[int]) -> Work[list[Group]]:
    """Find the groups within which a pulse tends to repeat the last, strongest first."""

    def pulses_of(group: frozenset[int]) -> Whole:
        inside = np.zeros(sequence.max() + 1, bool)
        inside[list(group)] = True
        return sequence[inside[sequence]]

    @cache
    def nats(group: frozenset[int]) -> float:
        return evidence.for_staying(pulses_of(group)) if len(group) > 1 else 0.0

    groups: list[frozenset[int]] = []
    for _ in range(SWEEPS):
        for electrode in electrodes:
            # The empty group comes first, so that an electrode that adds to none stays alone.
            groups = [frozenset(), *(rest for group in groups if (rest := group - {electrode}))]
            gains = [nats(group | {electrode}) - nats(group) for group in groups]
            groups[int(np.argmax(gains))] |= {electrode}
            yield
        for first, second in combinations([n for n, each in enumerate(groups) if len(each) > 1], 2):
            both = groups[first] | groups[second]
            if nats(both) > nats(groups[first]) + nats(groups[second]):
                groups[first], groups[second] = both, frozenset()
            yield
    strong = [group for group in groups if nats(group) > LEAST_NATS]
    strong.sort(key=lambda group: -nats(group) / len(pulses_of(group)))
    return [tuple(sorted(group)) for group in strong]
