"""Smoothing: a backward pass over an epoch, so that later evidence revises earlier beliefs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from .kernels.state import PREVIOUS, Floats, Ints
from .layout import Layout, split


@dataclass
class Moment:
    """One step of an epoch: what was seen and believed, and the policy that led to it."""

    outcome: Ints
    evidence: Floats
    beliefs: list[Floats]
    previous_policy: int


@dataclass
class History:
    """The steps of the present epoch."""

    layout: Layout
    moments: list[Moment] = field(default_factory=list)

    def record(self) -> None:
        s = self.layout.state
        outcome, evidence = s.outcome[: s.modalities], s.evidence[: len(s.log_preference)]
        self.moments.append(
            Moment(outcome.copy(), evidence.copy(), self.layout.beliefs(), s.previous_policy)
        )

    def smooth(self) -> list[list[Floats]]:
        """Return `[t][f]`: γ_t = q_t ⊙ Bᵀ(γ_{t+1} / B q_t), factor by factor."""
        s = self.layout.state
        smoothed = [[belief.copy() for belief in moment.beliefs] for moment in self.moments]
        path_beliefs = split(s.path_belief, s.first_path)
        for f, factor in enumerate(self.layout.by_factor(s.transition)):
            matrices = [factor.matrix(path) for path in range(factor.paths)]
            if s.options[f] == 1:
                matrices = [sum(p * m for p, m in zip(path_beliefs[f], matrices, strict=True))]
            for t in reversed(range(len(smoothed) - 1)):
                matrix = matrices[self.layout.policies[self.moments[t + 1].previous_policy][f]]
                filtered, later = smoothed[t][f], smoothed[t + 1][f]
                forecast = matrix @ filtered
                ratio = np.divide(later, forecast, np.zeros(len(later)), where=forecast > 1e-300)
                revised = filtered * (matrix.T @ ratio)
                if revised.any():  # It is all zero if the next observation was impossible.
                    smoothed[t][f] = revised / revised.sum()
        return smoothed

    def relive(self, smoothed: list[list[Floats]]) -> Iterator[None]:
        """Put the state in each moment in turn, with its smoothed beliefs."""
        s = self.layout.state
        for t, moment in enumerate(self.moments):
            s.outcome[: s.modalities] = moment.outcome
            s.evidence[: len(moment.evidence)] = moment.evidence
            s.has_previous, s.previous_policy = t > 0, moment.previous_policy
            if t:
                self.layout.set_beliefs(smoothed[t - 1], PREVIOUS)
            self.layout.set_beliefs(smoothed[t])
            yield
