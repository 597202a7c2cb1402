"""What docs/spiking.md claims of learning. `python -m tests.spiking.claims` prints its tables."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np

from dishloop import Settings
from dishloop.experiments.study.plan import plan
from dishloop.experiments.study.sessions import run_culture
from tests.cultures.claims import HELD_OUT, heading, row

SEEDS = 32
USUAL = Settings().array
REWIRED = {
    "sensory": [USUAL.sensory[n] for n in (5, 0, 3, 6, 1, 7, 4, 2)],
    "motor": USUAL.motor[::-1],
}
CASES = {
    "The defaults": {},
    "Frozen": {"culture": {"plastic": False}},
    "`no-feedback`": {"condition": "no-feedback"},
    "`no-feedback`, frozen": {"condition": "no-feedback", "culture": {"plastic": False}},
    "Shuffled electrodes, swapped regions": {"array": REWIRED},
    "The same, frozen": {"array": REWIRED, "culture": {"plastic": False}},
    "Noise as weak as the game's pulses": {"feedback": {"noise_amplitude": 75}},
    "`random-feedback`": {"condition": "random-feedback"},
    "`silent`": {"condition": "silent"},
    "Plain STDP": {"culture": {"plasticity": "stdp"}},
    "`cortical` tissue": {"tissue": "cortical"},
    "The `cl1` rig": {"rig": "cl1"},
    "The `maxone` rig": {"rig": "maxone"},
}


def table_of(settings, seeds=SEEDS, **more):
    culture = {"kind": "spiking", **settings.get("culture", {})}
    seeds = list(range(HELD_OUT, HELD_OUT + seeds))
    return {"seeds": seeds, "settings": settings | {"culture": culture}, **more}


def cultures(table):
    """Return each culture's outcomes, in a study's own arm."""
    study = plan(table)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(partial(run_culture, study.groups[0].arm), study.seeds))


@cache
def outcomes(case, seeds=SEEDS):
    return [each for (each,) in cultures(table_of(CASES[case], seeds))]


def values(sessions, metric="late_hit_rate"):
    return np.array([each.metrics[metric] for each in sessions], float)


def rise(sessions, score):
    early, late = (np.nanmean(values(sessions, f"{when}_{score}")) for when in ("early", "late"))
    return f"{early:.2f} → {late:.2f}"


def case_row(case, seeds):
    late = values(sessions := outcomes(case, seeds))
    scores = (rise(sessions, score) for score in ("hit_rate", "rally_length"))
    row(case, str(seeds), *scores, f"{late.min():.2f} to {late.max():.2f}")


def main(seeds):
    heading("", "Dishes", "Hit rate", "Hits a rally", "Late hit rate, by dish")
    for number, case in enumerate(CASES):
        case_row(case, seeds if number < 6 else seeds // 2)
    heading("", *(f"Day {day}" for day in range(1, 6)))
    days = zip(*cultures(table_of({}, seeds // 2, schedule={"days": 5})), strict=True)
    row("Hit rate", *(rise(sessions, "hit_rate") for sessions in days))
    heading("`respond`", "Pulses that a cycle needs")
    for rule in ("three-factor", "stdp", "none"):
        table = table_of({"task": "respond", "culture": {"plasticity": rule}}, seeds // 4)
        row(f"`{rule}`", rise([each for (each,) in cultures(table)], "pulses_needed"))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else SEEDS)
