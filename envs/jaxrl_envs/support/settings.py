"""Frozen dataclasses of settings that check themselves.

Values from Python, YAML files and flags all pass through the same reading, guided by each
field's type: `"1e6"` becomes an int, `[64, 64]` a tuple and `"Tanh"` the choice `"tanh"`.
"""

import copy
import dataclasses
import math
import types
import typing
from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, Literal, TypeVar

import jax
import numpy as np
from jax.core import Tracer

from jaxrl_envs.support.errors import UsageError, choose, unknown

T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


def setting(
    default: T,
    help: str,
    *,
    low: float | None = None,
    above: float | None = None,
    high: float | None = None,
) -> T:
    """A field with its help line. `low` and `high` are allowed values; `above` is not."""
    metadata = {"help": help, "low": low, "above": above, "high": high}
    if isinstance(default, dict):
        return dataclasses.field(
            default_factory=lambda: copy.copy(default), hash=False, metadata=metadata
        )
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Reads and checks every field on construction. Traced floats pass unchecked."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(
                self, field.name, _read(getattr(self, field.name), field.type, field)
            )


def check_names(cls: type[Settings], names: Iterable[str], what: str, *others: str) -> None:
    """Refuses a name that is neither a field of `cls` nor among the `others`."""
    known = [*(field.name for field in dataclasses.fields(cls)), *others]
    for name in set(names) - set(known):
        raise unknown(name, known, what)


def _read(value: Any, kind: Any, field: dataclasses.Field) -> Any:
    origin, options = typing.get_origin(kind), typing.get_args(kind)
    if isinstance(value, Tracer):
        if float not in (kind, *options):
            raise UsageError(f"{field.name} shapes the program, so it cannot be traced")
        return value
    if isinstance(value, np.generic | np.ndarray | jax.Array):
        value = value.tolist()
    word = str(value).strip().lower() if isinstance(value, str | int | None) else None

    if origin in (types.UnionType, typing.Union):  # Always `X | None`.
        return None if word in ("none", "null") else _read(value, options[0], field)
    if origin is tuple:
        if word in ("none", "null"):
            return ()
        if isinstance(value, str):
            value = value.strip("[]() ").replace(",", " ").split()
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_read(item, options[0], field) for item in items)
    if origin is dict and (value is None or isinstance(value, Mapping)):
        return {str(key): item for key, item in (value or {}).items()}
    if value is None:
        raise UsageError(f"{field.name} has no value")
    if origin is Literal and word is not None:
        return choose(word, options, field.name)
    if kind is bool and word in _BOOLEANS:
        return _BOOLEANS[word]
    if kind is str and isinstance(value, str) and word:
        return value.strip()
    if kind in (int, float) and (number := _number(value, kind)) is not None:
        return _in_range(number, field)
    wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "a name"}
    expected = f"one of {', '.join(options)}" if origin is Literal else "a mapping"
    shown = repr(value) if isinstance(value, str | float | int | None) else type(value).__name__
    raise UsageError(f"{field.name} must be {wanted.get(kind, expected)}, not {shown:.60}")


def _number(value: Any, kind: type) -> int | float | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        exact = Decimal(str(value))
    except InvalidOperation:
        return None
    if not exact.is_finite() or not math.isfinite(exact):
        return None
    return kind(exact) if kind is float or exact == int(exact) else None


def _in_range(number: float, field: dataclasses.Field) -> float:
    low, above, high = (field.metadata[key] for key in ("low", "above", "high"))
    if high is None:
        high = 2**31 - 1 if isinstance(number, int) else 1e38
    if low is not None and number < low:
        raise UsageError(f"{field.name} must be at least {low}, not {number}")
    if above is not None and number <= above:
        raise UsageError(f"{field.name} must be above {above}, not {number}")
    if number > high:
        raise UsageError(f"{field.name} must be at most {high}, not {number}")
    return number
