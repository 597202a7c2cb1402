"""One factor's transitions, packed column by column."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import checks
from .errors import ModelError
from .kernels.state import Floats, Ints

ROUNDING = 1e-14


@dataclass(frozen=True)
class Transitions:
    """Probabilities or counts. Column `path × states + current` holds `B[:, current, path]`."""

    states: int
    paths: int
    values: Floats
    first_entry: Ints
    targets: Ints | None
    """The next state of each value, rising within a column. `None` if every column is full."""
    sparse: bool
    """Whether the user gave sparse matrices, and so expects them back."""

    @classmethod
    def pack(cls, name: str, given: Any, counts: bool) -> Transitions:
        """Check and copy an array `[next, current, path]`, or a sparse matrix for each path."""
        matrices = given if isinstance(given, list | tuple) else [given]
        if isinstance(given, Transitions):
            packed = given
        elif any(hasattr(matrix, "tocsc") for matrix in matrices):
            packed = cls._from_sparse(name, matrices)
        else:
            packed = cls._from_dense(name, checks.numbers(name, given))
        checks.check_values(name, packed.values)
        sums = packed.column_sums()
        checks.check_sums(name, sums.reshape(packed.paths, -1).T, counts)
        if counts or abs(sums - 1).max() < ROUNDING:
            return packed
        return packed.holding(packed.values / sums.repeat(np.diff(packed.first_entry)))

    @classmethod
    def _from_dense(cls, name: str, array: Floats) -> Transitions:
        if array.ndim not in (2, 3) or array.shape[0] != array.shape[1] or not array.size:
            raise ModelError(f"{name} must have shape (states, states, actions), not {array.shape}")
        states = len(array)
        columns = np.array(np.atleast_3d(array).T, order="C").reshape(-1, states)
        paths = len(columns) // states
        if 2 * np.count_nonzero(columns) > columns.size:
            starts = np.arange(len(columns) + 1) * states
            return cls(states, paths, columns.ravel(), starts, None, sparse=False)
        column, targets = np.nonzero(columns)
        starts = np.searchsorted(column, np.arange(len(columns) + 1))
        return cls(states, paths, columns[column, targets], starts, targets, sparse=False)

    @classmethod
    def _from_sparse(cls, name: str, matrices: Any) -> Transitions:
        from scipy import sparse

        shapes = [np.shape(matrix) for matrix in matrices]
        states = max(shapes[0], default=0)
        if not states or set(shapes) != {(states, states)}:
            raise ModelError(f"{name} must hold square matrices of one size, not {shapes}")
        try:
            blocks = [sparse.csc_array(matrix, copy=True) for matrix in matrices]
            for block in blocks:
                block.check_format()
        except ValueError as error:
            raise ModelError(f"{name} holds a malformed sparse matrix: {error}") from None
        columns = sparse.hstack(blocks, format="csc")
        columns.sum_duplicates()
        columns.eliminate_zeros()
        values = checks.numbers(name, columns.data)
        starts, targets = columns.indptr.astype(np.int64), columns.indices.astype(np.int64)
        return cls(states, len(blocks), values, starts, targets, sparse=True)

    def column_sums(self) -> Floats:
        filled = np.diff(self.first_entry) > 0
        sums = np.zeros(len(filled))
        sums[filled] = np.add.reduceat(self.values, self.first_entry[:-1][filled])
        return sums

    def holding(self, values: Floats) -> Transitions:
        """Return the same pattern of entries with other values."""
        return replace(self, values=values)

    def filled(self) -> Ints:
        """Return the place of each value that isn't zero in a dense array of all the columns."""
        (entries,) = self.values.nonzero()
        if self.targets is None:
            return entries
        columns = np.searchsorted(self.first_entry, entries, side="right") - 1
        return columns * self.states + self.targets[entries]

    def matrix(self, path: int) -> Any:
        """Return `B[:, :, path]`, dense or sparse as it is held. It may share memory with this."""
        n = self.states
        starts = self.first_entry[path * n : (path + 1) * n + 1]
        span = slice(starts[0], starts[-1])
        if self.targets is None:
            return self.values[span].reshape(n, n).T
        from scipy import sparse

        return sparse.csc_array((self.values[span], self.targets[span], starts - starts[0]), (n, n))

    def unpack(self) -> Any:
        """Return a copy in the form that the user gave."""
        if self.sparse:
            return [self.matrix(path).copy() for path in range(self.paths)]
        columns = np.zeros(self.paths * self.states**2)
        columns[self.filled()] = self.values[self.values > 0]
        return columns.reshape(self.paths, self.states, self.states).T
