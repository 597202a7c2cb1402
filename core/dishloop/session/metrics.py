"""The field's measures of play, kept in constant memory."""

from pydantic import BaseModel

from dishloop.messages import Event
from dishloop.session.phases import early_windows

CURVE_BINS = 60
LONG_RALLY = 3


class RallyMetrics(BaseModel):
    """Play in one period. A rate or a share is null when there is nothing to take it of."""

    hits: int
    misses: int
    rallies: int
    hit_rate: float | None
    rally_length: float | None
    longest_rally: int
    aces: float | None
    long_rallies: float | None


class Metrics(BaseModel):
    """`early` is the first quarter of `seconds`, and `late` the rest."""

    all: RallyMetrics
    early: RallyMetrics
    late: RallyMetrics


class Curve(BaseModel):
    """Hits and misses in equal slices of the session."""

    bin_s: float
    hits: list[int]
    misses: list[int]


def curve_bin(window: int, total_windows: int) -> int:
    return window * CURVE_BINS // total_windows


class RallyCounter:
    """Counts rallies. One that is cut short by the period's end counts once it has a hit."""

    def __init__(self) -> None:
        self.hits = self.misses = self.streak = self.longest = self.aces = self.long = 0

    def add(self, event: Event, after_hit: bool = False) -> None:
        """`after_hit` says that the rally has had a hit, perhaps before this period began."""
        if event == "hit":
            self.hits += 1
            self.streak += 1
            self.longest = max(self.longest, self.streak)
            self.long += self.streak == LONG_RALLY + 1
        else:
            self.misses += 1
            self.aces += not (self.streak or after_hit)
            self.streak = 0

    @property
    def in_rally(self) -> bool:
        return self.streak > 0

    def metrics(self) -> RallyMetrics:
        rallies = self.misses + self.in_rally
        return RallyMetrics(
            hits=self.hits,
            misses=self.misses,
            rallies=rallies,
            hit_rate=self.hits / (self.hits + self.misses) if rallies else None,
            rally_length=self.hits / rallies if rallies else None,
            longest_rally=self.longest,
            aces=self.aces / rallies if rallies else None,
            long_rallies=self.long / rallies if rallies else None,
        )


class Scoreboard:
    """A session's metrics and learning curve, from its events."""

    def __init__(self, total_windows: int, window_ms: float) -> None:
        self._total_windows, self._early_windows = total_windows, early_windows(total_windows)
        self._bin_s = total_windows * window_ms / 1000 / CURVE_BINS
        self._all, self._early, self._late = RallyCounter(), RallyCounter(), RallyCounter()
        self._bins = {"hit": [0] * CURVE_BINS, "miss": [0] * CURVE_BINS}

    def add(self, event: Event, window: int) -> None:
        after_hit = self._all.in_rally
        self._all.add(event, after_hit)
        (self._early if window < self._early_windows else self._late).add(event, after_hit)
        self._bins[event][curve_bin(window, self._total_windows)] += 1

    def metrics(self) -> Metrics:
        return Metrics(
            all=self._all.metrics(), early=self._early.metrics(), late=self._late.metrics()
        )

    def curve(self) -> Curve:
        return Curve(bin_s=self._bin_s, hits=self._bins["hit"], misses=self._bins["miss"])
