"""Rejection sampling that stays quick under `vmap`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap
from jaxtyping import Array, PyTree

from jaxrl_envs.episodes import select


def first_accepted(attempt: Callable[..., tuple[Array, PyTree]], most: int) -> Callable[..., Any]:
    """From `attempt(number, *arguments) -> (accepted, result)` to a function of `arguments`.

    It gives the first accepted result of the numbers below `most`, or else the last. Under plain
    `vmap` a batch would wait for its slowest item. Here the items that are done lend their
    places to the rest, which try several numbers at once and get the same results.
    """
    attempt = jax.jit(attempt)

    def blank(function: Callable[..., Any], *arguments: Any) -> PyTree:
        return jax.tree.map(jnp.zeros_like, jax.eval_shape(function, *arguments))

    @custom_vmap
    def sample(*arguments: Any) -> PyTree:
        return jax.lax.while_loop(
            lambda loop: ~loop[1] & (loop[0] < most),
            lambda loop: (loop[0] + 1, *attempt(loop[0], *arguments)),
            (jnp.int32(0), *blank(attempt, jnp.int32(0), *arguments)),
        )[2]

    @sample.def_vmap
    def batched(size: int, mapped: Any, *arguments: Any) -> tuple[PyTree, PyTree]:
        axes = jax.tree.map(lambda has_axis: 0 if has_axis else None, mapped)
        attempt_all, places = jax.vmap(attempt, (0, *axes)), jnp.arange(size)

        def attempt_round(loop: tuple[Array, Array, PyTree]) -> tuple[Array, Array, PyTree]:
            tried, done, results = loop
            each = jnp.minimum(size // jnp.maximum(jnp.sum(~done), 1), most - tried)
            owners = jnp.nonzero(~done, size=size, fill_value=size)[0][places // each]
            numbers = tried + places % each
            own = jax.tree.map(lambda x, m: x[owners] if m else x, list(arguments), mapped)
            accepted, new = attempt_all(numbers, *own)
            offers = jnp.where(accepted | (numbers == most - 1), places, size)
            first = jnp.full(size, size).at[owners].min(offers, mode="drop")
            new = jax.tree.map(lambda x: x[first], new)
            return tried + each, done | (first < size), select(first < size, new, results)

        start = jnp.int32(0), *blank(attempt_all, places, *arguments)
        results = jax.lax.while_loop(lambda loop: ~loop[1].all(), attempt_round, start)[2]
        return results, jax.tree.map(lambda _: True, results)

    return sample
