"""What a game, a device and a viewer may do on their links. Text goes in, and no socket is used."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol

from dishloop.errors import Refusal
from dishloop.mea.declaration import mismatch
from dishloop.messages import PROTOCOL, Declaration, Hello, Json
from dishloop.session.document import ENDED
from dishloop_server.limits import DECLARE_WITHIN_S, MAX_UNDECLARED_DEVICES
from dishloop_server.peer import Peer
from dishloop_server.seat import Seat, new_key
from dishloop_server.session import Session
from dishloop_server.wire import read_declaration, read_device, read_game

# A device's clock starts with its declaration, so a stall that holds one up must be seen, however
# short. The event loop may run two timers between the end of a stall and its next message.
TICK_S, TICKS_KEPT = 0.001, 3


class Handler(Protocol):
    """One link. Making it greets the peer, or raises the `Refusal` that turns it away."""

    @property
    def on_text(self) -> Callable[[str | None], None]: ...

    def on_close(self) -> None: ...


def hello(settings: Json, window: int, key: str | None = None, for_device: bool = False) -> Hello:
    """Greet a peer. A device stands in for the culture, so it learns nothing of the game."""
    return Hello(
        PROTOCOL,
        window,
        **{name: settings[name] for name in ("window_ms", "clock", "array", "limits", "waveform")},
        resume_key=key,
        settings=None if for_device else settings,
    )


class SeatedHandler:
    """What a game's link and a device's share, from finding the seat free to leaving it."""

    def __init__(self, session: Session, seat: Seat | None, peer: Peer, resume: str | None) -> None:
        if seat is None:
            needs = 'a game needs `game: "remote"`, and a device needs `culture: "device"`'
            raise Refusal("no_such_link", f"this session has no place for this peer: {needs}")
        seat.check_free(resume)
        self._session, self._seat, self._peer = session, seat, peer
        self._stepper = session.stepper
        self.on_text: Callable[[str | None], None] = partial(session.attempt, self._hear)
        if seat.peer:
            seat.peer.discard_unsent()
            seat.peer.turn_away(Refusal("replaced", "a new link has resumed this one"))
            self._vacate(f"the {seat.role} is disconnected")
        session.log.info(f"a {seat.role} connected")

    def on_close(self) -> None:
        if self._seat.peer is self._peer:
            self._vacate(self._seat.absence or f"the {self._seat.role} is disconnected")

    def _hear(self, text: str | None) -> None:
        raise NotImplementedError

    def _mark_present(self) -> None:
        self._seat.absence = None
        self._session.reassess()

    def _vacate(self, absence: str) -> None:
        self._seat.peer, self._seat.absence = None, absence
        if self._seat.role == "game":
            self._stepper.inbox.clear()
        self._session.attempt(self._session.reassess)


class GameHandler(SeatedHandler):
    def __init__(self, session: Session, peer: Peer, resume: str | None) -> None:
        super().__init__(session, session.game, peer, resume)
        seat = self._seat
        seat.peer, seat.first_window = peer, self._stepper.game_joined()
        peer.send(hello(session.document().settings, seat.first_window, seat.resume_key))
        session.attempt(self._mark_present)

    def _hear(self, text: str | None) -> None:
        try:
            message = read_game(text)
            if self._seat.absence:
                self._mark_present()
            self._stepper.inbox.put(message, text or "")
        except Refusal as refusal:
            return self._stepper.refuse(self._seat, refusal)
        self._seat.heard_at = self._session.awake_at
        return self._stepper.advance()


class DeviceHandler(SeatedHandler):
    """A device takes the seat only once its declaration is accepted, and pulses go to the seat."""

    def __init__(
        self, session: Session, peer: Peer, resume: str | None, others: Iterable[Session]
    ) -> None:
        """`others` are the server's live sessions, of which only one may drive a rig."""
        super().__init__(session, session.device, peer, resume)
        seat = self._seat
        if len(seat.undeclared) >= MAX_UNDECLARED_DEVICES:
            raise Refusal("occupied", f"{len(seat.undeclared)} devices have yet to declare")
        seat.undeclared.add(peer)
        self._others, self._window = others, session.loop.dish.window
        self._greeted_at = session.timers.now()
        self._key = seat.resume_key if seat.has_key(resume) else new_key()
        peer.send(hello(session.document().settings, self._window, self._key, for_device=True))
        self._awake_at: deque[float] = deque(maxlen=TICKS_KEPT)
        self._tick()
        self._vacate("a device has connected, and has not yet declared itself")

    def _tick(self) -> None:
        """Wait for the declaration, and note the times at which one could have been read."""
        timers = self._session.timers
        self._awake_at.append(now := timers.now())
        if now - self._greeted_at > DECLARE_WITHIN_S:
            self._turn_away(mismatch(f"a device must declare itself within {DECLARE_WITHIN_S} s"))
        else:
            self._timer = timers.call_later(TICK_S, self._tick)

    def on_close(self) -> None:
        self._timer.cancel()
        if self._peer in self._seat.undeclared:
            self._leave("a device left without declaring itself")
        super().on_close()

    def _hear(self, text: str | None) -> None:
        if self._seat.peer is not self._peer:
            return self._declare(text)
        try:
            message = read_device(text)
            if isinstance(message, Declaration):
                return self._declare_again(message)
            self._stepper.check_recording(message)
        except Refusal as refusal:
            return self._stepper.refuse(self._seat, refusal)
        self._seat.heard_at = self._session.awake_at
        if self._seat.absence:
            self._mark_present()
        return self._stepper.on_recording(message)

    def _declare(self, text: str | None) -> None:
        session, seat = self._session, self._seat
        try:
            declaration = session.loop.check_device(read_declaration(text))
            seat.check_free(None)
            rig = self._unclaimed_rig(declaration)
        except Refusal as refusal:
            return self._turn_away(refusal)
        self._timer.cancel()
        seat.undeclared.discard(self._peer)
        session.loop.admit(declaration)
        session.rig, seat.peer, seat.resume_key = rig, self._peer, self._key
        since = self._awake_at[0]
        stalled = session.timers.now() - since > 2 * TICKS_KEPT * TICK_S
        self._stepper.device_joined(self._window, since if stalled else None)
        return self._mark_present()

    def _declare_again(self, declaration: Declaration) -> None:
        """The limits that the session was checked against may no longer hold, if it differs."""
        try:
            self._session.loop.check_device(declaration)
        except Refusal as refusal:
            self._turn_away(refusal)

    def _unclaimed_rig(self, device: Declaration) -> tuple[str | None, ...] | None:
        """Name the hardware, unless another session drives it: their pulses would add up."""
        if device.simulated:
            return None
        rig = (device.serial,) if device.serial else (self._peer.host, device.name)
        for other in self._others:
            if other.rig == rig and other.state not in ENDED and other.device and other.device.peer:
                raise mismatch(
                    f"session {other.id} is driving this rig, and a rig takes one at a time. "
                    "If this is another rig, declare its own `serial`"
                )
        return rig

    def _turn_away(self, refusal: Refusal) -> None:
        self._timer.cancel()
        self._session.log.warning(f"a device was refused: {refusal}")
        self._peer.turn_away(refusal)
        self._leave(f"a device was refused: {refusal}")

    def _leave(self, absence: str) -> None:
        self._seat.undeclared.discard(self._peer)
        if self._seat.peer in (None, self._peer):
            self._vacate(absence)


class ViewerHandler:
    def __init__(self, session: Session, peer: Peer) -> None:
        self._viewers, self._peer = session.audience.viewers, peer
        document = session.document()
        peer.send(hello(document.settings, document.windows))
        session.audience.admit(peer, document)

    def on_text(self, text: str | None) -> None:
        self._peer.refuse(Refusal("read_only", "viewers send nothing"))

    def on_close(self) -> None:
        self._viewers.discard(self._peer)
