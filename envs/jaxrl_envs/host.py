"""The callback bridge that lets simulators outside JAX run under `jit` and `scan`."""

import abc
import contextlib
import functools
import itertools
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jax.experimental import io_callback
from jaxtyping import Array, Int, PyTree

from jaxrl_envs import episodes, spaces
from jaxrl_envs.protocol import Env, TimeStep, VectorEnv
from jaxrl_envs.support.errors import UsageError

HostStep = tuple[PyTree[np.ndarray], Any, Any, Any]
"""`(observation, reward, terminated, truncated)`, each batched."""


class Simulators(Protocol):
    """A batch of simulators that never resets itself.

    Observations are new NumPy arrays, batched, with the dtypes of `spaces.dtype_of`.
    """

    def reset(self, indices: np.ndarray) -> PyTree[np.ndarray]:
        """Starts new episodes at `indices`, and returns their observations alone."""
        ...

    def step(self, actions: np.ndarray) -> HostStep:
        """Takes one action in each simulator."""
        ...

    def close(self) -> None: ...


class Pausable(Simulators, Protocol):
    """Simulators of which some can step while the others wait."""

    def step_some(self, indices: np.ndarray, actions: np.ndarray) -> HostStep:
        """`step` for those at `indices`. The actions and results are theirs alone."""
        ...


class Drawn(Simulators, Protocol):
    """A batch of one simulator, which can be drawn."""

    def render(self) -> np.ndarray:
        """A picture of the simulator as it is now: uint8 of shape [H, W, 3]."""
        ...


class HostEnv(Env):
    """An environment whose simulators live in this process, outside JAX."""

    on_host = True
    name: str
    pausable: bool = False
    """Whether its simulators are `Pausable`, as repeated actions need."""
    batch_size: int = 32
    """The most simulators that an evaluation opens at once."""
    most_open: int | None = None
    """The most that can be open together, if there is a limit."""
    runs_users_code: bool = False
    errors: list[BaseException] | None = None
    """If it is a list, what a step raises goes there, and the simulators then only blow up. So a
    compiled loop can end in good order; see `has_failed`."""

    @abc.abstractmethod
    def open(self, seeds: list[int]) -> Simulators:
        """Opens one simulator for each seed."""

    def open_drawn(self, seed: int) -> Drawn:
        """Optional: opens one simulator to be watched."""
        raise UsageError(f"{self.name} cannot be drawn")

    def check_room(self, count: int) -> None:
        """Refuses to have `count` simulators open together, if that is too many."""

    def close(self) -> None:
        """Closes every simulator that is open. It can open more."""
        for bridge in list(self._bridges):
            _close_all(bridge.pools)

    @functools.cached_property
    def _bridges(self) -> "weakref.WeakSet[_Bridge]":
        return weakref.WeakSet()

    def vectorize(self, repeat: int = 1) -> VectorEnv:
        if repeat > 1 and not self.pausable:
            raise UsageError(f"{self.name} cannot repeat actions; set action_repeat to 1")
        return _Bridge(self, repeat).vector_env()


def vectorize_for_scoring(env: Env) -> VectorEnv:
    """`env.vectorize()`, except that a simulator that can wait does so after its first episode."""
    if isinstance(env, HostEnv) and env.pausable:
        return _Bridge(env, 1, once=True).vector_env()
    return env.vectorize()


class _State(NamedTuple):
    handle: Int[Array, ""]
    """Names the simulators. Passing through every callback, it also keeps them in order."""
    score: episodes.Score


_FAILED = np.int32(-1)


def has_failed(tree: PyTree) -> Array:
    """Whether any simulators whose state is in `tree` have added to their `errors`."""
    leaves = jax.tree.leaves(tree, is_leaf=lambda x: isinstance(x, _State))
    return jnp.array([x.handle == _FAILED for x in leaves if isinstance(x, _State)], bool).any()


