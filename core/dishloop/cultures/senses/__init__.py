"""From pulses to states. Amplitudes are never read, and neither is the electrodes' order."""

from dishloop.cultures.senses.feedback import Senses, SenseSettings
from dishloop.cultures.senses.reader import BURST, GIVEN_STATES, NOISE, SILENCE

__all__ = ["BURST", "GIVEN_STATES", "NOISE", "SILENCE", "SenseSettings", "Senses"]
