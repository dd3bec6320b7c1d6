"""Environments written in JAX for one instance, and their vectorisation."""

import abc
import copy
from functools import partial
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Key, PyTree

from jaxrl_envs import conformance, episodes, optional, spaces
from jaxrl_envs.findings import is_users
from jaxrl_envs.protocol import Env, TimeStep, VectorEnv, is_own_world, with_precision_of
from jaxrl_envs.support import backend
from jaxrl_envs.support.errors import UsageError, positive_integer
from jaxrl_envs.support.trees import size_of

Step = tuple[PyTree, PyTree, ArrayLike, ArrayLike, ArrayLike]
"""`(state, observation, reward, terminated, truncated)`."""

_CPU_START, _ACCELERATOR_START = 256, 2048
"""Starts of up to so many bytes are drawn for every step of a rollout at once, used or not."""


class JaxEnv(Env):
    """One instance of a world: two spaces, and pure functions over an explicit state.

    It neither batches nor resets itself. A subclass sets `observation_space` and `action_space`,
    which are Gymnasium's, and writes `reset` and `step`. The state is any pytree of arrays and
    numbers, with the same shapes after both. `data` is what `make_data` returned.

    Example:
        >>> from gymnasium import spaces
        >>> from jaxrl_envs import JaxEnv
        >>> class Corridor(JaxEnv):
        ...     observation_space = spaces.Box(-np.inf, np.inf, (1,))
        ...     action_space = spaces.Discrete(2)
        ...
        ...     def reset(self, key, data):
        ...         return jnp.zeros(1), jnp.zeros(1)
        ...
        ...     def step(self, key, state, action, data):
        ...         position = state + 2 * action - 1
        ...         return position, position, -1.0, position[0] >= 3, False
        >>> env, key = jaxrl.make_env(Corridor), jax.random.key(0)
        >>> state, observation = env.reset(key, None)
        >>> state, observation, reward, terminated, truncated = env.step(key, state, 1, None)
        >>> print(observation, reward, terminated)
        [1.] -1.0 False
    """

    @abc.abstractmethod
    def reset(self, key: Key[Array, ""], data: PyTree) -> tuple[PyTree, PyTree]:
        """Begins an episode.

        Args:
            key: For the start's randomness.
            data: What `make_data` or `refresh` returned.

        Returns:
            `(state, observation)`, with no batch axis.
        """

    @abc.abstractmethod
    def step(self, key: Key[Array, ""], state: PyTree, action: Array, data: PyTree) -> Step:
        """Takes one action.

        Args:
            key: For this step's randomness.
            state: From `reset` or the last step.
            action: One element of `action_space`.
            data: What `make_data` or `refresh` returned.

        Returns:
            `(state, observation, reward, terminated, truncated)`. The last three are scalars.
            Agents bootstrap from the observation of a truncated step, and not of a terminated one.
        """

    def measure(self, state: PyTree) -> dict[str, ArrayLike]:
        """Optional: numbers to log, such as the terms of the last reward.

        Args:
            state: What a step led to, before any reset.

        Returns:
            A scalar under each name. Its mean over steps is logged as `env/NAME`, or for one of
            `outcomes` its mean over the ends of episodes as `episode/NAME`.
        """
        return {}

    def render(self, state: PyTree, data: PyTree) -> ArrayLike:
        """Optional: a picture for `jaxrl play`. It is never traced, so it may use any library.

        Args:
            state: Of one instance.
            data: What `make_data` or `refresh` returned.

        Returns:
            uint8 of shape [H, W, 3].
        """
        raise UsageError(f"{type(self).__name__} cannot be drawn: it has no render(state, data)")

    def vectorize(self, repeat: int = 1) -> VectorEnv:
        return vectorize(self, repeat)


