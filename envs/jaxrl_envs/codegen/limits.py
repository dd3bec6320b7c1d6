"""The values that a problem may hold, and the fewer that the environment can."""

import math
from typing import Any

from jaxrl_envs.codegen.board import ARGUMENTS
from jaxrl_envs.codegen.examples import Case
from jaxrl_envs.codegen.values import LENGTH, Type, type_of
from jaxrl_envs.support.errors import UsageError

CASES, SIZE, DEPTH, DIGITS = 1000, 1000, 4, 100
"""The most cases; characters and entries in a value; levels of nesting; and digits in an int."""

_KINDS = {Type.INT: "an int", Type.BOOL: "a bool", Type.STR: "a string", Type.LIST: "a list"}


def check(cases: list[Case]) -> None:
    """Refuses cases that are too large, hold an unknown type, or disagree."""
    count, seen = len(cases[0][0]), {}
    if not 1 <= count <= ARGUMENTS:
        raise UsageError(f"it has {count or 'no'} arguments, and must have 1 to {ARGUMENTS}")
    if len(cases) > CASES:
        raise UsageError(f"it has {len(cases):,} cases, and the limit is {CASES:,}")
    for number, (arguments, expected) in enumerate(cases, 1):
        if len(arguments) != count:
            raise UsageError(
                f"case {number} has {len(arguments)} arguments, and case 1 has {count}"
            )
        try:
            size = max(_size(x, DEPTH) for x in (*arguments, expected))
        except ValueError as error:
            raise UsageError(f"case {number} has {error}") from None
        if size > SIZE:
            raise UsageError(f"case {number} has a value of size {size:,}; the limit is {SIZE:,}")
        if cases[(twin := seen.setdefault(repr(arguments), number)) - 1][1] != expected:
            raise UsageError(f"cases {twin} and {number} contradict each other")


def beyond_environment(cases: list[Case]) -> str | None:
    """Why training cannot take these cases, if it cannot."""
    kinds = [type_of(x) for x in (*cases[0][0], cases[0][1])]
    for number, (arguments, expected) in enumerate(cases, 1):
        for x, kind in zip((*arguments, expected), kinds, strict=True):
            if fault := _fault(x):
                return f"case {number} has {fault}"
            if type_of(x) != kind:
                return f"case {number} has {_KINDS[type_of(x)]} where case 1 has {_KINDS[kind]}"
    return None


def with_lists(x: Any) -> Any:
    """`x` with lists for its tuples, but for a dict's keys."""
    if isinstance(x, list | tuple):
        return list(map(with_lists, x))
    return {key: with_lists(y) for key, y in x.items()} if isinstance(x, dict) else x


def _size(x: Any, depth: int) -> int:
    if type(x) in (list, tuple, dict):
        if not depth:
            raise ValueError(f"a value that is nested more than {DEPTH} deep")
        return sum(
            max(_size(y, depth - 1), 1) for y in ([*x, *x.values()] if type(x) is dict else x)
        )
    if type(x) is int and abs(x) >= 10**DIGITS:
        raise ValueError(f"an int of more than {DIGITS} digits")
    if type(x) is float and not math.isfinite(x):
        raise ValueError(f"the float {x}, which is not finite")
    if x is not None and type(x) not in (int, float, bool, str):
        raise ValueError(
            f"a value of type {type(x).__name__}; "
            "there are ints, floats, bools, strings, None, lists, tuples and dicts"
        )
    return len(x) if type(x) is str else 1


def _fault(x: Any) -> str | None:
    if type_of(x) == Type.NONE:
        found = "null" if x is None else f"a {type(x).__name__}"
        if isinstance(x, list):
            odd = next(item for item in x if type(item) is not int)
            found = f"a list that holds {'null' if odd is None else 'a ' + type(odd).__name__}"
        return f"{found}; the environment has ints, bools, strings and lists of ints"
    if isinstance(x, str | list) and len(x) > LENGTH:
        return f"{_KINDS[type_of(x)]} of length {len(x):,}; the limit is {LENGTH}"
    if isinstance(x, str):
        return None if x.isascii() else "a string that is not ASCII"
    fits = all(-(2**31) <= n < 2**31 for n in (x if isinstance(x, list) else [x]))
    return None if fits else "a number that does not fit in 32 bits"
