"""Gymnasium's spaces, read as descriptions of JAX pytrees.

A `Dict` is a dict, a `Tuple` is a tuple, and every other space is one array.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple
from jaxtyping import Array, PyTree

from jaxrl_envs.support.errors import UsageError

ACTION_MASK = "action_mask"
"""The entry of a `Dict` observation that marks the legal discrete actions."""

TEACHER_ACTION = "teacher_action"
"""The entry that holds a teacher's discrete action, or -1. No network is shown it."""

CRITIC_ONLY = "critic_only"
"""The entry that holds what only a simulator knows. PPO's critic sees it, and no policy does."""

ArraySpace = Box | Discrete | MultiBinary | MultiDiscrete


def map_space(function: Callable[..., Any], space: Space, *values: PyTree) -> PyTree:
    """Calls `function(array_space, *arrays)` at each array of `space`."""
    if isinstance(space, Dict):
        for value in values:
            if not hasattr(value, "keys") or set(value.keys()) != set(space.keys()):
                found = sorted(value.keys()) if hasattr(value, "keys") else type(value).__name__
                raise UsageError(f"expected a value of {describe(space)}, but got {found}")
        return {k: map_space(function, space[k], *(v[k] for v in values)) for k in sorted(space)}
    if isinstance(space, Tuple):
        for value in values:
            if not hasattr(value, "__len__") or len(value) != len(space):
                raise UsageError(f"expected a value of {describe(space)}, but got {value!r:.80}")
        return tuple(map_space(function, *parts) for parts in zip(space, *values, strict=True))
    if isinstance(space, ArraySpace):
        return function(space, *values)
    raise UsageError(f"the space {type(space).__name__} has no fixed shape and is not supported")


def dtype_of(space: ArraySpace) -> np.dtype:
    """The dtype of the space's values on the device: at most 32 bits."""
    dtype = np.dtype(space.dtype)
    return np.dtype(f"{dtype.kind}4") if dtype.itemsize > 4 else dtype


def zeros(space: Space, *batch: int) -> PyTree[Array]:
    """A placeholder for values of `space` with leading axes `batch`."""
    return map_space(lambda s: jnp.zeros((*batch, *s.shape), dtype_of(s)), space)


def conform(space: Space, observation: PyTree) -> PyTree[Array]:
    """One observation as JAX arrays with the declared dtypes; refuses other shapes."""

    def cast(space: ArraySpace, value: Any) -> Array:
        value = jnp.array(value, dtype_of(space))
        _check_shape(space, value.shape)
        return value

    return map_space(cast, space, observation)


def stack(space: Space, observations: Sequence[PyTree]) -> PyTree[np.ndarray]:
    """A batch of a simulator's observations, in their own dtypes; refuses other shapes."""

    def join(space: ArraySpace, *values: Any) -> np.ndarray:
        with contextlib.suppress(ValueError):
            if (batch := np.array(values)).dtype.kind in "biuf" and batch.shape[1:] == space.shape:
                return batch
        for value in values:
            try:
                x = np.asarray(value)
            except ValueError:  # Its rows differ in length.
                x = None
            if x is None or x.dtype.kind not in "biuf":
                raise UsageError(
                    f"the environment returned {value!r:.80}, not numbers of {describe(space)}"
                )
            _check_shape(space, x.shape)
        raise AssertionError

    return map_space(join, space, *observations)


def _check_shape(space: ArraySpace, shape: tuple[int, ...]) -> None:
    if shape != space.shape:
        raise UsageError(
            f"the environment returned an observation of shape {shape}, "
            f"but its observation_space says {space.shape}"
        )


def declared_by(env: Any) -> tuple[Space, Space]:
    """The spaces of observations and of actions."""
    for name in ("observation_space", "action_space"):
        if not isinstance(getattr(env, name, None), Space):
            raise UsageError(f"{type(env).__name__}.{name} must be a gymnasium.spaces.Space")
    return env.observation_space, env.action_space


def boxes_like(observation: PyTree) -> Space:
    """An unbounded space for a suite that declares none, at any depth of mappings and tuples."""
    if hasattr(observation, "keys"):
        return Dict({key: boxes_like(observation[key]) for key in sorted(observation.keys())})
    if isinstance(observation, tuple | list):
        return Tuple(map(boxes_like, observation))
    return Box(-np.inf, np.inf, observation.shape)


def describe(space: Space, *, bounds: bool = False) -> str:
    """One line that tells spaces apart by structure and shape, and by `bounds` if asked."""
    if isinstance(space, Dict):
        parts = (f"{key}={describe(space[key], bounds=bounds)}" for key in sorted(space))
        return f"Dict({', '.join(parts)})"
    if isinstance(space, Tuple):
        return f"Tuple({', '.join(describe(part, bounds=bounds) for part in space)})"
    if isinstance(space, Box):
        parts = [str(space.shape)]
        if space.dtype == np.uint8:
            parts.append("uint8")
        if bounds:
            parts += [f"low={_numbers(space.low)}", f"high={_numbers(space.high)}"]
        return f"Box({', '.join(parts)})"
    if isinstance(space, Discrete | MultiDiscrete):
        sizes = space.n if isinstance(space, Discrete) else space.nvec
        start = f", start={space.start.tolist()}" if space.start.any() else ""
        return f"{type(space).__name__}({sizes.tolist()}{start})"
    return " ".join(repr(space).split())


def _numbers(values: np.ndarray) -> str:
    texts = [f"{value:g}" for value in values.flat]
    return texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"
