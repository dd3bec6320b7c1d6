"""Random permutations without sorting."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, Key

from jaxrl.randomness import draw


def permutations(key: Key[Array, ""], count: int, size: int) -> Int[Array, "count size"]:
    """`count` independent pseudo-random orders of `range(size)`.

    This is the swap-or-not shuffle of Hoang, Morris and Rogaway. Each round pairs x with
    (pivot - x) mod size, and a hash of the pair decides whether the two trade places. It is
    element-wise arithmetic, many times cheaper than the sorts in `jax.random.permutation`.
    """
    rounds = 2 * size.bit_length() + 8
    pivots, salts = draw(jax.random.bits, key, (2, rounds, count, 1))

    def swap_or_not(x: Array, round: tuple[Array, Array]) -> tuple[Array, None]:
        pivot, salt = round
        partner = jnp.where(pivot >= x, pivot - x, pivot + size - x)
        mixed = (jnp.maximum(x, partner) ^ salt) * jnp.uint32(0x9E3779B1)
        mixed = (mixed ^ (mixed >> 15)) * jnp.uint32(0x85EBCA6B)
        return jnp.where(mixed >> 31, partner, x), None

    identity = jnp.broadcast_to(jnp.arange(size, dtype=jnp.uint32), (count, size))
    return jax.lax.scan(swap_or_not, identity, (pivots % size, salts))[0].astype(jnp.int32)
