"""The settings of the `spiking` culture. docs/spiking.md has the equations that they enter."""

from typing import Literal, Self

from pydantic import Field, model_validator

from dishloop.cultures.senses import SenseSettings

MAX_NEURONS, MAX_SYNAPSES = 200_000, 20_000_000


class SpikingSettings(SenseSettings):
    """Potentials, currents and weights are in units of the distance from rest to threshold."""

    neurons: int = Field(1000, ge=20, le=MAX_NEURONS)
    """How many neurons there are. Every fifth is inhibitory."""
    synapses: int = Field(100, ge=1, le=1000)
    """How many synapses each neuron makes."""
    plasticity: Literal["three-factor", "stdp", "none"] = "three-factor"
    """The rule by which synapses change."""

    excitation: float = Field(24, ge=0, le=1000)
    """The sum of the weights of a neuron's excitatory inputs."""
    inhibition: float = Field(24, ge=0, le=1000)
    """The sum of the weights of its inhibitory inputs."""
    adaptation: float = Field(0.3, ge=0, le=100)
    """The current that each spike of a neuron sets against its next."""
    depression: float = Field(0.01, ge=0, le=1)
    """The share of its synapses' resource that each spike spends."""
    recovery_ms: float = Field(2000, ge=1, le=60_000)
    """The time constant with which that resource returns."""
    input_hz: float = Field(20, ge=0, le=200)
    """The rate of the random inputs to each neuron."""
    fluctuation: float = Field(0.15, ge=0, le=10)
    """The standard deviation of the slow changes in excitability that near neurons share."""
    fluctuation_ms: float = Field(800, ge=50, le=60_000)
    """Their time constant."""
    target_hz: float = Field(1, ge=0.01, le=50)
    """The mean of the rates that homeostasis holds the neurons to."""
    homeostasis: float = Field(0.0002, ge=0, le=0.1)
    """How far a neuron's bias moves for each spike that it is short of its own target."""

    after_burst: float = Field(0.06, ge=-100, le=100)
    """Three-factor rule: the third factor when a burst of pulses is sensed."""
    after_noise: float = Field(-0.45, ge=-100, le=100)
    """Three-factor rule: the third factor when noise is sensed."""
    eligibility_ms: float = Field(2500, ge=10, le=60_000)
    """Three-factor rule: the time constant with which a synapse's eligibility decays."""
    stdp_rate: float = Field(0.01, ge=0, le=1)
    """STDP: the most that one pair of spikes adds, as a share of the mean weight."""
    max_weight: float = Field(12, ge=1, le=1000)
    """The most that a rule lets a weight grow to, as a multiple of the mean weight."""

    @model_validator(mode="after")
    def _is_within_the_limit(self) -> Self:
        if self.neurons * self.synapses > MAX_SYNAPSES:
            raise ValueError(f"neurons × synapses may be at most {MAX_SYNAPSES:,}")
        return self

    @property
    def memory_bytes(self) -> int:
        """About how much the running network holds."""
        return self.neurons * (350 + self.synapses * (28 if self.rule == "stdp" else 12))

    @property
    def rule(self) -> str:
        return self.plasticity if self.plastic else "none"
