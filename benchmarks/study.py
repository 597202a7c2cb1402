"""How a study scales with workers, and the driver's memory as the sessions grow tenfold.

Each run is a new process, timed whole: start-up, the sessions, the tables and the report.
`python -m benchmarks.study 0.1` does a tenth of the work, to check that it runs.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dishloop
from benchmarks.timing import report

DRIVER = """
import json, resource, sys
from dishloop.experiments.study import run_study

result = run_study(json.loads(sys.argv[1]), sys.argv[2], workers=int(sys.argv[3]))
assert not result.failures, result.failures[0]
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def drive(study: dict[str, object], workers: int) -> tuple[float, float]:
    """Return a study's wall time in seconds, and its driver's peak memory in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [sys.executable, "-c", DRIVER, json.dumps(study), folder, str(workers)]
        peak_mib = float(subprocess.check_output(command))
        return time.perf_counter() - start, peak_mib


def short_sessions(count: int) -> dict[str, object]:
    return {"seeds": count, "controls": False, "settings": {"culture": "random", "seconds": 2}}


def main(scale: float = 1) -> None:
    # This also fills Numba's cache, so that neither timed run compiles.
    overhead_s, _ = drive({"seeds": 1, "settings": {"seconds": 1}}, workers=1)
    report("A study of one short session: start-up and report", f"{overhead_s:.1f} s")

    seeds = round(36 * scale)
    one_s, two_s = (drive({"seeds": seeds}, workers)[0] for workers in (1, 2))
    report(
        f"{seeds} default sessions and their {4 * seeds} controls",
        f"{two_s:.1f} s on two workers",
        f"{one_s:.1f} s on one",
        f"{one_s / two_s:.2f}×",
    )

    few, many = round(1000 * scale), round(10_000 * scale)
    (_, few_mib), (many_s, many_mib) = (drive(short_sessions(n), workers=2) for n in (few, many))
    report(
        f"The driver's peak memory, for {many:,} sessions of 2 s",
        f"{many_mib:.1f} MiB, in {many_s:.1f} s",
        f"{few_mib:.1f} MiB for {few:,}",
        f"{(many_mib - few_mib) * 2**20 / (many - few):+.0f} bytes a session",
    )
    time_recordings(round(20 * scale))


def time_recordings(cultures: int) -> None:
    """A resting baseline is the worst case: then every frame is read for its events."""
    rest = {"phases": [{"seconds": 300, "condition": "rest"}, {"seconds": 900}]}
    for name, settings in (("20 minutes", {}), ("20 minutes with a baseline", rest)):
        with tempfile.TemporaryDirectory() as folder:
            for seed in range(cultures):
                changes = {"seed": seed, "condition": ("stimulus", "random-feedback")[seed % 2]}
                dishloop.run(settings | changes, record=Path(folder, f"{seed}.dishloop"))
            start = time.perf_counter()
            command = [sys.executable, "-m", "dishloop_clients.cli", "study", folder]
            subprocess.check_output([*command, "--out", f"{folder}/out"])
            report(
                f"A study of {cultures} recordings of {name}",
                f"{time.perf_counter() - start:.1f} s",
            )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
