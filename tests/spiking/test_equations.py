"""The kernels against two other statements of the same equations, on the same inputs."""

import numpy as np
import pytest

from tests.spiking import episodes
from tests.spiking.transcription import Transcription

RULES = ["none", "stdp", "three-factor"]


def assert_same(episode, spikes, weights):
    assert len(episode.spikes) > 5000
    assert spikes == episode.spikes
    np.testing.assert_allclose(weights, episode.weights, rtol=1e-9, atol=1e-12)
    change = abs(episode.weights - episode.anatomy.weights.ravel()).max()
    assert change > 0.1 if episode.settings.rule != "none" else change == 0
    signs = set(np.sign(list(episode.third_factors.values())))
    assert signs == ({-1, 1} if episode.settings.rule == "three-factor" else set())


@pytest.mark.parametrize("rule", RULES)
def test_the_kernels_give_the_spikes_of_a_slow_transcription(rule):
    slow = Transcription(episode := episodes.small(rule, seconds=8))
    assert_same(episode, slow.spikes, slow.w)
    assert sorted(episode.recorded) == slow.recorded()


def test_a_slightly_different_network_gives_other_spikes():
    episode = episodes.small("none", seconds=2)
    episode.settings = episode.settings.model_copy(update={"depression": 0.011})
    assert Transcription(episode).spikes != episode.spikes


@pytest.mark.brian2
@pytest.mark.timeout(900)
@pytest.mark.parametrize("rule", RULES)
def test_the_kernels_give_the_spikes_of_brian2(rule, tmp_path):
    from tests.spiking import in_brian2

    episode = episodes.small(rule, seconds=20, seed=1)
    spikes, weights = in_brian2.standalone(episode, tmp_path)
    in_brian2.b2.set_device("runtime")  # For the tests that follow.
    assert_same(episode, spikes, weights)
