"""A session's viewers. They get frames in batches, and a slow one misses some."""

from collections import deque
from itertools import islice

from dishloop.errors import Refusal
from dishloop.messages import End, Frame, Json, Update
from dishloop.session.document import Document
from dishloop_server.limits import MAX_VIEWERS
from dishloop_server.peer import Peer
from dishloop_server.wire import encode

HISTORY_FRAMES = 500
BATCH_FRAMES = 250
HISTORY_SPIKES = 100_000
MAX_BEHIND = 4


class Audience:
    def __init__(self) -> None:
        self.viewers: set[Peer] = set()
        self.history: deque[Frame] = deque(maxlen=HISTORY_FRAMES)
        self.learned: Json | None = None
        self._published_learned: Json | None = None
        self._published_window = -1

    def trim(self) -> None:
        """Keep the history small when windows are long and crowded."""
        if (
            not self.history
            or len(self.history[-1].spikes.channel) * HISTORY_FRAMES < HISTORY_SPIKES
        ):
            return
        spikes = sum(len(frame.spikes.channel) for frame in self.history)
        while spikes > HISTORY_SPIKES and len(self.history) > 1:
            spikes -= len(self.history.popleft().spikes.channel)

    def admit(self, viewer: Peer, document: Document) -> None:
        if len(self.viewers) >= MAX_VIEWERS:
            raise Refusal("too_many_viewers", f"a session takes {MAX_VIEWERS} viewers")
        self.publish()
        self.viewers.add(viewer)
        viewer.send(Update(list(self.history), document.model_dump(mode="json"), self.learned))

    def publish(self, document: Document | None = None, last: bool = False) -> None:
        """Send what is new, encoded once for all."""
        self.trim()
        newest = self.history[-1].window if self.history else -1
        count = min(newest - self._published_window, BATCH_FRAMES)
        learned = None if self.learned is self._published_learned else self.learned
        self._published_window, self._published_learned = newest, self.learned
        if not self.viewers or not (count or document):
            return
        frames = list(islice(reversed(self.history), count))[::-1]
        text = encode(
            Update(frames, document.model_dump(mode="json") if document else None, learned)
        )
        for viewer in self.viewers:
            if last or len(viewer.outbox) < MAX_BEHIND:
                viewer.send_text(text)

    def dismiss(self, document: Document, end: End) -> None:
        self.publish(document, last=True)
        for viewer in self.viewers:
            viewer.send(end)
            viewer.close()
