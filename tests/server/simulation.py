"""A served session on a clock that the test moves, with peers that speak JSON and no socket.

The peers share no code with dishloop. The device fires whatever it is sent, and logs it.
"""

import heapq
import json
from collections import deque
from itertools import count

from dishloop.config import Settings
from dishloop.errors import Refusal
from dishloop.linked import LinkedLoop
from dishloop.recording import Recorder
from dishloop_server.handlers import DeviceHandler, GameHandler
from dishloop_server.peer import Peer
from dishloop_server.session import Session

WINDOW_MS, TRIP_MS = 10, 1
# A spike's time is its window's serial number in these steps, and the answer's amplitude too.
STEP = 1 / 4096


class Timer:
    def __init__(self, action, arguments):
        self.run = lambda: action(*arguments)

    def cancel(self):
        self.run = lambda: None


class World:
    """Time passes in whole ms. While the server is stalled, it reads nothing and no timer fires."""

    def __init__(self, path, **settings):
        self.ms, self.stalled_until = 1000, 0
        self._timers, self._order = [], count()
        self.serials = count(1)
        self.complete_at = {}
        """When the spikes of the window with each serial number were complete."""
        self.links, self.peers = [], []
        loop = LinkedLoop(Settings.parse({"culture": "device", "seed": 1} | settings))
        self.session = Session(loop, Recorder(path, loop.document()), self)
        self.session.start()

    def now(self):
        return self.ms / 1000

    def call_later(self, delay_s, action, *arguments):
        timer = Timer(action, arguments)
        heapq.heappush(
            self._timers, (self.now() + max(delay_s - 1e-9, 1e-6), next(self._order), timer)
        )
        return timer

    def run(self, ms, timers_first=True):
        for _ in range(ms):
            self.ms += 1
            if self.ms >= self.stalled_until:
                for work in (self._fire_timers, self._serve_links)[:: 1 if timers_first else -1]:
                    work()
                for link in self.links:
                    link.flush()
            for peer in self.peers:
                peer.tick()

    def _fire_timers(self):
        while self._timers and self._timers[0][0] <= self.now():
            heapq.heappop(self._timers)[2].run()

    def _serve_links(self):
        for link in self.links:
            link.serve()
        self.links = [link for link in self.links if not link.gone]

    def end(self):
        """Stop the session, let what is on its way arrive, and close the recording."""
        self.session.end("finished", "stopped")
        self.stalled_until = 0
        for peer in self.peers:
            peer.stalled_until = 0
        self.run(5 * WINDOW_MS)
        self.session.recorder.close(self.session.document())


class Link:
    """Each way, a message takes `TRIP_MS`. `CLOSE` stands for the end of the connection."""

    CLOSE = object()

    def __init__(self, world, greet):
        self._world, self._greet = world, greet
        self._peer, self._handler = Peer(None, "lab"), None
        self._up, self._down = deque(), deque()
        self.gone = self.cut = False
        world.links.append(self)

    def send(self, message):
        text = json.dumps(message) if isinstance(message, dict) else message
        if not self.cut:
            self._up.append((self._world.ms + TRIP_MS, text))

    def receive(self):
        """Go through what has arrived, each with the time at which it did."""
        while self._down and self._down[0][0] <= self._world.ms:
            yield self._down.popleft()

    def serve(self):
        if self._greet:
            greet, self._greet = self._greet, None
            try:
                self._handler = greet(self._peer)
            except Refusal as refusal:
                self._peer.turn_away(refusal)
        while self._up and self._up[0][0] <= self._world.ms and not self._peer.closed:
            if (text := self._up.popleft()[1]) is self.CLOSE:
                self._peer.discard_unsent()
                self._peer.close()
            else:
                self._handler.on_text(text)

    def flush(self):
        if not self.cut:
            arrival_ms = self._world.ms + TRIP_MS
            self._down += [(arrival_ms, json.loads(text)) for text in self._peer.outbox]
        self._peer.discard_unsent()
        if self._peer.closed and not self.gone:
            self.gone = True
            if self._handler:
                self._handler.on_close()


class Remote:
    """A peer that can stall, and can lose its link with or without the server's knowing."""

    def __init__(self, world, greet):
        self.world, self.link = world, Link(world, greet)
        self.hello, self.stalled_until = None, 0
        world.peers.append(self)

    def drop(self, silently):
        self.link.send(Link.CLOSE) if not silently else None
        self.link.cut = True

    def tick(self):
        if self.world.ms >= self.stalled_until:
            for arrival_ms, message in self.link.receive():
                if message["type"] == "hello":
                    self.hello = message
                self.hear(arrival_ms, message)
            self.act()

    def act(self):
        pass


