"""Saving and loading, and what loading does with data that was damaged or forged."""

import copy
import io
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dishloop._support.archives import read_arrays
from dishloop.inference import (
    Agent,
    Induction,
    Learning,
    SavedAgentError,
    Weights,
)
from tests.inference.models import (
    assert_close,
    corridor,
    examples,
    model_of,
    random_observation,
    random_oracle,
)


def live(agent, seed, steps=4):
    rng = np.random.default_rng(seed)
    return [agent.step(random_observation(rng, agent.model.outcomes)[0]) for _ in range(steps)]


def trained(seed):
    oracle = random_oracle(np.random.default_rng(seed))
    agent = Agent(
        model_of(oracle, as_sparse=seed % 2),
        intended=oracle.goals,
        **[{}, {"depth": 2}, {"discount": 0.5}][seed % 3],
        precision=0.1,
        weights=Weights(*oracle.weights),
        learning=Learning(oracle.rate, oracle.forgetting, replay=seed % 5 == 0),
        induction=Induction(strength=5, horizon=seed % 4 or None),
        seed=seed,
    )
    agent.prefer([-c for c in oracle.C])
    live(agent, seed, steps=seed % 7)
    return agent


@examples(40)
@given(st.integers(0, 10_000))
def test_a_loaded_agent_carries_on_as_the_saved_one_does(seed):
    agent, file = trained(seed), io.BytesIO()
    agent.save(file)
    loaded = Agent.load(file)
    assert (loaded.weights, loaded.learning) == (agent.weights, agent.learning)
    assert (loaded.elbo, loaded.induction) == (agent.elbo, agent.induction)
    assert live(loaded, 1, 8) == live(agent, 1, 8)
    assert_close(loaded.scores, agent.scores)
    for each in agent, loaded:
        each.reset()
    assert_close(loaded.A, agent.A)


def test_learned_priors_are_saved_to_exactly_the_given_path(tmp_path):
    agent = Agent(corridor(d=[np.ones(5)], e=[np.ones(3)]))
    agent.step([2], [0])
    agent.step([1])
    agent.save(str(tmp_path / "trained"))
    assert [path.name for path in tmp_path.iterdir()] == ["trained"]
    loaded = Agent.load(tmp_path / "trained")
    assert_close(loaded.d + loaded.e, agent.d + agent.e, 0)


def test_a_seed_gives_a_loaded_agent_fresh_draws():
    arrays = Agent(corridor(A=[np.ones((1, 5))])).to_arrays()
    one, again, other = (live(Agent.from_arrays(arrays, seed=seed), 0, 30) for seed in (1, 1, 2))
    assert one == again != other


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))]
)
def test_a_copy_shares_nothing(duplicate):
    agent = Agent(corridor(A=None, a=[np.ones((5, 5))]))
    twin = duplicate(agent)
    twin.step([0])
    assert (agent.a[0].sum(), round(twin.a[0].sum())) == (25, 26)


def forge(seed):
    """Change one saved array. The agent is refused, or it runs with finite beliefs."""
    rng = np.random.default_rng(seed)
    arrays = trained(seed % 60).to_arrays()
    name = rng.choice(sorted(arrays))
    array = arrays.pop(name)
    extremes = [-1, 0, 1, 2, 3, 7, 10**6, 2**62, -(2**62)]
    if array.dtype.kind == "f":
        extremes += [np.nan, np.inf, 1e-320, 1e99, 1e300, 0.5]
    if array.size and rng.random() < 0.7:
        array.flat[rng.integers(array.size)] = extremes[rng.integers(len(extremes))]
        arrays[name] = array
    elif (kind := rng.integers(6)) < 5:
        flat = array.ravel()
        arrays[name] = [flat[1:], np.tile(flat, 2), array[None], array.astype("U4"), flat * 1.5][
            kind
        ]
    try:
        agent = Agent.from_arrays(arrays)
    except SavedAgentError as error:
        assert "\n" not in str(error)
        return False
    agent.learn()
    agent.act()
    live(agent, 0, 2)
    agent.reset()
    assert np.isfinite(np.concatenate(agent.beliefs)).all()
    assert np.isfinite(agent.scores).all()
    return True


def test_forged_arrays_are_refused_or_harmless():
    accepted = [forge(seed) for seed in range(300)]
    assert 20 < sum(accepted) < 200


@pytest.mark.verify
@pytest.mark.timeout(900)
def test_many_forged_arrays_are_refused_or_harmless():
    assert not all([forge(seed) for seed in range(300, 10_000)])  # noqa: C419


def archive_of(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file


def test_other_files_are_refused():
    whole = archive_of(**trained(1).to_arrays()).getvalue()
    boastful = io.BytesIO()
    with zipfile.ZipFile(boastful, "w") as archive, archive.open("format.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
        np.lib.format.write_array_header_1_0(member, header)
    for file in [
        io.BytesIO(b""),
        io.BytesIO(whole[: len(whole) // 2]),
        archive_of(other=[1]),
        archive_of(format=np.array([print], object)),
        boastful,
    ]:
        with pytest.raises(SavedAgentError):
            Agent.load(file)
    with pytest.raises(SavedAgentError, match="format 2"):
        Agent.load(archive_of(format=2))
    with pytest.raises(SavedAgentError, match="limit of 1,000 bytes"):
        read_arrays(archive_of(zeros=np.zeros(1000)), max_bytes=1000)


def test_damaged_bytes_are_refused_or_harmless():
    whole, rng, refused = (
        archive_of(x=np.arange(50), y=[1.0]).getvalue(),
        np.random.default_rng(0),
        0,
    )
    for _ in range(2000):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] = rng.integers(256)
        try:
            read_arrays(io.BytesIO(damaged))
        except SavedAgentError:
            refused += 1
    assert refused > 1000
