"""Running a rig for a whole session, through drops of the link."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from dishloop.errors import DishloopError, Refusal
from dishloop_clients.api import ServerError
from dishloop_clients.devices.agreement import agree, complete
from dishloop_clients.devices.claim import claimed
from dishloop_clients.devices.clocks import Ended, Lockstep, RealTime, Service
from dishloop_clients.devices.link import Dropped, Link, SocketLink
from dishloop_clients.devices.relay import RelayedLink
from dishloop_clients.devices.rig import DriverCounts, Rig
from dishloop_clients.links import session_url

log = logging.getLogger(__name__)

RETRY_S = 0.25

Connect = Callable[[str | None], Link]
"""Opens a link, given any resume key."""


def drive(
    rig: Rig,
    url: str,
    *,
    token: str | None = None,
    max_late_ms: float = 25,
    grace_s: float = 60,
    relay: bool = False,
) -> DriverCounts:
    """Be the device of the session at `url` until it ends.

    Pulses over `max_late_ms` late are dropped. A dropped link is tried again for `grace_s`.
    `relay` moves the socket into a process of its own.
    """
    if not 0 < max_late_ms <= 10_000:
        raise DishloopError(f"max_late_ms must be above 0 and at most 10000, not {max_late_ms:g}")
    if not 0 <= grace_s <= 3600:
        raise DishloopError(f"grace_s must be from 0 to 3600, not {grace_s:g}")
    # Fixed now, so that a reconnection can never find another session.
    url = session_url(url, "device", token, complete(rig.declaration))
    open_link = RelayedLink if relay else SocketLink
    with claimed(rig):
        return run_rig(rig, lambda key: open_link(url, token, key), max_late_ms, grace_s)


def run_rig(rig: Rig, connect: Connect, max_late_ms: float, grace_s: float) -> DriverCounts:
    """Do `drive`'s work, on links from any source."""
    declaration, counts = complete(rig.declaration), DriverCounts()
    service: Service | None = None
    link = connect(None)
    with ExitStack() as on_exit:
        try:
            while True:
                with closing(link):
                    setup = agree(link.hello, declaration)
                    if service is None:
                        rig.open(setup)
                        on_exit.callback(rig.close)
                        clock = Lockstep if setup.clock == "lockstep" else RealTime
                        service = clock(rig, setup, counts, max_late_ms)
                    elif setup != service.setup:
                        raise DishloopError("The session's array or limits changed during a drop")
                    # The session starts on this, so a rig that is slow to open loses no window.
                    link.send(declaration)
                    log.info("Connected at window %d.", link.hello.window)
                    try:
                        service.serve(link)
                    except Dropped as drop:
                        log.warning("The link dropped (%s), so stimulation has stopped.", drop)
                    finally:
                        service.stimulator.halt()
                link = _reconnect(connect, link.hello.resume_key, grace_s)
                counts.reconnections += 1
        except Ended as end:
            counts.reason = str(end)
            return counts


def _reconnect(connect: Connect, resume_key: str | None, grace_s: float) -> Link:
    deadline = time.monotonic() + grace_s
    while True:
        time.sleep(RETRY_S)
        try:
            return connect(resume_key)
        except Refusal as refusal:
            if refusal.code == "ended":
                raise Ended("ended during a drop") from None
            raise
        except (ServerError, Dropped) as error:
            if time.monotonic() > deadline:
                raise ServerError(f"The link did not come back in {grace_s:g} s. {error}") from None
