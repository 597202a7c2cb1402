"""An agent as named arrays. Nothing that is loaded is trusted.

Loading goes through the public constructors, and no saved index reaches a kernel unchecked.
"""

from collections.abc import Callable, Mapping
from dataclasses import astuple, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dishloop._support.archives import SavedAgentError
from dishloop.errors import DishloopError

from . import checks
from .kernels.state import FREQUENCIES, MISSING, PREVIOUS, Floats, Ints, State
from .layout import ENOUGH_SWEEPS, Layout, split
from .model import Model
from .priors import Priors
from .settings import Induction, Learning, Weights
from .smoothing import History, Moment
from .transitions import Transitions

FORMAT = 1
FLAGS = ("observed", "has_previous", "counted", "acted", "impossible")


class Storable(Protocol):
    """What saving and loading use of an agent."""

    _state: State
    _layout: Layout
    _priors: Priors
    _history: History

    @property
    def model(self) -> Model: ...
    @property
    def depth(self) -> int: ...
    @property
    def discount(self) -> float: ...
    @property
    def precision(self) -> float: ...
    @property
    def weights(self) -> Weights: ...
    @property
    def learning(self) -> Learning: ...
    @property
    def induction(self) -> Induction: ...
    @property
    def intended(self) -> Any: ...
    def prefer(self, preferences: Any, /) -> None: ...
    def _refresh_all(self) -> None: ...


def to_arrays(agent: Storable) -> dict[str, NDArray[Any]]:
    s, layout, priors, model = agent._state, agent._layout, agent._priors, agent.model
    moments = agent._history.moments
    seen = len(s.log_preference)
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "states": model.states,
        "uncontrolled": np.array(model.uncontrolled, np.int64),
        "sparse": [factor.sparse for factor in model.transitions],
        **{f"learns_{name}": flags for name, flags in model.learns.items()},
        "search": [agent.depth, agent.discount, agent.precision],
        "weights": astuple(agent.weights),
        "learning": astuple(agent.learning),
        "induction": astuple(replace(agent.induction, horizon=None))[:-1],
        "horizon": agent.induction.horizon or 0,
        "intended": np.array(agent.intended, np.int64).reshape(-1, s.factors),
        "preferences": np.concatenate(layout.preferences),
        "a": s.a if s.learns_a.any() else [],
        "b": s.b if s.learns_b.any() else [],
        "d": np.concatenate(priors.d),
        "e": np.concatenate(priors.e),
        "beliefs": np.concatenate(layout.beliefs()),
        "previous_beliefs": np.concatenate(layout.beliefs(PREVIOUS)),
        "path_beliefs": s.path_belief,
        "elbo": s.elbo,
        "flags": [getattr(s, flag) for flag in FLAGS],
        "policies": [s.policy, s.previous_policy],
        "outcome": s.outcome[: s.modalities],
        "evidence": s.evidence[:seen],
        "random_state": s.random_state,
        "cost_to_go": s.cost_to_go if s.discount else [],
        "sweeps_owed": s.sweeps_owed,
        "epoch_outcomes": np.array([m.outcome for m in moments], np.int64).reshape(
            -1, s.modalities
        ),
        "epoch_evidence": np.reshape([m.evidence for m in moments], (-1, seen)),
        "epoch_beliefs": np.reshape([np.concatenate(m.beliefs) for m in moments], (-1, s.states)),
        "epoch_policies": np.array([m.previous_policy for m in moments], np.int64),
    }
    for m, likelihood in enumerate(model.likelihoods):
        arrays |= {f"A{m}": likelihood, f"C{m}": model.preferences[m]}
        arrays[f"A{m}_dependencies"] = model.A_dependencies[m]
    for f, factor in enumerate(model.transitions):
        arrays |= {f"D{f}": model.initial_states[f], f"E{f}": model.initial_paths[f]}
        arrays |= {f"B{f}": factor.values, f"B{f}_first_entry": factor.first_entry}
        if factor.targets is not None:
            arrays[f"B{f}_targets"] = factor.targets
    return {name: np.array(values) for name, values in arrays.items()}


