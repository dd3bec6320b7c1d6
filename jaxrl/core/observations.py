"""From observations to network inputs."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from jaxrl.core.normalization import Moments
from jaxrl_envs import spaces

_CLIP = 10.0
"""A feature that has hardly varied would otherwise normalise to thousands when it does."""


def initial_moments(space: spaces.Space, normalize: bool) -> PyTree:
    """`Moments` for each Box of `space` that is to be normalised, and None for the rest."""
    return spaces.map_space(
        lambda s: Moments.initial(s.shape) if normalize and isinstance(s, spaces.Box) else None,
        space,
    )


def update_moments(
    space: spaces.Space, moments: PyTree, observations: PyTree[Array], axis_name: str | None
) -> PyTree:
    """Merges in raw `observations`."""
    return spaces.map_space(
        lambda _, m, x: None if m is None else m.update(x, axis_name), space, moments, observations
    )


def encode(space: spaces.Space, moments: PyTree, observations: PyTree[Array]) -> PyTree[Array]:
    """Floats with the structure of `space`: boxes normalised, discrete values one-hot."""
    inputs = spaces.map_space(_encode, space, moments, observations)
    if isinstance(space, spaces.Dict):
        inputs.pop(spaces.TEACHER_ACTION, None)
    return inputs


def teacher_action(space: spaces.Space, observations: PyTree[Array]) -> Array | None:
    """The index of the action that a teacher would take, or -1, if `observations` have one."""
    if isinstance(space, spaces.Dict) and spaces.TEACHER_ACTION in space.spaces:
        return observations[spaces.TEACHER_ACTION].astype(jnp.int32).ravel()
    return None


def action_mask(space: spaces.Space, observations: PyTree[Array]) -> Array | None:
    """The legal actions, if `observations` mark them."""
    if isinstance(space, spaces.Dict) and spaces.ACTION_MASK in space.spaces:
        return observations[spaces.ACTION_MASK].astype(bool)
    return None


def _encode(space: spaces.ArraySpace, moments: Moments | None, x: Array) -> Array:
    if isinstance(space, spaces.Discrete):
        return jax.nn.one_hot(x - int(space.start), int(space.n))
    if isinstance(space, spaces.MultiDiscrete):
        indices = (x - space.start).reshape(*x.shape[: x.ndim - space.nvec.ndim], -1)
        parts = [jax.nn.one_hot(indices[..., i], int(n)) for i, n in enumerate(space.nvec.flat)]
        return jnp.concatenate(parts, axis=-1)
    x = x.astype(jnp.float32)
    if moments is not None:
        return jnp.clip(moments.normalize(x), -_CLIP, _CLIP)
    is_image = isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.high.max() == 255
    return x / 255 if is_image else x
