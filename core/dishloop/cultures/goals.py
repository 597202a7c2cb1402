"""Finding the states to be in, from where bursts and noise began."""

import math

import numpy as np
from numpy.typing import NDArray

from dishloop.cultures.senses import BURST, GIVEN_STATES, NOISE, SILENCE

# The prior on a state is worth this many outcomes, and most of it comes from its neighbours.
PRIOR_OUTCOMES, NEIGHBOUR_SHARE = 0.5, 0.9
# Each state remembers about this many of its outcomes.
MEMORY_OUTCOMES = 30
# The world has changed once outcomes are this much likelier with bursts this share as frequent.
CHANGE_NATS, AFTER_A_CHANGE = 7, 1 / 3


class Outcomes:
    """Counts, for each state, how often a burst began in it, and how often noise did."""

    def __init__(self) -> None:
        self.counts = np.zeros((0, 2))

    def make_room(self, states: int) -> None:
        if states > len(self.counts):
            self.counts = np.pad(self.counts, [(0, states - len(self.counts)), (0, 0)])

    def add(self, cause: int, outcome: int) -> None:
        self.counts[cause] *= 1 - 1 / MEMORY_OUTCOMES
        self.counts[cause, int(outcome == NOISE)] += 1

    def burst_chances(self, successors: NDArray[np.float64]) -> NDArray[np.float64]:
        """Estimate each state's chance that its next outcome is a burst.

        p = (bursts + w × prior) / (outcomes + w), where the prior is mostly the mean p of the
        state's neighbours: those that it led to or came from, by the counts in `successors`.
        """
        links = successors + successors.T
        links[: len(GIVEN_STATES)] = links[:, : len(GIVEN_STATES)] = 0
        np.fill_diagonal(links, 0)
        links *= NEIGHBOUR_SHARE / np.maximum(links.sum(axis=1, keepdims=True), 1)
        even_odds = (1 - links.sum(axis=1)) / 2
        chances = np.linalg.solve(
            np.diag(self.counts.sum(axis=1) + PRIOR_OUTCOMES) - PRIOR_OUTCOMES * links,
            self.counts[:, 0] + PRIOR_OUTCOMES * even_odds,
        )
        return np.asarray(chances, np.float64)

    def goals(self, chances: NDArray[np.float64], margin: float) -> list[int]:
        """List the burst, and the states whose chance of one is within `margin` of the best.

        Before any burst, those are the states furthest from noise. Before any outcome, none.
        """
        if not self.counts.any():
            return []
        chances = chances.copy()
        chances[[BURST, NOISE]] = 0
        if not self.counts[SILENCE, 0]:
            chances[SILENCE] = 0
        best = chances.max()
        # While the best is middling, states that were little tried get the benefit of the doubt.
        hopes = chances + min(best, 1 - best) / 2 / np.sqrt(self.counts.sum(axis=1) + 1)
        return [BURST, *np.flatnonzero((hopes > best * (1 - margin)) & (chances > 0)).tolist()]


class BurstRate:
    """Tells a change in the world from bad luck, by a cumulative-sum test on the outcomes."""

    def __init__(self) -> None:
        self._bursts = self._outcomes = self._nats = 0.0

    def has_fallen(self, burst: bool) -> bool:
        """Take an outcome, and say whether bursts have now become far rarer than they were."""
        usual = (self._bursts + 0.5) / (self._outcomes + 1)
        odds = AFTER_A_CHANGE if burst else (1 - AFTER_A_CHANGE * usual) / (1 - usual)
        self._nats = max(self._nats + math.log(odds), 0)
        if self._nats > CHANGE_NATS:
            self._bursts = self._outcomes = self._nats = 0.0
            return True
        kept = 1 - 1 / (2 * MEMORY_OUTCOMES)
        self._bursts, self._outcomes = kept * self._bursts + burst, kept * self._outcomes + 1
        return False