class _Bridge:
    """Each `reset` opens simulators of its own, which last until `close` or this object's end.

    The callbacks get JAX arrays, and convert them before any use. A JAX operation inside one
    waits for the program that called it, and can deadlock.
    """

    def __init__(self, env: HostEnv, repeat: int, once: bool = False) -> None:
        self.env, self.repeat, self.once = env, repeat, once
        self.pools: dict[int, Simulators] = {}
        self.handles = itertools.count()
        weakref.finalize(self, _close_all, self.pools)
        env._bridges.add(self)

    def vector_env(self) -> VectorEnv:
        return VectorEnv(self.reset, lambda *_: None, self.step, self.close)

    def reset(self, keys: Array, data: PyTree) -> tuple[_State, PyTree]:
        seeds = jax.vmap(lambda key: jax.random.bits(key, dtype=jnp.uint32) >> 1)(keys)
        shapes = (jnp.int32(0), spaces.zeros(self.env.observation_space, len(keys)))
        handle, observation = io_callback(self._open, shapes, self._unmapped(seeds))
        return _State(handle, episodes.Score.start(observation)), episodes.scrub(observation)

    def step(self, state: _State, action: Array, noise: None, data: PyTree) -> tuple[Any, TimeStep]:
        observation = spaces.zeros(self.env.observation_space, len(action))
        reward, flag = jnp.zeros(len(action), jnp.float32), jnp.zeros(len(action), bool)
        steps = state.score.length
        shapes = (state.handle, observation, observation, reward, flag, flag, flag, steps)
        inputs = state.handle, self._unmapped(action), jnp.isnan(state.score.total)
        handle, *raw = io_callback(self._step, shapes, *inputs)
        score, timestep = episodes.record(state.score, *raw)
        return _State(handle, score), timestep

    def close(self, state: _State) -> None:
        io_callback(self._close, None, state.handle)

    def _close(self, handle: Any) -> None:
        if int(handle) != _FAILED:
            self.pools.pop(int(handle)).close()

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
        with self._holding_errors():
            pool = self.env.open(np.asarray(seeds).tolist())
            pool = self.pools[handle] = _FirstEpisodes(pool) if self.once else pool
            return np.int32(handle), pool.reset(np.arange(len(seeds)))
        return _FAILED, self._blank(len(seeds))

    def _step(self, handle: Any, action: Any, began_badly: Any) -> tuple[Any, ...]:
        if not self.env.errors:
            with self._holding_errors():
                return self._try_step(np.asarray(handle), action, began_badly)
        blank, no = self._blank(len(action)), np.zeros(len(action), bool)
        return _FAILED, blank, blank, no.astype(np.float32), no, no, ~no, no.astype(np.int32)

    @contextlib.contextmanager
    def _holding_errors(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self.env.errors is None:
                raise
            self.env.errors.append(error)

    def _blank(self, size: int) -> PyTree[np.ndarray]:
        space = self.env.observation_space
        return spaces.map_space(lambda s: np.zeros((size, *s.shape), spaces.dtype_of(s)), space)

    def _try_step(self, handle: Any, action: Any, began_badly: Any) -> tuple[Any, ...]:
        pool = self.pools.get(int(handle))
        if pool is None:
            raise UsageError(
                f"this state's {self.env.name} simulators are not open here; "
                "take `actors` from a new `agent.init`"
            )
        final, reward, terminated, truncated, steps = _repeat(pool, np.array(action), self.repeat)
        diverged = episodes.blown_up(final, reward) | np.asarray(began_badly)  # pyright: ignore[reportArgumentType]
        observation = final
        if len(ended := np.flatnonzero(terminated | truncated | diverged)):
            observation = _replaced(final, ended, pool.reset(ended))
        return handle, observation, final, reward, terminated, truncated, diverged, steps


class _FirstEpisodes:
    """`Pausable` simulators, each of which stays at its last observation instead of restarting."""

    def __init__(self, pool: Any) -> None:
        self.pool, self.seen, self.live = pool, None, np.arange(0)

    def reset(self, indices: np.ndarray) -> PyTree[np.ndarray]:
        if self.seen is None:
            self.seen, self.live = self.pool.reset(indices), indices
        else:
            self.live = np.setdiff1d(self.live, indices)
        return jax.tree.map(lambda x: x[indices], self.seen)

    def step(self, actions: np.ndarray) -> HostStep:
        reward, (terminated, truncated) = np.zeros(len(actions)), np.zeros((2, len(actions)), bool)
        if len(live := self.live):
            seen, *results = self.pool.step_some(live, actions[live])
            reward[live], terminated[live], truncated[live] = results
            self.seen = _replaced(self.seen, live, seen)
        return self.seen, reward, terminated, truncated

    def close(self) -> None:
        self.pool.close()


def _repeat(pool: Any, actions: np.ndarray, times: int) -> tuple[Any, ...]:
    """Steps each simulator `times`, or until its episode ends. Also returns how often."""
    final, reward, *flags = pool.step(actions)
    reward, steps = np.array(reward, np.float32), np.ones(len(actions), np.int32)
    terminated, truncated = (np.array(flag, bool) for flag in flags)
    for _ in range(times - 1):
        stopped = terminated | truncated | episodes.blown_up(final, reward)  # pyright: ignore[reportArgumentType]
        if not len(live := np.flatnonzero(~stopped)):
            break
        seen, more, terminated[live], truncated[live] = pool.step_some(live, actions[live])
        final = _replaced(final, live, seen)
        reward[live] += more
        steps[live] += 1
    return final, reward, terminated, truncated, steps


def _replaced(batch: PyTree[np.ndarray], indices: np.ndarray, items: PyTree) -> PyTree[np.ndarray]:
    batch = jax.tree.map(np.copy, batch)
    jax.tree.map(lambda x, new: x.__setitem__(indices, new), batch, items)
    return batch


def _close_all(pools: dict[int, Simulators]) -> None:
    while pools:
        pools.popitem()[1].close()
