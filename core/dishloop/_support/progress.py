"""How a long job tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[int, int], object] | None
"""Called now and then with the windows done and the total."""
