"""Newton's method on MuJoCo's constraint problem, for rows that only push: contacts and limits.

It minimises `a M a / 2 - a f + sum(D min(J a - aref, 0)^2) / 2` over the acceleration `a`.
`mjx.solve` does the same for every kind of constraint, with four times the sums in a line search.
Vectors may have a batch after their first axis.
"""

import functools
import operator
from typing import NamedTuple, Protocol

import jax.numpy as jnp
from jax.scipy.linalg import cho_factor, cho_solve
from jaxtyping import Array, Float

from jaxrl_envs.support import backend

_LINE_SEARCH_STEPS = 3

PerJoint = Float[Array, " V *B"]
PerRow = Float[Array, " R *B"]


class System(Protocol):
    """M and J, by what they do."""

    def inertial_force(self, acceleration: PerJoint) -> PerJoint:
        """`M a`."""
        ...

    def rows(self, acceleration: PerJoint) -> PerRow:
        """`J a`."""
        ...

    def response(self, stiffness: PerRow, force: PerJoint, pushes: PerRow) -> PerJoint:
        """The `a` for which `(M + J' diag(stiffness) J) a = force + J' pushes`."""
        ...


class Matrices(NamedTuple):
    inertia: Float[Array, "V V"]
    jacobian: Float[Array, "R V"]

    def inertial_force(self, acceleration: PerJoint) -> PerJoint:
        return self.inertia @ acceleration

    def rows(self, acceleration: PerJoint) -> PerRow:
        return self.jacobian @ acceleration

    def response(self, stiffness: PerRow, force: PerJoint, pushes: PerRow) -> PerJoint:
        hessian = self.inertia + (self.jacobian.T * stiffness) @ self.jacobian
        return cho_solve(cho_factor(hessian), force + pushes @ self.jacobian)


class Problem(NamedTuple):
    system: System
    force: PerJoint
    stiffness: PerRow
    reference: PerRow


def solve(problem: Problem, guess: PerJoint, steps: int) -> tuple[PerJoint, PerRow]:
    """The acceleration after so many `steps` from `guess`, and the force of each row."""
    system, force, stiffness, reference = problem

    def newton(at: tuple[Array, Array, Array], _: None) -> tuple[tuple[Array, Array, Array], None]:
        acceleration, excess, gap = at
        active = stiffness * (gap < 0)
        direction = -system.response(active, excess, active * gap)
        push, closing = system.inertial_force(direction), system.rows(direction)
        size = _step_size(_dot(direction, excess), _dot(direction, push), gap, closing, stiffness)
        return (acceleration + size * direction, excess + size * push, gap + size * closing), None

    start = guess, system.inertial_force(guess) - force, system.rows(guess) - reference
    (acceleration, _, gap), _ = backend.scan(newton, start, length=steps)
    return acceleration, -stiffness * jnp.minimum(gap, 0)


def _step_size(slope: Array, curve: Array, gap: Array, closing: Array, stiffness: Array) -> Array:
    """Where the cost's slope along the line, which rises in straight pieces, crosses 0."""

    def refine(bracket: tuple[Array, ...], _: None) -> tuple[tuple[Array, ...], None]:
        size, low, high = bracket
        there = gap + size * closing
        weights = jnp.where(there < 0, stiffness * closing, 0)
        first = slope + size * curve + _dot(weights, there)
        second = curve + _dot(weights, closing)
        low, high = jnp.where(first < 0, size, low), jnp.where(first < 0, high, size)
        newton = size - first / jnp.maximum(second, 1e-15)
        size = jnp.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
        return (size, low, high), None

    start = tuple(jnp.full_like(slope, x) for x in (1, 0, jnp.inf))
    return backend.scan(refine, start, length=_LINE_SEARCH_STEPS)[0][0]


def _dot(a: Array, b: Array) -> Array:
    """XLA's own sum over the first axis of a batch is ten times slower on a CPU."""
    return a @ b if a.ndim == 1 else functools.reduce(operator.add, a * b)
