"""The ring against plain lists of steps."""

import collections
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

from jaxrl.replay.priorities import Priorities
from jaxrl.replay.ring import Ring, Sample
from jaxrl_envs.protocol import TimeStep

SCALAR = spaces.Box(0, np.inf, (1,))


class Step(NamedTuple):
    """Its frames are numbers that occur once, and its action is the newest of them."""

    seen: list
    reward: float
    led_to: list
    end: str


def story(rng, length, stack, ends):
    """One environment's steps. A `restart` is an episode that a resumed run abandons."""
    steps, seen = [], None
    for _ in range(length):
        seen = seen or [int(rng.integers(2**24))] * stack
        led_to = [*seen[1:], int(rng.integers(2**24))]
        steps.append(Step(seen, float(rng.normal()), led_to, str(rng.choice(ends))))
        seen = None if steps[-1].end else led_to
    return steps


def fill(ring, stories, every=1):
    """Yields the number of steps so far and the replay, after `every` steps."""
    replay = ring.empty(len(stories))._replace(priorities=Priorities.empty(ring, len(stories)))
    add, admit = jax.jit(ring.add), jax.jit(Priorities.admit, static_argnums=(1, 4))
    start, head = np.ones(len(stories), bool), replay.head
    for time, steps in enumerate(zip(*stories, strict=True), 1):
        seen, reward, led_to, end = map(np.array, zip(*steps, strict=True))
        flags = np.isin(end, ["terminated", "diverged"]), end == "truncated", end == "diverged"
        timestep = TimeStep(None, led_to.astype("f"), reward, *flags, None, None, {})
        replay, start = add(replay, seen.astype("f"), start, seen[:, -1], timestep), end != ""
        if time % every == 0:
            replay = replay._replace(priorities=admit(replay.priorities, ring, replay, head, every))
            head = replay.head
            yield time, replay


def windows(steps, ring, gamma):
    """The transitions that a ring should hold, by their actions."""
    rows = np.cumsum([0] + [1 + (step.end in ("truncated", "restart")) for step in steps])
    found = {}
    for first, step in enumerate(steps):
        age = rows[len(steps) - 1] + 1 - rows[first]
        if not ring.n_step <= age <= ring.size or step.end == "diverged":
            continue
        total, discount = 0.0, 1.0
        for later in steps[first : first + ring.n_step]:
            if later.end == "diverged":
                break
            total, after = total + discount * later.reward, later.led_to
            discount *= 0 if later.end == "terminated" else gamma
            if later.end:
                break
        found[step.seen[-1]] = step.seen, total, discount, after
    return found


class Hashable(Ring):
    __hash__ = object.__hash__


@pytest.mark.parametrize(
    ("size", "n_step", "stack", "every", "rate"),
    [
        (9, 1, 1, 1, 0.3),
        (11, 3, 4, 1, 0.15),
        (40, 4, 2, 5, 0.3),
        (5, 2, 1, 7, 1),
        (4, 3, 3, 3, 0.5),
    ],
)
def test_replay_equals_a_plain_list_of_transitions(size, n_step, stack, every, rate):
    rng = np.random.default_rng(size)
    ends = ["terminated", "truncated", "diverged", "restart"] * 3 + [""] * int(12 / rate - 12)
    stories = [story(rng, 105, stack, ends) for _ in range(3)]
    ring = Hashable(spaces.Box(0, np.inf, (stack,)), size, n_step, stack)
    env, age = (x.ravel() for x in np.mgrid[:3, : ring.rows])

    @jax.jit
    def everything(replay):
        row, usable = ring.can_start(replay, env, age)
        return usable, replay.priorities.trees.get(env, row), ring.gather(replay, env, row, 0.9)

    for time, replay in fill(ring, stories, every):
        usable, priority, batch = jax.device_get(everything(replay))
        expected = {k: v for s in stories for k, v in windows(s[:time], ring, 0.9).items()}
        assert sorted(batch.action[usable]) == sorted(expected)
        np.testing.assert_array_equal(priority, usable)
        for i in np.flatnonzero(usable):
            seen, total, discount, after = expected[batch.action[i]]
            assert batch.observation[i].tolist() == seen
            np.testing.assert_allclose(batch.reward[i], total, atol=1e-5)
            np.testing.assert_allclose(batch.discount[i], discount, atol=1e-6)
            assert discount == 0 or batch.next_observation[i].tolist() == after


def counting(rewards, ends):
    pairs = enumerate(zip(rewards, ends, strict=True))
    return [Step([i], reward, [i + 100 if end else i + 1], end) for i, (reward, end) in pairs]


@pytest.mark.parametrize(
    ("end", "target", "after"),
    [("", 13.33, 3), ("terminated", 2.8, None), ("truncated", 10.9, 101)],
)
def test_a_three_step_target(end, target, after):
    ring = Hashable(SCALAR, size=8, n_step=3)
    *_, (_, replay) = fill(ring, [counting([1, 2, 4], ["", end, ""])])
    batch = ring.gather(replay, jnp.array([0]), jnp.array([0]), 0.9)
    np.testing.assert_allclose(batch.reward + 10 * batch.discount, target, rtol=1e-6)
    assert after in (None, batch.next_observation.item())


