"""Random permutations without sorting."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, Key, UInt32

from jaxrl_envs.support import backend


def permutations(key: Key[Array, ""], count: int, size: int) -> Int[Array, "count size"]:
    """`count` independent pseudo-random orders of `range(size)`.

    This is the swap-or-not shuffle of Hoang, Morris and Rogaway. Each round pairs x with
    (pivot - x) mod size, and a hash of the pair decides whether the two trade places. It is
    element-wise arithmetic, which gains `ppo` 38% over the sorts of `jax.random.permutation`
    (benchmarks/twins.py).

    Args:
        key: a JAX key.
        count: the orders, such as one for each epoch.
        size: the items in each.

    Returns:
        The orders [count, size].

    Example:
        >>> jnp.sort(jaxrl.core.permutations(jax.random.key(0), 2, 3)).tolist()
        [[0, 1, 2], [0, 1, 2]]
    """
    rounds = 2 * size.bit_length() + 8
    words = jax.random.key_data(key)
    rows = _mix(_mix(_mix(words[0]) ^ words[1]) + jnp.arange(count, dtype=jnp.uint32)[:, None])

    def swap_or_not(carry: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], None]:
        x, salt = carry
        pivot = salt % size
        partner = jnp.where(pivot >= x, pivot - x, pivot + size - x)
        swap = _mix(jnp.maximum(x, partner) ^ salt) >> 31
        return (jnp.where(swap, partner, x), _mix(salt + 1)), None

    identity = jnp.broadcast_to(jnp.arange(size, dtype=jnp.uint32), (count, size))
    (orders, _), _ = backend.scan(swap_or_not, (identity, rows), length=rounds, unroll=4)
    return orders.astype(jnp.int32)


def _mix(x: UInt32[Array, "..."]) -> UInt32[Array, "..."]:
    """A bijection of 32-bit words in which every bit affects every other."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x9E3779B1)
    x = (x ^ (x >> 15)) * jnp.uint32(0x85EBCA6B)
    return x ^ (x >> 16)
