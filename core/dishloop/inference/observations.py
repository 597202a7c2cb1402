"""Observations as callers give them, written where the kernels read them."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from . import checks
from .errors import ModelError, ObservationError
from .kernels.state import FREQUENCIES, LIKELIHOODS, MISSING, Floats, State

Observation = Sequence[Any] | np.ndarray[Any, Any]


@dataclass(frozen=True)
class Frequencies:
    """Soft evidence that each outcome occurred in this share: L(s) = o · ln A[:, s].

    A plain vector says instead how well each outcome fits what was seen: L(s) = ln(o · A[:, s]). So
    (.5, .5) as a plain vector says nothing, and as frequencies it favours states that give both.
    """

    shares: Sequence[float] | Floats


class Inbox:
    """Takes one agent's observations. The kernels check that plain outcomes are in range."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._given = state.given
        self._shape = state.given.shape
        self._pack = partial(struct.Struct(f"{state.modalities}q").pack_into, state.given.data, 0)
        self._outcomes: list[int] = state.outcomes.tolist()
        alike = len(set(self._outcomes)) == 1
        self._soft_shape = (state.modalities, self._outcomes[0]) if alike else None
        self._evidence = [
            state.evidence[first : first + n]
            for first, n in zip(state.first_outcome, self._outcomes, strict=True)
        ]

    def write(self, observation: Observation) -> None:
        if type(observation) is list or type(observation) is tuple:
            try:
                return self._pack(*observation)
            except struct.error, TypeError:
                pass
        elif (
            type(observation) is np.ndarray
            and observation.shape == self._shape
            and observation.dtype.kind in "biu"
        ):
            self._given[...] = observation
            return None
        elif isinstance(observation, np.ma.MaskedArray):
            observation = observation.tolist()  # Masked items become None: missing.
        return None if self._write_uniform(observation) else self._write_mixed(observation)

    def refusal(self) -> ObservationError:
        """Explain why the kernels refused what was last written."""
        for m, outcome in enumerate(self._given.tolist()):
            if not 0 <= outcome < self._outcomes[m]:
                break
        return self._out_of_range(m, outcome)

    def _out_of_range(self, m: int, outcome: object) -> ObservationError:
        last = self._outcomes[m] - 1
        return ObservationError(
            f"observation[{m}] is {outcome!r}, but A[{m}] has outcomes 0 to {last}"
        )

    def _write_uniform(self, observation: Observation) -> bool:
        """Take all modalities at once, if all are valid and of one kind. Say whether they were."""
        try:
            values = np.asarray(observation)
        except ValueError:
            return False
        if values.dtype.kind not in "biuf" or values.shape not in (self._shape, self._soft_shape):
            return False
        if not (np.minimum.reduce(values, None) >= 0 and np.maximum.reduce(values, None) < 2**31):
            return False
        if values.ndim == 1:
            self._given[...] = values
            return bool(self._given.tolist() == values.tolist())
        totals = np.add.reduce(values, 1, np.float64, keepdims=True)
        if not totals.all():
            return False
        self._given[...] = LIKELIHOODS
        self._state.evidence[: values.size] = (values / totals).take(self._state.member, 0).ravel()
        return True

    def _write_mixed(self, observation: Observation) -> None:
        if observation is None:
            raise ObservationError("the observation must be a list: give None for each modality")
        try:
            if not isinstance(observation, Sequence) and np.ndim(observation):
                observation = np.asarray(observation)
            items = checks.listed("the observation", observation, len(self._outcomes), "modality")
            parsed = [self._parse(m, item) for m, item in enumerate(items)]
        except ModelError as error:
            raise ObservationError(str(error)) from None
        for m, (code, evidence) in enumerate(parsed):
            self._given[m] = code
            if evidence is not None:
                self._evidence[m][:] = evidence

    def _parse(self, m: int, item: Any) -> tuple[int, Floats | None]:
        if item is None:
            return MISSING, None
        name, code = f"observation[{m}]", LIKELIHOODS
        if isinstance(item, Frequencies):
            item, code = item.shares, FREQUENCIES
        values = checks.numbers(name, item)
        if values.ndim == 0 and code == LIKELIHOODS:
            outcome = float(values)
            if not (outcome.is_integer() and 0 <= outcome < self._outcomes[m]):
                raise self._out_of_range(m, item)
            return int(outcome), None
        if values.shape != (self._outcomes[m],):
            raise ObservationError(
                f"{name} has shape {values.shape}, but A[{m}] has {self._outcomes[m]} outcomes"
            )
        total = np.add.reduce(values)
        if not (np.minimum.reduce(values) >= 0 and 0 < total < np.inf):
            raise ObservationError(f"{name} must be finite, not negative, and not all zero")
        return code, values / total
