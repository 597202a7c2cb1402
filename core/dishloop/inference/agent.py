"""The active-inference agent."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dishloop._support import archives

from . import checks, storage
from .counts import fade_counts, replace_counts
from .errors import AgentError, ModelError
from .kernels.state import BAD_OUTCOME, BRANCHES, FAR, NO_ACTION, Floats
from .layout import Layout
from .model import Arrays, Model
from .observations import Inbox, Observation
from .priors import Priors
from .programs import Programs
from .readings import Readings
from .recovery import recover
from .settings import LARGE, Induction, Learning, Weights, check_kind, check_number, check_whole
from .smoothing import History

Action = tuple[int, ...]

MAX_DEPTH = 64
MAX_SEARCH = 10_000_000


class Agent(Readings):
    """It infers, plans, acts and learns under a `Model`. Use it from one thread at a time.

    Args:
        model: What it assumes of the world.
        intended: Its goals, each naming one state a factor. See `intend`.
        depth: How many actions it looks ahead.
        discount: In place of a deeper search, add the cost of all later steps, discounted by this
            factor a step. It comes from value iteration over the joint states, which continues a
            little at each step while the model is being learned.
        precision: Actions are drawn from softmax(precision × scores). The default takes the best
            and breaks ties at random.
        weights, learning, induction: See their classes.
        seed: Anything that `numpy.random.default_rng` takes.
    """

    def __init__(
        self,
        model: Model,
        *,
        intended: Iterable[Sequence[int]] = (),
        depth: int = 1,
        discount: float = 0.0,
        precision: float = 512.0,
        weights: Weights = Weights(),  # noqa: B008
        learning: Learning = Learning(),  # noqa: B008
        induction: Induction = Induction(),  # noqa: B008
        seed: Any = None,
    ) -> None:
        _check_search(model, depth, discount)
        check_kind("induction", induction, Induction)
        self._layout = Layout(model, depth)
        self._state = s = self._layout.state
        self._policies = self._layout.policies
        self._policy_index = {policy: index for index, policy in enumerate(self._policies)}
        self._write = (inbox := Inbox(s)).write
        self._refusal = inbox.refusal
        self._priors = Priors(self._layout)
        self._history = History(self._layout)
        self._induction = induction
        self._learning = Learning()
        self._goals: list[int] = []
        s.strength, s.threshold = induction.strength, induction.threshold
        s.cost_margin, s.horizon = induction.cost_margin, induction.horizon or FAR
        s.discount = discount
        try:
            s.random_state[0] = np.random.default_rng(seed).integers(2**63)
        except (TypeError, ValueError) as error:
            raise AgentError(f"seed cannot be {seed!r}: {error}") from None
        if discount:
            self._layout.span_joint_states()
        self.precision = precision
        self.weights, self.learning = weights, learning
        self._refresh_all()
        self.intend(intended)
        self.reset()

    def step(self, observation: Observation, action: Sequence[int] | None = None) -> Action:
        """Infer, plan, learn and act. Return one action a factor.

        `observation` has one item a modality: an outcome's index, `None` if it is missing, a vector
        of soft evidence (how well each outcome fits, scaled here to sum to 1), or `Frequencies`.

        Given an `action`, it takes that one, and `log_probability` says how likely that was.
        """
        if action is None and self._in_one_call:
            self._write(observation)
            status = self._programs.step()
            if status >= 0:
                return self._policies[status]
            self._recover(status)
        else:
            if action is not None:
                self._index_of(action)
            self.infer(observation)
        self._programs.plan()
        self.learn()
        return self.act(action)

    def infer(self, observation: Observation) -> list[Floats]:
        """Predict with the last action, observe, and return the new `beliefs`.

        If the model calls the observation impossible, `impossible` is set, and the factors that it
        contradicts start afresh from the observation alone. If no state at all could produce it, it
        counts as missing. A refused observation changes nothing.
        """
        self._write(observation)
        if (status := self._programs.infer()) < 0:
            self._recover(status)
        if self._learning.replay:
            self._history.record()
        return self.beliefs

    def plan(self) -> Floats:
        """Score every policy from the present beliefs, and return `policy_beliefs`."""
        self._programs.plan()
        return self.policy_beliefs

    def act(self, action: Sequence[int] | None = None) -> Action:
        """Choose an action, or take the given one. A second call replaces the choice."""
        s = self._state
        index = None if action is None else self._index_of(action)
        if not s.planned:
            self._programs.plan()
        if index is None:
            self._programs.choose()
        else:
            s.policy, s.acted = index, 1
        return self._policies[s.policy]

    def learn(self) -> None:
        """Add the last observation, and the transition that led to it, to the counts, once."""
        s = self._state
        if s.observed and not s.counted and not self._learning.replay:
            self._count()

    def reset(self, beliefs: Arrays = None) -> None:
        """Start a new epoch, keeping what was learned, the goals and the preferences.

        `beliefs` is the prior for the next observation, by default `D`. It has an item for each
        factor: probabilities, the index of a certain state, or `None` for that factor's `D`.
        """
        s, sizes = self._state, self.model.states
        start = checks.listed("beliefs", beliefs, len(sizes), "factor")
        for f, given in enumerate(start):
            if isinstance(given, int | np.integer):
                if not 0 <= given < sizes[f]:
                    raise ModelError(f"beliefs[{f}] is {given}, but B[{f}] has {sizes[f]} states")
                start[f] = np.zeros(sizes[f])
                start[f][given] = 1
            elif given is not None:
                start[f] = checks.distribution(f"beliefs[{f}]", given, sizes[f])
        self._close_epoch()
        self._priors.start_epoch()
        self._layout.set_beliefs(
            [d / d.sum() if q is None else q for q, d in zip(start, self._priors.d, strict=True)]
        )
        s.observed = s.has_previous = s.planned = s.counted = s.acted = s.impossible = 0

    def replay(self) -> list[list[Floats]]:
        """End the epoch as `reset` does, and return its smoothed beliefs, `[step][factor]`.

        This needs `Learning(replay=True)`, with which either call learns from those beliefs.
        """
        if not self._learning.replay:
            raise AgentError("replay needs an agent made with learning=Learning(replay=True)")
        smoothed = self._close_epoch()
        self.reset()
        return smoothed

    def forget(self, share: float) -> None:
        """Lose a share of all learned counts, visited or not. 1 returns to the model's own."""
        check_number("the share to forget", share, 0, 1)
        fade_counts(self._layout, self._priors, share)
        self._refresh_all()

    def remember(
        self, *, a: Arrays = None, b: Arrays = None, d: Arrays = None, e: Arrays = None
    ) -> None:
        """Replace learned counts, given as the properties of the same names return them.

        The model's own counts stay what forgetting returns to, and must have the same zeros.
        """
        replace_counts(self._layout, self._priors, {"a": a, "b": b, "d": d, "e": e})
        self._refresh_all()

    def intend(self, goals: Iterable[Sequence[int]]) -> None:
        """Replace the intended states. Each goal names one state a factor; none ends induction.

        The agent heads for the nearest. On a goal it stays if it can, and otherwise heads for the
        next. Distances are searched at the next plan, and only if the goals have changed.
        """
        s = self._state
        indices = _joint_indices(goals, self.model.states)
        if indices == self._goals:
            return
        if indices and not self._layout.spans_joint_states:
            self._layout.span_joint_states()
            self._reprice()
        if len(indices) > len(s.goals):
            s.allocate(goals=2 * len(indices))
        s.goals[: len(indices)] = indices
        switched = bool(indices) != bool(self._goals)
        self._goals, s.goal_count, s.distances_stale, s.planned = indices, len(indices), 1, 0
        if switched:
            s.inductive_cost[:] = 0
            self._programs = Programs(s)

    def prefer(self, C: Arrays) -> None:
        """Replace the log preferences, `C[m][outcome]`."""
        self._layout.set_preferences(checks.preferences(C, self.model.outcomes))
        self._reprice()

    @property
    def model(self) -> Model:
        """The model that the agent started from. `A`, `a`, `B` and so on show what it learned."""
        return self._layout.model

    @property
    def intended(self) -> list[tuple[int, ...]]:
        """The goals."""
        return [_digits(index, self.model.states) for index in self._goals]

    @property
    def distances(self) -> Floats:
        """The least number of allowed moves from each joint state to a goal; `inf` if none do."""
        s = self._state
        if not self._goals:
            return np.full(self.model.states, np.inf)
        self._programs.induce()
        return np.where(s.distance == FAR, np.inf, s.distance).reshape(self.model.states)

    @property
    def depth(self) -> int:
        return self._state.depth

    @property
    def discount(self) -> float:
        return self._state.discount

    @property
    def induction(self) -> Induction:
        return self._induction

    @property
    def precision(self) -> float:
        """The precision of action. It can be set."""
        return self._state.precision

    @precision.setter
    def precision(self, precision: float) -> None:
        check_number("precision", precision, 0, LARGE)
        self._state.precision = precision

    @property
    def weights(self) -> Weights:
        """The weights in G. They can be set."""
        return self._weights

    @weights.setter
    def weights(self, weights: Weights) -> None:
        check_kind("weights", weights, Weights)
        s, self._weights = self._state, weights
        s.risk_weight, s.ambiguity_weight = weights.risk, weights.ambiguity
        s.novelty_weight, s.entropy_weight = weights.novelty, weights.entropy
        s.entropy[:] = 0
        self._programs = Programs(s)
        self._reprice()

    @property
    def learning(self) -> Learning:
        """How counts change. It can be set: `Learning(rate=0)` freezes them."""
        return self._learning

    @learning.setter
    def learning(self, learning: Learning) -> None:
        check_kind("learning", learning, Learning)
        s = self._state
        if s.observed and learning.replay != self._learning.replay:
            raise AgentError("replay can be switched only between epochs: call reset() first")
        self._learning = learning
        s.learning_rate, s.forgetting = learning.rate, learning.forgetting
        self._in_one_call = not (learning.replay or self._priors.learned)

    def to_arrays(self) -> dict[str, np.ndarray[Any, Any]]:
        """Return the whole agent as named arrays of numbers, to embed in a file of your own."""
        return storage.to_arrays(self)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], *, seed: Any = None) -> Agent:
        """Rebuild an agent from `to_arrays`, checking everything: the data need not be trusted.

        It carries on as the saved one would have, or with fresh random draws if `seed` is given.
        """
        return storage.from_arrays(cls, arrays, seed)

    def save(self, file: archives.File) -> None:
        """Write `to_arrays` as an `.npz` archive, to exactly this path or to a binary file."""
        archives.write_arrays(file, self.to_arrays())

    @classmethod
    def load(cls, file: archives.File, *, seed: Any = None) -> Agent:
        """Read what `save` wrote. Nothing is unpickled."""
        return cls.from_arrays(archives.read_arrays(file), seed=seed)

    def __reduce__(self) -> tuple[Any, ...]:
        # A field-by-field copy would point at the original's arrays.
        return self.from_arrays, (self.to_arrays(),)

    def _index_of(self, action: Sequence[int]) -> int:
        try:
            return self._policy_index[tuple(action)]
        except KeyError, TypeError:
            raise AgentError(
                f"an action has one index a factor, from {self._policies[0]} "
                f"to {self._policies[-1]}, not {action!r}"
            ) from None

    def _count(self) -> None:
        self._programs.learn()
        if self._priors.learned:
            self._priors.learn_step()
        self._state.counted = 1

    def _close_epoch(self) -> list[list[Floats]]:
        smoothed = self._history.smooth() if self._history.moments else []
        for _ in self._history.relive(smoothed):
            self._count()
        self._history.moments.clear()
        self._priors.end_epoch()
        self._state.has_previous = 0
        return smoothed

    def _reprice(self) -> None:
        self._layout.mark_plan_stale()
        if self._layout.spans_joint_states:
            self._programs.price()

    def _refresh_all(self) -> None:
        self._priors.apply_habits()
        self._layout.mark_all_stale()
        self._programs.refresh()

    def _recover(self, status: int) -> None:
        """Finish an inference that the kernels stopped, or raise the reason."""
        if status == BAD_OUTCOME:
            raise self._refusal()
        if status == NO_ACTION:
            raise AgentError("no action was taken since the last observation: call act() first")
        recover(self._layout, self._priors, self._programs)


