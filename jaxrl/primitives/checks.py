"""chex's assertions, each failing with one line that names the function and its argument."""

from collections.abc import Callable
from types import EllipsisType
from typing import Any

import chex
import jax.numpy as jnp
import numpy as np

from jaxrl_envs import UsageError


class ArgumentError(UsageError, AssertionError):
    """A `UsageError` that can also be caught as chex's own failures are."""


def shape(where: str, expected: tuple[int | EllipsisType | None, ...], **arrays: Any) -> None:
    """In `expected`, None is an axis of any length and `...` is any number of axes."""
    for name, x in arrays.items():
        if _fails(chex.assert_shape, _like(x), expected):
            axes = ("..." if n is ... else "any" if n is None else str(n) for n in expected)
            raise ArgumentError(
                f"{where} needs {name} of shape [{', '.join(axes)}], not {list(jnp.shape(x))}"
            )


def same_shape(where: str, **arrays: Any) -> None:
    if _fails(chex.assert_equal_shape, [_like(x) for x in arrays.values()]):
        found = ", ".join(f"{name} {list(jnp.shape(x))}" for name, x in arrays.items())
        raise ArgumentError(f"{where} needs arrays of one shape, not {found}")


def broadcasts(where: str, to: tuple[int, ...], **arrays: Any) -> None:
    for name, x in arrays.items():
        if _fails(chex.assert_is_broadcastable, jnp.shape(x), to):
            raise ArgumentError(
                f"{where} needs {name} to broadcast to {list(to)}, but it is {list(jnp.shape(x))}"
            )


def dtype(where: str, expected: Any, **arrays: Any) -> None:
    for name, x in arrays.items():
        if x.dtype != expected:  # chex would let any float pass for another.
            raise ArgumentError(f"{where} needs {name} to be {expected}, not {x.dtype}")


def floats(where: str, **arrays: Any) -> None:
    _kind(where, float, "floats", arrays)


def integers(where: str, **arrays: Any) -> None:
    _kind(where, int, "integers", arrays)


def _kind(where: str, kind: type, plural: str, arrays: dict[str, Any]) -> None:
    for name, x in arrays.items():
        if _fails(chex.assert_type, _like(x), kind):
            raise ArgumentError(f"{where} needs {name} to be {plural}, not {jnp.result_type(x)}")


def _like(x: Any) -> Any:
    """Python's numbers have no shape for chex to read."""
    return x if hasattr(x, "shape") else np.asarray(x)


def _fails(assertion: Callable[..., None], *arguments: Any) -> bool:
    try:
        assertion(*arguments)
    except AssertionError:
        return True
    return False
