"""Python's integers in int32, entry by entry. A function may return a status beside its result."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxrl_envs.codegen.values import FAILED, POSITIONS, UNKNOWN, Value, sequence, too_large
from jaxrl_envs.support import backend

Flagged = tuple[Array, Array]

_EUCLID_STEPS = 45
"""The most that int32 needs: for the 45th and 46th Fibonacci numbers."""

_TRIALS = np.arange(1, 65, dtype=np.float32)
_PASCAL = np.array(
    [[min(math.comb(n, k), 2**31 - 1) for k in range(130)] for n in range(129)], np.int32
)


def each(function: Callable[..., Any]) -> Callable[..., Value]:
    """Lifts `function` over values as `zip` would: the shortest sequence sets the length."""

    def run(*operands: Value) -> Value:
        result = function(*(x.items for x in operands))
        items, status = result if isinstance(result, tuple) else (result, 0)
        length = jnp.stack([x.length for x in operands]).min()
        return sequence(items, length, jnp.where(length > POSITIONS, status, 0))

    return run


def checked(function: Callable[..., Array]) -> Callable[..., Flagged]:
    """For sums and products, which are exact in spite of wrapping if their result fits."""
    return lambda *xs: (function(*xs), too_large(function(*(x.astype(jnp.float32) for x in xs))))


def dividing(function: Callable[[Array, Array], Array]) -> Callable[..., Flagged]:
    return lambda a, b: (function(a, b), FAILED * (b == 0))


def power(a: Array, b: Array) -> Flagged:
    """A negative exponent gives a float, which is as much use here as an error."""
    exponent = jnp.minimum(b, 32 + (b & 1)).clip(0)  # Only -1, 0 and 1 survive a larger one.
    estimate = abs(a).astype(jnp.float32) ** exponent.astype(jnp.float32)
    return a**exponent, jnp.where(b < 0, FAILED, too_large(estimate))


def shift_left(a: Array, b: Array) -> Flagged:
    return a << b.clip(0, 31), jnp.where(b < 0, FAILED, too_large(a * jnp.exp2(b.clip(0, 40))))


def shift_right(a: Array, b: Array) -> Flagged:
    return a >> b.clip(0, 31), FAILED * (b < 0)


def gcd(a: Array, b: Array) -> Array:
    def divide(_: Array, pair: tuple[Array, Array]) -> tuple[Array, Array]:
        a, b = pair
        return jnp.where(b > 0, b, a), jax.lax.rem(a, b.clip(1))

    def all_steps(a: Array, b: Array) -> Array:
        return jax.lax.fori_loop(0, _EUCLID_STEPS, divide, (abs(a), abs(b)), unroll=9)[0]

    return backend.by_platform(a, b, cpu=jnp.gcd, default=all_steps)


def lcm(a: Array, b: Array) -> Flagged:
    return checked(jnp.multiply)(abs(a) // gcd(a, b).clip(1), abs(b))


def comb(n: Array, k: Array) -> Flagged:
    result = jnp.asarray(_PASCAL)[n.clip(0, 128), k.clip(0, 129)]
    return result, jnp.where((n < 0) | (k < 0), FAILED, UNKNOWN * (n > 128))


def isqrt(a: Array) -> Flagged:
    root = jnp.round(jnp.sqrt(a.clip(0))).astype(jnp.int32)
    return root - (root * root > a), FAILED * (a < 0)


def digit_sum(a: Array) -> Flagged:
    return a - 9 * sum(a // 10**i for i in range(1, 10)), FAILED * (a < 0)


def divisor_count(a: Array) -> Flagged:
    x = a.astype(jnp.float32)[..., None]
    pairs = (jnp.round(x / _TRIALS) * _TRIALS == x) * (1 + jnp.sign(x - _TRIALS**2))
    return pairs.sum(-1), UNKNOWN * (a >= (len(_TRIALS) + 1) ** 2)