def _check_search(model: Model, depth: int, discount: float) -> None:
    check_kind("model", model, Model)
    check_whole("depth", depth, 1, MAX_DEPTH)
    check_number("discount", discount, 0, 0.999)
    if depth == 1:
        return
    if discount:
        raise AgentError("give a depth over 1 or a discount, not both: each scores the later steps")
    policies = math.prod(n for f, n in enumerate(model.paths) if f not in model.uncontrolled)
    joint = math.prod(model.states)
    if joint >= FAR:
        raise AgentError(f"a depth over 1 has a limit of {FAR:.3g} joint states")
    if policies * (policies * min(BRANCHES, joint)) ** (int(depth) - 1) > MAX_SEARCH:
        raise AgentError(
            f"a search of depth {depth} over {policies:,} policies may pass the limit of "
            f"{MAX_SEARCH:,} scores a step: lower depth, or use intended states or a discount"
        )


def _joint_indices(goals: Iterable[Sequence[int]], sizes: Sequence[int]) -> list[int]:
    indices = []
    goal: Any = goals
    try:
        for goal in goals:
            index = 0
            for state, size in zip(goal, sizes, strict=True):
                if not 0 <= state < size:
                    raise ValueError
                index = index * size + operator.index(state)
            indices.append(index)
    except TypeError, ValueError:
        raise AgentError(
            f"each intended goal must name one state a factor, below {sizes}, not {goal!r}"
        ) from None
    return indices


def _digits(index: int, sizes: Sequence[int]) -> tuple[int, ...]:
    return tuple(index // math.prod(sizes[f + 1 :]) % n for f, n in enumerate(sizes))
