"""Telling XLA where one kernel should end and the next begin, and what suits a CPU."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax

T = TypeVar("T")

_PORTABLE = contextvars.ContextVar("portable", default=False)


def by_platform(*arguments: Any, cpu: Callable[..., T], default: Callable[..., T]) -> T:
    """`lax.platform_dependent`, or just the `default` under `portable`."""
    if _PORTABLE.get():
        return default(*arguments)
    return jax.lax.platform_dependent(*arguments, cpu=cpu, default=default)


@contextlib.contextmanager
def portable() -> Iterator[None]:
    """Traces for another runtime than XLA, which cannot choose by platform."""
    token = _PORTABLE.set(True)
    try:
        yield
    finally:
        _PORTABLE.reset(token)


def materialize(tree: T) -> T:
    """The identity, but its arrays are computed once and stored, not again inside each reader."""
    return tree if _PORTABLE.get() else _barrier(tree)


@jax.custom_jvp
def _barrier(tree: Any) -> Any:
    def loop(tree: Any) -> Any:
        # On a CPU, XLA fuses across its own barrier. It finds this loop empty only after fusing.
        never = jax.lax.optimization_barrier(0)
        return jax.lax.fori_loop(0, never, lambda _, x: jax.tree.map(lambda x: x + x, x), tree)

    return jax.lax.platform_dependent(tree, cpu=loop, default=jax.lax.optimization_barrier)


_barrier.defjvp(lambda primals, tangents: (_barrier(*primals), tangents[0]))
