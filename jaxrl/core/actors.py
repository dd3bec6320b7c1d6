"""The environments that an agent is playing in, with what it remembers of each."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, Key, PyTree

from jaxrl.core.keys import Keys, Use
from jaxrl.primitives import parallel
from jaxrl_envs.protocol import Env, TimeStep, VectorEnv
from jaxrl_envs.support.errors import check_arguments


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


def training_envs(env: Env, repeat: int) -> VectorEnv:
    """A user's own `vectorize` need not take `repeat`, unless actions are to be repeated."""
    vectorize = env.for_training().vectorize
    if repeat == 1:
        return vectorize()
    check_arguments(vectorize, {"repeat": repeat}, f"{type(env).__name__}.vectorize")
    return vectorize(repeat=repeat)


def first_data(env: Env, keys: Keys, progress: Array) -> PyTree:
    """What the environment's instances share, ready for their first episodes."""
    return env.refresh(keys.key(Use.REFRESH), progress, env.make_data(keys.key(Use.DATA)))


def numbers(num_envs: int, num_steps: int, axis_name: str | None = None) -> Int[Array, "T N"]:
    """Numbers the steps of this device's environments, alike on any number of devices."""
    local = parallel.share(num_envs, "num_envs", axis_name)
    envs = parallel.index(axis_name) * local + jnp.arange(local)
    return num_envs * jnp.arange(num_steps)[:, None] + envs


def draw_luck(envs: VectorEnv, keys: Keys, steps: Int[Array, "T N"], data: PyTree) -> PyTree:
    """The environments' randomness for the numbered `steps`."""
    return envs.draw(keys.key(Use.STEP, steps), keys.key(Use.RESET, steps), data)
