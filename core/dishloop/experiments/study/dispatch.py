"""Feeding sessions to Dask a few at a time, so that the driver's memory stays flat."""

import queue
import secrets
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from itertools import count, islice

from distributed import Client, Future, KilledWorker

from dishloop._support.version import __version__
from dishloop.errors import DishloopError
from dishloop.experiments.study.outcomes import Outcome
from dishloop.experiments.study.sessions import Batch, one_line, run_batch

BATCH_S = 0.25
MAX_BATCH = 50
POLL_S = 2
FETCH_S = 10
PATIENCE_S = 60
KILLED = Outcome(
    error="its worker died each time that it ran: a crash, a hang, or too little memory"
)
KEPT = "what has finished is kept, so run the same command to go on"


class Dispatcher:
    """Runs sessions on a cluster, whose workers may come and go."""

    def __init__(self, client: Client, hang_s: float) -> None:
        self._client, self._hang_s = client, hang_s
        # Keys that share their first part are one task group, which is all that Dask remembers.
        name = f"sessions-{secrets.token_hex(8)}"
        self._keys = ((name, number) for number in count())
        self._culture_s: dict[str, float] = {}
        self._threads = 0
        self._polled_at = self._staffed_at = time.monotonic()

    def run(self, work: Iterable[Batch]) -> Iterator[tuple[Batch, list[list[Outcome]]]]:
        """Yield outcomes as they come, until every culture in `work` has them."""
        suspects: list[Batch] = []
        try:
            self._poll()
            for batch, outcomes in self._stream(self._split(work), alone=False):
                if outcomes is None:
                    suspects += [Batch(batch.arm, [seed]) for seed in batch.seeds]
                else:
                    yield batch, outcomes
            # Dask blames a death on all that the worker held. Run alone, only the culprit fails.
            for batch, outcomes in self._stream(iter(suspects), alone=True):
                yield batch, outcomes or [[KILLED]]
        except (CancelledError, OSError) as error:
            raise DishloopError(f"the connection to the cluster was lost; {KEPT}") from error

    def _split(self, work: Iterable[Batch]) -> Iterator[Batch]:
        """Size each batch by its arm's pace so far: long enough to hide Dask's cost for a task."""
        for arm, seeds in work:
            start = 0
            while start < len(seeds):
                culture_s = max(self._culture_s.get(arm.key, BATCH_S), BATCH_S / MAX_BATCH)
                size = max(1, int(BATCH_S / culture_s))
                yield Batch(arm, seeds[start : start + size])
                start += size

    def _stream(
        self, batches: Iterator[Batch], alone: bool
    ) -> Iterator[tuple[Batch, list[list[Outcome]] | None]]:
        running: dict[Future, Batch] = {}
        done: queue.SimpleQueue[Future] = queue.SimpleQueue()
        while True:
            if time.monotonic() > self._polled_at + POLL_S:
                self._poll()
            room = (1 if alone else 2 * self._threads + 1) - len(running)
            for batch in islice(batches, max(room, 0)):
                future = self._client.submit(
                    run_batch, batch, __version__, self._hang_s, key=next(self._keys)
                )
                future.add_done_callback(done.put)
                running[future] = batch
            if not running:
                return
            try:
                future = done.get(timeout=POLL_S)
                outcomes = self._collect(future, running[future])
            except queue.Empty:
                continue
            except TimeoutError:
                # The result died with its worker, and Dask is making it again.
                future.add_done_callback(done.put)
                continue
            yield running.pop(future), outcomes
            future.release()

    def _collect(self, future: Future, batch: Batch) -> list[list[Outcome]] | None:
        """Fetch a batch's outcomes, or return None if workers kept dying under it."""
        outcomes: list[list[Outcome]]
        try:
            outcomes, seconds = future.result(timeout=FETCH_S)
        except KilledWorker:
            return None
        except CancelledError, OSError:
            raise
        except Exception as error:
            raise DishloopError(
                f"the cluster cannot run sessions ({one_line(error)}): "
                f"its scheduler and workers all need dishloop {__version__}"
            ) from error
        self._culture_s[batch.arm.key] = seconds / len(outcomes)
        return outcomes

    def _poll(self) -> None:
        """Follow the cluster's size, and don't wait for ever on one that has no workers."""
        if self._client.status != "running":
            raise ConnectionError
        self._threads = sum(self._client.nthreads(callback_timeout=PATIENCE_S).values())
        self._polled_at = time.monotonic()
        if self._threads:
            self._staffed_at = self._polled_at
        elif self._polled_at > self._staffed_at + PATIENCE_S:
            raise DishloopError(f"the scheduler has had no workers for {PATIENCE_S} s; {KEPT}")
