"""Time whole sessions in process, beside cl-sdk's accelerated loop: `python -m benchmarks.session`.

Ours has a game, a dish and a culture, and the peer has none of them. It is timed twice: idle, and
with about as many spikes and pulses as our default session has.
DISHLOOP_CL_PYTHON names an interpreter that has cl-sdk. Without one, only our times are printed.
"""

import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

import dishloop
from benchmarks.timing import best_seconds, report

EXAMPLE = Path(__file__).parents[1] / "examples" / "task_plugin" / "dishloop_reach.py"
PEER_TICKS = (1000, 16_000)
PEER_SOURCES = {"Firing": "cl-sdk with like traffic", "Idle": "cl-sdk idle"}
SESSIONS = {
    "`intentional`": {},
    "`sentient`": {"culture": "sentient"},
    "`reactive`": {"culture": "reactive"},
    "`spontaneous`": {"culture": "spontaneous"},
    "`random`": {"culture": "random"},
    "`parked`": {"culture": "parked"},
    "`intentional`, 16 sensory electrodes": {"array": {"sensory_count": 16}},
    "`intentional`, 1,024 channels": {"rig": "maxone"},
    "`intentional`, a curriculum": {
        "phases": [{"seconds": 400, "court": {"paddle_px": size}} for size in (400, 300, 200)]
    },
    "`intentional`, a population code": {"task": {"code": "population"}},
    "`cartpole`, `intentional`": {"task": "cartpole"},
    "`organoid`, `intentional`": {"preset": "organoid"},
    "`gym` CartPole-v1, `intentional`": {"task": "gym"},
    "`respond`, `spontaneous`": {
        "task": {"kind": "respond", "rest_s": 0},
        "culture": "spontaneous",
    },
    "`sweep`, `spontaneous`": {"task": {"kind": "sweep", "repeats": 30}, "culture": "spontaneous"},
    "the example plug-in, `intentional`": {"task": f"{EXAMPLE}:Reach"},
}


def children_seconds() -> float:
    """Return the CPU time of ended child processes. cl-sdk's simulator runs in one of its own."""
    times = os.times()
    return times.children_user + times.children_system


def peer_speed(python: str, source: str) -> float:
    """Return cl-sdk's simulated seconds a CPU second. Two lengths of run cancel its start-up."""

    def cpu_seconds(ticks: int) -> float:
        command = [Path(python).absolute(), "-m", "benchmarks.session_cl_sdk", source, str(ticks)]
        start = children_seconds()
        subprocess.run(command, cwd=Path(__file__).parents[1], check=True, capture_output=True)
        return children_seconds() - start

    short, long = (min(cpu_seconds(ticks) for _ in range(2)) for ticks in PEER_TICKS)
    return (PEER_TICKS[1] - PEER_TICKS[0]) / 100 / (long - short)


def main() -> None:
    python = shutil.which(os.environ.get("DISHLOOP_CL_PYTHON", ".venv-cl1/bin/python"))
    peers = {name: peer_speed(python, source) for source, name in PEER_SOURCES.items() if python}
    for work, settings in SESSIONS.items():
        run = partial(dishloop.run, settings | {"seed": 7, "seconds": 1200})
        speed = 1200 / best_seconds(run, repeats=2)
        report(
            f"20 minutes in process: {work}",
            f"{speed:,.0f} × real time",
            "; ".join(f"{name}: {peer:,.0f} ×" for name, peer in peers.items()),
            "; ".join(f"{speed / peer:.1f} ×" for peer in peers.values()),
        )


if __name__ == "__main__":
    main()
