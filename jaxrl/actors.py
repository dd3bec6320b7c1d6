"""The environments that an agent is playing in, with what it remembers of each."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Key, PyTree

from jaxrl import parallel
from jaxrl_envs.protocol import TimeStep, VectorEnv


class Actors(NamedTuple):
    env_state: PyTree
    observation: PyTree[Array]
    start: Bool[Array, " N"]
    """Where `observation` is an episode's first, so that the memory is to be cleared."""
    memory: PyTree[Array]

    @classmethod
    def reset(
        cls, envs: VectorEnv, keys: Key[Array, " N"], data: PyTree, memory: PyTree[Array]
    ) -> "Actors":
        return cls(*envs.reset(keys, data), jnp.ones(len(keys), bool), memory)

    def step(
        self, envs: VectorEnv, action: Array, memory: PyTree[Array], luck: PyTree, data: PyTree
    ) -> tuple["Actors", TimeStep]:
        """Takes `action`, and keeps the `memory` that choosing it left."""
        env_state, timestep = envs.step(self.env_state, action, luck, data)
        return Actors(env_state, timestep.observation, timestep.done, memory), timestep


def env_keys(key: Key[Array, ""], num_envs: int, axis_name: str | None) -> Key[Array, " N"]:
    """Keys for this device's environments. Each gets the same key on any number of devices."""
    local = parallel.share(num_envs, "num_envs", axis_name)
    first = parallel.index(axis_name) * local
    return jax.lax.dynamic_slice_in_dim(jax.random.split(key, num_envs), first, local)


def draw_luck(envs: VectorEnv, keys: Key[Array, " N"], num_steps: int, data: PyTree) -> PyTree:
    """The environments' randomness for `num_steps` steps, with time first."""
    return envs.draw(jax.vmap(lambda key: jax.random.split(key, num_steps), 0, 1)(keys), data)
