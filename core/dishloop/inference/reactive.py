"""Reactive behaviour: Q-learning, and KL control. Both take and return what `Agent.step` does."""

import itertools
import math
import operator
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dishloop._support import archives

from . import checks, storage
from .agent import Action, Agent
from .errors import AgentError, ObservationError
from .kernels.state import Floats
from .model import Arrays, Model
from .settings import LARGE, Weights, check_number, check_whole

MAX_POLICIES = 2**16


def kl_control(model: Model, **options: Any) -> Agent:
    """Return an agent that minimises risk alone, KL(predicted outcomes ‖ softmax C).

    `options` are those of `Agent`. With a `discount`, the risk of later steps counts too.
    """
    return Agent(model, weights=Weights(ambiguity=0, novelty=0), **options)


class QLearner:
    """Tabular Q-learning. It has no model: its state is the observation itself.

    Q(o, u) += rate × (reward + discount × max Q(o′, ·) − Q(o, u))
    P(u) = softmax(precision × Q(o, ·))

    The table has a row for each observation that it has met, so modalities may be many.

    Args:
        actions: How many actions each factor has, like `Model.paths`.
        C: Log preferences, `C[m][outcome]`. An observation's reward is their sum. See `prefer`.
        rate: The share of each error that is corrected. 0 freezes the table.
        discount: What a reward one step later is worth.
        precision: How strongly it favours the best action. 0 acts at random.
        initial: The value of an untried action. One above any real return makes it explore.
        seed: Anything that `numpy.random.default_rng` takes.
    """

    def __init__(
        self,
        actions: Sequence[int],
        C: Arrays = None,
        *,
        rate: float = 0.25,
        discount: float = 0.9,
        precision: float = 16.0,
        initial: float = 0.0,
        seed: Any = None,
    ) -> None:
        self.actions = tuple(checks.listed("actions", actions))
        for count in self.actions:
            check_whole("a factor's number of actions", count, 1, MAX_POLICIES)
        check_whole("the number of joint actions", math.prod(self.actions), 1, MAX_POLICIES)
        check_number("rate", rate, 0, 1)
        check_number("discount", discount, 0, 1)
        check_number("precision", precision, 0, LARGE)
        check_number("initial", initial, -LARGE, LARGE)
        self.rate, self.discount, self.precision, self.initial = rate, discount, precision, initial
        self.policies: list[Action] = list(itertools.product(*map(range, self.actions)))
        self._rng = np.random.default_rng(seed)
        self._table: dict[tuple[int, ...], list[float]] = {}
        self._modalities: int | None = None
        self._row: list[float] | None = None
        self._choice = 0
        self.prefer(C)

    def prefer(self, C: Arrays) -> None:
        """Replace the log preferences, which must be finite. `None` leaves rewards to `step`."""
        given = [checks.numbers(f"C[{m}]", row) for m, row in enumerate(checks.listed("C", C))]
        for m, row in enumerate(given):
            if row.ndim != 1 or not row.size or not (abs(row) <= LARGE).all():
                raise AgentError(f"C[{m}] must be a list of finite numbers, one an outcome")
        if given and self._modalities not in (None, len(given)):
            raise AgentError(f"C needs {self._modalities} items, one for each modality")
        self._rewards: list[list[float]] = [row.tolist() for row in given]
        self._modalities = len(given) or self._modalities

    def step(
        self, observation: Sequence[int], reward: float = 0.0, action: Sequence[int] | None = None
    ) -> Action:
        """Learn from what the last action brought, and choose the next.

        `reward` is added to that of the preferences. Given an `action`, it takes that one.
        """
        if action is not None and tuple(action) not in self.policies:
            raise AgentError(f"an action is one of `policies`, not {action!r}")
        seen, reward = self._read(observation, reward)
        values = self._table.get(seen)
        if values is None:
            values = self._table[seen] = [self.initial] * len(self.policies)
            self._modalities = len(seen)
        self._update(reward + self.discount * max(values))
        self._row = values
        if action is None:
            bounds = list(itertools.accumulate(self._weights(values)))
            self._choice = bisect_right(bounds, self._rng.random() * bounds[-1])
        else:
            self._choice = self.policies.index(tuple(action))
        return self.policies[self._choice]

    def finish(self, observation: Sequence[int], reward: float = 0.0) -> None:
        """End an episode on an observation after which nothing more can be gained or lost."""
        self._update(self._read(observation, reward)[1])
        self.reset()

    def reset(self) -> None:
        """Start a new episode, keeping the table. The last action gets no credit or blame."""
        self._row = None

    def values(self, observation: Sequence[int]) -> Floats:
        """Return Q(o, ·), one value for each of `policies`."""
        return np.array(self._table.get(tuple(observation), [self.initial] * len(self.policies)))

    def action_probabilities(self, observation: Sequence[int]) -> Floats:
        """Return softmax(precision × Q(o, ·))."""
        weights = self._weights(self.values(observation).tolist())
        return np.divide(weights, sum(weights))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the settings and the table as named arrays, to embed in a file of your own."""
        rows = len(self._table)
        return {
            "actions": np.array(self.actions, np.int64),
            "settings": np.array([self.rate, self.discount, self.precision, self.initial], float),
            "outcomes": np.array([len(row) for row in self._rewards], np.int64),
            "C": np.array([value for row in self._rewards for value in row], float),
            "observations": np.reshape(
                np.array(list(self._table), np.int64), (rows, self._modalities or 0)
            ),
            "Q": np.reshape(
                np.array(list(self._table.values()), float), (rows, len(self.policies))
            ),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], *, seed: Any = None) -> Self:
        """Rebuild a learner at the start of an episode. The data need not be trusted."""
        saved = storage.Saved(arrays)
        outcomes = saved.ints("outcomes", -1, low=1, high=2**32)
        C = np.split(saved.floats("C", int(outcomes.sum())), np.cumsum(outcomes))[:-1]
        rate, discount, precision, initial = saved.floats("settings", 4).tolist()
        learner = cls(
            saved.ints("actions", -1).tolist(),
            C,
            rate=rate,
            discount=discount,
            precision=precision,
            initial=initial,
            seed=seed,
        )
        observations = saved.ints("observations", -1, len(C) or -1)
        table = saved.floats("Q", len(observations), len(learner.policies))
        checks.check_values("the size of Q", abs(table))
        learner._table = dict(zip(map(tuple, observations.tolist()), table.tolist(), strict=True))
        if len(learner._table) < len(table):
            raise archives.SavedAgentError("observations lists a row twice")
        if learner._table:
            learner._modalities = observations.shape[1]
        return learner

    def save(self, file: archives.File) -> None:
        """Write `to_arrays` as an `.npz` archive."""
        archives.write_arrays(file, self.to_arrays())

    @classmethod
    def load(cls, file: archives.File, *, seed: Any = None) -> Self:
        """Read what `save` wrote. Nothing is unpickled."""
        return cls.from_arrays(archives.read_arrays(file), seed=seed)

    def _read(self, observation: Sequence[int], reward: float) -> tuple[tuple[int, ...], float]:
        """Return the observation as a key of the table, and the whole reward."""
        try:
            seen = tuple(map(operator.index, observation))
        except TypeError:
            raise ObservationError(
                f"a Q-learner needs one whole outcome a modality, not {observation!r}"
            ) from None
        if self._modalities not in (None, len(seen)):
            raise ObservationError(
                f"the observation needs {self._modalities} items, but has {len(seen)}"
            )
        if not -LARGE <= reward <= LARGE:
            raise ObservationError(f"the reward must be within ±{LARGE:g}, not {reward!r}")
        for m, outcome in enumerate(seen):
            if not 0 <= outcome < (len(self._rewards[m]) if self._rewards else 2**62):
                raise ObservationError(f"observation[{m}] is {outcome}, which is not an outcome")
        return seen, reward + sum(map(operator.getitem, self._rewards, seen, strict=False))

    def _update(self, target: float) -> None:
        if self._row is not None:
            self._row[self._choice] += self.rate * (target - self._row[self._choice])

    def _weights(self, values: list[float]) -> list[float]:
        best, precision = max(values), self.precision
        return [math.exp(precision * (value - best)) for value in values]
