"""A real server process, for tests and benchmarks."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dishloop.recording import SUFFIX, open_recording
from dishloop_clients.api import Client

DISHLOOP = [sys.executable, "-m", "dishloop_clients.cli"]


@dataclass
class Served:
    url: str
    client: Client
    data: Path
    process: subprocess.Popen
    log: Path

    def link(self, id, name):
        return f"ws{self.url.removeprefix('http')}/v1/sessions/{id}/{name}"

    def recording(self, id):
        return open_recording(self.data / "sessions" / f"{id}{SUFFIX}")

    def wait_for(self, id, *states, timeout_s=120):
        """Return the session's document once it is in one of `states`."""
        return eventually(
            lambda: (document := self.client.get(id)).state in states and document, timeout_s
        )


def eventually(check, timeout_s=60):
    """Return the first true result of `check`."""
    deadline = time.monotonic() + timeout_s
    while not (result := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


@contextmanager
def serve(data, *flags, env=None, command="serve", program=DISHLOOP, **popen):
    """Start `dishloop serve` on a free port, unless `flags` name one."""
    data, env = Path(data), env or {}
    data.mkdir(parents=True, exist_ok=True)
    log = data / f"server-{time.monotonic_ns()}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*program, command, "--port", "0", "--data", data, *flags],
            stdout=output,
            stderr=output,
            env=os.environ | env,
            **popen,
        )

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"dishloop is at (\S+:\d+)/", log.read_text())

    try:
        url = eventually(address, 170)[1]
        with Client(url, env.get("DISHLOOP_TOKEN")) as client:
            yield Served(url, client, data, process, log)
    finally:
        process.terminate()
        try:
            process.wait(30)
        finally:
            process.kill()
