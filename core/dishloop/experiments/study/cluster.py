"""Getting a Dask client: on processes of our own, or on a cluster that is already up."""

import asyncio
import logging
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker

import dask.config
import distributed
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security, rpc

from dishloop.errors import DishloopError

CONNECT_S = 5
MAX_WORKERS = max(16, 4 * CPU_COUNT)
SILENT = logging.CRITICAL + 1
LOGGERS = ("distributed", "distributed.client", "tornado.application")

LOCAL_CONFIG = {
    # Diagnostics that would take time from the sessions, or grow with their number.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.low-level-log-length": 10,
    "distributed.admin.system-monitor.log-length": 10,
    "distributed.diagnostics.computations.max-history": 1,
    # Dask always opens an HTTP port. With no routes, it serves nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.allowed-failures": 1,
    # A long call into compiled code holds back heartbeats, and a local death is seen without them.
    "distributed.scheduler.worker-ttl": None,
}


class _TidyClient(Client):  # type: ignore[misc]
    """Closes at once if it cannot connect. Left to the garbage collector, that can deadlock."""

    def start(self, **options: object) -> None:
        try:
            super().start(**options)
        except BaseException:
            self.close()
            raise


def count_workers(workers: int | None, scheduler: str | None) -> int:
    """Check the choice of where to run, and return how many local processes it allows."""
    if workers is not None and scheduler is not None:
        raise DishloopError("give workers or a scheduler, not both: a cluster has its own workers")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise DishloopError(f"workers must be from 1 to {MAX_WORKERS} here, not {workers}")
    return workers or int(CPU_COUNT)


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    """Start single-threaded worker processes, which only this process can command."""
    with (
        _without_logs(),
        _without_rerunning_main(),
        dask.config.set(LOCAL_CONFIG),
        ExitStack() as started,
    ):
        # Ctrl-C waits for this thread, because Dask cannot close a cluster that is half started.
        with ThreadPoolExecutor(1, initializer=_block_ctrl_c) as starter:
            client = starter.submit(_start, workers, started).result()
        yield client


def _start(workers: int, started: ExitStack) -> Client:
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        # Dask runs any code that reaches it, and other accounts can reach loopback.
        security=True,
        silence_logs=SILENT,
    )
    started.callback(cluster.close)
    client = Client(cluster, set_as_default=False)
    started.callback(client.close)
    return client


def _block_ctrl_c() -> None:
    """Keep Ctrl-C from this thread and the workers that it starts: the driver stops those."""
    if sys.platform != "win32":
        # Starting the tracker later would unblock the signal.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


@contextmanager
def remote_client(address: str) -> Iterator[Client]:
    """Connect to a scheduler. Results come through it, so its workers may be out of our reach."""
    with _without_logs():
        try:
            client = _TidyClient(
                address, timeout=CONNECT_S, set_as_default=False, direct_to_workers=False
            )
        except Exception as error:
            theirs = None if isinstance(error, OSError) else _version_at(address)
            if theirs is None:
                raise DishloopError(
                    f"no Dask scheduler answers at {address!r}: check that it is running, "
                    "and that its address looks like tcp://HOST:8786"
                ) from error
            raise DishloopError(
                f"the scheduler at {address!r} refused us ({error}). {_versions(theirs)}"
            ) from error
        with client:
            try:
                yield client
            except DishloopError as error:
                if (theirs := _version_at(address)) in (None, distributed.__version__):
                    raise
                raise DishloopError(f"{error}. {_versions(theirs)}") from error


def _versions(theirs: str | None) -> str:
    return (
        f"It runs Dask {theirs}, and this is {distributed.__version__}: "
        "they must be the same version"
    )


def _version_at(address: str) -> str | None:
    """Ask a scheduler for its version, by a call that every version of Dask understands."""

    async def ask() -> str:
        secured = Security().get_connection_args("client")
        async with rpc(address, connection_args=secured, timeout=CONNECT_S) as scheduler:
            return str((await scheduler.versions())["packages"]["distributed"])

    # A notebook's own thread already runs an event loop.
    with ThreadPoolExecutor(1) as thread:
        asked = thread.submit(asyncio.run, asyncio.wait_for(ask(), CONNECT_S))
        return None if asked.exception() else asked.result()


@contextmanager
def _without_logs() -> Iterator[None]:
    """Silence Dask, because whatever goes wrong is reported in a row or in an error."""
    loggers = [logging.getLogger(name) for name in LOGGERS]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(SILENT)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def _without_rerunning_main() -> Iterator[None]:
    """Let a script call `run_study` without an `if __name__ == "__main__"` guard.

    multiprocessing runs the script again in each new process, unless its spec names `__main__`.
    """
    main = sys.modules["__main__"]
    spec, main.__spec__ = main.__spec__, ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
