"""Running the real `dishloop study`, and real Dask clusters, in a folder of their own."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from dishloop.experiments.study import run_study
from tests.studies.in_process import fill

DISHLOOP = [sys.executable, "-m", "dishloop_clients.cli"]
DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


class Bench(ExitStack):
    """A study of the `fragile` plug-in. Every process that it starts is ended on exit."""

    def __init__(self, folder, seeds, hang_s=60, **culture):
        super().__init__()
        self.folder, self.log = folder, folder / "starts.log"
        self.log.touch()
        plug_in = folder / "site" / "fragile-1.dist-info"
        plug_in.mkdir(parents=True)
        (plug_in / "METADATA").write_text("Metadata-Version: 2.1\nName: fragile\nVersion: 1\n")
        (plug_in / "entry_points.txt").write_text(
            "[dishloop.cultures]\nfragile = fragile:FragileCulture\n"
        )
        shutil.copy(Path(__file__).with_name("fragile.py"), plug_in.parent)
        paths = [str(plug_in.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        culture |= {"kind": "fragile", "log": str(self.log)}
        settings = {"preset": "paper-easy", "seconds": 30, "culture": culture}
        settings["condition"] = "no-feedback"  # So that no control starts the plug-in again.
        self.study = {"seeds": seeds, "hang_s": hang_s, "settings": settings}
        (folder / "study.json").write_text(json.dumps(self.study))

    def starts(self):
        """List the (seed, process id) of each session that has begun."""
        return [tuple(map(int, line.split())) for line in self.log.read_text().splitlines()]

    def spawn(self, command, cwd, **streams):
        cwd.mkdir(exist_ok=True)
        process = subprocess.Popen(
            command, cwd=cwd, env=self.env, text=True, start_new_session=True, **streams
        )
        self.enter_context(process)
        self.callback(_end, psutil.Process(process.pid))
        return process

    def start(self, *flags, out="out"):
        command = [*DISHLOOP, "study", "study.json", "--out", out, *flags]
        return self.spawn(command, self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def run(self, *flags, out="out"):
        return finish(self.start(*flags, out=out))

    def tables(self, out="out"):
        return {path.name: path.read_bytes() for path in (self.folder / out).glob("*.csv")}

    def expected_tables(self):
        """Run the same sessions in this process, undisturbed: the plug-in plays as `random`."""
        study = self.study | {"settings": self.study["settings"] | {"culture": "random"}}
        fill(self.folder / "expected", study)
        run_study(study, self.folder / "expected")
        return self.tables("expected")

    def cluster(self, workers):
        """Start a scheduler, and workers that nothing restarts. Give the address and them."""
        contact = self.folder / "scheduler.json"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [*DASK, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", str(contact)]
        processes = [self.spawn(command, self.folder / "scheduler", **quiet)]
        wait_until(lambda: contact.exists() and contact.read_text().endswith("\n}"))
        address = json.loads(contact.read_text())["address"]
        command = [*DASK, "worker", address, *LOOPBACK, "--nthreads", "1", "--no-nanny"]
        for number in range(workers):
            processes.append(self.spawn(command, self.folder / f"worker-{number}", **quiet))
        return address, processes


def finish(process):
    stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def _end(process):
    with suppress(psutil.NoSuchProcess):
        for each in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
