"""Time `intentional` on each kind of code, beside a default session of the released 0.1.0.

`python -m benchmarks.codes` needs the repository's history. Each time includes its game's.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import dishloop
from benchmarks.timing import best_seconds, report
from tests.cultures import codes

RELEASE = "9987687"
ROUNDS = 7
# It plays one session for each line of its input, so that the two take turns on a noisy machine.
RELEASED = """
import sys, time, dishloop
for line in sys.stdin:
    start = time.process_time()
    dishloop.run({"seed": 7})
    print(time.process_time() - start, flush=True)
"""


def main() -> None:
    runs = {"a default session": partial(dishloop.run, {"seed": 7})}
    runs |= {name: partial(codes.session, name, seed=7) for name in codes.KINDS}
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(
            ["git", "archive", RELEASE], cwd=Path(__file__).parents[1]
        )
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        with subprocess.Popen(
            [sys.executable, "-c", RELEASED],
            env=os.environ | {"PYTHONPATH": f"{folder}/core"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as released:
            for name, run in runs.items():
                ours, theirs = [], []
                for _ in range(ROUNDS):
                    print(file=released.stdin, flush=True)
                    theirs.append(float(released.stdout.readline()))
                    ours.append(best_seconds(run, repeats=1))
                report(
                    f"20 minutes of `intentional`: {name}",
                    f"{1200 / min(ours):,.0f} × real time",
                    f"a default session of 0.1.0: {1200 / min(theirs):,.0f} ×",
                    f"{min(theirs) / min(ours):.2f} ×",
                )


if __name__ == "__main__":
    main()
