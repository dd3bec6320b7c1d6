"""The contacts of the soles with the ground, found in closed form."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxrl_envs.humanoid import terrain
from jaxrl_envs.humanoid.ground import Ground
from jaxrl_envs.humanoid.physics import Terrain

EDGES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]], "f4")
"""How each edge of a friction pyramid leans along the two tangents, in MuJoCo's order."""


class Contacts(NamedTuple):
    gap: Float[Array, " P *B"]
    point: Float[Array, "P 3 *B"]
    frame: Float[Array, "P 3 3 *B"]
    """The normal, and two tangents."""
    friction: Float[Array, "..."]


def touch(corners: Float[Array, "P 3 *B"], under: Terrain) -> Contacts:
    """Heels and toes alternate in `corners`. The fields of `under` may have the last axes of B."""
    if isinstance(under, Ground):
        gap, frame = under.touch(corners)
        return Contacts(gap, corners, frame, under.friction)
    edges = jnp.moveaxis(corners.reshape(-1, 2, *corners.shape[1:]), (1, 2), (-2, -1))
    gap, point, x = terrain.touch(edges, jax.tree.map(lambda x: x[..., None], under))
    gap, x = (jax.lax.collapse(jnp.moveaxis(y, -1, 1), 0, 2) for y in (gap, x))
    point = jnp.moveaxis(point, (-2, -1), (1, 2)).reshape(corners.shape)
    zero, level = jnp.zeros_like(x), 1 - abs(x)
    rows = (x, zero, level), (zero, zero + 1, zero), (-level, zero, x)
    return Contacts(gap, point, jnp.stack([jnp.stack(x, axis=1) for x in rows], 1), jnp.ones(()))
