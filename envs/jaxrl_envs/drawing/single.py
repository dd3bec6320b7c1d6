"""One instance of any environment, stepped from Python so that every state can be drawn."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from jaxrl_envs.device import JaxEnv, reset_one, step_one
from jaxrl_envs.host import Drawn, HostEnv, HostStep
from jaxrl_envs.protocol import Env
from jaxrl_envs.support.errors import UsageError


def open_drawn(env: Env, seed: int) -> Drawn:
    """A simulator of `env`. If `env` cannot be drawn, this or the first `render` says so."""
    if isinstance(env, HostEnv):
        return env.open_drawn(seed)
    if isinstance(env, JaxEnv):
        return _OnDevice(env, seed)
    raise UsageError(f"{type(env).__name__} cannot be drawn: it is not a JaxEnv")


class _OnDevice:
    """A `JaxEnv` with the manners of a host simulator."""

    def __init__(self, env: JaxEnv, seed: int) -> None:
        def make_data(key: Array) -> PyTree:
            first, second = jax.random.split(key)
            return env.refresh(second, jnp.float32(1), env.make_data(first))

        def reset(key: Array, data: PyTree) -> tuple[Any, ...]:
            key, now = jax.random.split(key)
            state, observation = reset_one(env, now, data)
            return key, state, _batch(observation)

        def step(key: Array, state: PyTree, actions: Array, data: PyTree) -> tuple[Any, ...]:
            key, now = jax.random.split(key)
            state, *result = step_one(env, now, state, actions[0], data)
            return key, state, _batch(tuple(result))

        self.env, self._reset, self._step = env, jax.jit(reset), jax.jit(step)
        self.key, data_key = jax.random.split(jax.random.key(seed))
        self.data = jax.jit(make_data)(data_key)

    def reset(self, indices: np.ndarray) -> PyTree[np.ndarray]:
        self.key, self.state, observation = self._reset(self.key, self.data)
        return jax.device_get(observation)

    def step(self, actions: np.ndarray) -> HostStep:
        self.key, self.state, result = self._step(self.key, self.state, actions, self.data)
        return jax.device_get(result)

    def render(self) -> np.ndarray:
        return np.asarray(self.env.render(self.state, self.data))

    def close(self) -> None:
        pass


def _batch(tree: PyTree[Array]) -> PyTree[Array]:
    return jax.tree.map(lambda x: x[None], tree)