def test_ten_steps_in_a_ring_of_eight_leave_six_whole_windows():
    ring = Hashable(SCALAR, size=8, n_step=3)
    *_, (_, replay) = fill(ring, [counting([0] * 10, [""] * 10)])
    sample = ring.sample(replay, jax.random.key(0), 500)
    assert set(replay.action[sample.env, sample.row].tolist()) == {2, 3, 4, 5, 6, 7}
    assert sample.weight.min() == 1


@pytest.mark.parametrize("length", [6, 50])
def test_uniform_draws_are_uniform_over_steps_and_never_weigh_another_row(length):
    rng = np.random.default_rng(0)
    stories = [story(rng, length, 1, ends) for ends in ([""], ["truncated"], ["", "terminated"])]
    ring = Hashable(SCALAR, size=12, n_step=2)
    *_, (_, replay) = fill(ring, stories)
    sample = jax.device_get(ring.sample(replay, jax.random.key(0), 60_000))
    drawn = np.asarray(replay.action)[sample.env, sample.row][sample.weight > 0]
    counts = collections.Counter(drawn.tolist())
    assert counts.keys() == {k for steps in stories for k in windows(steps, ring, 1)}
    np.testing.assert_allclose(list(counts.values()), len(drawn) / len(counts), rtol=0.1)
    assert sample.weight.mean() > 0.9


def test_an_empty_replay_gives_no_weight():
    ring, key = Ring(SCALAR, size=8), jax.random.key(0)
    assert not ring.sample(ring.empty(2), key, 8).weight.any()
    assert not Priorities.empty(ring, 2).sample(key, 8, 0.4).weight.any()


def test_stacked_images_are_stored_a_frame_at_a_time_as_bytes():
    ring = Ring(spaces.Box(0, 255, (3, 5, 3 * 2)), size=10, stack=3, as_bytes=True)
    frames = np.random.default_rng(0).integers(256, size=(6, 1, 3, 5, 2)).astype("f")
    stacks = [np.concatenate(frames[np.maximum([t - 2, t - 1, t], 0)], -1) for t in range(6)]
    replay, no = ring.empty(1), np.zeros(1, bool)
    for t in range(5):
        timestep = TimeStep(None, stacks[t + 1], np.zeros(1), no, no, no, None, None, {})
        replay = ring.add(replay, stacks[t], np.array([t == 0]), np.zeros(1, int), timestep)
    assert (replay.frames.shape, replay.frames.dtype) == ((1, 13, 30), np.uint8)
    batch = ring.gather(replay, jnp.zeros(5, int), jnp.arange(5), 1.0)
    np.testing.assert_array_equal(batch.observation, np.concatenate(stacks[:-1]), strict=True)
    np.testing.assert_array_equal(batch.next_observation, np.concatenate(stacks[1:]))


def prioritised(errors, alpha):
    """Two environments, with the given errors in the first two rows of each."""
    rows = Sample(jnp.array([0, 0, 1, 1]), jnp.array([0, 1, 0, 1]), jnp.ones(4))
    return Priorities.empty(Ring(SCALAR, size=70), 2).update(rows, jnp.array(errors), alpha)


@pytest.mark.parametrize(
    ("errors", "alpha", "beta"), [([1.0, 2, 3, 4], 0.6, 0.4), ([1.0, 4, 9, 16], 0.5, 1.0)]
)
def test_prioritised_frequencies_and_weights(errors, alpha, beta):
    chances = np.power(errors, alpha) / np.power(errors, alpha).sum()
    weights = (4 * chances) ** -beta / ((4 * chances) ** -beta).max()
    sample = prioritised(errors, alpha).sample(jax.random.key(0), 2000, beta)
    drawn = np.asarray(2 * sample.env + sample.row)
    np.testing.assert_allclose(np.bincount(drawn) / 2000, chances, atol=1e-3)  # Stratified.
    np.testing.assert_allclose(sample.weight, weights[drawn], rtol=1e-4)


def test_a_new_row_gets_the_largest_priority_so_far_and_an_error_of_zero_is_not_forgotten():
    ring = Hashable(SCALAR, size=70)
    *_, (_, replay) = fill(ring, [counting([0] * 3, [""] * 3)] * 2)
    priorities = prioritised([2.5, 1, 1, 1], 1.0)
    priorities = priorities.update(Sample(*jnp.array([[0], [0], [1]])), jnp.zeros(1), 1.0)
    trees = priorities.admit(ring, replay, replay.head - 1, 1).trees
    np.testing.assert_allclose(trees.get(jnp.arange(2), jnp.full(2, 2)), 2.5, rtol=1e-5)
    assert 0 < trees.get(0, 0) < 1e-5
