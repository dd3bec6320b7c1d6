"""Rolling the model forward from a real history, and choosing actions by doing so."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.agents.world_model.model import Memory, Reading, Weights, WorldModel
from jaxrl.core.on_policy.rollout import Rollout
from jaxrl.primitives.random import draw
from jaxrl_envs import UsageError
from jaxrl_envs.episodes import select


class Dream(NamedTuple):
    """H imagined steps from each of B real ones. Entry t is what followed `actions[t]`.

    If it holds K samples of each future, every array leads with [K, H, B].
    """

    actions: Array
    observations: Float[Array, "H B ..."]
    """After the policy's preprocessing, but not normalised."""
    rewards: Float[Array, "H B"]
    """Expected, if the episode has lasted until that action."""
    survival: Float[Array, "H B"]
    """The chance that the episode has not terminated yet."""
    values: Float[Array, "H B"]

    @property
    def spread(self) -> Float[Array, "H B ..."]:
        """The standard deviation of the observations over the samples."""
        if self.rewards.ndim < 3:
            raise UsageError("only a dream that was imagined with `samples` has a spread")
        return self.observations.std(axis=0)


class Moment(NamedTuple):
    """Where B dreams are: the observation, and what the model has made of it."""

    memory: Memory
    reading: Reading
    observation: Array


class Steps(NamedTuple):
    """H steps of B dreams."""

    sample: Array
    """Of the actor's distribution, or None if the actions were given."""
    action: Array
    reward: Float[Array, "H B"]
    ending: Float[Array, "H B"]
    """The chance that this step terminates the episode."""
    observation: Array
    reading: Reading
    """Of the observation that the step led to."""

    @property
    def reached(self) -> Float[Array, "H B"]:
        """The chance that the episode lasts until each step's action."""
        return jnp.roll((1 - self.ending).cumprod(axis=0), 1, axis=0).at[0].set(1)


Choose = Callable[[Reading, Any], tuple[Any, Array]]
"""`(reading, inputs[t]) -> (sample, action)`."""


def imagine(
    model: WorldModel,
    weights: Weights,
    now: Moment,
    steps: int,
    actions: Array | None,
    key: Array | None,
    state_key: Array | None = None,
) -> Dream:
    """Follows the given `actions`, or else the actor's own: greedy without a `key`."""
    size = len(now.observation)
    noise = None if state_key is None else state_noise(model, state_key, steps, size)
    if actions is not None:
        return _dream(model, weights, roll(model, weights, now, given, actions, noise))
    inputs = jnp.zeros((steps, size, model.actions.num_outputs))
    inputs = inputs if key is None else model.actions.noise(key, steps, size)
    return _dream(model, weights, roll(model, weights, now, actor(model), inputs, noise))


def plan(
    model: WorldModel,
    horizon: int,
    candidates: int,
    weights: Weights,
    observation: Array,
    memory: Memory,
    start: Array,
    key: Array | None,
) -> tuple[Array, Memory]:
    """A `Behavior.act`: the first action of the best imagined future.

    Each candidate keeps one draw of the actor's noise throughout, so that they differ by more
    than the critic errs. One of them has none.
    """
    memory, reading = model.attend(weights, observation, memory, start)
    size = len(start)
    noise = model.actions.noise(jax.random.key(0) if key is None else key, candidates)
    noise = jnp.tile(noise.at[0].set(0), (horizon, size, 1))
    now = repeat(Moment(memory, reading, observation), candidates)
    dream = _dream(model, weights, roll(model, weights, now, actor(model), noise))
    best = dream_value(dream, model.config.gamma).reshape(size, candidates).argmax(axis=1)
    action = dream.actions[0, candidates * jnp.arange(size) + best]
    return action, model.remember(memory, action)


