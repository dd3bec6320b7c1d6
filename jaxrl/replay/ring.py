"""Replay on the device: a ring of rows for each environment, with every frame stored once.

A row holds an observation and the step taken from it; the next row holds where that led. Frame
stacks and n-step returns are put together when they are drawn.
"""

import dataclasses
import enum
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, Key, PyTree

from jaxrl.primitives import checks, random
from jaxrl.primitives.memory import size_of
from jaxrl_envs import UsageError, spaces
from jaxrl_envs.protocol import TimeStep
from jaxrl_envs.support.errors import positive_integer

_CANDIDATES = 4
"""Rows drawn for each slot of a uniform batch. The first that holds a step is taken."""

_ANY_INDEX = spaces.Discrete(2**31 - 1, dtype=np.int32)


class Kind(enum.IntEnum):
    """What happened after a row's observation."""

    NOTHING = 0
    """The episode was truncated or blew up there, or the row is the newest or unwritten."""
    STEP = 1
    LAST_STEP = 2
    """A step that terminated the episode."""


class Replay(NamedTuple):
    """R rows for each of N environments. All zeros is an empty replay."""

    frames: PyTree[Array]
    """[N, R, size of a frame]."""
    action: PyTree[Array]
    """[N, R, shape of an action]."""
    reward: Float[Array, "N R"]
    kind: Int[Array, "N R"]
    head: Int[Array, " N"]
    """The newest row."""
    ongoing: Bool[Array, " N"]
    """Whether a `STEP` led to the newest row."""
    filled: Int[Array, " N"]
    """Rows before the newest, up to the ring's size."""
    steps: Int[Array, " N"]
    """Steps added, up to 2^30."""
    priorities: PyTree = None


class Sample(NamedTuple):
    """Rows, with the weights of their losses. A weight of 0 marks a row that holds no step."""

    env: Int[Array, " B"]
    row: Int[Array, " B"]
    weight: Float[Array, " B"]


class Transitions(NamedTuple):
    """Windows of up to n steps: the target is `reward + discount * value(next_observation)`.

    Attributes:
        observation: [B, ...], where each window starts.
        action: [B, ...], taken there.
        reward: [B], the discounted sum over the window's k steps.
        discount: [B], gamma^k, or 0 if the episode terminated.
        next_observation: [B, ...], where the window ends.

    Example:
        >>> from gymnasium.spaces import Box
        >>> ring, rows = jaxrl.replay.Ring(Box(0, 1, (4,)), size=8), jnp.zeros(32, int)
        >>> batch = ring.gather(ring.empty(1), rows, rows, gamma=0.99)
        >>> batch.observation.shape, batch.discount.shape
        ((32, 4), (32,))
    """

    observation: PyTree[Array]
    action: PyTree[Array]
    reward: Float[Array, " B"]
    discount: Float[Array, " B"]
    next_observation: PyTree[Array]


