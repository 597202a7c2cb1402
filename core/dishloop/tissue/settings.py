"""The kinds of tissue, and their settings."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictInt, model_validator

from dishloop._support.schema import SettingsGroup
from dishloop.cultures.base import Excitable
from dishloop.cultures.firing import REFRACTORY_MS, BackgroundSettings, FiringSettings
from dishloop.cultures.registry import CULTURES
from dishloop.cultures.spontaneous import SpontaneousCulture
from dishloop.errors import DishloopError
from dishloop.mea.array import MAX_CHANNELS, Array, Channels
from dishloop.messages import Json
from dishloop.plugins import settings_class

USUAL_AMPLITUDE = {"mV": 75.0, "uA": 1.0}
"""What the default protocol gives in each unit. Default thresholds and artefacts follow it."""
THRESHOLD_SHARE = 0.4
"""Of an amplitude that works, the share that is taken for the threshold of active tissue."""
SHORTEST_LATENCY_MS, LONGEST_LATENCY_MS = 2.5, 1000
MOST_EVOKED, MAX_FACTOR = 1000, 100
MOST_HZ = 2000
MAX_STATES = 64
STEP_MS = 10
LONGEST_REFRACTORY_MS = 10
OF_THE_ELECTRODES = (
    *("threshold", "threshold_spread", "sites", "dead", "dead_share"),
    *("artefacts", "artefact_ms", "artefact_reach_um", "refractory_ms"),
)
"""The settings that also hold for a culture with its own neurons."""
SHARED_WITH_CULTURES = (BackgroundSettings, FiringSettings, SpontaneousCulture.Settings)

Share = Annotated[float, Field(ge=0, le=1)]
ByChannel = Annotated[list[Annotated[float, Field(ge=0, le=1e7)]], Field(max_length=MAX_CHANNELS)]


class Quiet(SettingsGroup):
    """Tissue that only decides, by a pulse's amplitude, whether the culture feels it."""

    kind: Literal["quiet"] = "quiet"
    threshold: float | None = Field(None, ge=0, le=1e6)
    """The amplitude that recruits half as much as a strong one. By default it follows the unit."""
    width: float = Field(0.2, ge=0.01, le=5)
    """How gradually recruitment rises: the standard deviation of the log of its threshold."""

    def threshold_in(self, unit: str) -> float:
        return USUAL_AMPLITUDE[unit] * 4 / 15 if self.threshold is None else self.threshold

    def check(self, array: Array) -> None:
        """Refuse settings that are for another array."""


class Site(SettingsGroup):
    """How the tissue answers pulses on one electrode. What is left out is as for any other."""

    channel: StrictInt = Field(ge=0)
    threshold_factor: float | None = Field(None, ge=0, le=1e12)
    """Its threshold, over the tissue's `threshold`. By default it is drawn."""
    evoked_factor: float = Field(1, ge=0, le=MAX_FACTOR)
    """Its response, over the tissue's `evoked_spikes`."""
    latency_factor: float = Field(1, gt=0, le=MAX_FACTOR)
    """Its mean latency, over the tissue's `latency_ms`."""
    onset_share: Share = 0
    """The share of that latency, past the shortest, which is the same for every spike."""
    responders: list[tuple[StrictInt, Share]] = Field([], max_length=MAX_CHANNELS)
    """Each channel that answers, with its share of the evoked spikes."""


class Active(Quiet):
    """Tissue that fires by itself, and answers pulses."""

    evoked_spikes: float = Field(4, ge=0, le=MOST_EVOKED)
    """The mean number of spikes that answer a strong, lone pulse. Fast trains get fewer."""
    latency_ms: float = Field(10, ge=SHORTEST_LATENCY_MS, le=LONGEST_LATENCY_MS)
    """The mean delay of an evoked spike."""
    reach_um: float = Field(400, ge=1, le=1e6)
    """The distance from a pulse at which the response has fallen to 1/e."""
    width: float = Field(0.25, ge=0.01, le=5)
    """How gradually recruitment rises: the standard deviation of the log of its threshold."""
    threshold_spread: float = Field(0.15, ge=0, le=3)
    """The standard deviation of the log of the electrodes' thresholds."""
    failure_hz: float = Field(25, gt=0, le=10_000)
    """A typical electrode answers a lasting train at no more than this rate."""
    sites: list[Site] = Field([], max_length=MAX_CHANNELS)
    """The electrodes whose responses are known."""
    drive: float = Field(40, ge=1, le=1000)
    """A culture can make a motor region fire at this many times its own mean rate."""
    drive_hz: float | None = Field(None, ge=0, le=10_000)
    """The extra firing of a driven motor region, in place of `drive`."""
    dead: Channels = []
    """Electrodes that record nothing and pass no pulse."""
    dead_share: Share = 0.05
    """The chance that another is dead too. Sensory ones, and a region's busiest, never are."""
    artefacts: float = Field(1, ge=0, le=1000)
    """The chance of a false spike on an electrode that gets the usual amplitude. It may pass 1."""
    artefact_ms: float = Field(6, ge=0.2, le=100)
    """How long the artefact lasts there."""
    artefact_reach_um: float = Field(150, ge=1, le=1e6)
    """The distance at which an artefact's size has fallen to 1/e."""
    refractory_ms: float = Field(REFRACTORY_MS, ge=0.05, le=LONGEST_REFRACTORY_MS)
    """The shortest interval between two spikes on one electrode."""

    def threshold_in(self, unit: str) -> float:
        return USUAL_AMPLITUDE[unit] * THRESHOLD_SHARE if self.threshold is None else self.threshold

    def check(self, array: Array) -> None:
        pulsed = [site.channel for site in self.sites]
        responders = [channel for site in self.sites for channel, _ in site.responders]
        for name, channels in {"dead": self.dead, "sites": pulsed + responders}.items():
            if unknown := [channel for channel in channels if not 0 <= channel < array.channels]:
                raise ValueError(
                    f"tissue.{name}: channel {unknown[0]} is not in 0 to {array.channels - 1}"
                )
        if len(set(pulsed)) < len(pulsed):
            raise ValueError("tissue.sites: a channel is listed twice")


