"""Working out what the recordings of dishloop 0.1 left unsaid. The files stay as they are."""

import msgspec

from dishloop.mea.declaration import with_source
from dishloop.mea.pulses import from_rows
from dishloop.messages import Declaration, Frame, Pulses
from dishloop.session.document import Document


def add_source(document: Document) -> None:
    if (device := document.device) is not None:
        known = with_source(Declaration(device.get("name"), bool(device.get("simulated"))))
        device.update(msgspec.to_builtins(known))


def add_unconfirmed(frames: list[Frame], document: Document) -> None:
    """Mark the pulses of lost windows, and add those that only a pause's record holds."""
    cut_short = {gap.window: gap.open_window for gap in document.timing.gaps if gap.open_window}
    window_ms = document.settings["window_ms"]
    for frame in frames:
        held = frame.delivered
        if frame.lost:
            frame.unconfirmed = list(range(len(held.channel)))
        elif sent := cut_short.get(frame.window):
            more = from_rows(
                (channel, at_ms % window_ms, amplitude)
                for channel, at_ms, amplitude in zip(
                    sent.channel, sent.at_ms, sent.amplitude, strict=True
                )
                if channel not in held.channel
            )
            known = held.amplitude is not None or not held.channel
            frame.delivered = Pulses(
                [*held.channel, *more.channel],
                [*held.at_ms, *more.at_ms],
                [*(held.amplitude or ()), *(more.amplitude or ())] if known else None,
            )
            frame.unconfirmed = list(range(len(held.channel), len(frame.delivered.channel)))
