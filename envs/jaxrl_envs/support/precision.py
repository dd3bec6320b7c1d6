"""Under `jax_enable_x64`, agents still learn in 32 bits, and a user's environment gets its 64.

So a checkpoint opens with the switch on or off, unless the environment's own state is wide.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

import jax

T = TypeVar("T")
P = ParamSpec("P")

_asked_for_64 = ContextVar("asked_for_64", default=False)


def in_32_bits(function: Callable[P, T]) -> Callable[P, T]:
    return _within(_narrowed, function)


def as_asked(function: Callable[P, T]) -> Callable[P, T]:
    """Undoes any `in_32_bits` around it."""
    return _within(lambda: jax.enable_x64(True) if _asked_for_64.get() else _AS_IT_IS, function)


_AS_IT_IS = contextlib.nullcontext()


@contextlib.contextmanager
def _narrowed() -> Iterator[None]:
    token = _asked_for_64.set(_asked_for_64.get() or jax.enable_x64.value)
    try:
        with jax.enable_x64(False):
            yield
    finally:
        _asked_for_64.reset(token)


def _within(
    context: Callable[[], contextlib.AbstractContextManager[object]], function: Callable[P, T]
) -> Callable[P, T]:
    @functools.wraps(function)
    def wrapper(*arguments: P.args, **keywords: P.kwargs) -> T:
        with context():
            return function(*arguments, **keywords)

    return wrapper