def open_loop(
    model: WorldModel, weights: Weights, rollout: Rollout
) -> tuple[Array, Bool[Array, "T N"]]:
    """The rollout's observations as the model imagines them, and where they are not the real ones.

    It takes the real actions, and sees only the first observation of each window and episode.
    """
    length = model.config.window
    imagined = ~rollout.start & (jnp.arange(len(rollout.start)) % length > 0)[:, None]

    def step(now: tuple[Memory, Array], inputs: tuple[Array, ...]) -> tuple[PyTree, Array]:
        (memory, guess), (real, start, sample, imagined) = now, inputs
        observation = select(imagined, guess, real.astype(guess.dtype))
        memory, reading = model.read_one(weights, memory, observation, start)
        memory = model.remember(memory, model.actions.to_action(sample))
        forecast = model.predict(weights, reading, memory.action, imagined)
        return (memory, model.expect(weights, forecast, observation)[0]), observation

    def window(inputs: tuple[Memory, tuple[Array, ...]]) -> Array:
        return jax.lax.scan(step, (inputs[0], jnp.zeros(inputs[1][0].shape[1:])), inputs[1])[1]

    steps = rollout.observation, rollout.start, rollout.sample, imagined
    steps = jax.tree.map(lambda x: x.reshape(-1, length, *x.shape[1:]), steps)
    return jax.lax.map(window, (rollout.memory, steps)).reshape(rollout.observation.shape), imagined


def dream_value(dream: Dream, gamma: float) -> Float[Array, " B"]:
    """The mean of the n-step returns over the later half of the horizon, weighted by survival."""
    horizon = len(dream.rewards)
    after = dream.survival * gamma ** jnp.arange(1, horizon + 1)[:, None]
    before = jnp.roll(after, 1, axis=0).at[0].set(1)
    returns = (before * dream.rewards).cumsum(axis=0) + after * dream.values
    return returns[horizon // 2 :].mean(axis=0)


def actor(model: WorldModel) -> Choose:
    """Its inputs are the noise of the actor's samples."""

    def choose(reading: Reading, noise: Array) -> tuple[Array, Array]:
        sample = model.actions.sample(reading.distribution, noise)
        return sample, model.actions.to_action(sample)

    return choose


def given(reading: Reading, action: Array) -> tuple[None, Array]:
    return None, action


def repeat(now: Moment, count: int) -> Moment:
    return jax.tree.map(lambda x: jnp.repeat(x, count, axis=0), now)


def state_noise(model: WorldModel, key: Array, steps: int, size: int) -> Float[Array, "H B D"]:
    return draw(jax.random.normal, key, (steps, size, model.size))


def roll(
    model: WorldModel,
    weights: Weights,
    now: Moment,
    choose: Choose,
    inputs: PyTree[Array],
    noise: Float[Array, "H B D"] | None = None,
) -> Steps:
    """Takes `choose(reading, inputs[t])`. States are the likeliest, or those that `noise` picks."""

    def step(now: Moment, inputs: PyTree[Array]) -> tuple[Moment, Steps]:
        time, own, noise = inputs
        sample, action = choose(now.reading, own)
        memory = model.remember(now.memory, action)
        forecast = model.predict(weights, now.reading, memory.action, time > 0)
        observation, reward, ending = model.expect(weights, forecast, now.observation, noise)
        memory, reading = model.read_one(weights, memory, observation, jnp.zeros(len(reward), bool))
        taken = Steps(sample, action, reward, ending, observation, reading)
        return Moment(memory, reading, observation), taken

    now = now._replace(observation=now.observation.astype(jnp.float32))
    times = jnp.arange(len(jax.tree.leaves(inputs)[0]))
    return jax.lax.scan(step, now, (times, inputs, noise))[1]


def _dream(model: WorldModel, weights: Weights, steps: Steps) -> Dream:
    survival = (1 - steps.ending).cumprod(axis=0)
    values = model.value(weights, steps.reading.value_logits)
    return Dream(steps.action, steps.observation, steps.reward, survival, values)
