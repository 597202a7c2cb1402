"""The driver kit: subclass `Rig`, try it with `check_rig`, and join a session with `drive`."""

from dishloop._support.findings import Finding
from dishloop.messages import Declaration, Pulses, Spikes
from dishloop_clients.devices.conformance import check_rig
from dishloop_clients.devices.driver import drive
from dishloop_clients.devices.rig import DriverCounts, Rig, Setup, Window

__all__ = [
    "Declaration",
    "DriverCounts",
    "Finding",
    "Pulses",
    "Rig",
    "Setup",
    "Spikes",
    "Window",
    "check_rig",
    "drive",
]
