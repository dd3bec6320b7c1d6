"""Rigid-body algebra for two legs of a whole batch of robots.

Arrays end in [2, B]: the leg, and the robot. With the batch last, and sums written out, XLA makes
each operation a vectorised loop. A spatial vector is angular, then linear (Featherstone 2008).
"""

import functools
import operator
from collections.abc import Iterable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxrl_envs.support import backend

Scalar = Float[Array, "... 1 #2 #B"]
Vector = Float[Array, "... N #2 #B"]
Matrix = Float[Array, "... M N #2 #B"]


def identity(size: int) -> Matrix:
    return np.eye(size, dtype="f4")[..., None, None]  # pyright: ignore[reportReturnType]


def total(terms: Iterable[Array]) -> Array:
    return functools.reduce(operator.add, terms)


def entries(v: Vector) -> list[Scalar]:
    return [v[..., i : i + 1, :, :] for i in range(v.shape[-3])]


def halves(v: Vector) -> tuple[Vector, Vector]:
    return v[..., :3, :, :], v[..., 3:, :, :]


def join(*parts: Vector) -> Vector:
    return jnp.concatenate(jnp.broadcast_arrays(*parts), axis=-3)


def dot(a: Vector, b: Vector) -> Scalar:
    return total(map(operator.mul, entries(a), entries(b)))


def cross(a: Vector, b: Vector) -> Vector:
    (x, y, z), (u, v, w) = entries(a), entries(b)
    return join(y * w - z * v, z * u - x * w, x * v - y * u)


def outer(a: Vector, b: Vector) -> Matrix:
    return a[..., :, None, :, :] * b[..., None, :, :, :]


def apply(m: Matrix, v: Vector) -> Vector:
    return total(m[..., i, :, :] * x for i, x in enumerate(entries(v)))


def product(a: Matrix, b: Matrix) -> Matrix:
    return total(outer(a[..., i, :, :], b[..., i, :, :, :]) for i in range(a.shape[-3]))


def skew(v: Vector) -> Matrix:
    """The matrix that takes `x` to `cross(v, x)`."""
    bases = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2).astype("f4")[..., None, None]
    return total(x[..., None, :, :] * basis for x, basis in zip(entries(v), bases, strict=True))


def turn(axis: Vector, angle: Scalar) -> Matrix:
    """The rotation about a constant unit `axis`."""
    sin, cos = (x[..., None, :, :] for x in backend.materialize((jnp.sin(angle), jnp.cos(angle))))
    return cos * identity(3) + sin * skew(axis) + (1 - cos) * outer(axis, axis)


def transpose(m: Matrix) -> Matrix:
    return m.swapaxes(-3, -4)


def inertia(mass: Scalar, centre: Vector, about_centre: Matrix) -> Matrix:
    """The spatial inertia [6, 6] about the origin."""
    mass, eye = mass[..., None, :, :], identity(3)
    moved = about_centre + mass * (
        dot(centre, centre)[..., None, :, :] * eye - outer(centre, centre)
    )
    coupling = mass * skew(centre)
    return jnp.concatenate([join(moved, coupling), join(-coupling, mass * eye)], axis=-4)


def cross_motion(velocity: Vector, motion: Vector) -> Vector:
    (spin, speed), (angular, linear) = halves(velocity), halves(motion)
    return join(cross(spin, angular), cross(spin, linear) + cross(speed, angular))


def cross_force(velocity: Vector, force: Vector) -> Vector:
    (spin, speed), (angular, linear) = halves(velocity), halves(force)
    return join(cross(spin, angular) + cross(speed, linear), cross(spin, linear))
