"""Lay a model out as a `State`, and move arrays between the two forms."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .errors import AgentError
from .kernels.maths import belief_slot
from .kernels.state import BATCH, BRANCHES, LIKELIHOODS, MISSING, Floats, Ints, State
from .model import Model
from .transitions import Transitions

MAX_POLICIES = 2**16
MAX_WORKSPACE = 2**27  # numbers in any one working array: 1 GiB
FORBIDDEN = -1e6  # stands for a log preference of −inf
ENOUGH_SWEEPS = 10_000
PRESENT = belief_slot(0)


def starts(lengths: Iterable[int]) -> Ints:
    """Return where each of some arrays starts when they lie end to end, and where the last ends."""
    return np.array([0, *itertools.accumulate(lengths)])


def check_workspace(what: str, length: int) -> None:
    if length > MAX_WORKSPACE:
        raise AgentError(f"{what} needs {length:,} numbers, over the limit of {MAX_WORKSPACE:,}")


class Layout:
    """One agent's `State`, with what is needed to read and write it in the model's terms."""

    def __init__(self, model: Model, depth: int) -> None:
        self.model = model
        self.state = State()
        self.options = [1 if f in model.uncontrolled else n for f, n in enumerate(model.paths)]
        if (policies := math.prod(self.options)) > MAX_POLICIES:
            raise AgentError(
                f"the actions make {policies:,} policies, over the limit of {MAX_POLICIES:,}"
            )
        self.policies = list(itertools.product(*map(range, self.options)))
        self.groups: dict[tuple[tuple[int, ...], bool], list[int]] = {}
        for m, key in enumerate(zip(model.A_dependencies, model.learns["a"], strict=True)):
            self.groups.setdefault(key, []).append(m)
        self.parents = [parents for parents, _ in self.groups]
        self.spans_joint_states = False
        self._lay_transitions()
        self._lay_likelihoods()
        self._lay_beliefs(depth)
        self._allocate_scratch()
        self.set_preferences(model.preferences)

    def _lay_transitions(self) -> None:
        s, factors = self.state, self.model.transitions
        s.factors, s.states = len(factors), sum(self.model.states)
        targets = [np.arange(f.states) if f.targets is None else f.targets for f in factors]
        first_entry, first_target = (
            starts(len(f.values) for f in factors),
            starts(map(len, targets)),
        )
        s.attach(
            size=self.model.states,
            first_state=starts(self.model.states),
            paths=self.model.paths,
            first_path=starts(self.model.paths),
            options=self.options,
            first_forecast=starts(np.multiply(self.options, self.model.states)),
            first_column=starts(f.states * f.paths for f in factors),
            learns_b=self.model.learns["b"],
            first_entry=_offset([f.first_entry for f in factors], first_entry),
            first_target=_offset(
                [0 * f.first_entry if f.targets is None else f.first_entry for f in factors],
                first_target,
            ),
            target=_joined(targets),
            b_prior=_joined([f.values for f in factors]),
        )
        s.attach(b=s.b_prior.copy() if s.learns_b.any() else s.b_prior)
        columns, entries = s.first_column[-1], len(s.b)
        s.attach(transition=s.b.copy() if s.learns_b.any() else s.b)
        s.allocate(b_novelty=entries * int(s.learns_b.max()))
        s.allocate(column_entropy=columns, column_novelty=columns, column_cutoff=columns)
        s.allocate(stale_columns=columns, stale_column_count=s.factors)

    def _lay_likelihoods(self) -> None:
        s, model, groups = self.state, self.model, list(self.groups.values())
        s.groups, s.modalities = len(groups), len(model.outcomes)
        member = np.concatenate(groups)
        first_outcome = starts(model.outcomes[m] for m in member)
        first_member = starts(map(len, groups))
        cells = np.diff(first_outcome[first_member])
        rows = np.array([math.prod(model.states[f] for f in parents) for parents in self.parents])
        learned = np.array([learns for _, learns in self.groups])
        width = 1 + cells * (1 + learned)
        parents = [*self.parents, tuple(range(s.factors))]
        s.attach(
            parent=np.concatenate(parents),
            first_parent=starts(map(len, parents)),
            member=member,
            first_member=first_member,
            outcomes=model.outcomes,
            first_outcome=first_outcome[np.argsort(member)],
            first_group_outcome=starts(cells),
            first_row=starts(rows),
            first_cell=starts(rows * cells),
            first_table=starts(rows * width),
            width=width,
            learns_a=learned,
        )
        s.allocate(a_prior=s.first_cell[-1], log_likelihood=s.first_cell[-1])
        for view, values in zip(self.by_modality(s.a_prior), model.likelihoods, strict=True):
            view[:] = values
        s.attach(a=s.a_prior.copy() if learned.any() else s.a_prior)
        s.allocate(table=s.first_table[-1], log_preference=cells.sum(), evidence=2 * cells.sum())
        s.allocate(row_cost=rows.sum(), row_free_energy=rows.sum())
        s.allocate(row_evidence=2 * rows.sum())
        s.allocate(stale_rows=rows.sum(), stale_row_count=s.groups, given=s.modalities)
        s.allocate(stale_cells=cells.sum(), stale_cell_count=s.groups, cells=s.modalities)
        s.allocate(a_log=s.first_cell[-1], a_excess=s.first_cell[-1])
        s.attach(outcome=np.repeat([MISSING, LIKELIHOODS], s.modalities))

    def _lay_beliefs(self, depth: int) -> None:
        s = self.state
        s.depth, s.policies = depth, len(self.policies)
        check_workspace("scoring every policy", s.policies * max(s.groups, s.factors))
        option_of = np.array(self.policies)
        s.attach(
            option_of=option_of, local_policy=self._ranks(option_of.T, self.options, self.parents)
        )
        slots, terms, branches = 2 * depth + 1, depth * s.policies, depth * (BRANCHES + 1)
        check_workspace("the search", max(slots * s.states, depth * s.first_forecast[-1]))
        s.allocate(belief=slots * s.states, support=slots * s.states, prior=s.states)
        s.allocate(support_size=slots * s.factors, forecast=depth * s.first_forecast[-1])
        s.allocate(path_belief=s.first_path[-1], log_habit=s.policies, random_state=1)
        s.allocate(risk=terms, ambiguity=terms, novelty=terms, entropy=terms, score=terms)
        s.allocate(inductive_cost=terms, future_cost=terms, marked=int(s.size.max()), goals=0)
        s.allocate(branch=branches, branch_weight=branches)

    @staticmethod
    def _ranks(
        digits: Sequence[Ints] | Ints, sizes: Sequence[int], groups: Sequence[Sequence[int]]
    ) -> Ints:
        """Return each group's own index of some joint states or policies, given by factor."""
        ranks = np.zeros((len(groups), len(digits[0])), np.int64)
        for rank, parents in zip(ranks, groups, strict=True):
            for f in parents:
                rank *= sizes[f]
                rank += digits[f]
        return ranks

    def _allocate_scratch(self, joint: bool = False, at_least: int = 0) -> None:
        s, sizes = self.state, self.model.states
        groups = list(zip(self.parents, s.width.tolist(), strict=True))
        if joint:
            groups.append((tuple(range(s.factors)), 1))
        batches = 2 * (BATCH + s.width)
        rows, partial_sums = (
            max(s.policies, s.factors, BRANCHES, *batches, *sizes),
            max(at_least, *sizes, *batches),
        )
        for parents, width in groups:
            count = math.prod(sizes[f] for f in parents)
            rows = max(rows, count)
            for f in reversed(parents):
                count, width = count // sizes[f], width * self.options[f]
                partial_sums = max(partial_sums, count * width)
        check_workspace("scoring every policy", partial_sums)
        s.allocate(
            rows=rows, weights=rows, inner_weights=rows, ping=partial_sums, pong=partial_sums
        )

    def span_joint_states(self) -> None:
        """Make room for what is kept by joint state: distances, and the cost-to-go."""
        s, sizes = self.state, self.model.states
        joint = math.prod(sizes)
        backups = joint * s.policies if s.discount else 0
        check_workspace(f"planning over {joint:,} joint states", max(8, s.groups) * joint)
        check_workspace(f"discounting over {joint:,} joint states", backups)
        self._allocate_scratch(joint=True, at_least=backups)
        self.spans_joint_states = True
        s.joint_states = joint
        strides = [math.prod(sizes[f + 1 :]) for f in range(s.factors)]
        digits = [
            np.arange(joint) // stride % n if n > 1 else np.broadcast_to(0, joint)
            for stride, n in zip(strides, sizes, strict=True)
        ]
        s.attach(row_of=self._ranks(digits, sizes, self.parents))
        s.allocate(blocked=joint, distance=joint, moves_ahead=joint, queue=joint, cost_to_go=joint)
        s.allocate(predecessor=len(s.b), first_predecessor=s.states + 2)
        s.links_stale, s.cost_slack = 1, 0.0

    def mark_all_stale(self) -> None:
        """Have the next refresh recompute everything that follows from the counts."""
        s = self.state
        for stale, counts, first in (
            (s.stale_rows, s.stale_row_count, s.first_row),
            (s.stale_cells, s.stale_cell_count, s.first_group_outcome),
        ):
            counts[:] = np.diff(first)
            np.concatenate([np.arange(count) for count in counts], out=stale)
        s.stale_column_count[:] = np.diff(s.first_column)
        self.mark_plan_stale()

    def mark_plan_stale(self) -> None:
        """Have the next plan find the costly states and the cost-to-go afresh."""
        s = self.state
        s.cost_slack, s.sweeps_owed, s.planned = 0.0, ENOUGH_SWEEPS, 0

    def set_preferences(self, preferences: list[Floats]) -> None:
        """SessionStore ln softmax C."""
        s = self.state
        self.preferences = preferences
        first, lengths = s.first_outcome[s.member], s.outcomes[s.member]
        logs = np.concatenate([preferences[m] for m in s.member])
        logs -= np.maximum.reduceat(logs, first).repeat(lengths)
        logs -= np.log(np.add.reduceat(np.exp(logs), first)).repeat(lengths)
        s.log_preference[:] = np.maximum(logs, FORBIDDEN)

    def by_modality(self, cells: Floats) -> list[Floats]:
        """View an array of cells as `[m][outcome, *states]`."""
        s, views = self.state, {}
        for g, ((parents, _), members) in enumerate(self.groups.items()):
            shape = [self.model.states[f] for f in parents]
            table = cells[s.first_cell[g] : s.first_cell[g + 1]].reshape(*shape, -1)
            table = np.moveaxis(table, -1, 0)
            for m in members:
                start = s.first_outcome[m] - s.first_group_outcome[g]
                views[m] = table[start : start + s.outcomes[m]]
        return [views[m] for m in range(s.modalities)]

    def by_factor(self, entries: Floats) -> list[Transitions]:
        """View an array of entries as each factor's transitions."""
        pieces = split(entries, self.state.first_entry[self.state.first_column])
        return [f.holding(piece) for f, piece in zip(self.model.transitions, pieces, strict=True)]

    def beliefs(self, slot: int = PRESENT) -> list[Floats]:
        """Return a copy of the beliefs in a slot."""
        s = self.state
        return split(s.belief[slot * s.states : (slot + 1) * s.states].copy(), s.first_state)

    def supports(self) -> list[Ints]:
        """Return the states that each factor's present belief lists as possible."""
        s, slot = self.state, PRESENT
        first, sizes = slot * s.states + s.first_state, s.support_size[slot * s.factors :]
        return [s.support[first[f] : first[f] + sizes[f]] for f in range(s.factors)]

    def set_beliefs(self, beliefs: Sequence[Floats], slot: int = PRESENT) -> None:
        """Write beliefs, and their supports, into a slot. They are also the prior of inference."""
        s = self.state
        for f, (belief, first) in enumerate(zip(beliefs, s.first_state.tolist(), strict=False)):
            start, (support,) = slot * s.states + first, belief.nonzero()
            s.belief[start : start + len(belief)] = s.prior[first : first + len(belief)] = belief
            s.support[start : start + len(support)] = support
            s.support_size[slot * s.factors + f] = len(support)
        s.forecast_fresh = 0


def split(stacked: Floats, first: Ints) -> list[Floats]:
    """View arrays that lie end to end as a list."""
    return [stacked[start:end] for start, end in itertools.pairwise(first.tolist())]


def _offset(starts_within: Sequence[Ints], offsets: Ints) -> Any:
    """Join each factor's column starts into one list, which ends as the last factor's does."""
    if len(starts_within) == 1:
        return starts_within[0]
    shifted = [within[:-1] + offsets[f] for f, within in enumerate(starts_within)]
    return np.concatenate([*shifted, offsets[-1:]])


def _joined(arrays: Sequence[Any]) -> Any:
    """Concatenate, but share a lone array, which may be large, with the model."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
