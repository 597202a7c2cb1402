"""A plug-in culture that is slow, fails, hangs or dies on request, and logs each start."""

import ctypes
import os
import signal
import time
from pathlib import Path

from dishloop.cultures.controls import RandomCulture


class FragileCulture(RandomCulture):
    class Settings(RandomCulture.Settings):
        log: str
        plastic: bool = False
        """So it is its own frozen control."""
        pause_s: float = 0
        raises: list[int] = []
        kills: list[int] = []
        sleeps: list[int] = []
        spins: list[int] = []
        holds_the_gil: list[int] = []

    def __init__(self, settings, electrodes, rng):
        super().__init__(settings, electrodes, rng)
        seed = rng.bit_generator.seed_seq.entropy[-1]
        with Path(settings.log).open("a") as log:
            log.write(f"{seed} {os.getpid()}\n")
        time.sleep(settings.pause_s)
        if Path(settings.log).with_name("mended").exists():
            return
        if seed in settings.raises:
            raise RuntimeError("<b>dried\nout</b>")
        if seed in settings.kills:
            os.kill(os.getpid(), signal.SIGKILL)
        if seed in settings.sleeps:
            self.step = lambda _: time.sleep(3600)
        while seed in settings.spins:
            pass
        if seed in settings.holds_the_gil:
            ctypes.PyDLL(None).sleep(3600)
