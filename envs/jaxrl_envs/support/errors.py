"""The error for bad input, and look-ups that raise it with the nearest match."""

import difflib
import inspect
import numbers
import re
from collections.abc import Callable, Iterable
from typing import Any


class UsageError(ValueError):
    """A fault that its one-line message explains in full, with no need of a traceback.

    The command line prints that line and exits with status 2, also when your own environment or
    network raises it.

    Example:
        >>> try:
        ...     jaxrl.make_env("lander", gravty=-5)
        ... except jaxrl.UsageError as error:
        ...     print(error)
        unknown lander argument 'gravty'; did you mean 'gravity'?
    """


def choose(name: str, options: Iterable[str], kind: str) -> str:
    """Returns the option that `name` spells, in any letter case."""
    options = list(options)
    if name in options:
        return name
    folded = {option.casefold(): option for option in options}
    if name.casefold() in folded:
        return folded[name.casefold()]
    raise unknown(name, options, kind)


def unknown(name: str, options: Iterable[str], kind: str) -> UsageError:
    """The error for a `name` that is not among `options`."""
    folded = {option.casefold(): option for option in options}
    few = len(folded) <= 8
    if nearest := difflib.get_close_matches(name.casefold(), folded, 1, 0.6 if few else 0.0):
        hint = f"did you mean {folded[nearest[0]]!r}?"
    else:
        hint = f"choose from {', '.join(folded.values())}" if folded else "there are none"
    return UsageError(f"unknown {kind} {name!r}; {hint}")


def check_arguments(function: Callable[..., Any], arguments: dict[str, Any], name: str) -> None:
    """Refuses keyword `arguments` that `function` cannot be called with."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Functions written in C may have none.
        return
    if not any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        for argument in arguments:
            if argument not in signature.parameters:
                raise unknown(argument, signature.parameters, f"{name} argument")
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise UsageError(f"{name}: {error}") from None


def positive_integer(value: Any, name: str, most: int = 2**31 - 1) -> int:
    """`value` as an int from 1 to `most`."""
    check_separators(value, name)
    if not isinstance(value, numbers.Real) or not 1 <= float(value) <= most or float(value) % 1:
        raise UsageError(f"{name} must be a whole number from 1 to {most}, not {value!r}")
    return int(float(value))


THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[.,]\d{3})+")


class AsWritten(float):
    """A number like `500.000`, which remembers its zeros in case a whole number is wanted."""

    def __str__(self) -> str:
        return f"{self:.3f}"


def check_separators(value: Any, name: str) -> None:
    """Refuses a whole number that means a thousand times as much in one country as in another."""
    if isinstance(value, str | AsWritten) and THOUSANDS.fullmatch(text := str(value).strip()):
        raise UsageError(
            f"{name} {text} is ambiguous: the separator may mark thousands or decimals; "
            f"write it without one, as {re.sub('[.,]', '', text)}"
        )


def ambiguous_list(name: str, text: str) -> str:
    parts = re.split("[, ]", text)
    return (
        f"{name} {text} is ambiguous: it may be one number or two; "
        f"write {''.join(parts)}, or {', '.join(str(int(part)) for part in parts)}"
    )
