"""The lander's mechanics, in metres and seconds: one rigid body on two massless, folding legs.

In Gymnasium a motor of limited torque holds each leg out. Here that limit is a cap on the force
that a foot can take; past it the leg folds, and the hull may reach the ground.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxrl_envs.plane import Vector
from jaxrl_envs.support.backend import materialize

DT = 0.02
MASS, INERTIA = 4.959, 0.912
CENTRE = Vector(0.0, 0.089)
"""Of mass, from the hull's origin, which is where the legs are hinged."""

HULL = Vector(
    *np.array([[-14, -17, -17, 0, 17, 17, 14], [17, 0, -10, -10, -10, 0, 17]], np.float32) / 30
)
SPACING = 2.0
"""Between the terrain's vertices."""

_SIDES = (1, -1)
_FOOT = Vector(0.858, -0.612)
_MAX_FOLD, _UNFOLDING, _TORQUE = 0.5, 0.3, 40.0
_FRICTION = 0.02**0.5
_SKIN, _REST = 0.02, 0.015
"""Box2D reports a contact within the first distance, and lets bodies sink to the second."""

_SWEEPS = 4
_STILL_SPEED, _STILL_SPIN = 0.01, np.radians(2)

Terrain = Float[Array, " 11"]


class Motion(NamedTuple):
    velocity: Vector
    spin: Any

    def at(self, arm: Vector) -> Vector:
        return self.velocity + arm.left * self.spin

    def pushed(self, impulse: Vector, arm: Vector, twist: Any = 0.0) -> "Motion":
        spin = self.spin + (arm.cross(impulse) + twist) / INERTIA
        return Motion(self.velocity + impulse / MASS, spin)


class Leg(NamedTuple):
    fold: Any = 0.0
    """In radians from its stop."""
    rate: Any = 0.0
    support: Any = 0.0
    """The ground's impulse along its normal, from which the next step's solver starts."""
    drag: Any = 0.0
    """The same along the ground."""


class Craft(NamedTuple):
    centre: Vector
    angle: Any
    motion: Motion
    legs: tuple[Leg, ...] = (Leg(), Leg())
    """The first is on the right."""

    def turned(self, vector: Vector) -> Vector:
        return vector.from_frame(Vector.at(self.angle))

    @property
    def origin(self) -> Vector:
        return self.centre - self.turned(CENTRE)

    @property
    def feet(self) -> list[Vector]:
        """From the origin."""
        return [
            Vector(side * _FOOT.x, _FOOT.y).from_frame(Vector.at(self.angle + side * leg.fold))
            for side, leg in zip(_SIDES, self.legs, strict=True)
        ]

    @property
    def is_still(self) -> Bool[Array, ""]:
        spins = jnp.stack([self.motion.spin, *(leg.rate for leg in self.legs)])
        return (self.motion.velocity.norm < _STILL_SPEED) & (abs(spins) < _STILL_SPIN).all()


class _Contact(NamedTuple):
    arm: Vector
    """From the centre of mass to the foot."""
    swing: Vector
    """The foot's velocity when the leg folds at 1 rad/s."""
    normal: Vector
    slowest: Array
    """The least velocity along the normal that keeps the foot out of the ground."""
    resistance: Array
    """The motor's most angular impulse. As in Box2D, it has none in the step of a touchdown."""


def advance(craft: Craft, terrain: Terrain) -> Craft:
    """One step, after gravity and the engines have changed the `motion`."""
    contacts = []
    for side, foot in zip(_SIDES, craft.feet, strict=True):
        height, normal = _above(terrain, craft.origin + foot)
        # A foot stops where it lands, and one that is too deep rises gently.
        slowest = jnp.minimum((_REST - height) / DT, jnp.maximum(-height, 0) * 0.2 / DT)
        arm, resistance = foot - craft.turned(CENTRE), _TORQUE * DT * (height < _SKIN)
        contacts.append(_Contact(arm, foot.left * side, normal, slowest, resistance))
    contacts, motion = materialize((contacts, craft.motion))
    for leg, contact in zip(craft.legs, contacts, strict=True):
        impulse = contact.normal * leg.support + contact.normal.left * leg.drag
        motion = motion.pushed(impulse, contact.arm)

    def sweep(_: int, loop: tuple[Motion, tuple[Leg, ...]]) -> tuple[Motion, tuple[Leg, ...]]:
        motion, right = _solve(loop[0], loop[1][0], contacts[0])
        motion, left = _solve(motion, loop[1][1], contacts[1])
        return motion, (right, left)

    motion, legs = jax.lax.fori_loop(0, _SWEEPS, sweep, (motion, craft.legs))
    legs = tuple(x._replace(fold=jnp.clip(x.fold + DT * x.rate, 0, _MAX_FOLD)) for x in legs)
    return Craft(craft.centre + motion.velocity * DT, craft.angle + DT * motion.spin, motion, legs)


def touching(craft: Craft, terrain: Terrain) -> tuple[Bool[Array, " 2"], Bool[Array, ""]]:
    """Whether each foot is on the ground, and whether the hull is."""
    feet = jnp.stack([_above(terrain, craft.origin + foot)[0] for foot in craft.feet])
    hull = _above(terrain, craft.origin + craft.turned(HULL))[0]
    return feet < _SKIN, (hull < _REST).any()


def _above(terrain: Terrain, point: Vector) -> tuple[Array, Vector]:
    """The distance from the segment under `point`, and its normal."""
    index = jnp.clip(point.x // SPACING, 0, len(terrain) - 2).astype(jnp.int32)
    left, right = jnp.asarray(terrain)[index], jnp.asarray(terrain)[index + 1]
    normal = Vector(left - right, SPACING)
    normal /= normal.norm
    return normal.dot(point - Vector(SPACING * index, left)), normal


def _solve(motion: Motion, leg: Leg, contact: _Contact) -> tuple[Motion, Leg]:
    """One Gauss-Seidel update of a foot's two impulses, and of how fast its leg folds."""
    arm, swing, normal, slowest, resistance = contact

    def mass_along(direction: Vector) -> Array:
        return 1 / (1 / MASS + arm.cross(direction) ** 2 / INERTIA)

    unfolding = -jnp.minimum(_UNFOLDING, leg.fold / DT)
    lever = swing.dot(normal)
    yields = (lever > 0.1) & (leg.fold < _MAX_FOLD)
    lever = jnp.maximum(lever, 0.1)
    most = jnp.where(yields, (resistance - leg.drag * swing.dot(normal.left)) / lever, jnp.inf)

    lacking = slowest - normal.dot(motion.at(arm) + swing * unfolding)
    wanted = leg.support + mass_along(normal) * lacking
    support = jnp.clip(wanted, 0, jnp.maximum(most, 0))
    motion = motion.pushed(normal * (support - leg.support), arm)
    rate = unfolding + jnp.maximum(wanted - support, 0) / (mass_along(normal) * lever)

    sliding = normal.left.dot(motion.at(arm) + swing * rate)
    grip = _FRICTION * support
    drag = jnp.clip(leg.drag - mass_along(normal.left) * sliding, -grip, grip)
    motion = motion.pushed(normal.left * (drag - leg.drag), arm)
    return motion, Leg(leg.fold, rate, support, drag)
