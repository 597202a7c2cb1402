"""Cultures: pulses in, spikes out. `base` has the protocol, and `registry` finds them by name."""

from dishloop.cultures.base import Culture, CultureSettings, Electrodes, PlasticSettings

__all__ = ["Culture", "CultureSettings", "Electrodes", "PlasticSettings"]