@dataclasses.dataclass(frozen=True)
class Ring:
    """Replay that stores each frame once, and draws frame stacks and n-step returns.

    It needs half the memory of a buffer of (observation, next observation) pairs, and an eighth
    with stacks of four.

    Args:
        space: of the observations, which are `stack` frames joined along their last axis.
        size: rows of each environment that can be drawn. A truncated episode takes one extra.
        n_step: the most steps in a window.
        stack: the frames in an observation.
        as_bytes: keep frames as uint8, whatever their dtype.
        action_space: of the actions. Without one, each is an int32.

    Example:
        >>> from types import SimpleNamespace
        >>> from gymnasium.spaces import Box
        >>> ring = jaxrl.replay.Ring(Box(0, 9, (1,)), 100, n_step=2, action_space=Box(0, 1, (2,)))
        >>> replay, no = ring.empty(num_envs=1), jnp.zeros(1, bool)
        >>> for x in jnp.arange(2.0).reshape(2, 1, 1):
        ...     step = SimpleNamespace(
        ...         final_observation=x + 1, reward=jnp.ones(1), terminated=no, diverged=no
        ...     )
        ...     replay = ring.add(replay, x, x[0] == 0, jnp.array([[0.7, 0.2]]), step)
        >>> sample = ring.sample(replay, jax.random.key(0), 1)
        >>> print(*ring.gather(replay, sample.env, sample.row, gamma=0.5))
        [[0.]] [[0.7 0.2]] [1.5] [0.25] [[2.]]
    """

    space: spaces.Space
    size: int
    n_step: int = 1
    stack: int = 1
    as_bytes: bool = False
    action_space: spaces.Space | None = None

    def __post_init__(self) -> None:
        for name in ("size", "n_step", "stack"):
            # The agents refuse a size that is too large in their own words.
            value = positive_integer(getattr(self, name), f"a ring's {name}", 2**63)
            object.__setattr__(self, name, value)
        spaces.map_space(self._check_stack, self.space)

    @property
    def rows(self) -> int:
        """With the newest row, and the frames that the oldest one's stack needs."""
        return self.size + self.stack

    @property
    def bytes_per_row(self) -> int:
        """A replay takes `num_envs * rows` times this."""
        small = dataclasses.replace(self, size=1)
        one = jax.eval_shape(lambda: small.empty(1))
        return size_of((one.frames, one.action, one.reward, one.kind)) // small.rows

    def empty(self, num_envs: int) -> Replay:
        """The replay of `num_envs` environments before their first step."""

        def rows(frame: Array) -> Array:
            return jnp.zeros((num_envs, self.rows, *frame.shape[1:]), frame.dtype)

        frames = jax.tree.map(rows, self._newest_frame(spaces.zeros(self.space, 1)))
        action = jax.tree.map(rows, spaces.zeros(self._actions, 1))
        columns = (rows(jnp.zeros(1, dtype)) for dtype in (jnp.float32, jnp.int8))
        counters = (jnp.zeros(num_envs, dtype) for dtype in (jnp.int32, bool, jnp.int32, jnp.int32))
        return Replay(frames, action, *columns, *counters)

    def add(
        self,
        replay: Replay,
        observation: PyTree[Array],
        start: Bool[Array, " N"],
        action: PyTree[Array],
        timestep: TimeStep,
    ) -> Replay:
        """Adds a step of each environment.

        Args:
            replay: what there is so far.
            observation: [N, ...], from which the step was taken.
            start: [N], true where that opens an episode.
            action: [N, ...].
            timestep: its `final_observation`, `reward`, `terminated` and `diverged` are read.

        Returns:
            The new replay.
        """
        size, final = len(replay.head), timestep.final_observation
        checks.shape(
            "add", (size,), start=start, reward=timestep.reward, terminated=timestep.terminated
        )
        _check(self._actions, size, "actions", action)
        for seen in (observation, final):
            _check(self.space, size, "observations", seen)

        # An episode that did not terminate keeps its final observation, in a row of its own.
        advance = 1 + (start & replay.ongoing)
        rows = (replay.head[:, None] + advance[:, None] + jnp.array([-1, 0])) % self.rows
        envs = jnp.arange(len(rows))[:, None]
        kind = jnp.where(timestep.terminated, Kind.LAST_STEP, Kind.STEP)
        kind = jnp.where(timestep.diverged, Kind.NOTHING, kind).astype(replay.kind.dtype)

        def write(column: Array, now: Array, after: Array | None = None) -> Array:
            pair = jnp.stack([now, jnp.zeros_like(now) if after is None else after], axis=1)
            return column.at[envs, rows].set(
                pair.astype(column.dtype), unique_indices=True, mode="promise_in_bounds"
            )

        frames = map(self._newest_frame, (observation, final))
        return replay._replace(
            frames=jax.tree.map(write, replay.frames, *frames),
            action=jax.tree.map(write, replay.action, action),
            reward=write(replay.reward, timestep.reward),
            kind=write(replay.kind, kind),
            head=rows[:, 1],
            ongoing=kind == Kind.STEP,
            filled=jnp.minimum(replay.filled + advance, self.size),
            steps=jnp.minimum(replay.steps + 1, 2**30),
        )

    def can_start(self, replay: Replay, env: Array, age: Array) -> tuple[Array, Array]:
        """The rows `age` before the newest, and whether a whole window starts at each."""
        age %= self.rows
        row = (replay.head[env] - age) % self.rows
        whole = (age >= self.n_step) & (age <= self.size)
        return row, whole & (replay.kind[env, row] != Kind.NOTHING)

    def sample(self, replay: Replay, key: Key[Array, ""], count: int) -> Sample:
        """Draws windows uniformly, with replacement.

        Args:
            replay: what to draw from.
            key: a JAX key.
            count: B.

        Returns:
            `env` and `row` for `gather`, and a `weight` for each loss, each [B]. The weight is 1,
            or 0 in the rare case that the draw found no step.
        """
        bits = random.bits(key, (2, count, _CANDIDATES))
        ages = jnp.maximum(replay.filled.max() - self.n_step + 1, 1).astype(bits.dtype)
        env = (bits[0] % len(replay.head)).astype(jnp.int32)
        row, usable = self.can_start(replay, env, self.n_step + (bits[1] % ages).astype(jnp.int32))
        first = jnp.arange(count), usable.argmax(1)
        return Sample(env[first], row[first], usable.any(1).astype(jnp.float32))

    def gather(self, replay: Replay, env: Array, row: Array, gamma: ArrayLike) -> Transitions:
        """The windows that start at the given rows. Each stops at its episode's end.

        Args:
            replay: what to read.
            env: [B], from `sample`.
            row: [B], likewise.
            gamma: the discount of one step.

        Returns:
            B `Transitions`.
        """
        checks.shape("gather", (None,), env=env)
        checks.same_shape("gather", env=env, row=row)
        checks.integers("gather", env=env, row=row)
        past, future = self.stack - 1, self.n_step

        def read(column: Array, offsets: Array) -> Array:
            rows = (row[:, None] + offsets) % self.rows
            return column.at[env[:, None], rows].get(mode="promise_in_bounds")

        kinds = read(replay.kind, jnp.arange(-past, future))
        before, ahead = kinds[:, :past], kinds[:, past:]
        history, steps = _leading(before[:, ::-1] == Kind.STEP), _leading(ahead == Kind.STEP)
        offsets = jnp.arange(future)
        terminated = ((offsets == steps[:, None]) & (ahead == Kind.LAST_STEP)).any(1)
        steps += terminated
        rewards = jnp.where(offsets < steps[:, None], read(replay.reward, offsets), 0)

        def observe(offset: ArrayLike) -> PyTree[Array]:
            """As in acting, an episode's first frame stands in for those before it."""
            offsets = jnp.maximum(offset + jnp.arange(-past, 1), -history[:, None])
            return spaces.map_space(
                lambda space, frames: _join(space, read(frames, offsets)), self.space, replay.frames
            )

        return Transitions(
            observation=observe(0),
            action=jax.tree.map(lambda x: x[env, row], replay.action),
            reward=(rewards * gamma**offsets).sum(1),
            discount=jnp.where(terminated, 0.0, gamma**steps),
            next_observation=observe(steps[:, None]),
        )

    @property
    def _actions(self) -> spaces.Space:
        return _ANY_INDEX if self.action_space is None else self.action_space

    def _check_stack(self, space: spaces.ArraySpace) -> None:
        if self.stack > 1 and (not space.shape or space.shape[-1] % self.stack):
            raise UsageError(f"{spaces.describe(space)} is not a stack of {self.stack} frames")

    def _newest_frame(self, observation: PyTree[Array]) -> PyTree[Array]:
        def flatten(x: Array) -> Array:
            if self.stack > 1:
                x = x[..., -(x.shape[-1] // self.stack) :]
            x = x.reshape(len(x), math.prod(x.shape[1:]))
            return x.astype(jnp.uint8) if self.as_bytes else x

        return jax.tree.map(flatten, observation)


def _check(space: spaces.Space, size: int, name: str, batch: PyTree[Array]) -> None:
    """Refuses a `batch` that would be broadcast, or rounded to whole numbers."""

    def check(space: Any, x: Array) -> None:
        checks.shape("this ring", (size, *space.shape), **{name: x})
        if jnp.issubdtype(x.dtype, jnp.floating) and spaces.dtype_of(space).kind != "f":
            raise checks.ArgumentError(
                f"this ring holds {name} as whole numbers, not {x.dtype}; give it their space"
            )

    spaces.map_space(check, space, batch)


def _leading(flags: Bool[Array, "B L"]) -> Int[Array, " B"]:
    """How many flags are true before the first false one."""
    length = flags.shape[1]
    return jnp.where(flags, length, jnp.arange(length)).min(1, initial=length)


def _join(space: Any, frames: Array) -> Array:
    """Flat frames [B, stack, F] to observations of `space`."""
    count, stack, _ = frames.shape
    if stack > 1:
        frames = frames.reshape(count, stack, -1, space.shape[-1] // stack).swapaxes(1, 2)
    return frames.reshape(count, *space.shape).astype(spaces.dtype_of(space))
