"""Time the spiking culture beside Brian2: `.venv-brian2/bin/python -m benchmarks.spiking`.

Ours plays Pong through the whole loop. Brian2 gets the same network, and the random inputs, pulses
and third factors of that session, all worked out beforehand. Its set-up is not timed.
"""

import resource
import subprocess
import sys
import tempfile
import time

import brian2 as b2
import numpy as np

from benchmarks.timing import report
from dishloop import Loop, Settings
from tests.spiking import episodes, in_brian2

SECONDS, CLOSED_LOOP_SECONDS, ROUNDS = 60, 10, 5
SIZES = (1000, 10_000, 100_000)
RULES = {"frozen": "none", "plastic": "three-factor", "plain STDP": "stdp"}


def session(rule: str, seconds: float = SECONDS, **culture: int) -> dict:
    culture = {"kind": "spiking", "plasticity": rule, **culture}
    return {"culture": culture, "seconds": seconds, "seed": 77}


def play(given: dict) -> tuple[float, float]:
    """Return the seconds that a session takes to build, and its multiple of real time."""
    start = time.perf_counter()
    loop = Loop(settings := Settings.parse(given))
    built = time.perf_counter()
    loop.play(settings.make_task())
    return built - start, settings.seconds / (time.perf_counter() - built)


def beside_standalone(name: str, rule: str) -> float:
    """The two take turns, so that both meet the same noise."""
    episode, ours, peer = episodes.play(session(rule), np.float32), [], []
    with tempfile.TemporaryDirectory() as folder:
        spikes, _ = in_brian2.standalone(episode, folder)
        for _ in range(ROUNDS):
            b2.device.run(with_output=False)
            peer.append(SECONDS / b2.device._last_run_time)
            ours.append(play(session(rule))[1])
    report(
        f"`spiking`, {name}, {len(episode.spikes):,} spikes",
        f"{max(ours):,.0f} × real time",
        f"Brian2's C++ program, {len(spikes):,} spikes: {max(peer):,.0f} ×",
        f"{max(ours) / max(peer):.1f} ×",
    )
    return max(ours)


def closed_loop_speed(rule: str) -> float:
    """Brian2's Cython runtime, with a call in each window that only reads the new spikes."""
    b2.set_device("runtime")
    b2.prefs.codegen.target = "cython"
    network, monitor, _ = in_brian2.build(episodes.play(session(rule, CLOSED_LOOP_SECONDS)))
    times, counts = [], [0]

    def read_spikes() -> None:
        counts.append(counts[-1] + len(monitor.variables["i"].get_value()[counts[-1] :]))
        times.append(time.perf_counter())

    network.add(b2.NetworkOperation(read_spikes, dt=10 * b2.ms))
    network.run(CLOSED_LOOP_SECONDS * b2.second)
    return 1 / np.diff(times[::100]).min()


def time_size(neurons: int) -> None:
    play(session("three-factor", 1, neurons=20))
    build_s, speed = play(session("three-factor", 20, neurons=neurons))
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    report(
        f"`spiking`, plastic, {neurons:,} neurons",
        f"{speed:,.1f} × real time; built in {build_s:.2f} s; {peak_mib:,.0f} MiB",
    )


def main() -> None:
    for neurons in SIZES:  # Each in a process of its own, for its peak of memory.
        subprocess.run([sys.executable, "-m", __spec__.name, str(neurons)], check=True)
    b2.prefs.core.default_float_dtype = np.float32
    for name, rule in RULES.items():
        ours, peer = beside_standalone(name, rule), closed_loop_speed(rule)
        report(
            f"`spiking`, {name}",
            f"{ours:,.0f} × real time",
            f"Brian2 in a closed loop: {peer:.1f} ×",
            f"{ours / peer:.0f} ×",
        )


if __name__ == "__main__":
    time_size(int(sys.argv[1])) if sys.argv[1:] else main()
