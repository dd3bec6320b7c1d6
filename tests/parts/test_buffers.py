"""The buffers for any pytree, against Python's deque."""

from collections import Counter, deque

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrl import UsageError, replay

KEY, ENVS = jax.random.key(0), 3


def filled(buffer, lengths):
    """Each transition is a number of its own, with a vector action made from it."""
    state, kept = buffer.init({"id": 0, "action": jnp.zeros(2)}, ENVS), deque(maxlen=buffer.size)
    for ids in np.split(np.arange(1, 1 + ENVS * sum(lengths)), ENVS * np.cumsum(lengths)[:-1]):
        ids = ids.reshape(-1, ENVS)
        state = buffer.add(state, {"id": ids, "action": ids[..., None] + np.float32([0.7, -0.25])})
        kept.extend(ids)
    return state, np.array(kept)


@pytest.mark.parametrize("kind", [replay.Uniform, replay.Prioritized])
@pytest.mark.parametrize("lengths", [[2], [3, 3, 1], [1, 12]])
def test_the_newest_transitions_are_drawn_whole_and_evenly(kind, lengths):
    state, kept = filled(buffer := kind(5), lengths)
    batch = buffer.sample(state, KEY, 6000)
    batch = getattr(batch, "transitions", batch)
    counts = Counter(batch["id"].tolist())
    assert sorted(counts) == sorted(kept.ravel()) and buffer.count(state) == kept.size
    np.testing.assert_allclose(list(counts.values()), 6000 / kept.size, rtol=0.2)
    np.testing.assert_allclose(batch["action"] - batch["id"][:, None], [[0.7, -0.25]] * 6000, 1e-4)


@pytest.mark.parametrize("lengths", [[3], [4, 4], [5, 1, 7]])
def test_sequences_are_all_the_windows_of_each_environment(lengths):
    state, kept = filled(buffer := replay.Sequences(5, length=3), lengths)
    windows = {tuple(kept[t : t + 3, n]) for t in range(len(kept) - 2) for n in range(ENVS)}
    assert set(map(tuple, buffer.sample(state, KEY, 500)["id"].T.tolist())) == windows


def test_priorities_give_the_papers_probabilities_and_weights():
    state, kept = filled(buffer := replay.Prioritized(4, alpha=0.5), [6])
    batch = buffer.sample(state, KEY, kept.size)
    state = buffer.update(state, batch.indices, -batch.transitions["id"].astype(float))
    batch = buffer.sample(state, KEY, 10_000, beta=0.6)
    ids, chances = np.asarray(batch.transitions["id"]), kept.ravel() ** 0.5 / (kept**0.5).sum()
    np.testing.assert_allclose(np.bincount(ids)[kept.ravel()] / 10_000, chances, atol=1e-3)
    np.testing.assert_allclose(batch.weights, (ids / kept.min()) ** -0.3, rtol=1e-3)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (np.full((1, ENVS), 0.7), "to be int32, not float32"),
        (np.ones(ENVS, int), r"of shape \[any, 3\], not \[3\]"),
        ({"action": np.ones((1, ENVS), int)}, "like the example"),
    ],
)
def test_steps_unlike_the_example_are_refused(steps, cause):
    with pytest.raises(UsageError, match=cause):
        replay.Uniform(4).add(replay.Uniform(4).init(0, ENVS), steps)


def test_windows_are_drawn_by_the_priority_of_their_last_step():
    state, kept = filled(buffer := replay.Sequences(5, length=3), [4, 3])
    ids = state.data["id"]
    np.testing.assert_array_equal(buffer.ages(state), (kept.max() - ids) // ENVS)
    windows, weights = buffer.sample_by(state, KEY, 20_000, ids * (ids % 2))
    last, ends = np.array(windows["id"][-1]), np.array([x for x in kept[2:].flat if x % 2])
    np.testing.assert_array_equal(windows["id"], last - ENVS * np.arange(2, -1, -1)[:, None])
    np.testing.assert_allclose(np.bincount(last)[ends] / 20_000, ends / ends.sum(), atol=0.01)
    np.testing.assert_allclose(weights, ends.mean() / last, rtol=1e-5)
    assert not buffer.sample_by(state, KEY, 9, ids == kept[1, 0])[1].any()
