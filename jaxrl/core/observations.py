"""From observations to network inputs."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from jaxrl.core.normalization import Moments
from jaxrl_envs import spaces

_CLIP = 10.0
"""A feature that has hardly varied would otherwise normalise to thousands when it does."""


def initial_moments(space: spaces.Space, normalize: bool = True) -> PyTree:
    """An observation normaliser that has seen nothing.

    Args:
        space: of the observations.
        normalize: if false, there is nothing to keep and nothing is normalised.

    Returns:
        `Moments` for each Box of `space`, and None for its other parts.

    Example:
        See `encode`.
    """
    return spaces.map_space(
        lambda s: Moments.initial(s.shape) if normalize and isinstance(s, spaces.Box) else None,
        space,
    )


def update_moments(
    space: spaces.Space, moments: PyTree, observations: PyTree[Array], axis_name: str | None = None
) -> PyTree:
    """The normaliser, having seen more observations.

    Args:
        space: of the observations.
        moments: from `initial_moments`.
        observations: raw, with any leading axes.
        axis_name: of the devices, if there are several.

    Example:
        See `encode`.
    """
    return spaces.map_space(
        lambda _, m, x: None if m is None else m.update(x, axis_name), space, moments, observations
    )


def encode(space: spaces.Space, observations: PyTree[Array], moments: PyTree = None) -> PyTree:
    """Observations of any space as floats for a network, in the structure of the space.

    Discrete values become one-hot. A Box is normalised and clipped to +-10; without moments it
    stays as it is, but for bytes, which are divided by 255. A Dict's entries `teacher_action` and
    `critic_only` are left out.

    Args:
        space: of the observations.
        observations: raw, with any leading axes.
        moments: from `update_moments`, or None.

    Example:
        >>> from gymnasium import spaces
        >>> from jaxrl import core
        >>> space = spaces.Dict(speed=spaces.Box(0, 9, (1,)), gear=spaces.Discrete(2))
        >>> seen = {"speed": jnp.array([[2.0], [6]]), "gear": jnp.array([1, 0])}
        >>> moments = core.update_moments(space, core.initial_moments(space), seen)
        >>> {name: x.round(3).tolist() for name, x in core.encode(space, seen, moments).items()}
        {'gear': [[0.0, 1.0], [1.0, 0.0]], 'speed': [[-1.0], [1.0]]}
    """
    inputs = encode_for_critic(space, observations, moments)
    if isinstance(space, spaces.Dict):
        inputs.pop(spaces.CRITIC_ONLY, None)
    return inputs


def encode_for_critic(space: spaces.Space, observations: PyTree[Array], moments: PyTree) -> PyTree:
    """`encode`, but with a Dict's entry `critic_only`."""
    moments = initial_moments(space, normalize=False) if moments is None else moments
    inputs = spaces.map_space(_encode, space, moments, observations)
    if isinstance(space, spaces.Dict):
        inputs.pop(spaces.TEACHER_ACTION, None)
    return inputs


def action_mask(space: spaces.Space, observations: PyTree[Array]) -> Array | None:
    """The legal actions, if `observations` mark them.

    Args:
        space: of the observations. A Dict marks them with an entry `action_mask`.
        observations: raw, with any leading axes.

    Returns:
        Flags [..., A], or None.

    Example:
        >>> from gymnasium import spaces
        >>> space = spaces.Dict(action_mask=spaces.MultiBinary(2))
        >>> jaxrl.core.action_mask(space, {"action_mask": jnp.array([0, 1])}).tolist()
        [False, True]
    """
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
