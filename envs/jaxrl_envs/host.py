"""The callback bridge that lets simulators outside JAX run under `jit` and `scan`."""

import abc
import itertools
import weakref
from typing import Any, NamedTuple, NoReturn, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jax.experimental import io_callback
from jaxtyping import Array, Int, PyTree

from jaxrl_envs import episodes, spaces
from jaxrl_envs.errors import UsageError
from jaxrl_envs.protocol import Env, TimeStep, VectorEnv


class Simulators(Protocol):
    """A batch of simulators that never resets itself.

    Observations are new NumPy arrays, batched, with the dtypes of `spaces.dtype_of`.
    """

    def reset(self, indices: np.ndarray) -> PyTree[np.ndarray]:
        """Starts new episodes at `indices`, and returns their observations alone."""
        ...

    def step(self, actions: np.ndarray) -> tuple[PyTree[np.ndarray], Any, Any, Any]:
        """Returns `(observation, reward, terminated, truncated)`."""
        ...

    def close(self) -> None: ...


class Drawn(Simulators, Protocol):
    """A batch of one simulator, which can be drawn."""

    def render(self) -> np.ndarray:
        """A picture of the simulator as it is now: uint8 of shape [H, W, 3]."""
        ...


class HostEnv(Env):
    """An environment whose simulators live in this process, outside JAX."""

    on_host = True
    name: str

    @abc.abstractmethod
    def open(self, seeds: list[int]) -> Simulators:
        """Opens one simulator for each seed."""

    def open_drawn(self, seed: int) -> Drawn:
        """Optional: opens one simulator to be watched."""
        raise UsageError(f"{self.name} cannot be drawn")

    def vectorize(self) -> VectorEnv:
        bridge = _Bridge(self)
        return VectorEnv(bridge.reset, lambda *_: None, bridge.step, bridge.close)


class _State(NamedTuple):
    handle: Int[Array, ""]
    """Names the simulators. Passing through every callback, it also keeps them in order."""
    score: episodes.Score


class _Bridge:
    """Each `reset` opens simulators of its own, which last until `close` or this object's end."""

    def __init__(self, env: HostEnv) -> None:
        self.env = env
        self.pools: dict[int, Simulators] = {}
        self.handles = itertools.count()
        weakref.finalize(self, _close_all, self.pools)

    def reset(self, keys: Array, data: PyTree) -> tuple[_State, PyTree]:
        seeds = jax.vmap(lambda key: jax.random.bits(key, dtype=jnp.uint32) >> 1)(keys)
        shapes = (jnp.int32(0), spaces.zeros(self.env.observation_space, len(keys)))
        handle, observation = io_callback(self._open, shapes, self._unmapped(seeds))
        return _State(handle, episodes.Score.start(observation)), episodes.scrub(observation)

    def step(self, state: _State, action: Array, luck: None, data: PyTree) -> tuple[Any, TimeStep]:
        observation = spaces.zeros(self.env.observation_space, len(action))
        reward, flag = jnp.zeros(len(action), jnp.float32), jnp.zeros(len(action), bool)
        shapes = (state.handle, observation, observation, reward, flag, flag, flag)
        inputs = state.handle, self._unmapped(action), jnp.isnan(state.score.total)
        handle, *raw = io_callback(self._step, shapes, *inputs)
        score, timestep = episodes.record(state.score, *raw)
        return _State(handle, score), timestep

    def close(self, state: _State) -> None:
        io_callback(lambda handle: self.pools.pop(int(handle)).close(), None, state.handle)

    def _unmapped(self, x: Array) -> Array:
        """The identity, except that it refuses `vmap`."""
        identity = custom_vmap(lambda x: x)

        @identity.def_vmap
        def refuse(*_: Any) -> NoReturn:
            raise UsageError(
                f"{self.env.name} runs on the host and cannot be used under vmap; "
                "use jax.lax.map or a loop"
            )

        return identity(x)

    def _open(self, seeds: Array) -> tuple[np.int32, PyTree]:
        handle = next(self.handles)
        pool = self.pools[handle] = self.env.open(np.asarray(seeds).tolist())
        return np.int32(handle), pool.reset(np.arange(len(seeds)))

    def _step(self, handle: Any, action: Any, began_badly: Any) -> tuple[Any, ...]:
        handle = np.asarray(handle)
        pool = self.pools.get(int(handle))
        if pool is None:
            raise UsageError(
                f"this state's {self.env.name} simulators are not open here; "
                "take `actors` from a new `agent.init`"
            )
        final, reward, terminated, truncated = pool.step(np.array(action))
        reward = np.asarray(reward, np.float32)
        terminated, truncated = np.asarray(terminated, bool), np.asarray(truncated, bool)
        diverged = episodes.blown_up(final, reward) | np.asarray(began_badly)  # pyright: ignore[reportArgumentType]
        observation = final
        if len(ended := np.flatnonzero(terminated | truncated | diverged)):
            observation = jax.tree.map(np.copy, final)
            jax.tree.map(lambda x, new: x.__setitem__(ended, new), observation, pool.reset(ended))
        return handle, observation, final, reward, terminated, truncated, diverged


def _close_all(pools: dict[int, Simulators]) -> None:
    for pool in pools.values():
        pool.close()
