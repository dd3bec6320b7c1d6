"""Frozen dataclasses of settings that check themselves.

Values from Python, YAML files and flags all pass through the same reading, guided by each
field's type: `"1e6"` becomes an int, `[64, 64]` a tuple and `"Tanh"` the choice `"tanh"`.
"""

import collections.abc
import contextlib
import copy
import dataclasses
import functools
import inspect
import math
import re
import sys
import types
import typing
from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, Literal, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer

from jaxrl_envs.support.errors import UsageError, ambiguous_list, check_separators, choose, unknown

T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}
_THOUSANDS = re.compile(r"(?<![\d.])\d{1,3}[, ]0\d\d(?![\d.])|(?<![^ ])[1-9],\d{3}(?![^ ])")
"""Such as 1,024 and 1,536. Nobody means 64,128 as one number."""

_SCALARS = {int: "a whole number", float: "a number", bool: "true or false", str: "a name"}


def setting(
    default: T,
    help: str,
    *,
    low: float | None = None,
    above: float | None = None,
    high: float | None = None,
) -> T:
    """A field of a config, with the help line of its flag and the range of its values.

    Args:
        default: its value unless another is given.
        help: what `--help` says of it.
        low: the least value that is allowed, of a number or of each number in a tuple.
        above: a value that it must exceed.
        high: the greatest value that is allowed.

    Returns:
        A `dataclasses.field`, typed as its value.

    Example:
        >>> import dataclasses
        >>> @dataclasses.dataclass(frozen=True, kw_only=True)
        ... class MyConfig(jaxrl.core.Config):
        ...     gamma: float = jaxrl.core.setting(0.99, "the discount", low=0, high=1)
        >>> try:
        ...     MyConfig(gamma=2)
        ... except jaxrl.UsageError as error:
        ...     print(error)
        gamma must be at most 1, not 2.0
    """
    metadata = {"help": help, "low": low, "above": above, "high": high}
    if isinstance(default, dict | list):
        return dataclasses.field(
            default_factory=lambda: copy.copy(default), hash=False, metadata=metadata
        )
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Reads and checks its fields on construction. Traced floats pass unchecked."""

    def __post_init__(self) -> None:
        for field, kind in readable_fields(type(self)).values():
            object.__setattr__(self, field.name, read(getattr(self, field.name), kind, field))


def check_names(cls: type[Settings], names: Iterable[str], what: str, *others: str) -> None:
    """Refuses a name that is neither a field of `cls` nor among the `others`."""
    known = [*(field.name for field in dataclasses.fields(cls)), *others]
    for name in set(names) - set(known):
        raise unknown(name, known, what)


def replace_fields(params: Any, arguments: dict[str, Any], what: str, *others: str) -> Any:
    """A suite's dataclass of parameters with a user's `arguments`. `others` only improve hints."""
    defaults = {field.name: getattr(params, field.name) for field in dataclasses.fields(params)}
    for key, value in arguments.items():
        if key not in defaults:
            raise unknown(key, [*defaults, *others], what)
        if isinstance(defaults[key], int | float) and isinstance(value, str | list | dict | None):
            raise UsageError(f"{what} {key} must be a number, not {value!r}")
    return dataclasses.replace(params, **arguments)


@functools.cache
def readable_fields(cls: Any) -> dict[str, tuple[dataclasses.Field, Any]]:
    """The fields of a dataclass whose values can be written as text, each with its type.

    The others, such as one that holds a function, can be neither flags nor lines of a file.
    """
    found = {}
    for field in dataclasses.fields(cls):
        default, kind = default_of(field), field.type
        if isinstance(kind, str):
            owner = next(c for c in cls.__mro__ if field.name in inspect.get_annotations(c))
            kind = evaluate(kind, getattr(sys.modules.get(owner.__module__), "__dict__", {}))
        if field.init and (kind := _readable(kind, default)) and _is_plain(default):
            found[field.name] = field, (kind | None if default is None else kind)
    return found


def default_of(field: dataclasses.Field) -> Any:
    """`dataclasses.MISSING` if it has none."""
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def evaluate(annotation: Any, namespace: dict[str, Any]) -> Any:
    """An annotation that may be a string. `Any`, if it names what only a type checker imports."""
    holder = types.SimpleNamespace(__annotations__={"x": annotation})
    try:
        return typing.get_type_hints(holder, namespace)["x"]
    except (NameError, AttributeError):
        return Any


def alternatives(kind: Any) -> tuple[Any, ...]:
    """The members of a union but for None, or else `kind` alone."""
    if typing.get_origin(kind) not in (types.UnionType, typing.Union):
        return (kind,)
    return tuple(option for option in typing.get_args(kind) if option is not types.NoneType)


def read(value: Any, kind: Any, field: dataclasses.Field) -> Any:
    """`value` as the `kind` that `readable_fields` gives for `field`, or a `UsageError`."""
    origin, options = typing.get_origin(kind), typing.get_args(kind)
    if isinstance(value, Tracer):
        if float not in (kind, *options):
            raise UsageError(f"{field.name} shapes the program, so it cannot be traced")
        if origin not in (tuple, list):
            return value
        value = list(jnp.atleast_1d(value))
    if isinstance(value, np.generic | np.ndarray | jax.Array):
        value = value.tolist()
    if kind in _SCALARS and type(value) is kind and value == field.default:
        return value  # Even one that is no usual value, such as infinity or "".
    word = str(value).strip().lower() if isinstance(value, str | float | int | None) else None

    if origin in (types.UnionType, typing.Union):
        if types.NoneType in options and word in ("none", "null"):
            return None
        *first, last = sorted(alternatives(kind), key=lambda option: option is str)
        for option in first:
            with contextlib.suppress(UsageError):
                return read(value, option, field)
        return read(value, last, field)
    if origin in (tuple, list):
        return origin(_items(() if word in ("none", "null") else value, kind, field))
    if origin is dict and (value is None or isinstance(value, Mapping)):
        return {str(key): item for key, item in (value or {}).items()}
    if origin is Literal and word is not None and (value is not None or None in options):
        spelled = {str(option): option for option in options}
        return spelled[choose(word, spelled, field.name)]
    if value is None:
        raise UsageError(f"{field.name} has no value")
    if kind is bool and word in _BOOLEANS:
        return _BOOLEANS[word]
    if kind is str and isinstance(value, str) and word:
        return value.strip()
    if kind is float and word in ("inf", "-inf") and "help" not in field.metadata:
        return float(word)
    if kind is int:
        check_separators(value, field.name)
    if kind in (int, float) and (number := _number(value, kind)) is not None:
        return _in_range(number, field)
    expected = f"one of {', '.join(map(str, options))}" if origin is Literal else "a mapping"
    shown = repr(value) if word is not None else type(value).__name__
    raise UsageError(f"{field.name} must be {_SCALARS.get(kind, expected)}, not {shown:.60}")


def _readable(kind: Any, default: Any) -> Any:
    """`kind` in a form that `read` knows, or None. The `default` fills in what it leaves open."""
    if kind is Any:
        kind = type(default)
    origin, options = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        known = [x for option in alternatives(kind) if (x := _readable(option, default))]
        nothing = [types.NoneType] if types.NoneType in options else []
        return typing.Union[*known, *nothing] if known else None  # pyright: ignore
    if origin in (dict, collections.abc.Mapping):
        return dict[str, Any] if options[:1] in ((), (str,)) else None
    if origin in (tuple, list, collections.abc.Sequence):
        example = default[0] if isinstance(default, tuple | list) and default else None
        items = [_readable(x, example) for x in options or [Any] if x is not ...]
        if not all(items):
            return None
        if origin is tuple and options and ... not in options:
            return tuple[*items]  # pyright: ignore
        return list[items[0]] if origin is list else tuple[items[0], ...]
    return kind if origin is Literal or origin in tuple(_SCALARS) else None


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list | dict):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return value is dataclasses.MISSING or isinstance(value, str | float | int | np.generic | None)


def _items(value: Any, kind: Any, field: dataclasses.Field) -> list[Any]:
    if isinstance(value, str):
        if int in typing.get_args(kind) and (found := _THOUSANDS.search(value)):
            raise UsageError(ambiguous_list(field.name, found[0]))
        value = value.strip("[]() ").replace(",", " ").split()
    items, kinds = value if isinstance(value, list | tuple) else [value], typing.get_args(kind)
    if typing.get_origin(kind) is list or ... in kinds:
        kinds = kinds[:1] * len(items)
    if len(items) != len(kinds):
        raise UsageError(f"{field.name} must have {len(kinds)} values, not {len(items)}")
    return [read(item, kind, field) for item, kind in zip(items, kinds, strict=True)]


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
    low, above, high = (field.metadata.get(key) for key in ("low", "above", "high"))
    if high is None and "high" in field.metadata:
        high = 2**31 - 1 if isinstance(number, int) else 1e38
    if low is not None and number < low:
        raise UsageError(f"{field.name} must be at least {low}, not {number}")
    if above is not None and number <= above:
        raise UsageError(f"{field.name} must be above {above}, not {number}")
    if high is not None and number > high:
        raise UsageError(f"{field.name} must be at most {high}, not {number}")
    return number
