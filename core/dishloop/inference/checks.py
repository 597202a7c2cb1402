"""Turn what users give into arrays of our own, or say what is wrong with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .errors import ModelError
from .kernels.state import Floats, Ints

SUM_TOLERANCE = 1e-4  # Wide enough for float32, and for fractions typed to five places.
MAX_COUNT = 1e100


def listed(name: str, items: Any, length: int | None = None, each: str = "") -> list[Any]:
    """Return a list with one item for each factor or modality. `None` stands for a list of them."""
    if items is None:
        return [None] * (length or 0)
    if not isinstance(items, Sequence | np.ndarray) or getattr(items, "ndim", 1) == 0:
        raise ModelError(f"{name} must be a list, not {type(items).__name__}")
    if length is not None and len(items) != length:
        raise ModelError(f"{name} needs {length} items, one for each {each}, but has {len(items)}")
    return list(items)


def numbers(name: str, values: Any, shape: tuple[int, ...] | None = None) -> Floats:
    """Return the values as floats. The result may be the caller's own array."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ModelError(f"{name} must be a rectangular array of numbers") from None
    if array.dtype.kind not in "biuf":
        raise ModelError(f"{name} must be an array of real numbers, not of {array.dtype}")
    if shape is not None and array.shape != shape:
        raise ModelError(f"{name} must have shape {shape}, not {array.shape}")
    return array.astype(np.float64, copy=False)


def check_values(name: str, values: Floats) -> None:
    if values.size and not (values.min() >= 0 and values.max() <= MAX_COUNT):
        bad = values[~((values >= 0) & (values <= MAX_COUNT))].flat[0]
        raise ModelError(f"{name} holds {bad}, but its values must be finite and not negative")


def check_sums(name: str, sums: Floats, counts: bool) -> None:
    """Check the column sums of probabilities, or of Dirichlet counts."""
    wrong = sums < 1e-290 if counts else abs(sums - 1) > SUM_TOLERANCE
    if wrong.any():
        where = tuple(np.argwhere(wrong)[0])
        column = f"[:, {', '.join(map(str, where))}]" if where else ""
        needed = "more than 0" if counts else "1"
        raise ModelError(f"{name}{column} sums to {sums[where]:.6g}, but must sum to {needed}")


def check_zeros(name: str, filled: Ints, filled_in_model: Ints) -> None:
    """Check, by the places of those that aren't zero, that counts fit the model's own."""
    if not np.array_equal(filled, filled_in_model):
        raise ModelError(f"{name} must be zero exactly where the model's counts are")


def distribution(name: str, values: Any, length: int, counts: bool = False) -> Floats:
    """Return a copy of a vector of probabilities or counts."""
    array = numbers(name, values, (length,))
    check_values(name, array)
    check_sums(name, np.asarray(array.sum()), counts)
    return array.copy() if counts else array / array.sum()


def preferences(C: Any, outcomes: Sequence[int]) -> list[Floats]:
    """Return a copy of the log preferences, flat where none are given."""
    checked = []
    for m, values in enumerate(listed("C", C, len(outcomes), "modality")):
        shape = (outcomes[m],)
        array = np.zeros(shape) if values is None else numbers(f"C[{m}]", values, shape).copy()
        if not np.isfinite(array.max()):
            raise ModelError(f"C[{m}] must hold no NaN or +inf, and at least one finite value")
        checked.append(array)
    return checked


def indices(name: str, values: Any, count: int) -> tuple[int, ...]:
    """Return a list of distinct factors."""
    items = listed(name, values)
    valid = all(
        isinstance(i, int | np.integer) and not isinstance(i, bool) and 0 <= i < count
        for i in items
    )
    if not valid or len(set(items)) < len(items):
        raise ModelError(f"{name} must list distinct factors from 0 to {count - 1}, not {values}")
    return tuple(map(int, items))
