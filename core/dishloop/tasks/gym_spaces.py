"""Making a Gymnasium environment, and finding out what it shows, takes and pays."""

import json
from collections import Counter
from contextlib import closing
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from dishloop import plugins
from dishloop.errors import DishloopError, needs_extra
from dishloop.mea.array import MAX_REGIONS

with needs_extra("gym"):
    import gymnasium
    from gymnasium import spaces

MAX_VARIABLES = 16
MAX_LEVELS = 64
PROBE_STEPS = 1000
# A reward is the usual one if at least this share of random steps bring it.
USUAL_SHARE = 0.6


class Variable(NamedTuple):
    """One number of an observation. `levels` is 0 if it is continuous."""

    low: float
    high: float
    levels: int = 0


class Survey(NamedTuple):
    variables: list[Variable]
    actions: int
    usual_reward: float


def registered_id(env: str) -> str:
    """Import any module that comes before an id's colon, and check that the id is registered."""
    place, colon, id = env.rpartition(":")
    if colon:
        plugins.import_file_or_module(place)
    if id not in gymnasium.registry:
        raise DishloopError(
            f"no environment is registered here as {id[:80]!r}. Give a whole id, such as "
            "CartPole-v1, or the file that registers it too: FILE.py:ID"
        )
    return id


def make(id: str, options: dict[str, Any]) -> Any:
    try:
        return gymnasium.make(id, disable_env_checker=True, **options)
    except Exception as error:
        raise DishloopError(f"{id} cannot be made: {str(error)[:300]}") from error


def numbers(observation: Any, space: Any) -> list[float]:
    """Flatten an observation, in the order of its variables."""
    if isinstance(space, spaces.Dict):
        return [x for key, part in space.items() for x in numbers(observation[key], part)]
    if isinstance(space, spaces.Tuple):
        return [x for pair in zip(observation, space, strict=True) for x in numbers(*pair)]
    flat: list[float] = np.asarray(observation, float).ravel().tolist()
    return flat


def _variables(space: Any) -> list[Variable]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.values() if isinstance(space, spaces.Dict) else space
        return [variable for part in parts for variable in _variables(part)]
    if (size := np.prod(space.shape or ())) > MAX_VARIABLES:
        raise DishloopError(f"its observation has {size} numbers, and {MAX_VARIABLES} is the limit")
    if isinstance(space, spaces.Box):
        ends = zip(numbers(space.low, space), numbers(space.high, space), strict=True)
        return [Variable(low, high) for low, high in ends]
    if isinstance(space, spaces.MultiBinary):
        return [Variable(0, 1, 2)] * int(size)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        both = zip(numbers(space.start, space), numbers(counts, space), strict=True)
        return [Variable(first, first + count - 1, int(count)) for first, count in both]
    raise DishloopError(f"its observations are of {type(space).__name__}, which has no code")


def survey(id: str, options: dict[str, Any]) -> Survey:
    """Read an environment's spaces, and play it at random with a fixed seed."""
    spec = gymnasium.registry[id]
    # In a notebook, an id is registered again and again.
    registration: Any = (repr(spec), spec.entry_point)
    return _survey(id, json.dumps(options, sort_keys=True), registration)


@lru_cache(maxsize=64)
def _survey(id: str, options: str, registration: object) -> Survey:
    with closing(make(id, json.loads(options))) as env:
        if (
            not isinstance(env.action_space, spaces.Discrete)
            or not 2 <= env.action_space.n <= MAX_REGIONS
        ):
            raise DishloopError(
                f"its actions must be Discrete, from 2 to {MAX_REGIONS}, not {env.action_space}"
            )
        variables = _variables(env.observation_space)
        if not 0 < len(variables) <= MAX_VARIABLES or max(v.levels for v in variables) > MAX_LEVELS:
            raise DishloopError(
                f"its observation must have 1 to {MAX_VARIABLES} variables, and a discrete one at "
                f"most {MAX_LEVELS} values, not {str(env.observation_space)[:100]}"
            )
        try:
            seen, rewards = _play_at_random(env)
        except Exception as error:
            raise DishloopError(f"{id} failed when played at random: {error!r}") from error
        actions = int(env.action_space.n)
    reward, count = Counter(rewards).most_common(1)[0]
    bounded = [_bounded(each, values) for each, values in zip(variables, seen.T, strict=True)]
    return Survey(bounded, actions, reward if count >= USUAL_SHARE * len(rewards) else 0.0)


def _play_at_random(env: Any) -> tuple[Any, list[float]]:
    env.action_space.seed(0)
    seen, rewards = [numbers(env.reset(seed=0)[0], env.observation_space)], []
    for _ in range(PROBE_STEPS):
        observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        seen.append(numbers(observation, env.observation_space))
        rewards.append(float(reward))
        if terminated or truncated:
            env.reset()
    return np.array(seen), rewards


def _bounded(variable: Variable, seen: Any) -> Variable:
    """Where a space gives no bound, take the range of nine tenths of what random play met."""
    # Environments also write "no bound" as the largest float32.
    no_low, no_high = variable.low < -1e30, variable.high > 1e30
    low, high = np.percentile(seen, [5, 95]).tolist()
    if no_low and no_high and low < 0 < high:
        low, high = -max(-low, high), max(-low, high)  # So that a change of sign changes the place.
    return variable._replace(
        low=low if no_low else variable.low, high=high if no_high else variable.high
    )
