"""What the server says about its own settings and messages."""

from functools import cache
from typing import Any

import msgspec
from fastapi import APIRouter

from dishloop.config import Settings
from dishloop.cultures import registry
from dishloop.errors import DishloopError
from dishloop.messages import (
    Declaration,
    DeviceRecording,
    End,
    Error,
    Hello,
    Recording,
    Stimulate,
    Update,
)
from dishloop.presets import Preset, RigName
from dishloop.worlds.court import Board

router = APIRouter(tags=["schemas"])


@router.get("/messages")
def get_message_schemas() -> dict[str, Any]:
    """Give a JSON Schema for what each kind of peer sends and receives on its link."""
    return {
        "game_sends": msgspec.json.schema(Stimulate),
        "game_receives": msgspec.json.schema(Hello | Recording | Error | End),
        "device_sends": msgspec.json.schema(Declaration | DeviceRecording),
        "device_receives": msgspec.json.schema(Hello | Stimulate | Error | End),
        "viewer_receives": msgspec.json.schema(Hello | Update | Error | End),
    }


@router.get("/options")
@cache
def get_options(preset: Preset = "dishbrain", rig: RigName = "generic") -> dict[str, Any]:
    """Give the settings' JSON Schema and defaults, and each culture that this server has."""
    defaults = Settings.parse({"preset": preset, "rig": rig, "culture": "parked"})
    on_grid = isinstance(defaults.court, Board)
    cultures = {}
    for name in registry.names():
        try:
            about = registry.about(name, on_grid)
        except DishloopError:
            continue
        cultures[name] = {
            "about": about,
            "settings": registry.settings_class(name, on_grid).model_json_schema(),
        }
    return {
        "settings": Settings.model_json_schema(),
        "defaults": defaults.model_dump(mode="json", exclude={"seed", "culture"}),
        "cultures": cultures,
    }
