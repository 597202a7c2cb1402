"""Peers that speak plain JSON, as a program in another language would."""

import json
from contextlib import contextmanager

from websockets.sync.client import connect


class Link:
    def __init__(self, socket):
        self.socket = socket
        self.hello = self.receive()

    def send(self, **message):
        self.socket.send(json.dumps(message))

    def receive(self, timeout=30):
        return json.loads(self.socket.recv(timeout))

    def until(self, check):
        while not check(message := self.receive()):
            pass
        return message

    def stimulate(self, window, channel=(), at_ms=None, amplitude=None, **more):
        pulses = {"channel": channel, "at_ms": [1.0] * len(channel) if at_ms is None else at_ms}
        pulses |= {"amplitude": amplitude} if amplitude else {}
        self.send(type="stimulate", window=window, pulses=pulses, **more)

    def step(self, *arguments, **more):
        self.stimulate(*arguments, **more)
        return self.receive()

    def record(self, window, channel=(), at_ms=(), **more):
        self.send(
            type="recording", window=window, spikes={"channel": channel, "at_ms": at_ms}, **more
        )

    def declare(self, **fields):
        """Be real hardware that fits the default session, but for `fields`."""
        self.send(type="device", **{"unit": "mV", "max_amplitude": 150} | fields)

    def drain(self, quiet_s=0.3):
        """Return everything that comes until the link falls quiet."""
        messages = []
        try:
            while not messages or messages[-1]["type"] != "end":
                messages.append(self.receive(quiet_s))
        except TimeoutError:
            pass
        return messages


@contextmanager
def link(server, id, name, **options):
    with connect(
        server.link(id, name), max_size=None, max_queue=None, close_timeout=1, **options
    ) as socket:
        yield Link(socket)


@contextmanager
def rig(server, id, **fields):
    """A device that has declared itself."""
    with link(server, id, "device") as device:
        device.declare(**fields)
        yield device


@contextmanager
def session(server, **settings):
    """Start a session, remote and in lockstep unless told otherwise, and stop it afterwards."""
    defaults = {"culture": "parked", "game": "remote", "clock": "lockstep"}
    id = server.client.start(defaults | settings).id
    try:
        yield id
    finally:
        server.client.stop(id)