class Saved:
    """Hands out saved arrays, each checked for its kind, shape and range. −1 is any length."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self.arrays = arrays

    def take(self, name: str, kinds: str, shape: tuple[int, ...] | None) -> NDArray[Any]:
        if name not in self.arrays:
            raise SavedAgentError(f"{name} is missing")
        array = np.asarray(self.arrays[name])
        fits = shape is None or (
            array.ndim == len(shape)
            and all(n in (-1, actual) for n, actual in zip(shape, array.shape, strict=True))
        )
        if array.dtype.kind not in kinds or not fits:
            raise SavedAgentError(f"{name} cannot be {array.dtype} of shape {array.shape}")
        return array

    def floats(self, name: str, *shape: int) -> Floats:
        return self.take(name, "biuf", shape).astype(np.float64)

    def counts(self, name: str, *shape: int) -> Floats:
        values = self.floats(name, *shape)
        checks.check_values(name, values)
        return values

    def ints(self, name: str, *shape: int, low: int = 0, high: Any = 2**62) -> Ints:
        values = self.take(name, "bi", shape).astype(np.int64)
        if ((values < low) | (values > high)).any():
            raise SavedAgentError(f"{name} holds a value out of range")
        return values

    def outcomes(self, name: str, counts: Ints, *steps: int) -> Ints:
        values = self.ints(name, *steps, len(counts), low=MISSING, high=counts - 1)
        if ((values > FREQUENCIES) & (values < 0)).any():
            raise SavedAgentError(f"{name} holds a negative outcome")
        return values


def from_arrays[A: Storable](cls: Callable[..., A], arrays: Mapping[str, Any], seed: Any) -> A:
    saved = Saved(arrays)
    try:
        if (version := saved.ints("format")) != FORMAT:
            raise SavedAgentError(f"it has format {version}, and this version reads {FORMAT}")
        model = _model(saved)
        depth, discount, precision = saved.floats("search", 3).tolist()
        rate, forgetting, replay = saved.floats("learning", 3).tolist()
        strength, threshold, margin = saved.floats("induction", 3).tolist()
        agent = cls(
            model,
            intended=saved.ints("intended", -1, len(model.states)).tolist(),
            depth=int(depth) if depth.is_integer() else depth,
            discount=discount,
            precision=precision,
            weights=Weights(*saved.floats("weights", 4).tolist()),
            learning=Learning(rate, forgetting, bool(replay)),
            induction=Induction(strength, threshold, margin, int(saved.ints("horizon")) or None),
            seed=seed,
        )
        _restore_counts(agent, saved)
        _restore_epoch(agent, saved)
        if seed is None:
            agent._state.random_state[:] = saved.take("random_state", "i", (1,))
    except DishloopError as error:
        raise SavedAgentError(f"not a valid saved agent: {error}") from None
    return agent


def _model(saved: Saved) -> Model:
    states = saved.ints("states", -1, low=1).tolist()
    sparse = saved.ints("sparse", len(states))
    factors, modalities = range(len(states)), range(len(saved.ints("learns_a", -1)))
    given: dict[str, Any] = {}
    saved_items: dict[str, list[Any]] = {
        "a": [saved.take(f"A{m}", "f", None) for m in modalities],
        "b": [_transitions(saved, f"B{f}", states[f], bool(sparse[f])) for f in factors],
        "d": [saved.floats(f"D{f}", -1) for f in factors],
        "e": [saved.floats(f"E{f}", -1) for f in factors],
    }
    for name, items in saved_items.items():
        learns = saved.ints(f"learns_{name}", len(items))
        given[name] = [item if learns[i] else None for i, item in enumerate(items)]
        given[name.upper()] = [None if learns[i] else item for i, item in enumerate(items)]
    return Model(
        **given,
        C=[saved.floats(f"C{m}", -1) for m in modalities],
        A_dependencies=[saved.ints(f"A{m}_dependencies", -1).tolist() for m in modalities],
        uncontrolled=saved.ints("uncontrolled", -1).tolist(),
    )


def _transitions(saved: Saved, name: str, states: int, sparse: bool) -> Transitions:
    values = saved.floats(name, -1)
    first = saved.ints(f"{name}_first_entry", -1)
    lengths = np.diff(first)
    paths, spare = divmod(len(lengths), states)
    if spare or not paths or first[0] or first[-1] != len(values) or lengths.min() < 1:
        raise SavedAgentError(f"{name}_first_entry doesn't divide {name} into columns")
    if f"{name}_targets" in saved.arrays:
        targets = saved.ints(f"{name}_targets", len(values), high=states - 1)
        order = np.arange(len(lengths)).repeat(lengths) * states + targets
        if (np.diff(order) <= 0).any():
            raise SavedAgentError(f"{name}_targets must rise within each column")
        return Transitions(states, paths, values, first, targets, sparse)
    if sparse or (lengths != states).any():
        raise SavedAgentError(f"{name}_targets is missing")
    return Transitions(states, paths, values, first, None, sparse)


def _restore_counts(agent: Storable, saved: Saved) -> None:
    s, priors, model = agent._state, agent._priors, agent.model

    def learned(name: str, prior: Floats) -> Floats:
        counts = saved.counts(name, len(prior))
        checks.check_zeros(name, counts.nonzero()[0], prior.nonzero()[0])
        return counts

    if s.learns_a.any():
        s.a[:] = learned("a", s.a_prior)
    if s.learns_b.any():
        s.b[:] = np.where(
            s.learns_b.repeat(np.diff(s.first_entry[s.first_column])), learned("b", s.b_prior), s.b
        )
    priors.d = split(learned("d", np.concatenate(model.initial_states)), s.first_state)
    priors.e = split(learned("e", np.concatenate(model.initial_paths)), s.first_path)
    preferences = saved.floats("preferences", sum(model.outcomes))
    agent.prefer(np.split(preferences, np.cumsum(model.outcomes)[:-1]))
    agent._refresh_all()
    if s.discount:
        s.cost_to_go[:] = saved.floats("cost_to_go", s.joint_states)
        if not np.abs(s.cost_to_go).max() < checks.MAX_COUNT:
            raise SavedAgentError("cost_to_go must be finite")
        s.sweeps_owed = int(saved.ints("sweeps_owed", high=ENOUGH_SWEEPS))


def _restore_epoch(agent: Storable, saved: Saved) -> None:
    s, layout, seen = agent._state, agent._layout, len(agent._state.log_preference)

    def distributions(name: str, values: Floats, first: Ints) -> list[Floats]:
        checks.check_sums(name, np.add.reduceat(values, first[:-1]), counts=False)
        return split(values, first)

    def beliefs(name: str) -> list[Floats]:
        return distributions(name, saved.counts(name, s.states), s.first_state)

    for flag, value in zip(FLAGS, saved.ints("flags", len(FLAGS), high=1).tolist(), strict=True):
        setattr(s, flag, value)
    s.policy, s.previous_policy = saved.ints("policies", 2, high=s.policies - 1).tolist()
    if s.has_previous:
        layout.set_beliefs(beliefs("previous_beliefs"), PREVIOUS)
    layout.set_beliefs(beliefs("beliefs"))
    s.path_belief[:] = saved.counts("path_beliefs", len(s.path_belief))
    distributions("path_beliefs", s.path_belief, s.first_path)
    s.elbo = float(saved.floats("elbo"))
    s.outcome[: s.modalities] = saved.outcomes("outcome", s.outcomes)
    s.evidence[:seen] = saved.counts("evidence", seen)
    policies = saved.ints("epoch_policies", -1, high=s.policies - 1)
    agent._history.moments = [
        Moment(outcome, evidence, distributions("epoch_beliefs", q, s.first_state), policy)
        for outcome, evidence, q, policy in zip(
            saved.outcomes("epoch_outcomes", s.outcomes, len(policies)),
            saved.counts("epoch_evidence", len(policies), seen),
            saved.counts("epoch_beliefs", len(policies), s.states),
            policies.tolist(),
            strict=True,
        )
    ]
