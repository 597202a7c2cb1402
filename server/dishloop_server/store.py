"""All the sessions of one data folder: the live ones in memory, and the ended ones on disk."""

import asyncio
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dishloop.config import Settings
from dishloop.cultures.base import Savable
from dishloop.cultures.registry import CULTURES
from dishloop.errors import DishloopError
from dishloop.linked import LinkedLoop
from dishloop.recording import SUFFIX, Recorder, erase, open_recording, relabel
from dishloop.session.document import ENDED, Document
from dishloop_server.errors import Busy, Conflict, NotFound
from dishloop_server.limits import LAST_STEP_WITHIN_S, MAX_NETWORK_BYTES, MAX_SESSIONS
from dishloop_server.logs import log
from dishloop_server.session import Session
from dishloop_server.shelf import Shelf
from dishloop_server.timers import Timers


def read_document(path: Path) -> Document:
    """Describe a stored session. One that never ended was cut off by a crash."""
    with open_recording(path) as recording:
        document = recording.document
    document.id = path.stem
    if document.state not in ENDED:
        document.state, document.reason = "interrupted", "the server stopped unexpectedly"
    return document


def read_saved_culture(path: Path) -> bytes | None:
    with open_recording(path) as recording:
        return recording.saved_culture


class SessionStore:
    def __init__(self, folder: Path) -> None:
        """Claim `folder` for this process. The lock goes with the process, however it ends."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(folder / "server.lock", blocking=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise DishloopError(
                f"Another dishloop server is using {folder}. Stop it, or pass another --data"
            ) from None
        self._folder = folder / "sessions"
        self._folder.mkdir(exist_ok=True)
        self.shelf = Shelf(folder / "cultures")
        self.live: dict[str, Session] = {}
        self.ended_totals: Counter[str] = Counter()
        """How many sessions this process has ended, with their windows and faults."""
        self._keepers: dict[str, asyncio.Task[None]] = {}
        self._unsaved: dict[str, Document] = {}
        self._starting: list[Settings] = []
        self._ids = self._find_stored()
        """Every session, oldest first, with the saved culture that it started from."""

    def _find_stored(self) -> dict[str, str | None]:
        found = []
        for path in self._folder.glob(f"*{SUFFIX}"):
            try:
                document = read_document(path)
                found.append((document.created_at, path.stem, document.settings["start_from"]))
            except (DishloopError, OSError) as error:
                log.warning(f"left out a file that does not open: {error}")
        return {id: start_from for _, id, start_from in sorted(found)}

    def path(self, id: str) -> Path:
        """Find a session's recording. Only an id that is in the store ever becomes a path."""
        if id not in self._ids:
            raise NotFound(f"There is no session {id[:40]!r}. `dishloop sessions list` shows them")
        return self._folder / f"{id}{SUFFIX}"

    async def create(self, settings: Settings) -> Session:
        if len(self.live) + len(self._starting) >= MAX_SESSIONS:
            raise Busy(f"The server runs {MAX_SESSIONS} sessions at once at most. Stop one first")
        if needed := network_bytes(settings):
            others = [*(session.settings for session in self.live.values()), *self._starting]
            if needed + sum(map(network_bytes, others)) > MAX_NETWORK_BYTES:
                raise Busy(
                    f"The server's spiking cultures may take {MAX_NETWORK_BYTES // 2**30} GiB in "
                    "all. Stop one first"
                )
        self._starting.append(settings)
        try:
            saved = await self._saved_culture(settings.start_from) if settings.start_from else None
            session = Session(*await asyncio.to_thread(self._prepare, settings, saved), Timers())
        finally:
            self._starting.remove(settings)
        self.live[session.id], self._ids[session.id] = session, settings.start_from
        self._keepers[session.id] = asyncio.create_task(self._keep(session))
        session.log.info("created")
        session.start()
        return session

    def _started_from(self, culture: str) -> list[str]:
        return [id for id in reversed(self._ids) if self._ids[id] == culture]

    async def _saved_culture(self, id: str) -> bytes:
        """Find a saved culture. One that was erased is still in each session that it began."""
        try:
            return await asyncio.to_thread(self.shelf.get, id)
        except NotFound as error:
            for session in self._started_from(id):
                if saved := await self.on_file(session, read_saved_culture):
                    return saved
            raise DishloopError(f"start_from: {error}") from None

    def _prepare(self, settings: Settings, saved: bytes | None) -> tuple[LinkedLoop, Recorder]:
        loop = LinkedLoop(settings, saved)
        return loop, Recorder(self._folder / f"{loop.id}{SUFFIX}", loop.document(), saved)

    async def _keep(self, session: Session) -> None:
        """When the session ends, make its recording whole, save its culture, and let go of it."""
        await session.ended.wait()
        try:
            await asyncio.to_thread(session.recorder.close, session.document())
            if session.state != "failed" and isinstance(session.loop.culture, Savable):
                await self._save_culture(session)
        except Exception:
            session.log.exception("the session's recording or culture could not be stored")
        if session.recorder.error:
            session.loop.state, session.loop.reason = "failed", session.recorder.error
            self._unsaved[session.id] = session.document()
        self.ended_totals.update(counts(session), sessions=1)
        del self.live[session.id], self._keepers[session.id]
        session.dismiss_viewers()

    async def _save_culture(self, session: Session) -> None:
        # In the middle of a step, what it has learned would be half updated.
        if step := session.stepper.threaded_step:
            await asyncio.wait_for(step, LAST_STEP_WITHIN_S)
        saved = await asyncio.to_thread(session.loop.saved_culture)
        await asyncio.to_thread(self.shelf.put, session.id, saved)

    async def document(self, id: str) -> Document:
        """Describe a session. Once this says that it has ended, its recording is whole."""
        session = self.live.get(id)
        return (
            session.document() if session and session.state not in ENDED else await self.settled(id)
        )

    async def settled(self, id: str) -> Document:
        """Describe a session that has ended."""
        if id in self._keepers:
            await asyncio.shield(self._keepers[id])
        return self._unsaved.get(id) or await self.on_file(id, read_document)

    async def on_file[T](self, id: str, work: Callable[..., T], *arguments: Any) -> T:
        """Work on a session's recording in a thread."""
        try:
            return await asyncio.to_thread(work, self.path(id), *arguments)
        except DishloopError:
            self.path(id)  # If the session was erased meanwhile, that is the cause to report.
            raise

    async def page(
        self, offset: int, limit: int, start_from: str | None = None
    ) -> tuple[list[Document], int]:
        """Return some documents, newest first, and how many there are in all."""
        ids = self._started_from(start_from) if start_from else list(reversed(self._ids))
        documents = []
        for id in ids[offset : offset + limit]:
            try:
                documents.append(await self.document(id))
            except (DishloopError, OSError) as error:
                log.warning(f"left out of the list: {error}", extra={"session": id})
        return documents, len(ids)

    async def change(self, id: str, changes: dict[str, Any]) -> Document:
        session = self.live.get(id)
        if session and session.state not in ENDED:
            if session.device and changes.get("speed", 1) != 1:
                raise DishloopError("speed: a device keeps real time, so it must be 1")
            session.change(changes)
            return await self.document(id)
        await self.settled(id)
        if "speed" in changes:
            raise Conflict("speed: the session has ended")
        if "label" in changes:
            await self.on_file(id, relabel, changes["label"])
            if id in self._unsaved:
                self._unsaved[id].settings.update(changes)
        return await self.settled(id)

    async def stop(self, id: str) -> Document:
        if id in self.live:
            self.live[id].end("finished", "stopped")
        return await self.settled(id)

    async def erase(self, id: str) -> None:
        if id in self.live and (await self.document(id)).state not in ENDED:
            raise Conflict("The session has not ended. Stop it first")
        path = self.path(id)
        del self._ids[id]
        self._unsaved.pop(id, None)
        await asyncio.to_thread(erase, path)
        await asyncio.to_thread(self.shelf.discard, id)

    async def close(self) -> None:
        for session in list(self.live.values()):
            session.end("interrupted", "shutdown", "the server was shut down")
        await asyncio.gather(*self._keepers.values())


def network_bytes(settings: Settings) -> int:
    is_spiking = settings.culture["kind"] == "spiking"
    return CULTURES.settings_of(settings.culture).memory_bytes if is_spiking else 0


def counts(session: Session) -> dict[str, int]:
    dish, stopwatch = session.loop.dish, session.loop.stopwatch
    return {
        "windows": dish.window,
        "late_windows": stopwatch.late_windows,
        "lost_windows": stopwatch.lost_windows,
        "stale_pulses": dish.stale_pulses,
        "refused_messages": stopwatch.refused_messages,
    }
