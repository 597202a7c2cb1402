"""How many hosted real-time sessions one core carries, learning and recording.

A window is late if it closes over 10 ms after it was due. An idle timer on the same kind of event
loop, on the other core and over the same seconds, shows what the machine alone does to a timer.
"""

import asyncio
import math
import os
import sys
import tempfile
import time

import httpx
import psutil
import uvloop

from benchmarks.timing import report
from tests.serving import serve

WINDOW_S, SECONDS = 0.01, 20


async def idle_late_share():
    start, ticks, late = time.monotonic(), round(SECONDS / WINDOW_S), 0
    for tick in range(1, ticks + 1):
        due = start + tick * WINDOW_S
        await asyncio.sleep(math.ceil((due - time.monotonic()) * 1000) / 1000)
        late += time.monotonic() - due > WINDOW_S
    return late / ticks


def totals(server):
    lines = httpx.get(f"{server.url}/metrics").text.splitlines()
    values = dict(line.split() for line in lines if line.startswith("dishloop_"))
    return [float(values[f"dishloop_{name}_total"]) for name in ("windows", "late_windows")]


def measure(count):
    core = {min(os.sched_getaffinity(0))}
    with (
        tempfile.TemporaryDirectory() as data,
        serve(data, preexec_fn=lambda: os.sched_setaffinity(0, core)) as server,
    ):
        for seed in range(count):
            server.client.start({"seed": seed})
        process = psutil.Process(server.process.pid)
        time.sleep(1)
        before, _ = totals(server), process.cpu_percent()
        idle = uvloop.run(idle_late_share())
        busy, after = process.cpu_percent(), totals(server)
    windows, late = after[0] - before[0], after[1] - before[1]
    report(
        f"{count} hosted real-time sessions on one core",
        f"{late / windows:.3%} late, {windows / count / SECONDS:.0f} windows/s, {busy:.0f}% CPU",
        f"idle timer {idle:.3%} late",
        f"{(late / windows - idle) * 100:+.3f} points",
    )


def beside_a_large_culture():
    """Time one session alone, and then while 100,000 neurons are built, run and saved."""
    with tempfile.TemporaryDirectory() as data, serve(data) as server:
        results = []
        for neighbour in (None, {"kind": "spiking", "neurons": 100_000}):
            id = server.client.start({"seed": 0, "seconds": SECONDS}).id
            if neighbour:
                server.client.start({"culture": neighbour, "seconds": 30, "clock": "lockstep"})
            time.sleep(SECONDS / 2)
            document = server.wait_for(id, "finished")
            late = document.timing.late_windows / document.windows
            results.append(f"{late:.2%} late, by at most {document.timing.latency_ms.max:.0f} ms")
    report("A real-time session beside 100,000 neurons", results[1], f"alone: {results[0]}")


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (100, 150, 200)):
        measure(count)
    beside_a_large_culture()