class TimeLimit(JaxEnv):
    """Truncates the episodes of an environment. Its state is the pair of `env`'s and the time.

    Args:
        env: The environment. Its spaces, measures, mirror and pictures are kept.
        max_episode_steps: The step of an episode that is truncated, from 1.

    Example:
        >>> from jaxrl_envs import TimeLimit
        >>> env, key = TimeLimit(jaxrl.make_env("CartPole-v1"), 2), jax.random.key(0)
        >>> state, _ = env.reset(key, None)
        >>> for _ in range(2):
        ...     state, _, _, terminated, truncated = env.step(key, state, 0, None)
        ...     print(terminated, truncated)
        False False
        False True
    """

    def __init__(self, env: JaxEnv, max_episode_steps: int) -> None:
        self.env = env
        self.max_episode_steps = positive_integer(max_episode_steps, "max_episode_steps")
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.byte_observations, self.stacked_frames = (
            env.byte_observations,
            optional.stacked_frames(env),
        )
        self.frames_per_second = env.frames_per_second
        self.mirror, self.outcomes = optional.mirror(env), optional.outcomes(env)

    def reset(self, key: Key[Array, ""], data: PyTree) -> tuple[PyTree, PyTree]:
        state, observation = self.env.reset(key, data)
        return (state, 0), observation

    def step(self, key: Key[Array, ""], state: PyTree, action: Array, data: PyTree) -> Step:
        inner, time = state
        inner, observation, reward, terminated, truncated = self.env.step(key, inner, action, data)
        truncated = jnp.logical_or(truncated, time + 1 >= self.max_episode_steps)
        return (inner, time + 1), observation, reward, terminated, truncated

    def measure(self, state: PyTree) -> dict[str, ArrayLike]:
        return dict(optional.measures(self.env, state[0]))

    def render(self, state: PyTree, data: PyTree) -> ArrayLike:
        return self.env.render(state[0], data)

    def for_training(self) -> "TimeLimit":
        limited = copy.copy(self)
        limited.env = cast(JaxEnv, optional.method(self.env, "for_training")())
        return limited

    def make_data(self, key: Key[Array, ""]) -> PyTree:
        return optional.method(self.env, "make_data")(key)

    def refresh(self, key: Key[Array, ""], progress: Float[Array, ""], data: PyTree) -> PyTree:
        return optional.method(self.env, "refresh")(key, progress, data)


class _State(NamedTuple):
    world: PyTree
    score: episodes.Score


class _Noise(NamedTuple):
    step_key: Array
    reset_key: Array
    start: PyTree
    """The `(state, observation)` that `reset_key` gives, if they are drawn before the step."""


def reset_one(env: JaxEnv, key: Array, data: PyTree) -> tuple[PyTree, PyTree]:
    """`env.reset`, checked and in fixed dtypes."""
    world, observation = raw_reset(env, key, data)
    return world, spaces.conform(env.observation_space, observation)


@backend.full_precision
def raw_reset(env: JaxEnv, key: Array, data: PyTree) -> tuple[PyTree, PyTree]:
    """`reset_one`, but with the observation as the environment gave it."""
    result = with_precision_of(env, env.reset)(key, data)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise UsageError("reset must return (state, observation)")
    # Python numbers are weakly typed, and would make the second step compile again.
    return jax.tree.map(lambda x: jnp.asarray(x, jnp.asarray(x).dtype), result[0]), result[1]


def step_one(
    env: JaxEnv, key: Array, world: PyTree, action: Array, data: PyTree
) -> tuple[Any, ...]:
    """`env.step`, checked and in fixed dtypes."""
    world, observation, *rest = raw_step(env, key, world, action, data)
    return world, spaces.conform(env.observation_space, observation), *rest


@backend.full_precision
def raw_step(
    env: JaxEnv, key: Array, world: PyTree, action: Array, data: PyTree
) -> tuple[Any, ...]:
    """`step_one`, but with the observation as the environment gave it."""
    # It gets a copy, because brax's environments update the dicts in their state in place.
    result = with_precision_of(env, env.step)(key, jax.tree.map(lambda x: x, world), action, data)
    if not isinstance(result, tuple) or len(result) != 5:
        raise UsageError("step must return (state, observation, reward, terminated, truncated)")
    stepped, observation, reward, terminated, truncated = result
    if any(jnp.size(x) != 1 for x in result[2:]):
        raise UsageError("step must return one reward and one of each flag, for one instance")
    return (
        _like(world, stepped),
        observation,
        jnp.asarray(reward, jnp.float32).reshape(()),
        jnp.asarray(terminated, bool).reshape(()),
        jnp.asarray(truncated, bool).reshape(()),
    )


def _repeat_one(
    env: JaxEnv, repeat: int, key: Array, world: PyTree, action: Array, data: PyTree
) -> tuple[Any, ...]:
    """`step_one` up to `repeat` times. Its results end with the steps taken, and the measures.

    Only the last step's observation is computed. So an earlier step that would end the episode
    is not taken, but left to be the last.
    """

    def advance(_: int, loop: tuple[PyTree, Array, Array]) -> tuple[PyTree, Array, Array]:
        world, total, steps = loop
        now = jax.random.fold_in(key, steps)
        after, _, reward, terminated, truncated = step_one(env, now, world, action, data)
        onward = after, total + reward, steps + 1
        return jax.tree.map(partial(jnp.where, terminated | truncated), loop, onward)

    total, steps = jnp.float32(0), jnp.int32(0)
    if repeat > 1:
        world, total, steps = jax.lax.fori_loop(1, repeat, advance, (world, total, steps))
        key = jax.random.fold_in(key, steps)
    world, raw, reward, terminated, truncated = raw_step(env, key, world, action, data)
    observation, measures = (
        spaces.conform(env.observation_space, raw),
        optional.measures(env, world),
    )
    if (fault := _fault(env, raw)) is not None:
        measures[conformance.MEASURE] = fault
    return world, observation, total + reward, terminated, truncated, steps + 1, measures


