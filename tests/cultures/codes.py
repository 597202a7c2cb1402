"""The sessions behind docs/codes.md. `python -m tests.cultures.codes [SEEDS]` prints its tables.

The cultures' defaults were chosen on `Catch`, `Distracted`, `Meet`, `Pole` and `Recall` with its
own timings, on seeds below 20. These cases were written afterwards.
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import fmean
from typing import NamedTuple

import dishloop
from tests.cultures.claims import HELD_OUT, heading, row
from tests.cultures.coded import Distracted, Drift, Ferry, Gusty, Recall, place, play, rate, tuned

SEEDS = 16


class Case(NamedTuple):
    game: type
    electrodes: int
    codes: list
    options: dict = {}


def cue(cues):
    return [place(cues, 25), place(1, 25), place(1, 25)]


OPPOSED = rate((3, 32), (32, 3))
KINDS = {
    "One of 8 electrodes": Case(Drift, 8, [place(8, 25)]),
    "The rates of two electrodes, one rising as the other falls": Case(Drift, 4, [OPPOSED]),
    "The rate of one electrode": Case(Drift, 6, [rate((50, 6))]),
    "Overlapping tuning curves on 8 electrodes": Case(Drift, 8, [tuned(8, 25, 1.2)]),
    "A target on 4 electrodes and the player on 4, out of step": Case(
        Ferry, 8, [place(4, 14), place(4, 26)]
    ),
    "One of 6 electrodes, while 2 more tick": Case(
        Drift, 8, [place(6, 25)], {"ticks_hz": (4, 17), "aim": 0, "reach": 0.33}
    ),
    "A cue, a second's delay, then the answer": Case(
        Recall, 6, cue(2), {"cue_s": 0.3, "answer_s": 0.7}
    ),
    "A pole's angle on 4 electrodes and its speed on 4": Case(
        Gusty, 8, [place(4, 25), place(4, 15)]
    ),
}
MORE = {
    "Three cues and three motor regions, after 3 s": Case(
        Recall, 6, cue(3), {"regions": 3, "cues": 3, "delay_s": 3}
    ),
    "A place, a rate and an electrode that ticks": Case(
        Ferry, 6, [place(4, 25), rate((6, 45))], {"ticks_hz": (12,)}
    ),
    "A rate, and a place that matters to nothing": Case(
        Distracted, 6, [rate((5, 45)), place(4, 12)]
    ),
    "Two rates, with short noise and no rest": Case(
        Drift, 4, [OPPOSED], {"feedback": {"noise_ms": 1500, "noise_rate_hz": 10, "rest_ms": 0}}
    ),
    "Tuning curves, at random times": Case(Drift, 8, [tuned(8, 25, 1.2)], {"poisson": True}),
    "Two rates, at random times": Case(Drift, 4, [OPPOSED], {"poisson": True}),
    "One rate, at random times": Case(Drift, 6, [rate((50, 6))], {"poisson": True}),
}
TASKS = {
    "`cartpole`": {"task": "cartpole"},
    "`cartpole`, with a rate code": {"task": {"kind": "cartpole", "code": "rate"}},
    "Gymnasium's CartPole-v1, for an hour": {"task": "gym", "seconds": 3600},
    "The `organoid` preset": {"preset": "organoid"},
}


def session(name, **settings):
    """Return the loop and the game, after a session."""
    game, electrodes, codes, options = (KINDS | MORE)[name]
    return play(game, electrodes, codes, settings, **options)


def late_hit_rate(name, settings, seed):
    loop, _ = session(name, seed=seed, **settings)
    return loop.dish.scoreboard.metrics().late.hit_rate


def late_episodes(name, settings, seed):
    return dishloop.run(TASKS[name] | settings | {"seed": seed}).scores["episode_length"].late


def over_seeds(score, name, seeds=SEEDS, **settings):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(partial(score, name, settings), range(HELD_OUT, HELD_OUT + seeds)))


def main(seeds):
    heading("Late hit rate", "`intentional`", "Its worst seed", "`sentient`", "`random`")
    for name in KINDS | MORE:
        ours, *others = (
            over_seeds(late_hit_rate, name, seeds, culture=culture)
            for culture in ("intentional", "sentient", "random")
        )
        row(name, fmean(ours), min(ours), *map(fmean, others))
    heading("Steps of a late episode", "`intentional`", "By seed", "`random`", "`parked`")
    for name in TASKS:
        ours, *others = (
            over_seeds(late_episodes, name, seeds, culture=culture)
            for culture in ("intentional", "random", "parked")
        )
        spread = f"{min(ours):.0f} to {max(ours):.0f}"
        row(name, f"{fmean(ours):.0f}", spread, *(f"{fmean(each):.0f}" for each in others))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else SEEDS)