class Game(Remote):
    """Answers each window with one pulse, whose amplitude says which spikes it answers."""

    def __init__(self, world, key=None):
        super().__init__(world, lambda peer: GameHandler(world.session, peer, key))
        self.next_event, self.extra = None, None

    def hear(self, _, message):
        if message["type"] == "hello":
            self._stimulate(message["window"], None, hold=True)
        elif message["type"] == "recording":
            serial = next(iter(message["spikes"]["at_ms"]), None)
            self._stimulate(message["window"] + 1, serial, message["hold"])

    def _stimulate(self, window, serial_ms, hold):
        amplitude = 1 + (serial_ms or next(self.world.serials) * STEP)
        pulses = [(8 + window % 2, window % 7, amplitude), *filter(None, [self.extra])]
        columns = dict(
            zip(("channel", "at_ms", "amplitude"), zip(*pulses, strict=True), strict=True)
        )
        event = None if hold else self.next_event
        self.link.send({"type": "stimulate", "window": window, "pulses": columns, "event": event})
        self.next_event, self.extra = self.next_event if hold else None, None


class Device(Remote):
    """Sends `first` some time after `hello`, and then keeps time as docs/protocol.md says."""

    def __init__(self, world, first, after_ms, lag_ms, reports, key=None):
        super().__init__(world, lambda peer: DeviceHandler(world.session, peer, key, []))
        self.first, self.lag_ms, self._after_ms, self._reports = first, lag_ms, after_ms, reports
        self.declared_ms = self._declare_ms = None
        self.skip = self.jump = 0
        self.skips_backlog = False
        self.received = []
        """(arrival in ms, window, channel, at_ms, amplitude) of each pulse that was sent here."""
        self.messages_ms = []
        self._unreported, self._asked = [], deque()

    def opened_ms(self, window):
        """When the spikes of the window before this one were complete."""
        return self.declared_ms + (window - self.hello["window"]) * WINDOW_MS + self.lag_ms

    def hear(self, arrival_ms, message):
        if message["type"] == "hello":
            self._next, self._declare_ms = message["window"], self.world.ms + self._after_ms
        elif message["type"] == "stimulate":
            self.messages_ms.append(arrival_ms)
            pulses = list(zip(*message["pulses"].values(), strict=True))
            self.received += [(arrival_ms, message["window"], *pulse) for pulse in pulses]
            self._unreported += [(c, self.world.ms + at_ms, size) for c, at_ms, size in pulses]
            self._asked.append((message["window"], message["pulses"]))

    def act(self):
        now_ms = self.world.ms
        if self.declared_ms is None:
            if self._declare_ms is not None and now_ms >= self._declare_ms:
                self.declared_ms = now_ms
                self.link.send(self.first)
        elif self.hello["clock"] == "lockstep":
            while self._asked:
                self._report(*self._asked.popleft())
        else:
            while (due_ms := self.opened_ms(self._next + 1)) <= now_ms:
                self._close_window(due_ms)

    def _close_window(self, due_ms):
        end_ms = due_ms - self.lag_ms
        inside = [pulse for pulse in self._unreported if pulse[1] < end_ms]
        self._unreported = [pulse for pulse in self._unreported if pulse[1] >= end_ms]
        delivered = {
            "channel": [channel for channel, _, _ in inside],
            "at_ms": [time_ms - end_ms + WINDOW_MS for _, time_ms, _ in inside],
            "amplitude": [amplitude for *_, amplitude in inside],
        }
        if self.skip or (self.skips_backlog and due_ms < self.world.ms - WINDOW_MS):
            self.skip = max(self.skip - 1, 0)
        else:
            self._report(self._next + self.jump, delivered, due_ms)
        self._next, self.jump = self._next + 1, 0

    def _report(self, window, delivered, due_ms=None):
        self.world.complete_at[serial := next(self.world.serials)] = due_ms
        spikes = {"channel": [48], "at_ms": [serial * STEP]}
        more = {"delivered": delivered} if self._reports else {}
        self.link.send(
            {"type": "recording", "window": window, "spikes": spikes, "lag_ms": self.lag_ms} | more
        )