def _fault(env: JaxEnv, observation: PyTree) -> Array | None:
    checked, bounds = is_checked(env)
    fault = conformance.any_fault(env.observation_space, observation, bounds) if checked else None
    return None if fault is None else fault.astype(jnp.float32)


def is_checked(env: JaxEnv) -> tuple[bool, bool]:
    """Whether its observations are checked at each step, and whether a Box's bounds are too.

    Our own worlds are tested instead, and the suites' bounds are often loose.
    """
    if isinstance(env, TimeLimit):
        return is_checked(env.env)
    return not is_own_world(env), is_users(env)


def vectorize(env: JaxEnv, repeat: int, room_for_starts: int = 0) -> VectorEnv:
    """An accelerator also draws larger starts ahead, if all fit into `room_for_starts` bytes."""
    begin = jax.jit(partial(reset_one, env))
    reset_all = jax.vmap(begin, (0, None))
    step_all = jax.vmap(partial(_repeat_one, env, repeat), (0, 0, 0, None))

    def reset(keys: Array, data: PyTree) -> tuple[_State, PyTree]:
        world, observation = reset_all(keys, data)
        return _State(world, episodes.Score.start(observation)), episodes.scrub(observation)

    def draw(step_keys: Array, reset_keys: Array, data: PyTree) -> _Noise:
        keys, one = reset_keys.ravel(), jax.eval_shape(begin, reset_keys[0, 0], data)

        def unread(*_: Any) -> PyTree:
            return jax.tree.map(lambda x: jnp.zeros_like(x, shape=(len(keys), *x.shape)), one)

        start = None
        if size_of(one) <= _CPU_START:
            start = reset_all(keys, data)
        elif size_of(one) <= max(_ACCELERATOR_START, room_for_starts // len(keys)):
            start = backend.by_platform(keys, data, cpu=unread, default=reset_all)
        start = jax.tree.map(lambda x: x.reshape(reset_keys.shape + x.shape[1:]), start)
        return _Noise(step_keys, reset_keys, start)

    def restart(done: Array, noise: _Noise, data: PyTree, now: PyTree) -> PyTree:
        """The `(state, observation)` of `now`, or of a new episode where one is `done`."""

        def of_all(now: PyTree) -> PyTree:
            return episodes.select(done, noise.start or reset_all(noise.reset_key, data), now)

        def of_the_done(now: PyTree) -> PyTree:
            return episodes.redo(done, lambda keys: reset_all(keys, data), noise.reset_key, now)

        if size_of(now) <= _CPU_START * len(done):
            return of_all(now)
        return backend.by_platform(now, cpu=of_the_done, default=of_all)

    def step(state: _State, action: Array, noise: _Noise, data: PyTree) -> tuple[_State, TimeStep]:
        world, final, reward, terminated, truncated, steps, measures = step_all(
            noise.step_key, state.world, action, data
        )
        diverged = episodes.blown_up(final, reward) | jnp.isnan(state.score.total)
        done = terminated | truncated | diverged
        world, observation = restart(done, noise, data, (world, final))
        if conformance.MEASURE in measures:
            first = jax.vmap(partial(_fault, env))(observation)
            if first is not None:
                measures[conformance.MEASURE] = jnp.maximum(measures[conformance.MEASURE], first)
        flags = terminated, truncated, diverged
        score, timestep = episodes.record(
            state.score, observation, final, reward, *flags, steps, measures
        )
        return _State(world, score), timestep

    functions = (with_precision_of(env, function) for function in (reset, draw, step))
    return VectorEnv(*functions, close=lambda state: None)


def _like(before: PyTree, after: PyTree) -> PyTree:
    """The state `after` a step, in the dtypes that it had `before`."""

    def convert(path: Any, old: Array, new: ArrayLike) -> Array:
        new = jnp.asarray(new)
        if new.dtype == old.dtype and new.shape == old.shape:
            return jnp.asarray(new, old.dtype)
        if new.shape != old.shape or not jnp.can_cast(new.dtype, old.dtype, "same_kind"):
            raise UsageError(
                f"the environment's state{jax.tree_util.keystr(path)} is {old.dtype}{old.shape} "
                f"after reset but {new.dtype}{new.shape} after step; they must agree"
            )
        return new.astype(old.dtype)

    if (old := jax.tree.structure(before)) != (new := jax.tree.structure(after)):
        raise UsageError(f"the environment's state is {old} after reset but {new} after step")
    return jax.tree.map_with_path(convert, before, after)
