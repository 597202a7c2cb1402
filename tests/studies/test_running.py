"""The real command, with real worker processes and clusters."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing, suppress

import psutil
import pytest

from dishloop import DishloopError
from dishloop.experiments.study import cluster, dispatch, run_study
from tests.studies.bench import Bench, finish, read_rows, wait_until
from tests.studies.in_process import fill

VERIFY = [pytest.mark.verify, pytest.mark.timeout(900)]
TINY = {"seeds": 2, "settings": {"culture": "random", "seconds": 1}}


@pytest.mark.parametrize("seeds", [10, pytest.param(80, marks=VERIFY)])
def test_two_workers_and_a_cluster_give_the_same_rows_even_if_a_worker_is_killed(seeds, tmp_path):
    with Bench(tmp_path, seeds, pause_s=0.3) as bench:
        address, (_, *workers) = bench.cluster(workers=2)
        study = bench.start("--scheduler", address, out="cluster")
        wait_until(lambda: len(bench.starts()) >= seeds // 3)
        next(worker for worker in workers if worker.pid == bench.starts()[-1][1]).kill()
        assert finish(study).returncode == 0

        bench.log.write_text("")
        study = bench.start("--workers", "2", out="two")
        wait_until(lambda: len(bench.starts()) >= seeds // 3)
        family = {child.pid: child for child in psutil.Process(study.pid).children()}
        ports = [
            connection.laddr.ip
            for process in [psutil.Process(study.pid), *family.values()]
            for connection in process.net_connections()
            if connection.status == "LISTEN"
        ]
        assert set(ports) == {"127.0.0.1"}
        family[bench.starts()[-1][1]].kill()
        result = finish(study)
        assert (result.returncode, result.stderr) == (0, "")

        assert bench.tables("two") == bench.tables("cluster") == bench.expected_tables()
        rows = read_rows(tmp_path / "two" / "sessions.csv")
        assert [int(row["seed"]) for row in rows] == list(range(seeds))
        assert len({row["all_hits"] for row in rows}) > 1


@pytest.mark.parametrize("rounds", [1, pytest.param(4, marks=VERIFY)])
def test_one_worker_gives_the_same_rows_and_redoes_none_after_ctrl_c_and_sigkill(rounds, tmp_path):
    stops = [signal.SIGINT, signal.SIGKILL] * rounds
    seeds = 5 * len(stops) + 2
    with Bench(tmp_path, seeds, pause_s=0.3) as bench:
        for stop in stops:
            enough = len(bench.starts()) + 4
            study = bench.start("--workers", "1")
            wait_until(lambda enough=enough: len(bench.starts()) >= enough)
            worker = psutil.Process(bench.starts()[-1][1])
            if stop == signal.SIGINT:
                os.killpg(study.pid, stop)
                result = finish(study)
                assert (result.returncode, result.stderr.count("\n")) == (130, 1), result.stderr
            else:
                study.kill()
                finish(study)
            assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
            assert not bench.tables()
        assert bench.run("--workers", "1").returncode == 0
        starts = Counter(seed for seed, _ in bench.starts())
        assert sorted(starts) == list(range(seeds))
        # Only a session under way, or one whose result was on its way, may have run twice.
        assert starts.total() - seeds <= 2 * len(stops)
        assert bench.tables() == bench.expected_tables()


def test_failed_sessions_are_reported_alone_and_retried(tmp_path):
    with Bench(tmp_path, 12, raises=[2], kills=[7]) as bench:
        study = bench.start("--workers", "1")
        wait_until(bench.starts)
        with pytest.raises(DishloopError, match="another study is running"):
            run_study(TINY, tmp_path / "out")
        result = finish(study)
        assert result.returncode == 1
        assert result.stderr.count("\n") == 3, result.stderr
        assert "seed 2: RuntimeError: <b>dried out</b>" in result.stderr
        rows = read_rows(tmp_path / "out" / "sessions.csv")
        assert [row["seed"] for row in rows if row["error"]] == ["2", "7"]
        assert all(bool(row["all_hits"]) != bool(row["error"]) for row in rows)
        assert "worker died" in rows[7]["error"]
        assert "&lt;b&gt;dried out" in (tmp_path / "out" / "report.html").read_text("utf-8")

        (tmp_path / "mended").touch()
        bench.log.write_text("")
        # The retry is a plain script: one with no `__main__` guard must work.
        (tmp_path / "script.py").write_text(
            "import dishloop.experiments.study as study\n"
            "print(study.run_study('study.json', 'out', workers=1).failures)"
        )
        result = finish(
            bench.spawn([sys.executable, "script.py"], tmp_path, stdout=subprocess.PIPE)
        )
        assert result.stdout == "[]\n"
        assert sorted(seed for seed, _ in bench.starts()) == [2, 7]


@pytest.mark.parametrize(
    "address", ["tcp://127.0.0.1:{}", "127.0.0.1:port", "nope://127.0.0.1:{}", ""]
)
def test_a_scheduler_that_is_down_is_one_line(address, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.3)
    with socket.socket() as unused, pytest.raises(DishloopError, match="no Dask scheduler answers"):
        unused.bind(("127.0.0.1", 0))
        run_study(TINY, tmp_path, scheduler=address.format(unused.getsockname()[1]))


def test_a_cluster_without_workers_is_not_awaited_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "PATIENCE_S", 1)
    with Bench(tmp_path, 1) as bench, pytest.raises(DishloopError, match="no workers"):
        run_study(TINY, tmp_path / "out", scheduler=bench.cluster(workers=0)[0])


@pytest.mark.verify
@pytest.mark.timeout(300)
def test_a_scheduler_that_dies_is_one_line_and_loses_nothing(tmp_path):
    with Bench(tmp_path, 20, pause_s=0.3) as bench:
        address, (scheduler, _) = bench.cluster(workers=1)
        study = bench.start("--scheduler", address)
        wait_until(lambda: len(bench.starts()) >= 8)
        scheduler.kill()
        result = finish(study)
        assert result.returncode and result.stderr.count("\n") == 1, result.stderr
        assert "connection to the cluster was lost" in result.stderr
        assert bench.run().returncode == 0
        assert len(bench.starts()) <= 20 + 3


@pytest.mark.verify
def test_ctrl_c_while_the_workers_start_is_one_line(tmp_path):
    with Bench(tmp_path, 100, pause_s=1) as bench:
        study = bench.start("--workers", "2")
        wait_until(lambda: len(psutil.Process(study.pid).children()) >= 2)
        os.killpg(study.pid, signal.SIGINT)
        result = finish(study)
        assert (result.returncode, result.stderr.count("\n")) == (130, 1), result.stderr


@pytest.mark.parametrize("gil", [[], pytest.param([4], marks=VERIFY)])
def test_a_session_that_hangs_fails_alone(tmp_path, gil):
    with Bench(tmp_path, 6, hang_s=2, sleeps=[1], spins=[2], holds_the_gil=gil) as bench:
        assert bench.run("--workers", "1").returncode == 1
    errors = [row["error"] for row in read_rows(tmp_path / "out" / "sessions.csv")]
    assert [seed for seed, error in enumerate(errors) if error] == [1, 2, *gil]
    assert errors[1] == errors[2] == "its culture or task hung: no window was done in hang_s, 2 s"


def test_rows_of_a_plug_in_that_has_been_edited_are_never_reused(tmp_path):
    with Bench(tmp_path, 1) as bench:
        plug_in, helper = tmp_path / "site" / "fragile.py", tmp_path / "site" / "helper.py"
        plug_in.write_text(f"{plug_in.read_text()}\nfrom helper import GAIN\n")
        helper.write_text("GAIN = 1\n")
        assert bench.run("--workers", "1").returncode == 0
        for file in (plug_in, helper):
            code = file.read_text()
            file.write_text(f"{code}GAIN = 20\n")
            assert "or of a plug-in's code" in bench.run().stderr
            file.write_text(code)
        assert "0 run, 3 already done" in bench.run().stdout


OLD_SCHEDULER = """
import asyncio, distributed

