"""The messages on the links, which are also what the loop passes around in process.

They are msgspec structs rather than pydantic models because one is built, checked and encoded in
every window, at a small fraction of the cost.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Final, Literal, Protocol

from msgspec import Meta, Struct

PROTOCOL: Final = 1

Event = Literal["hit", "miss"]
FeedbackKind = Literal["burst", "noise", "rest"]
Clock = Literal["realtime", "lockstep"]
Source = Literal["tissue", "simulation", "replay", "person"]
Name = Annotated[str, Meta(max_length=200)]
Window = Annotated[int, Meta(ge=0, le=2**53, description="A window's number, from 0.")]
Json = dict[str, Any]
Scores = dict[str, float]


class Pulses(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """Stimulation in one window, as columns. `at_ms` counts from the window's start.

    Pulses that leave the dish are in time order and have their amplitudes.
    """

    channel: Sequence[int]
    at_ms: Sequence[float]
    amplitude: Sequence[float] | None = None


class Spikes(Struct, frozen=True, gc=False):
    """Spikes in one window, as columns. `at_ms` counts from the window's start."""

    channel: Sequence[int]
    at_ms: Sequence[float]


NO_PULSES: Final = Pulses((), (), ())
NO_SPIKES: Final = Spikes((), ())


class Message(Struct, tag_field="type", omit_defaults=True, gc=False):
    """Anything that crosses a link. Its `type` says which kind it is."""


class Hello(Message, tag="hello"):
    """Opens every link. `window` is the next one due. A device gets no `settings`."""

    protocol: int
    window: Window
    window_ms: float
    clock: Clock
    array: Json
    limits: Json
    waveform: Json
    resume_key: str | None = None
    settings: Json | None = None


class Stimulate(Message, tag="stimulate", forbid_unknown_fields=True):
    """One window's pulses: from the game to the dish, and from the dish to a device.

    `scores` holds any that the game has just measured, such as an episode's length.
    """

    window: Window
    pulses: Pulses
    event: Event | None = None
    scene: Json | None = None
    scores: Scores | None = None


class Recording(Message, tag="recording"):
    """One window's outcome, for the game. `lost` says that the device skipped the window."""

    window: Window
    spikes: Spikes
    delivered: Pulses
    feedback: FeedbackKind | None
    hold: bool
    lost: bool = False


class Game(Protocol):
    """Anything that plays through a dish: it speaks first in each window, and then listens."""

    def stimulate(self, window: int) -> Stimulate: ...

    def observe(self, recording: Recording) -> None: ...


class DeviceRecording(Message, tag="recording"):
    """A device's answer. `timestamp` is the window's start on its own clock, in its own unit.

    `lag_ms` is how long after the window's end its spikes were complete, and `waited_ms` how long
    after that this was sent. `lost` says that they are missing. `dropped` holds the pulses that the
    device was sent and will not deliver.
    """

    window: Window
    spikes: Spikes
    delivered: Pulses | None = None
    timestamp: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | float | None = None
    lag_ms: Annotated[float, Meta(ge=0, le=60_000)] | None = None
    dropped: Pulses | None = None
    lost: bool = False
    waited_ms: Annotated[float, Meta(ge=0, le=60_000)] = 0


class Declaration(Message, tag="device", forbid_unknown_fields=True):
    """What a device is and can bear: its first message, before which it gets no pulse.

    It gives its `unit` and `max_amplitude`, unless it is `simulated`, which lifts the rules for
    hardware. `source` says where its spikes come from, and `file` which one it replays. `serial`
    tells rigs of one name apart. `excluded` lists the channels that it cannot stimulate or record,
    and `lead_us` is the wait that its stimulator needs before each pulse.
    """

    name: Name | None = None
    simulated: bool = False
    channels: int | None = None
    unit: str | None = None
    excluded: Annotated[Sequence[int], Meta(max_length=1024)] = ()
    max_amplitude: float | None = None
    max_charge: float | None = None
    max_channel_rate_hz: float | None = None
    max_total_rate_hz: float | None = None
    phase_step_us: Annotated[int, Meta(gt=0)] | None = None
    timestamp_hz: Annotated[float, Meta(gt=0)] | None = None
    lead_us: Annotated[int, Meta(ge=0, le=10**6)] | None = None
    source: Source | None = None
    file: Name | None = None
    serial: Name | None = None


class Error(Message, tag="error"):
    """A message was refused: nothing of it was delivered, and the link stays open."""

    code: str
    message: str


class End(Message, tag="end"):
    """The session is over, and the link closes."""

    reason: str


class Frame(Struct, omit_defaults=True, gc=False):
    """All that happened in one window, as it is stored and as viewers see it.

    `wall_s` is the Unix time at which a served window closed, and `late_ms` how late the game's
    answer came in real time. `mind` and `learned` are a culture's telemetry. `unconfirmed` lists
    the places in `delivered` of pulses that were sent, but that no report of a device covers.
    """

    window: Window
    spikes: Spikes
    delivered: Pulses
    feedback: FeedbackKind | None = None
    hold: bool = False
    lost: bool = False
    events: Sequence[Event] = ()
    scene: Json | None = None
    mind: Json | None = None
    learned: Json | None = None
    wall_s: float | None = None
    late_ms: float | None = None
    timestamp: int | float | None = None
    unconfirmed: Sequence[int] = ()
    scores: Sequence[Scores] = ()


class Update(Message, tag="update"):
    """For viewers: the newest frames, and now and then the document and what has been learned."""

    frames: list[Frame]
    document: Json | None = None
    learned: Json | None = None
