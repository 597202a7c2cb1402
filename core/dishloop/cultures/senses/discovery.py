"""When a culture reviews its description of the code, and on what."""

from collections import deque
from dataclasses import replace

import numpy as np

from dishloop.cultures.base import Electrodes
from dishloop.cultures.senses.description import Description
from dishloop.cultures.senses.feedback import Senses, SenseSettings
from dishloop.cultures.senses.history import History, Log, Work
from dishloop.cultures.senses.places import plainly_one
from dishloop.cultures.senses.relevance import Trial, Trials, without_irrelevant
from dishloop.cultures.senses.search import better_description

# A new culture reviews after each of these many windows with pulses, however well it does.
EARLY_REVIEWS = (300, 300, 600, 1200, 2400, 4800)
MOST_TRIALS = 200
# Later it reviews after this many noises, if they were over this share of its outcomes.
NOISES_A_REVIEW, TOLERABLE = 6, 0.2
# After this many reviews in vain, it looks again at the variables that it dropped.
REVIEWS_IN_VAIN = 10


class Discovery:
    def __init__(self, settings: SenseSettings, electrodes: Electrodes, new: bool) -> None:
        self.log = Log()
        self._early = iter(EARLY_REVIEWS if new else ())
        self.windows_left = next(self._early, np.inf)
        """How many more windows with pulses there are until `review` has something to do."""
        self.pause_ms = 0.0
        """How long the game usually goes without a pulse before an outcome."""
        self._settings, self._electrodes = settings, electrodes
        self._trials: deque[Trial] = deque(maxlen=MOST_TRIALS)
        self._bursts = self._noises = self._in_vain = 0
        self._work: Work[Description | None] | None = None
        self._since_ms = 0.0

    def note(self, trial: Trial) -> None:
        self._trials.append(trial)
        self._bursts += trial.burst
        self._noises += not trial.burst
        if self._noises == NOISES_A_REVIEW:
            if self._noises > TOLERABLE * (self._noises + self._bursts):
                self.windows_left = 0
            self._bursts = self._noises = 0

    def review(self, senses: Senses) -> Description | None:
        """Take a step of a review. Its last step may return a better description."""
        self._work = self._work or self._review(senses)
        try:
            return next(self._work)
        except StopIteration as end:
            found: Description | None = end.value
        self._work, self.windows_left = None, next(self._early, np.inf)
        self._in_vain += 1
        if found:
            self._trials.clear()
            self._in_vain, self._since_ms = 0, self.log.windows[-Log.FIELDS]
        return found

    def _review(self, senses: Senses) -> Work[Description | None]:
        settings, electrodes, present = self._settings, self._electrodes, senses.description
        trials = list(self._trials)
        history = History(self.log, settings.burst_size(electrodes), settings.silence_ms)
        history.trusted &= history.starts_ms > self._since_ms  # Earlier states meant other things.
        irrelevant = present.irrelevant if self._in_vain < REVIEWS_IN_VAIN else ()
        considered = tuple(each for each in electrodes.sensory if each not in irrelevant)
        history.game &= ~np.isin(history.channels, irrelevant)
        if not history.game.any():
            return None
        yield
        if present.simplest and plainly_one(history):
            self._early = iter(())
        else:
            if present.simplest:
                history.take_back_dense_noise()
            if found := (yield from better_description(history, present, considered)):
                # Patterns would take in the irrelevant electrodes again.
                places = (considered,) if found.simplest and irrelevant else found.places
                return replace(found, places=places, irrelevant=irrelevant)
        yield
        if len(recent := Trials(trials, history, electrodes.window_ms)) < NOISES_A_REVIEW:
            return None
        self.pause_ms = recent.pause_ms()
        return recent.with_cue(present) or (
            yield from without_irrelevant(present, senses.reader.values, trials, history)
        )
