"""Time what tasks have in common with Gymnasium, beside it: `python -m benchmarks.tasks`."""

from functools import partial

import gymnasium
import numpy as np

from benchmarks.timing import best_seconds, report
from dishloop import Recording, Settings
from dishloop.environment import CultureEnv
from dishloop.messages import NO_PULSES, NO_SPIKES

STEPS = 20_000


def play_task(task: object) -> None:
    for window in range(STEPS):
        task.stimulate(window)
        task.observe(Recording(window, NO_SPIKES, NO_PULSES, None, False))


def play_env(env: gymnasium.Env, action: object) -> None:
    env.reset(seed=0)
    for _ in range(STEPS):
        if any(env.step(action)[2:4]):
            env.reset()


def step_us(play: partial) -> float:
    return best_seconds(play, repeats=3) / STEPS * 1e6


def main() -> None:
    peer_us = step_us(partial(play_env, gymnasium.make("CartPole-v1"), 0))
    for kind in ("cartpole", "gym"):
        # With one step a window, each window has physics, coding and decoding.
        task = Settings(task={"kind": kind, "step_ms": 10}, culture="parked", seed=0).make_task()
        ours_us = step_us(partial(play_task, task))
        peer = f"Gymnasium's CartPole-v1, physics alone: {peer_us:.1f} µs"
        report(f"A step of `{kind}`", f"{ours_us:.1f} µs", peer, f"{peer_us / ours_us:.1f} ×")
    for rig in ("generic", "maxone"):
        env = CultureEnv({"rig": rig})
        ours_us = step_us(partial(play_env, env, np.eye(8, dtype=np.int8)[0]))
        work = f"A 50 ms step of `CultureEnv`, {env.observation_space.shape[0]:,} channels"
        report(work, f"{ours_us:.0f} µs, {50_000 / ours_us:,.0f} × real time")


if __name__ == "__main__":
    main()
