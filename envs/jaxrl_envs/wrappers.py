"""Preprocessing as pure filters on batches of observations.

Training wraps a filter around a vectorised environment, on the device or the host. A policy runs
the same filter on the raw observations that it is given.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box, Space
from jaxtyping import Array, Bool, PyTree

from jaxrl_envs import episodes, spaces
from jaxrl_envs.protocol import TimeStep, VectorEnv
from jaxrl_envs.support import backend
from jaxrl_envs.support.errors import UsageError


class Filter(NamedTuple):
    space: Space
    """Of the results."""
    initial_memory: Callable[[int], PyTree]
    apply: Callable[[PyTree, PyTree, Bool[Array, " N"]], tuple[PyTree, PyTree]]
    """`(memory, observation, start) -> (memory, result)`. `start` marks new episodes."""
    costly: bool = False
    """Whether it pays a CPU to filter a second observation only where an episode has ended."""

    @classmethod
    def stateless(
        cls, space: Space, function: Callable[[PyTree], PyTree] = lambda x: x
    ) -> "Filter":
        return cls(space, lambda size: (), lambda memory, x, start: (memory, function(x)))

    def then(self, make: Callable[..., "Filter"], *arguments: Any) -> "Filter":
        """This filter, followed by `make(self.space, *arguments)`."""
        second = make(self.space, *arguments)

        def apply(memory: PyTree, x: PyTree, start: Array) -> tuple[PyTree, PyTree]:
            first_memory, x = self.apply(memory[0], x, start)
            second_memory, x = second.apply(memory[1], x, start)
            return (first_memory, second_memory), x

        def initial_memory(size: int) -> PyTree:
            return self.initial_memory(size), second.initial_memory(size)

        return Filter(second.space, initial_memory, apply, self.costly or second.costly)

    def wrap(self, envs: VectorEnv) -> VectorEnv:
        """`envs` with filtered observations."""

        def reset(keys: Array, data: PyTree) -> tuple[PyTree, PyTree]:
            state, x = envs.reset(keys, data)
            memory, x = self.apply(self.initial_memory(len(keys)), x, jnp.ones(len(keys), bool))
            return (state, memory), x

        def step(state: PyTree, *arguments: Any) -> tuple[PyTree, TimeStep]:
            state, memory = state
            state, t = envs.step(state, *arguments)
            ending = memory, t.final_observation, jnp.zeros_like(t.done)
            going_on = memory, t.observation, t.done
            if self.costly:
                results = backend.by_platform(ending, going_on, cpu=if_ended, default=together)
            else:
                results = self.apply(*ending), self.apply(*going_on)
            (_, final), (memory, x) = results
            return (state, memory), t._replace(observation=x, final_observation=final)

        def if_ended(ending: PyTree, going_on: PyTree) -> PyTree:
            ended = self.apply(*ending)
            return ended, episodes.redo(going_on[2], lambda x: self.apply(*x), going_on, ended)

        def together(ending: PyTree, going_on: PyTree) -> PyTree:
            both = self.apply(*jax.tree.map(lambda *x: jnp.concatenate(x), ending, going_on))
            return tuple(jax.tree.map(lambda x, i=i: jnp.split(x, 2)[i], both) for i in range(2))

        return VectorEnv(reset, envs.draw, step, lambda state: envs.close(state[0]))


def keep_observations(space: Space, indices: Sequence[int]) -> Filter:
    """Hides all of a vector observation but the entries at `indices`."""
    kept = np.asarray(indices)
    if not isinstance(space, Box) or len(space.shape) != 1 or kept.max() >= space.shape[0]:
        raise UsageError(
            f"keep_observations {list(indices)} needs a vector observation with those entries, "
            f"not {spaces.describe(space)}"
        )
    smaller = Box(space.low[kept], space.high[kept], dtype=space.low.dtype.type)
    return Filter.stateless(smaller, lambda x: x[:, kept])


def newest_frame(space: Any) -> Filter:
    """From a stack of grey frames (count, height, width) to the last, as (height, width, 1)."""
    low, high = space.low[-1, ..., None], space.high[-1, ..., None]
    return Filter.stateless(Box(low, high, dtype=low.dtype.type), lambda x: x[:, -1, ..., None])


def channels_last(space: Space) -> Filter:
    """Moves the first axis of an image like (3, 96, 96) to the end. Passes all else through."""
    if not has_channels_first(space):
        return Filter.stateless(space)
    low, high = np.moveaxis(space.low, 0, -1), np.moveaxis(space.high, 0, -1)
    return Filter.stateless(Box(low, high, dtype=low.dtype.type), lambda x: jnp.moveaxis(x, 1, -1))


def as_images(space: Space, first: bool, planes: bool) -> Filter | None:
    """Gives each image in an observation the shape (height, width, channels). None if all have it.

    A stack of frames joins their channels, oldest first. Unless channels are said to come `first`,
    the shape tells. Two axes make a grey image if they hold bytes, or in any case with `planes`.
    """

    def arranged(part: spaces.ArraySpace, x: Any, lead: int = 1) -> Any:
        shape = part.shape if isinstance(part, Box) else ()
        if len(shape) == 2 and (planes or (part.dtype == np.uint8 and min(shape) >= 8)):
            return x[..., None]
        if len(shape) not in (3, 4):
            return x
        axes = list(range(lead, lead + len(shape)))
        sides = axes[-2:] if first or _looks_first(shape[-3:]) else axes[-3:-1]
        x = x.transpose(*range(lead), *sides, *(axis for axis in axes if axis not in sides))
        return x.reshape(*x.shape[: lead + 2], math.prod(x.shape[lead + 2 :]))

    def rebuilt(part: Space) -> Space:
        if isinstance(part, spaces.Dict):
            return spaces.Dict({name: rebuilt(x) for name, x in part.items()})
        if isinstance(part, spaces.Tuple):
            return spaces.Tuple(map(rebuilt, part))
        if not isinstance(part, Box):
            return part
        low, high = arranged(part, part.low, 0), arranged(part, part.high, 0)
        return Box(low, high, dtype=low.dtype.type)

    if spaces.describe(new := rebuilt(space)) == spaces.describe(space) and not first:
        return None
    return Filter.stateless(new, lambda x: spaces.map_space(arranged, space, x))


def _looks_first(shape: tuple[int, ...]) -> bool:
    first, middle, last = shape
    few = first <= 4 < min(middle, last)
    return few or first < middle == last or (first <= 16 and min(middle, last) >= 32)


def has_channels_first(space: Space) -> TypeGuard[Box]:
    if not isinstance(space, Box) or len(space.shape) != 3:
        return False
    return space.shape[0] <= 16 and min(space.shape[1:]) >= 32


def frame_stack(space: Space, count: int) -> Filter:
    """Joins the last `count` observations along their last axis, oldest first.

    An episode's first observation stands in for those before it.
    """
    if not isinstance(space, Box) or not space.shape:
        raise UsageError(f"frame_stack needs a Box observation, not {spaces.describe(space)}")

    def initial_memory(size: int) -> tuple[Array, Array]:
        return jnp.tile(spaces.zeros(space, size), count - 1), jnp.ones(size, bool)

    def apply(memory: tuple[Array, Array], x: Array, start: Array) -> tuple[PyTree, Array]:
        past, empty = memory
        stack = episodes.select(start | empty, jnp.tile(x, count), jnp.concatenate([past, x], -1))
        return (stack[..., x.shape[-1] :], jnp.zeros_like(empty)), stack

    low, high = np.tile(space.low, count), np.tile(space.high, count)
    return Filter(Box(low, high, dtype=low.dtype.type), initial_memory, apply)
