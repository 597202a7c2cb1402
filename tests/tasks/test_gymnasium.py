"""Gymnasium both ways: an environment as a task, and a culture as an environment."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import dishloop
from dishloop import DishloopError, Settings
from dishloop.environment import ID, CultureEnv
from tests.tasks.playing import Firing, play, pulses_of, values_of


class Fixed(gymnasium.Env):
    """Always shows the same thing, and pays its action."""

    action_space = spaces.Discrete(3, start=-1)
    observation_space = spaces.Dict(
        cell=spaces.Discrete(5, start=10),
        more=spaces.Tuple([spaces.Box(0, 8, (1,)), spaces.MultiBinary(1)]),
    )

    def __init__(self, height=5.0):
        self.seen = {"cell": 13, "more": (np.float32([height]), np.int8([1]))}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.seen, {}

    def step(self, action):
        return self.seen, action, False, False, {}


class Pictures(Fixed):
    observation_space = spaces.Box(0, 255, (84, 84))


gymnasium.register("Fixed-v0", Fixed, max_episode_steps=4)
gymnasium.register("Pictures-v0", Pictures)


def gym(env, **more):
    return {"task": {"kind": "gym", "env": env, **more}}


@pytest.mark.parametrize(
    ("region", "paid", "event"), [(0, -4, "miss"), (1, 0, None), (2, 4, "hit")]
)
def test_each_variable_has_its_electrodes_and_each_action_its_region(region, paid, event):
    given = gym("Fixed-v0") | {"seconds": 2, "condition": "no-feedback"}
    array = Settings.parse(given).array
    frames, _ = play(given, Firing(array.motor[region][0]))
    assert (len(array.sensory), len(array.motor)) == (5 + 4 + 2, 3)
    assert {channel for _, channel, _ in pulses_of(frames)} == {
        array.sensory[n] for n in (3, 7, 10)
    }
    assert values_of(frames, "episode_return") == [paid, paid]
    assert {each for frame in frames for each in frame.events} == {event} - {None}


def test_the_session_is_the_one_that_gymnasium_plays_with_those_actions():
    frames, document = play(gym("CartPole-v1") | {"culture": "random", "seconds": 100})
    env, seeds, compared = (
        gymnasium.make("CartPole-v1"),
        Settings.parse(document.settings).rng("game"),
        0,
    )
    for frame in filter(lambda frame: frame.scene, frames):
        if "action" in frame.scene:
            seen, _, fell, *_ = env.step(frame.scene["action"])
            assert fell == ("miss" in frame.events)
        else:
            seen, _ = env.reset(seed=int(seeds.integers(2**31)))
        assert seen.tolist() == frame.scene["observation"]
        compared += 1
    assert compared > 100


@pytest.mark.parametrize(
    ("env", "reward", "terminated", "truncated", "event"),
    [
        ("CartPole-v1", 1, True, False, "miss"),
        ("CartPole-v1", 1, False, True, "hit"),
        ("MountainCar-v0", -1, False, False, None),
        ("MountainCar-v0", -1, True, False, "hit"),
        ("MountainCar-v0", -1, False, True, "miss"),
        ("FrozenLake-v1", 0, True, False, "miss"),
        ("FrozenLake-v1", 1, True, False, "hit"),
        ("Blackjack-v1", -1, True, False, "miss"),
    ],
)
def test_rewards_become_the_events_that_a_player_would_name(
    env, reward, terminated, truncated, event
):
    task = Settings.parse(gym(env)).make_task()
    task.stimulate(0)
    assert task._event(reward, terminated, truncated) == event


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (gym("Nonesuch-v0"), "no environment is registered here as 'Nonesuch-v0'"),
        (gym("Pendulum-v1"), "its actions must be Discrete"),
        (gym("Pictures-v0"), "7056 numbers"),
        (gym("nowhere.py:A-v0"), "there is no file nowhere.py"),
        (gym("CartPole-v1", variables=[4]), "variables must be in 0 to 3"),
        (gym("CartPole-v1", ranges=[[0, 1]]), "one .low, high. for each"),
        (gym("CartPole-v1", options={"colour": 1}), "cannot be made"),
        (gym("Fixed-v0", options={"height": float("inf")}), "finite"),
        (gym("Fixed-v0") | {"array": {"motor_count": 2}}, "gym reads 3 regions, not 2"),
    ],
)
def test_an_environment_that_does_not_fit_says_why(given, named):
    with pytest.raises(DishloopError, match=named):
        play(given | {"seconds": 1})


@pytest.mark.parametrize("culture", ["spontaneous", "intentional"])
def test_a_culture_passes_gymnasiums_checker_with_no_warning(culture):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(ID, settings={"culture": culture}).unwrapped)


def test_pulses_evoke_spikes_and_an_episode_ends_with_the_session():
    def spikes_in_an_episode(action):
        env, total, steps = CultureEnv({"seconds": 30}, step_ms=200, reward=np.sum), 0, 0
        env.reset(seed=3)
        for steps in range(1, 151):
            seen, reward, terminated, truncated, info = env.step(np.int8(action))
            assert reward == seen.sum() == len(info["at_ms"])
            assert (terminated, truncated) == (False, steps == 150)
            total += reward
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(np.int8(action))
        return total

    assert spikes_in_an_episode([1] * 8) > spikes_in_an_episode([0] * 8) + 1000


def test_a_culture_is_kept_only_when_asked_and_no_action_can_break_a_limit():
    env = CultureEnv()
    env.reset(seed=0)
    first = env.loop.culture
    env.reset(options={"keep_culture": True})
    assert env.loop.culture is first
    env.reset()
    assert env.loop.culture is not first
    with pytest.raises(DishloopError, match="8 zeros and ones"):
        env.step([2] * 8)
    with pytest.raises(DishloopError, match=r"step_ms: .* max_total_rate_hz|limits\.max_total"):
        CultureEnv({"array": {"sensory_count": 30}}, step_ms=10)


def test_cultures_step_together_in_a_vector_environment():
    envs = gymnasium.make_vec(ID, 2, settings={"phases": [{"seconds": 100}]}, render_mode=None)
    envs.reset(seed=0)
    for _ in range(5):
        seen, *_, info = envs.step(envs.action_space.sample())
        assert seen.sum(axis=1).tolist() == [len(channels) for channels in info["channel"]]
    assert envs.envs[0].unwrapped.settings.seconds == 100


def test_an_id_that_is_registered_again_is_surveyed_again(monkeypatch):
    for like, regions in (("CartPole-v1", 2), ("Acrobot-v1", 3)):
        spec = gymnasium.envs.registration.EnvSpec("Mine-v0", gymnasium.spec(like).entry_point)
        monkeypatch.setitem(gymnasium.registry, "Mine-v0", spec)
        settings = dishloop.Settings.parse({"task": {"kind": "gym", "env": "Mine-v0"}})
        assert len(settings.array.motor) == regions
