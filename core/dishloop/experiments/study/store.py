"""The database in a study's folder, which makes resuming possible."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.json import decode, encode
from msgspec.structs import replace

from dishloop.errors import DishloopError
from dishloop.experiments.study.folder import owning
from dishloop.experiments.study.outcomes import Outcome
from dishloop.experiments.study.plan import Arm, Study
from dishloop.experiments.study.sessions import Batch

DATABASE = "results.sqlite"
# Seeds are text because SQLite's integers stop at 2^63.
SCHEMA = """
PRAGMA cache_size = -256;
CREATE TABLE IF NOT EXISTS cultures (
    arm TEXT, seed TEXT, failed INTEGER, sessions INTEGER, outcomes BLOB, PRIMARY KEY (arm, seed)
)
"""


class OutcomeStore:
    """The outcomes so far. A batch is saved whole or not at all, whenever the process dies."""

    def __init__(self, database: sqlite3.Connection, study: Study) -> None:
        self._database = database
        self._study = study

    def add(self, batch: Batch, cultures: Sequence[list[Outcome]]) -> None:
        rows = [
            (
                batch.arm.key,
                str(seed),
                bool(outcomes[0].error),
                len(batch.arm.slots),
                encode(outcomes),
            )
            for seed, outcomes in zip(batch.seeds, cultures, strict=True)
        ]
        with self._database:
            self._database.executemany(
                "INSERT OR REPLACE INTO cultures VALUES (?, ?, ?, ?, ?)", rows
            )

    def count_finished(self) -> int:
        """Count the sessions that are done, and did not fail."""
        query = "SELECT total(sessions) FROM cultures WHERE NOT failed"
        return int(self._database.execute(query).fetchone()[0])

    def unfinished(self) -> Iterator[Batch]:
        """Go through what each arm has left to run. A culture that failed gets another try."""
        query = "SELECT 1 FROM cultures WHERE arm = ? AND seed = ? AND NOT failed"
        for arm in self._study.arms:
            seeds = [
                seed
                for seed in self._study.seeds
                if not self._database.execute(query, (arm.key, str(seed))).fetchone()
            ]
            yield Batch(arm, seeds)

    def outcomes(self, arm: Arm) -> Iterator[tuple[int, Outcome]]:
        """Go through an arm's sessions, once all have run, in the order of the study's seeds."""
        query = "SELECT failed, outcomes FROM cultures WHERE arm = ? AND seed = ?"
        for seed in self._study.seeds:
            failed, stored = self._database.execute(query, (arm.key, str(seed))).fetchone()
            outcomes = decode(stored, type=list[Outcome])
            if failed:
                outcomes = [replace(outcomes[0], day=day, session=n) for day, n in arm.slots]
            for outcome in outcomes:
                yield seed, outcome

    def holds_another_study(self) -> bool:
        """Say whether any finished session is one that this study does not ask for."""
        keys, seeds = {arm.key for arm in self._study.arms}, set(self._study.seeds)
        with closing(self._database.cursor()) as cursor:
            finished = cursor.execute("SELECT arm, seed FROM cultures WHERE NOT failed")
            return any(key not in keys or int(seed) not in seeds for key, seed in finished)


@contextmanager
def open_store(folder: Path, study: Study) -> Iterator[OutcomeStore]:
    """Take sole charge of `folder`, unless that would mix or replace other results."""
    path = folder / DATABASE
    try:
        with owning(folder, DATABASE), closing(sqlite3.connect(path)) as db:
            # Version 0.1 had a table of another name.
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_schema")}
            store = OutcomeStore(db, study)
            if "sessions" in tables or ("cultures" in tables and store.holds_another_study()):
                raise DishloopError(
                    f"{folder} holds results of a different study, or of another version of "
                    "dishloop or of a plug-in's code: choose another folder, or undo the change"
                )
            db.executescript(SCHEMA)
            yield store
    except sqlite3.DatabaseError as error:
        raise DishloopError(f"{path}: {error}") from error