class Cortical(Active):
    """A generic cortical culture: skewed rates, network bursts, evoked responses and artefacts."""

    kind: Literal["cortical"] = "cortical"  # type: ignore[assignment]
    background_hz: float = Field(1, ge=0, le=50)
    """The mean firing rate of an electrode, between bursts."""
    rate_spread: float = Field(2, ge=0, le=5)
    """How skewed the rates are: the standard deviation of their logarithm."""
    bursts_per_minute: float = Field(6, ge=0, le=600)
    """How often the whole network bursts."""
    burst_ms: float = Field(300, ge=1, le=10_000)
    """How long a network burst takes to die away."""
    burst_gain: float = Field(15, ge=1, le=100)
    """How many times its background an electrode fires as a network burst starts."""


class Fitted(Active):
    """The twin of one dish. Its spontaneous firing is a Markov chain over states of the network."""

    kind: Literal["fitted"] = "fitted"  # type: ignore[assignment]
    rates_hz: ByChannel
    """Each electrode's mean rate."""
    states: list[ByChannel] = Field(min_length=1, max_length=MAX_STATES)
    """Each electrode's rate in each state, relative to its rates in the others."""
    transitions: list[Annotated[list[Share], Field(max_length=MAX_STATES)]] = Field(
        max_length=MAX_STATES
    )
    """For each state, the chance of each state 10 ms later."""
    dead_share: Share = 0
    """The chance that another is dead too. Sensory ones, and a region's busiest, never are."""

    @model_validator(mode="after")
    def _is_a_chain(self) -> Self:
        count = len(self.states)
        if {len(self.transitions), *map(len, self.transitions)} != {count}:
            raise ValueError(f"transitions needs {count} rows of {count}, one for each of states")
        if any(abs(sum(row) - 1) > 0.01 for row in self.transitions):
            raise ValueError("each row of transitions must add up to 1")
        if max(self.rates_hz, default=0) > min(1000 / self.refractory_ms, MOST_HZ):
            raise ValueError(f"rates_hz: the limits are {MOST_HZ:,}, and once in refractory_ms")
        return self

    def check(self, array: Array) -> None:
        super().check(array)
        if other := {len(self.rates_hz), *map(len, self.states)} - {array.channels}:
            raise ValueError(
                f"tissue: it was fitted to {min(other)} channels, and array has {array.channels}"
            )


KINDS: dict[str, type[Quiet]] = {"quiet": Quiet, "cortical": Cortical, "fitted": Fitted}


def parse(tissue: Json, culture: Json) -> Quiet:
    """Return a session's tissue, with what its culture's settings say of it."""
    return KINDS[tissue["kind"]].model_validate(tissue | _from_the_culture(tissue["kind"], culture))


def fill_in(choice: Any, culture: Json) -> Json | None:
    """Return a choice of tissue with all its settings but the culture's. A device has none."""
    if choice is None and culture["kind"] == "device":
        return None
    if not isinstance(choice, str | Mapping | None):
        raise DishloopError('give a name, or {"kind": NAME} with its settings')
    given = {"kind": choice} if isinstance(choice, str) else dict(choice or {})
    usual = getattr(CULTURES.class_of(culture), "default_tissue", "quiet")
    if (kind := str(given.setdefault("kind", usual))) not in KINDS:
        raise DishloopError(f"there is no tissue {kind[:50]!r}; choose from {', '.join(KINDS)}")
    shared = _from_the_culture(kind, culture)
    for key in shared.keys() & given.keys():
        if given[key] not in (shared[key], KINDS[kind].model_fields[key].default):
            raise DishloopError(f"{key} is also set in `culture`: keep one of the two")
    chosen = parse(given, culture)
    if kind != "fitted" and issubclass(CULTURES.class_of(culture), Excitable):
        _refuse_firing_settings(chosen, culture["kind"])
    return chosen.model_dump(mode="json", exclude=set(shared))


def _refuse_firing_settings(tissue: Quiet, culture: str) -> None:
    for key in tissue.model_dump(exclude_defaults=True, exclude=set(OF_THE_ELECTRODES)):
        raise DishloopError(f"{key} would have no effect, as {culture[:50]} has its own neurons")


def _from_the_culture(kind: str, culture: Json) -> Json:
    """Return those of a built-in culture's settings of firing that the tissue has to follow."""
    model = settings_class(CULTURES.class_of(culture))
    keys = {
        k for group in SHARED_WITH_CULTURES if issubclass(model, group) for k in group.model_fields
    }
    if kind == "quiet":
        keys -= FiringSettings.model_fields.keys()
    stated = {key: value for key, value in culture.items() if key in keys and value is not None}
    for key in stated.keys() - KINDS[kind].model_fields.keys():
        raise DishloopError(f"culture.{key} would have no effect in {kind} tissue")
    return stated
