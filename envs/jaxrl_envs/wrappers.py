"""Preprocessing. It wraps the vectorised form, so it serves device and host environments alike."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box, Space
from jaxtyping import Array, Float, Key, PyTree

from jaxrl_envs import episodes, spaces
from jaxrl_envs.errors import UsageError
from jaxrl_envs.protocol import Env, TimeStep, VectorEnv


class Wrapper(Env):
    """An environment that is `env` in all that a subclass does not change."""

    def __init__(self, env: Env) -> None:
        self.env = env
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.on_host = env.on_host

    def make_data(self, key: Key[Array, ""]) -> PyTree:
        return self.env.make_data(key)

    def refresh(self, key: Key[Array, ""], progress: Float[Array, ""], data: PyTree) -> PyTree:
        return self.env.refresh(key, progress, data)


class MapObservation(Wrapper):
    """Passes each observation through a pure `function` whose results lie in `space`."""

    def __init__(self, env: Env, function: Callable[[PyTree], PyTree], space: Space) -> None:
        super().__init__(env)
        self.function, self.observation_space = function, space

    def vectorize(self) -> VectorEnv:
        inner, function = self.env.vectorize(), jax.vmap(self.function)

        def reset(keys: Array, data: PyTree) -> tuple[PyTree, PyTree]:
            state, observation = inner.reset(keys, data)
            return state, function(observation)

        def step(*arguments: Any) -> tuple[PyTree, TimeStep]:
            state, timestep = inner.step(*arguments)
            return state, timestep._replace(
                observation=function(timestep.observation),
                final_observation=function(timestep.final_observation),
            )

        return inner._replace(reset=reset, step=step)


def keep_observations(env: Env, indices: Sequence[int]) -> Env:
    """Hides all of a vector observation but the entries at `indices`."""
    space, kept = env.observation_space, np.asarray(indices)
    if not isinstance(space, Box) or len(space.shape) != 1 or kept.max() >= space.shape[0]:
        raise UsageError(
            f"keep_observations {list(indices)} needs a vector observation with those entries, "
            f"not {spaces.describe(space)}"
        )
    smaller = Box(space.low[kept], space.high[kept], dtype=space.low.dtype.type)
    return MapObservation(env, lambda observation: observation[kept], smaller)


class FrameStack(Wrapper):
    """Joins the last `count` observations along their last axis, oldest first.

    An episode's first observation stands in for those before it.
    """

    def __init__(self, env: Env, count: int) -> None:
        super().__init__(env)
        space, self.count = env.observation_space, count
        if not isinstance(space, Box) or not space.shape:
            raise UsageError(f"frame_stack needs a Box observation, not {spaces.describe(space)}")
        low, high = np.tile(space.low, count), np.tile(space.high, count)
        self.observation_space = Box(low, high, dtype=low.dtype.type)

    def vectorize(self) -> VectorEnv:
        inner = self.env.vectorize()

        def reset(keys: Array, data: PyTree) -> tuple[PyTree, Array]:
            state, frame = inner.reset(keys, data)
            return (state, jnp.tile(frame, self.count - 1)), jnp.tile(frame, self.count)

        def step(state: PyTree, *arguments: Any) -> tuple[PyTree, TimeStep]:
            state, past = state
            state, timestep = inner.step(state, *arguments)
            frame = timestep.observation
            final = jnp.concatenate([past, timestep.final_observation], axis=-1)
            stack = episodes.select(timestep.done, jnp.tile(frame, self.count), final)
            timestep = timestep._replace(observation=stack, final_observation=final)
            return (state, stack[..., frame.shape[-1] :]), timestep

        return VectorEnv(reset, inner.draw, step, lambda state: inner.close(state[0]))
