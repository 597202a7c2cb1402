"""JSON, for values that may hold NumPy's numbers and arrays."""

from typing import Any

import msgspec
import numpy as np


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not JSON")


ENCODER = msgspec.json.Encoder(enc_hook=_plain)
