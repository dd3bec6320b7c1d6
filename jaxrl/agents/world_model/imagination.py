"""Rolling the model forward from a real history, and choosing actions by doing so."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.agents.world_model.model import Memory, Reading, Weights, WorldModel
from jaxrl.core.on_policy.rollout import Rollout


class Dream(NamedTuple):
    """H imagined steps from each of B real ones. Entry t is what followed `actions[t]`."""

    actions: Array
    observations: Float[Array, "H B D"]
    """After the policy's preprocessing, but not normalised."""
    rewards: Float[Array, "H B"]
    """Expected, if the episode has lasted until that action."""
    survival: Float[Array, "H B"]
    """The chance that the episode has not terminated yet."""
    values: Float[Array, "H B"]


def imagine(
    model: WorldModel,
    weights: Weights,
    observation: Array,
    memory: Memory,
    start: Array,
    steps: int,
    actions: Array | None,
    key: Array | None,
) -> Dream:
    """Follows the given `actions`, or else the actor's own: greedy without a `key`."""
    now = *model.attend(weights, observation, memory, start), observation
    if actions is not None:
        return _roll(model, weights, now, lambda _, action: action, actions)
    noise = jnp.zeros((steps, len(start), model.actions.num_outputs))
    noise = noise if key is None else model.actions.noise(key, steps, len(start))
    return _roll(model, weights, now, _actor(model), noise)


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
    now = jax.tree.map(lambda x: jnp.repeat(x, candidates, axis=0), (memory, reading, observation))
    dream = _roll(model, weights, now, _actor(model), noise)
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
        observation = jnp.where(imagined[:, None], guess, real)
        memory, reading = model.read_one(weights, memory, observation, start)
        memory = model.remember(memory, model.actions.to_action(sample))
        change, *_ = model.expect(weights, model.predict(weights, reading, memory.action, imagined))
        return (memory, observation + change), observation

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


def _actor(model: WorldModel) -> Callable[[Reading, Array], Array]:
    actions = model.actions
    return lambda reading, noise: actions.to_action(actions.sample(reading.distribution, noise))


def _roll(
    model: WorldModel,
    weights: Weights,
    now: tuple[Memory, Reading, Array],
    choose: Callable[[Reading, Array], Array],
    inputs: Array,
) -> Dream:
    """Follows the mean of each forecast, taking `choose(reading, inputs[t])`."""

    def step(now: PyTree, inputs: tuple[Array, Array]) -> tuple[PyTree, tuple[Any, ...]]:
        (memory, reading, observation), (time, given) = now, inputs
        action = choose(reading, given)
        memory = model.remember(memory, action)
        forecast = model.predict(weights, reading, memory.action, time > 0)
        change, reward, ending = model.expect(weights, forecast)
        observation += change
        memory, reading = model.read_one(weights, memory, observation, jnp.zeros(len(reward), bool))
        seen = action, observation, reward, 1 - ending, model.value(weights, reading)
        return (memory, reading, observation), seen

    now = *now[:2], now[2].astype(jnp.float32)
    dream = Dream(*jax.lax.scan(step, now, (jnp.arange(len(inputs)), inputs))[1])
    return dream._replace(survival=dream.survival.cumprod(axis=0))
