"""What a game's message must be, whether it comes over a link or from a plug-in."""

from typing import Any

import msgspec

from dishloop._support.encoding import ENCODER
from dishloop.errors import Refusal
from dishloop.messages import Json, Stimulate

MAX_SCENE_BYTES = 2**14
MAX_SCENE_DEPTH = 16

_decode = msgspec.json.Decoder(Stimulate).decode


def as_sent(message: Stimulate) -> Stimulate:
    """Copy and check a message as a link would: frames keep it, and a game may reuse its lists."""
    try:
        copy = _decode(text := ENCODER.encode(message).decode())
    except (TypeError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise Refusal("bad_message", str(error).replace("`$.", "`")) from None
    check_scene(copy.scene, text)
    return copy


def check_scene(scene: Json | None, text: str) -> None:
    """Refuse a scene that is too large or too deep. `text` is the JSON of its whole message."""
    # A short text with few brackets can't hold such a scene.
    if len(text) > MAX_SCENE_BYTES // 4 or text.count("[") + text.count("{") > MAX_SCENE_DEPTH:
        if _deeper_than(scene, MAX_SCENE_DEPTH):
            raise Refusal("too_large", f"scene: it may nest {MAX_SCENE_DEPTH} levels deep")
        if len(ENCODER.encode(scene)) > MAX_SCENE_BYTES:
            raise Refusal("too_large", f"scene: it may take {MAX_SCENE_BYTES} bytes")


def _deeper_than(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inside = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(item, levels - 1) for item in inside)
