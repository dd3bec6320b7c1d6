"""The car: one rigid body on four slipping tyres, in place of Box2D's five joined bodies.

Wheels come in the order front left, front right, rear left, rear right.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxrl_envs.plane import Vector

DT = 0.02
WHEELS = Vector(
    np.array([-1.1, 1.1, -1.1, 1.1], np.float32), np.array([1.6, 1.6, -1.64, -1.64], np.float32)
)
"""From the hull's origin, with y forward."""
WHEEL_SIZE = Vector(0.28, 0.54)
"""Half the width, and the radius."""

_FRONT = np.array([1, 1, 0, 0], np.float32)
_MASS, _INERTIA, _CENTRE = 7.30192, 19.171, Vector(0.0, -0.08046)
_WHEEL_INERTIA, _POWER, _BRAKING = 1.6, 40_000, 15
_STIFFNESS, _ROAD_GRIP, _GRASS_GRIP = 82, 400, 240
_TOP_SPEED = 100
_STEERING_STEP, _LOCK, _OVERSHOOT = 0.06, 0.4, 0.435
"""Box2D stops the steering only once it is past its limit, so full lock from centre is 0.42."""


class Car(NamedTuple):
    centre: Vector
    """Of mass."""
    velocity: Vector
    heading: Float[Array, ""]
    yaw_rate: Float[Array, ""]
    steering: Float[Array, ""]
    """The front wheels' angle, to the left."""
    throttle: Float[Array, ""]
    spin: Float[Array, " 4"]
    roll: Float[Array, " 4"]
    """The angle through which each wheel has turned."""

    @classmethod
    def parked(cls, position: Vector, heading: Array) -> "Car":
        zero, zeros = jnp.float32(0), jnp.zeros(4)
        centre = position + _CENTRE.from_frame(Vector.at(heading))
        return cls(centre, Vector(zero, zero), heading, zero, zero, zero, zeros, zeros)

    @property
    def position(self) -> Vector:
        """Of the hull's origin."""
        return self.centre - _CENTRE.from_frame(Vector.at(self.heading))

    @property
    def arms(self) -> Vector:
        """From the centre of mass to each wheel."""
        return (WHEELS - _CENTRE).from_frame(Vector.at(self.heading))

    @property
    def wheel_angles(self) -> Float[Array, " 4"]:
        """Relative to the hull."""
        return self.steering * _FRONT

    @property
    def axles(self) -> Vector:
        """To each wheel's right."""
        return Vector.at(self.heading + self.wheel_angles)


def drive(
    car: Car, controls: Float[Array, " 3"], on_road: Bool[Array, " 4"], grip: Array | float = 1
) -> Car:
    """The car `DT` later. The controls are steering to the right, gas and brake."""
    right, gas, brake = controls
    throttle = jnp.minimum(jnp.clip(gas, 0, 1), car.throttle + 0.1)
    spin = car.spin + (1 - _FRONT) * DT * _POWER / _WHEEL_INERTIA * throttle / (abs(car.spin) + 5)
    slowing = jnp.where(brake >= 0.9, jnp.inf, _BRAKING * jnp.maximum(brake, 0))
    spin -= jnp.clip(spin, -slowing, slowing)
    roll = car.roll + DT * spin

    arms, axles, radius = car.arms, car.axles, WHEEL_SIZE.y
    ground_speed = (car.velocity + arms.left * car.yaw_rate).in_frame(axles)
    force = (Vector(0, radius * spin) - ground_speed) * _STIFFNESS
    force = _capped(force, grip * jnp.where(on_road, _ROAD_GRIP, _GRASS_GRIP))
    spin -= DT * radius * force.y / _WHEEL_INERTIA

    force = force.from_frame(axles)
    total = Vector(force.x.sum(), force.y.sum())
    velocity = _capped(car.velocity + total * (DT / _MASS), _TOP_SPEED)
    yaw_rate = car.yaw_rate + DT * arms.cross(force).sum() / _INERTIA

    turn = jnp.clip(-right - car.steering, -_STEERING_STEP, _STEERING_STEP)
    locked = (abs(car.steering) >= _LOCK) & (turn * car.steering > 0)
    steering = jnp.clip(car.steering + jnp.where(locked, 0, turn), -_OVERSHOOT, _OVERSHOOT)
    centre, heading = car.centre + velocity * DT, car.heading + DT * yaw_rate
    return Car(centre, velocity, heading, yaw_rate, steering, throttle, spin, roll)


def _capped(vector: Vector, limit: Array | float) -> Vector:
    return vector * (limit / jnp.maximum(vector.norm, limit))
