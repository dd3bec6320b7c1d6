"""Footstep plans."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxrl_envs.humanoid.terrain import TREAD, Stairs

KINDS = {
    "forward": 0.1,
    "up": 0.3,
    "down": 0.25,
    "backward": 0.1,
    "lateral": 0.1,
    "curved": 0.1,
    "stand": 0.05,
}
"""With the chance of each."""

LENGTH = 20

_SPREAD = 0.02
"""How much wider than the standing pose each foot is set down."""

_BERTH = 0.04
"""How far a target is from the middle of its tread, away from the riser above it."""


class Plan(NamedTuple):
    targets: Float[Array, "20 4"]
    """x, y, z and yaw, for the feet in turn. The first is under the foot that stands first."""
    stairs: Stairs


def make_plan(
    kind: Int[Array, ""],
    uniform: Float[Array, " 4"],
    feet: Float[Array, "2 3"],
    left_first: Bool[Array, ""],
    reach: Array,
    stair_height: Array,
) -> Plan:
    """A path of strides from between `feet`, which face +x, with targets to its left and right.

    `uniform` in [-1, 1) picks the side, the stride, the bend and where stairs or curves change.
    Strides are shortened to the share `reach`, which must be 1 on stairs.
    """
    side, stride, bend, where = uniform
    named = {name: kind == i for i, name in enumerate(KINDS)}
    number = np.arange(LENGTH)
    leftness = jnp.where((number % 2 == 1) == left_first, 1, -1)
    moving = (number > 0) & (number < LENGTH - 1)
    curving = named["curved"] & moving & (number < 13 + 6 * where)

    ahead = TREAD * (named["forward"] | named["up"] | named["down"]) - 0.1 * named["backward"]
    ahead = reach * (moving * ahead + curving * (0.175 + 0.075 * stride))
    ahead *= np.where(number == 1, 0.5, 1)  # From rest, the first stride is a half.
    leads = leftness * side > 0  # Sideways, the other foot only follows.
    across = (named["lateral"] & moving & leads) * leftness * 0.133
    yaw = jnp.cumsum(curving * 0.25 * bend)
    cos, sin = jnp.cos(yaw), jnp.sin(yaw)
    centre, offset = feet.mean(0), leftness * (abs(feet[0, 1] - feet[1, 1]) / 2 + _SPREAD)
    x = centre[0] + jnp.cumsum(ahead * cos) - offset * sin
    y = centre[1] + jnp.cumsum(ahead * sin + across) + offset * cos

    level_targets = 3 + (where > 0)
    rise = stair_height * jnp.where(named["down"], -1, named["up"])
    stairs = Stairs(centre[0] + TREAD * (level_targets - 1) + _BERTH * jnp.sign(rise), rise)
    return Plan(jnp.stack([x, y, stairs.height(x), yaw], axis=1), stairs)
