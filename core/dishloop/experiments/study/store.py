"""A study's folder, and the database in it that makes resuming possible."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO

import filelock
import msgspec

from dishloop._support.files import drafting
from dishloop.errors import DishloopError
from dishloop.experiments.study.plan import Arm, Study
from dishloop.experiments.study.sessions import Batch, Outcome

DATABASE = "results.sqlite"
OUTPUTS = ("sessions.csv", "controls.csv", "effects.csv", "claims.csv", "report.html")
# Seeds are text because SQLite's integers stop at 2^63.
SCHEMA = """
PRAGMA cache_size = -256;
CREATE TABLE IF NOT EXISTS sessions (
    arm TEXT, seed TEXT, failed INTEGER, outcome TEXT, PRIMARY KEY (arm, seed)
)
"""


class OutcomeStore:
    """The outcomes so far. A batch is saved whole or not at all, whenever the process dies."""

    def __init__(self, database: sqlite3.Connection, study: Study) -> None:
        self._database = database
        self._study = study

    def add(self, batch: Batch, outcomes: Sequence[Outcome]) -> None:
        rows = [
            (batch.arm.key, str(seed), bool(outcome.error), msgspec.json.encode(outcome).decode())
            for seed, outcome in zip(batch.seeds, outcomes, strict=True)
        ]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?)", rows)

    def count_finished(self) -> int:
        return int(
            self._database.execute("SELECT count(*) FROM sessions WHERE NOT failed").fetchone()[0]
        )

    def unfinished(self) -> Iterator[Batch]:
        """Go through what each arm has left to run. A session that failed gets another try."""
        query = "SELECT 1 FROM sessions WHERE arm = ? AND seed = ? AND NOT failed"
        for arm in self._study.arms:
            seeds = [
                seed
                for seed in self._study.seeds
                if not self._database.execute(query, (arm.key, str(seed))).fetchone()
            ]
            yield Batch(arm, seeds)

    def outcomes(self, arm: Arm) -> Iterator[tuple[int, Outcome]]:
        """Go through an arm's sessions, once all have run, in the order of the study's seeds."""
        query = "SELECT outcome FROM sessions WHERE arm = ? AND seed = ?"
        for seed in self._study.seeds:
            (outcome,) = self._database.execute(query, (arm.key, str(seed))).fetchone()
            yield seed, msgspec.json.decode(outcome, type=Outcome)

    def holds_another_study(self) -> bool:
        """Say whether any finished session is one that this study does not ask for."""
        keys, seeds = {arm.key for arm in self._study.arms}, set(self._study.seeds)
        with closing(self._database.cursor()) as cursor:
            finished = cursor.execute("SELECT arm, seed FROM sessions WHERE NOT failed")
            return any(key not in keys or int(seed) not in seeds for key, seed in finished)


@contextmanager
def open_store(folder: Path, study: Study) -> Iterator[OutcomeStore]:
    """Take sole charge of `folder`, unless that would mix or replace other results."""
    path = folder / DATABASE
    if folder.exists() and not folder.is_dir():
        raise DishloopError(f"{folder} is a file, but results need a folder")
    if not path.exists() and (taken := [name for name in OUTPUTS if (folder / name).exists()]):
        raise DishloopError(f"{folder} already has a {taken[0]}: choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(folder / ".lock", timeout=0), closing(sqlite3.connect(path)) as db:
            db.executescript(SCHEMA)
            store = OutcomeStore(db, study)
            if store.holds_another_study():
                raise DishloopError(
                    f"{folder} holds results of a different study, or of another version of "
                    "dishloop or of a plug-in's code: choose another folder, or undo the change"
                )
            yield store
    except filelock.Timeout:
        raise DishloopError(f"another study is running in {folder}") from None
    except sqlite3.DatabaseError as error:
        raise DishloopError(f"{path}: {error}") from error


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a text file that appears only once it is whole."""
    with drafting(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file
