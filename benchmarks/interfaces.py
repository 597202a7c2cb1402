"""The same work through each interface that users call: Python, the command line and REST."""

import statistics
import subprocess
import tempfile
import time

import httpx

import dishloop
from benchmarks.timing import report
from dishloop_clients import remote_task
from tests.serving import DISHLOOP, serve


def seconds(work, repeats=1):
    """Return the median wall time, since most of this work is in other processes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*words):
    return lambda: subprocess.run([*DISHLOOP, *map(str, words)], check=True, capture_output=True)


def whole_session(server, channels):
    settings = {"seed": 5, "clock": "lockstep", "array": {"channels": channels}}
    start, ids = server.client.start, []

    def hosted():
        ids.append(start(settings).id)
        server.wait_for(ids[0], "finished")

    def remote():
        remote_task.play(server.client.session_url(start(settings | {"game": "remote"}).id))

    in_process = seconds(lambda: dishloop.run(settings))
    for name, taken in {
        "`dishloop.run`": in_process,
        "`dishloop run`": seconds(
            command("run", "--seed", 5, "--set", f"array.channels={channels}")
        ),
        "hosted, recorded": seconds(hosted),
        "reference client, recorded": seconds(remote),
    }.items():
        work = f"20 minutes, {channels} channels: {name}"
        report(
            work,
            f"{taken:.1f} s, {1200 / taken:.0f}× real time",
            "`dishloop.run`",
            f"{taken / in_process:.1f}×",
        )
    return ids[0]


def rest(server, http, id, channels):
    health = seconds(lambda: http.get("/health"), 50)
    waiting = {"game": "remote", "array": {"channels": channels}}
    for name, work, repeats in [
        ("start a session", lambda: http.post("/v1/sessions", json=waiting), 50),
        ("get a stored session", lambda: http.get(f"/v1/sessions/{id}"), 50),
        ("list 50 sessions", lambda: http.get("/v1/sessions?limit=50"), 5),
        ("read 500 frames", lambda: http.get(f"/v1/sessions/{id}/frames?start=90000"), 10),
        ("report of 20 minutes", lambda: http.get(f"/v1/sessions/{id}/report"), 1),
        ("NWB of 20 minutes", lambda: http.get(f"/v1/sessions/{id}/nwb"), 1),
    ]:
        taken = seconds(lambda work=work: work().raise_for_status(), repeats)
        report(
            f"REST, {channels} channels: {name}",
            f"{taken * 1000:,.1f} ms",
            f"`/health` {health * 1000:.1f} ms",
        )


def main():
    dishloop.run({"seconds": 10})
    with (
        tempfile.TemporaryDirectory() as data,
        serve(data) as server,
        httpx.Client(base_url=server.url, timeout=600) as http,
    ):
        for channels in (64, 1024):
            rest(server, http, whole_session(server, channels), channels)
        for name, work, repeats in [
            ("--help", command("--help"), 5),
            ("sessions list", command("sessions", "list", "--url", server.url), 3),
            ("run --seconds 1", command("run", "--seconds", 1), 3),
            ("paper", command("paper", "--out", f"{data}/paper"), 1),
        ]:
            report(f"`dishloop {name}`", f"{seconds(work, repeats):.2f} s")


if __name__ == "__main__":
    main()
