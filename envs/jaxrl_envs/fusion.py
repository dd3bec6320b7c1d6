"""Telling XLA where one kernel should end and the next begin."""

from typing import Any, TypeVar

import jax

T = TypeVar("T")


def materialize(tree: T) -> T:
    """The identity, but its arrays are computed once and stored, not again inside each reader."""
    return _barrier(tree)


@jax.custom_jvp
def _barrier(tree: Any) -> Any:
    def loop(tree: Any) -> Any:
        # On a CPU, XLA fuses across its own barrier. It finds this loop empty only after fusing.
        never = jax.lax.optimization_barrier(0)
        return jax.lax.fori_loop(0, never, lambda _, x: jax.tree.map(lambda x: x + x, x), tree)

    return jax.lax.platform_dependent(tree, cpu=loop, default=jax.lax.optimization_barrier)


_barrier.defjvp(lambda primals, tangents: (_barrier(*primals), tangents[0]))
