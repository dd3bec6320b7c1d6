"""Newton's method on MuJoCo's constraint problem, for rows that only push: contacts and limits.

It minimises `a M a / 2 - a f + sum(D min(J a - aref, 0)^2) / 2` over the acceleration `a`.
`mjx.solve` does the same for every kind of constraint, with four times the sums in a line search.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax.scipy.linalg import cho_factor, cho_solve
from jaxtyping import Array, Float

_LINE_SEARCH_STEPS = 3


class Problem(NamedTuple):
    inertia: Float[Array, "V V"]
    force: Float[Array, " V"]
    jacobian: Float[Array, "R V"]
    stiffness: Float[Array, " R"]
    reference: Float[Array, " R"]

    def pulling(self, count: int) -> "Problem":
        """The first rows become equalities: each gains a twin that pushes the other way."""
        if not count:
            return self
        signed = zip(self[2:], (-1, 1, -1), strict=True)
        return Problem(*self[:2], *(jnp.concatenate([sign * x[:count], x]) for x, sign in signed))


def solve(
    problem: Problem, guess: Float[Array, " V"], steps: int
) -> tuple[Float[Array, " V"], Float[Array, " R"]]:
    """The acceleration after so many `steps` from `guess`, and the force of each row."""
    inertia, force, jacobian, stiffness, reference = problem
    acceleration, excess, gap = guess, inertia @ guess - force, jacobian @ guess - reference
    for _ in range(steps):
        active = stiffness * (gap < 0)
        gradient = excess + (active * gap) @ jacobian
        hessian = inertia + (jacobian.T * active) @ jacobian
        direction = -cho_solve(cho_factor(hessian), gradient)
        push, closing = inertia @ direction, jacobian @ direction
        size = _step_size(direction @ excess, direction @ push, gap, closing, stiffness)
        acceleration, excess = acceleration + size * direction, excess + size * push
        gap += size * closing
    return acceleration, -stiffness * jnp.minimum(gap, 0)


def _step_size(slope: Array, curve: Array, gap: Array, closing: Array, stiffness: Array) -> Array:
    """Where the cost's slope along the line, which rises in straight pieces, crosses 0."""
    size, low, high = jnp.float32(1), jnp.float32(0), jnp.float32(jnp.inf)
    for _ in range(_LINE_SEARCH_STEPS):
        there = gap + size * closing
        weights = jnp.where(there < 0, stiffness * closing, 0)
        first = slope + size * curve + weights @ there
        second = curve + weights @ closing
        low, high = jnp.where(first < 0, size, low), jnp.where(first < 0, high, size)
        newton = size - first / jnp.maximum(second, 1e-15)
        size = jnp.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
    return size
