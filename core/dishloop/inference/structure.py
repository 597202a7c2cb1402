"""Structure learning: growing the states and paths of a model from short episodes."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import checks
from .errors import ModelError, ObservationError
from .kernels.state import Floats
from .model import Arrays, Model
from .settings import LARGE, check_number, check_whole

NEW_COUNTS = 1 / 64
MAX_OUTCOMES = 2**20
MAX_COUNTS = 2**26


class Explanation(NamedTuple):
    """An episode in the model's terms: `path` led from the state `start` to the state `end`."""

    start: int
    path: int
    end: int


class StructureLearner:
    """Learns how many states and paths one factor needs, with its A and B, from outcomes alone.

    Each candidate (the model as it is, one more state, one more path) takes in the episode, and the
    one that then explains it best is kept. Beliefs about the episode are sharp, so the ELBO is its
    log probability under the normalised counts. An addition that explains no more than an unused
    column would is merged into that column, which loses no mutual information.

    It is made for worlds in which a state always looks the same, and no two look alike.

    Args:
        outcomes: How many outcomes each modality has.
        counts: The Dirichlet counts of a new column. The default is 1/64, or less if that is needed
            to tell apart observations that differ in one modality. With more, a state absorbs
            observations that differ from it in a few of many modalities.
    """

    def __init__(self, outcomes: Sequence[int], counts: float | None = None) -> None:
        self.outcomes = tuple(checks.listed("outcomes", outcomes))
        for count in self.outcomes:
            check_whole("a modality's number of outcomes", count, 1, MAX_OUTCOMES)
        check_whole("the number of outcomes in all", sum(self.outcomes), 1, MAX_OUTCOMES)
        if counts is None:
            counts = min(NEW_COUNTS, 1 / max(1, sum(self.outcomes) - len(self.outcomes)))
        check_number("counts", counts, 1 / LARGE, LARGE)
        self.counts = counts
        self.paths = 0
        self._first_row = np.cumsum([0, *self.outcomes[:-1]])
        self._column_priors = counts * np.array(self.outcomes)
        self._fit_of_new = float(np.log((counts + 1) / (self._column_priors + 1)).sum())
        # Each has a column a state. The last two hold ln(a + 1) and Σ_m ln(a₀ + 1), which score
        # all the states at once as they would stand after one more observation.
        self._a = np.empty((sum(self.outcomes), 0))
        self._log_a, self._log_totals = self._a.copy(), np.empty(0)
        self._visits: list[int] = []
        self._b: list[list[Counter[int]]] = []
        self._explained: dict[tuple[int, ...], int] = {}

    @property
    def states(self) -> int:
        return len(self._visits)

    def observe(self, first: Sequence[int], second: Sequence[int]) -> Explanation:
        """Take in an episode of two observations, and return how the model now explains it.

        Present the episodes in which nothing moves first, so that path 0 means "stay".
        """
        before, after = self._read(first), self._read(second)
        start, end = self._absorb(before), self._absorb(after)
        columns, prior_total = self._b[start], self.counts * self.states
        # The last candidate is the first unused column, or one more path if all are in use.
        candidates = [*columns, Counter()]
        fits = [(b[end] + self.counts + 1) / (b.total() + prior_total + 1) for b in candidates]
        path = fits.index(max(fits))
        if path == len(columns):
            columns.append(candidates[path])
            self.paths = max(self.paths, path + 1)
        columns[path][end] += 1
        return Explanation(start, path, end)

    def state_of(self, observation: Sequence[int]) -> int:
        """Return the learned state that explains an observation, as `Agent.intend` needs it."""
        state = self._explain(self._read(observation))
        if state == self.states:
            raise ObservationError("no learned state explains this observation")
        return state

    def moves(self) -> list[Explanation]:
        """List every transition that has been learned, those that stay included."""
        return [
            Explanation(start, path, end)
            for start, columns in enumerate(self._b)
            for path, column in enumerate(columns)
            for end in column
        ]

    def model(self, C: Arrays = None) -> Model:
        """Return what has been learned, with sparse transitions.

        A path that was never seen from a state stays there. Flat counts would instead let
        induction plan a leap from there to anywhere.
        """
        if not self.states:
            raise ModelError("there is no model before the first episode: call observe() first")
        likelihoods = np.split(self._a[:, : self.states], self._first_row[1:])
        return Model(
            A=[counts / counts.sum(axis=0) for counts in likelihoods],
            B=[[self._transitions(path) for path in range(self.paths)]],
            C=C,
        )

    def _transitions(self, path: int) -> Any:
        from scipy import sparse

        entries = []
        for start, columns in enumerate(self._b):
            column = columns[path] if path < len(columns) else Counter([start])
            entries += [(count / column.total(), end, start) for end, count in column.items()]
        chances, ends, starts = map(np.array, zip(*entries, strict=True))
        return sparse.csc_array((chances, (ends, starts)), shape=(self.states, self.states))

    def _read(self, observation: Sequence[int]) -> tuple[int, ...]:
        try:
            seen = tuple(observation)
            if seen in self._explained:
                return seen
            if all(outcome in range(n) for outcome, n in zip(seen, self.outcomes, strict=True)):
                return tuple(map(int, seen))
        except TypeError, ValueError:
            pass
        raise ObservationError(
            f"an observation needs one outcome a modality, below {self.outcomes}, "
            f"not {observation!r}"
        )

    def _explain(self, seen: tuple[int, ...]) -> int:
        """Return the state that fits best once it has counted `seen`. It may be one more."""
        if seen in self._explained:
            return self._explained[seen]
        n = self.states
        fits = self._log_a[self._first_row + seen, :n].sum(axis=0) - self._log_totals[:n]
        return int(np.append(fits, self._fit_of_new).argmax())

    def _absorb(self, seen: tuple[int, ...]) -> int:
        state = self._explain(seen)
        if state == self.states:
            self._add_state()
        self._explained[seen] = state
        cells = self._first_row + seen, state
        self._a[cells] = counted = self._a[cells] + 1
        self._log_a[cells] = np.log1p(counted)
        self._visits[state] += 1
        self._log_totals[state] = np.log1p(self._column_priors + self._visits[state]).sum()
        return state

    def _add_state(self) -> None:
        rows, room = self._a.shape
        if self.states == room:
            more = min(room + 16, MAX_COUNTS // rows - room)
            if not more:
                raise ModelError(f"states × outcomes would pass the limit of {MAX_COUNTS:,}")
            self._a = _widened(self._a, more, self.counts)
            self._log_a = _widened(self._log_a, more, math.log1p(self.counts))
            self._log_totals = _widened(self._log_totals, more, 0)
        self._visits.append(0)
        self._b.append([])


def _widened(array: Floats, more: int, value: float) -> Floats:
    return np.concatenate([array, np.full((*array.shape[:-1], more), value)], axis=-1)
