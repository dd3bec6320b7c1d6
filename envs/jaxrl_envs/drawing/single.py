"""One instance of any environment, stepped from Python so that every state can be drawn."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from jaxrl_envs import conformance, optional, spaces
from jaxrl_envs.device import JaxEnv, is_checked, raw_reset, raw_step
from jaxrl_envs.findings import Reporter
from jaxrl_envs.host import Drawn, HostEnv, HostStep
from jaxrl_envs.protocol import Env
from jaxrl_envs.support.errors import UsageError


def open_drawn(env: Env, seed: int) -> Drawn:
    """A simulator of `env`. If `env` cannot be drawn, this or the first `render` says so."""
    if isinstance(env, HostEnv):
        return env.open_drawn(seed)
    if isinstance(env, JaxEnv):
        return OnDevice(env, seed)
    raise UsageError(f"{type(env).__name__} cannot be drawn: it is not a JaxEnv")


class OnDevice:
    """A `JaxEnv` with the manners of a host simulator. It can `report` faulty observations."""

    def __init__(self, env: JaxEnv, seed: int, report: Reporter | None = None) -> None:
        def make_data(key: Array) -> PyTree:
            first, second = jax.random.split(key)
            data = optional.method(env, "make_data")(first)
            return optional.method(env, "refresh")(second, jnp.float32(1), data)

        def reset(key: Array, data: PyTree) -> tuple[Any, ...]:
            key, now = jax.random.split(key)
            state, observation = raw_reset(env, now, data)
            return key, state, observe(observation)

        def step(key: Array, state: PyTree, actions: Array, data: PyTree) -> tuple[Any, ...]:
            key, now = jax.random.split(key)
            state, observation, *result = raw_step(env, now, state, actions[0], data)
            return key, state, observe(observation), _batch(result)

        def observe(raw: PyTree) -> PyTree:
            space = env.observation_space
            arrays = spaces.map_space(lambda _, x: jnp.asarray(x), space, raw)
            return _batch((spaces.conform(space, raw), arrays))

        self.env, self._reset, self._step = env, jax.jit(reset), jax.jit(step)
        self._make_data, self.report = jax.jit(make_data), report
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self.key, data_key = jax.random.split(jax.random.key(seed))
        self.data = self._make_data(data_key)

    def reset(self, indices: np.ndarray) -> PyTree[np.ndarray]:
        self.key, self.state, seen = self._reset(self.key, self.data)
        return self._checked(*jax.device_get(seen))

    def step(self, actions: np.ndarray) -> HostStep:
        self.key, self.state, *results = self._step(self.key, self.state, actions, self.data)
        seen, result = jax.device_get(results)
        return self._checked(*seen), *result

    def _checked(self, observation: PyTree, raw: PyTree) -> PyTree:
        if self.report:
            space, bounds = self.env.observation_space, is_checked(self.env)[1]
            with np.errstate(all="ignore"):
                for finding in conformance.findings(space, raw, bounds):
                    self.report(finding)
        return observation

    def render(self) -> np.ndarray:
        return np.asarray(self.env.render(self.state, self.data))

    def close(self) -> None:
        pass


def _batch(tree: PyTree[Array]) -> PyTree[Array]:
    return jax.tree.map(lambda x: x[None], tree)
