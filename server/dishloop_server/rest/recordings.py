"""A session's recording: its frames, its NWB file and its report."""

import tempfile
from itertools import chain
from pathlib import Path
from typing import Annotated

from anyio import CapacityLimiter, to_process
from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from dishloop.recording import open_recording
from dishloop_server import downloads
from dishloop_server.limits import MAX_FRAMES_BYTES
from dishloop_server.rest.common import BYTES, Sessions, problems
from dishloop_server.store import SessionStore

router = APIRouter(tags=["recordings"])


@router.get("/sessions/{id}/frames")
async def get_frames(
    store: Sessions,
    id: str,
    start: Annotated[int, Query(ge=0, le=2**53)] = 0,
    count: Annotated[int, Query(ge=1, le=2000)] = 500,
) -> Response:
    """Read stored windows, as `{"frames": [...]}`.

    If they pass 16 MiB, fewer come, and `next` is the window to ask for the rest from.
    """

    def read(path: Path) -> bytes:
        # The stored JSON is passed on as it is: decoding it would hold the interpreter for long.
        frames: list[bytes] = []
        size, rest = 0, b""
        with open_recording(path) as recording:
            for frame in chain.from_iterable(recording.lines(start, start + count)):
                size += len(frame)
                if frames and size > MAX_FRAMES_BYTES:
                    rest = b',"next":%d' % (start + len(frames))
                    break
                frames.append(frame)
        return b'{"frames":[%b]%b}' % (b",".join(frames), rest)

    await store.document(id)
    return Response(await store.on_file(id, read), media_type="application/json")


# Exports take seconds of Python. In other processes, they can't hold up a session's windows.
_exporters = CapacityLimiter(2)


async def _download(store: SessionStore, id: str, suffix: str, media_type: str) -> FileResponse:
    await store.document(id)
    scratch = tempfile.TemporaryDirectory()
    file = Path(scratch.name, f"{id}{suffix}")
    await to_process.run_sync(downloads.write, store.path(id), file, limiter=_exporters)
    cleanup = BackgroundTask(scratch.cleanup)
    return FileResponse(file, media_type=media_type, filename=file.name, background=cleanup)


@router.get(
    "/sessions/{id}/nwb",
    response_class=FileResponse,
    responses={200: {"content": BYTES}} | problems(_501="The server lacks the `nwb` extra"),
)
async def download_nwb(store: Sessions, id: str) -> FileResponse:
    """Download the recording, as far as it goes, as an NWB file."""
    return await _download(store, id, ".nwb", "application/octet-stream")


@router.get(
    "/sessions/{id}/report",
    response_class=FileResponse,
    responses={200: {"content": {"text/html": {}}}},
)
async def download_report(store: Sessions, id: str) -> FileResponse:
    """Download the session's report, as one HTML page."""
    return await _download(store, id, ".html", "text/html")
