"""Draws that give the numbers of `jax.random`, in forms that suit a CPU."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Key, UInt32

from jaxrl_envs.support.backend import materialize


def draw(sampler: Callable[..., Array], key: Array, shape: tuple[int, ...]) -> Array:
    """`sampler(key, shape)`, drawn as a vector, which a CPU compiles several times faster."""
    return sampler(key, (math.prod(shape),)).reshape(shape)


def bits(key: Key[Array, ""], shape: tuple[int, ...]) -> UInt32[Array, "..."]:
    """`jax.random.bits` with Threefry's 20 rounds written out.

    On a CPU, JAX makes them a loop of 60 kernels. This gains `dqn` 11% (benchmarks/twins.py).
    """
    if jax.random.key_impl(key) != "threefry2x32" or jax.random.key_data(key).ndim != 1:
        return jax.random.bits(key, shape, jnp.uint32)
    first, second = jax.random.key_data(key)
    words = first, second, first ^ second ^ np.uint32(0x1BD11BDA)
    x, y = first, second + jnp.arange(math.prod(shape), dtype=jnp.uint32)
    for block in range(1, 6):
        for turn in (13, 15, 26, 6) if block % 2 else (17, 29, 16, 24):
            x += y
            y = x ^ (y << turn | y >> 32 - turn)
        x, y = x + words[block % 3], y + words[(block + 1) % 3] + block
    return materialize(x ^ y).reshape(shape)


def uniform(key: Key[Array, ""], shape: tuple[int, ...]) -> Float[Array, "..."]:
    """`jax.random.uniform`, from `bits`."""
    return (bits(key, shape) >> 9).astype(jnp.float32) * 2.0**-23
