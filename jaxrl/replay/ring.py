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
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, Key, PyTree

from jaxrl.primitives import random
from jaxrl.primitives.memory import size_of
from jaxrl_envs import spaces
from jaxrl_envs.protocol import TimeStep

_CANDIDATES = 4
"""Rows drawn for each slot of a uniform batch. The first that holds a step is taken."""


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
    action: Int[Array, "N R"]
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
    """Windows of up to n steps: the target is `reward + discount * value(next_observation)`."""

    observation: PyTree[Array]
    action: Int[Array, " B"]
    reward: Float[Array, " B"]
    discount: Float[Array, " B"]
    next_observation: PyTree[Array]


@dataclasses.dataclass(frozen=True)
class Ring:
    """The layout of a replay, and the functions on it.

    Inside a loop, `add` first and read the result: reading the old replay afterwards makes XLA
    copy it.
    """

    space: spaces.Space
    """Of the observations, which are `stack` frames joined along their last axis."""
    size: int
    """Rows of each environment that can be drawn. A truncated episode takes one extra."""
    n_step: int = 1
    stack: int = 1
    as_bytes: bool = False
    """Keep frames as uint8, whatever their dtype."""

    @property
    def rows(self) -> int:
        """With the newest row, and the frames that the oldest one's stack needs."""
        return self.size + self.stack

    @property
    def bytes_per_row(self) -> int:
        one = jax.eval_shape(lambda: dataclasses.replace(self, size=0).empty(1))
        return size_of((one.frames, one.action, one.reward, one.kind)) // self.stack

    def empty(self, num_envs: int) -> Replay:
        def rows(frame: Array) -> Array:
            return jnp.zeros((num_envs, self.rows, *frame.shape[1:]), frame.dtype)

        frames = jax.tree.map(rows, self._newest_frame(spaces.zeros(self.space, 1)))
        columns = (rows(jnp.zeros(1, dtype)) for dtype in (jnp.int32, jnp.float32, jnp.int8))
        counters = (jnp.zeros(num_envs, dtype) for dtype in (jnp.int32, bool, jnp.int32, jnp.int32))
        return Replay(frames, *columns, *counters)

    def add(
        self,
        replay: Replay,
        observation: PyTree[Array],
        start: Bool[Array, " N"],
        action: Int[Array, " N"],
        timestep: TimeStep,
    ) -> Replay:
        """Adds a step of each environment. `start` marks the observations that open an episode."""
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

        frames = map(self._newest_frame, (observation, timestep.final_observation))
        return replay._replace(
            frames=jax.tree.map(write, replay.frames, *frames),
            action=write(replay.action, action),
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
        """Draws windows uniformly, with replacement."""
        bits = random.bits(key, (2, count, _CANDIDATES))
        ages = jnp.maximum(replay.filled.max() - self.n_step + 1, 1).astype(bits.dtype)
        env = (bits[0] % len(replay.head)).astype(jnp.int32)
        row, usable = self.can_start(replay, env, self.n_step + (bits[1] % ages).astype(jnp.int32))
        first = jnp.arange(count), usable.argmax(1)
        return Sample(env[first], row[first], usable.any(1).astype(jnp.float32))

    def gather(self, replay: Replay, env: Array, row: Array, gamma: ArrayLike) -> Transitions:
        """The windows that start at the given rows. Each stops at its episode's end."""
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
            action=replay.action[env, row],
            reward=(rewards * gamma**offsets).sum(1),
            discount=jnp.where(terminated, 0.0, gamma**steps),
            next_observation=observe(steps[:, None]),
        )

    def _newest_frame(self, observation: PyTree[Array]) -> PyTree[Array]:
        def flatten(x: Array) -> Array:
            if self.stack > 1:
                x = x[..., -(x.shape[-1] // self.stack) :]
            x = x.reshape(len(x), math.prod(x.shape[1:]))
            return x.astype(jnp.uint8) if self.as_bytes else x

        return jax.tree.map(flatten, observation)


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