class Old(distributed.Scheduler):
    def identity(self):  # As in Dask 2025.1, before it took any argument.
        return super().identity()

    def versions(self, *_):
        return {"packages": {"distributed": "2025.1.0"}}

async def main():
    async with Old(host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler:
        scheduler.handlers["versions"] = scheduler.versions
        print(scheduler.address, flush=True)
        await scheduler.finished()

asyncio.run(main())
"""


def test_a_scheduler_of_another_version_is_named_as_that(tmp_path):
    with Bench(tmp_path, 1) as bench, pytest.raises(DishloopError, match=r"runs Dask 2025\.1\.0"):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        scheduler = bench.spawn([sys.executable, "-c", OLD_SCHEDULER], tmp_path, **streams)
        run_study(TINY, tmp_path / "out", scheduler=scheduler.stdout.readline().strip())


@pytest.mark.parametrize(
    ("cultures", "days", "seconds"), [(4, 2, 20), pytest.param(20, 5, 120, marks=VERIFY)]
)
def test_a_schedule_resumes_after_a_kill_and_gives_the_same_rows_on_a_cluster(
    cultures, days, seconds, tmp_path
):
    schedule = {"days": days, "sessions_a_day": 3}
    settings = {"culture": "human-fitted", "seconds": seconds}
    table = {"seeds": cultures, "settings": settings, "schedule": schedule}

    def finished():
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(stored, uri=True)) as db:
            return db.execute("SELECT count(*) FROM cultures").fetchone()[0]

    stored = f"file:{tmp_path / 'out' / 'results.sqlite'}?mode=ro"
    with Bench(tmp_path, 1) as bench:
        (tmp_path / "study.json").write_text(json.dumps(table))
        study = bench.start("--workers", "1")
        wait_until(lambda: (finished() or 0) >= cultures // 2)
        study.kill()
        finish(study)
        done, total = finished() * days * 3, 5 * cultures * days * 3
        assert done < total
        address, _ = bench.cluster(workers=2)
        assert f"{total - done:,} run, {done:,} already" in bench.run("--scheduler", address).stdout
        fill(tmp_path / "expected", table)
        run_study(table, tmp_path / "expected")
        assert bench.tables() == bench.tables("expected")
    assert len(read_rows(tmp_path / "out" / "sessions.csv")) == cultures * days * 3
