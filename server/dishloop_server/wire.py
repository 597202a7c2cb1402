"""Turning text from a peer into a message that is safe to keep, and messages into text."""

import msgspec

from dishloop.errors import Refusal
from dishloop.mea.declaration import mismatch
from dishloop.messages import Declaration, DeviceRecording, Message, Stimulate
from dishloop.tasks.checking import check_scene
from dishloop_server.limits import MAX_MESSAGE_BYTES

_encode = msgspec.json.Encoder().encode
_from_game = msgspec.json.Decoder(Stimulate)
_from_device: msgspec.json.Decoder[DeviceRecording | Declaration] = msgspec.json.Decoder(
    DeviceRecording | Declaration
)


def encode(message: Message) -> str:
    return _encode(message).decode()


def read_game(text: str | None) -> Stimulate:
    message = _decode(_from_game, text)
    assert text is not None
    check_scene(message.scene, text)
    return message


def read_device(text: str | None) -> DeviceRecording | Declaration:
    return _decode(_from_device, text)


def read_declaration(text: str | None) -> Declaration:
    """Read a device's first message."""
    try:
        if isinstance(message := read_device(text), Declaration):
            return message
        cause = "it was a recording"
    except Refusal as refusal:
        cause = refusal.message
    raise mismatch(f'the first message must be a declaration, of "type": "device" ({cause})')


def _decode[T](decoder: msgspec.json.Decoder[T], text: str | None) -> T:
    if text is None:
        raise Refusal("bad_message", "send JSON in text frames, not binary ones")
    if len(text) > MAX_MESSAGE_BYTES:
        raise Refusal("too_large", f"a message may take {MAX_MESSAGE_BYTES} bytes")
    try:
        return decoder.decode(text)
    except msgspec.DecodeError as error:
        raise Refusal("bad_message", str(error).replace("`$.", "`")[:300]) from None
    except RecursionError:
        raise Refusal("too_large", "the message nests too deeply") from None
