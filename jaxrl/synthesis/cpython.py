"""Running printed code in a CPython of its own, with limits. This file is also that process."""

import contextlib
import faulthandler
import math
import operator
import pickle
import subprocess
import sys
from typing import Any

SECONDS, BYTES = 2, 2**30
TOLERANCE = 1e-3
"""Of floats, relative. People round the results in their examples."""


def same(found: Any, expected: Any) -> bool:
    """Equal in value and type, but that any number near enough passes for a float."""
    kind = type(expected)
    if kind is float and type(found) in (int, float):
        return abs(found) < 1e300 and math.isclose(found, expected, rel_tol=TOLERANCE, abs_tol=1e-9)
    if type(found) is not kind:
        return kind is int and type(found) is float and found == expected
    if kind is dict:
        return found.keys() == expected.keys() and all(
            same(x, expected[k]) for k, x in found.items()
        )
    if kind in (list, tuple):
        return len(found) == len(expected) and all(map(same, found, expected))
    return found == expected


def passes(
    code: str, name: str, cases: list[tuple[list[Any], Any]], exactly: bool = False
) -> list[bool | None]:
    """Whether the function `name` returns each expected result; None once its time is up."""
    command, job = (
        [sys.executable, "-I", "-S", __file__],
        pickle.dumps((code, name, cases, exactly)),
    )
    done = subprocess.run(command, input=job, capture_output=True, check=False)
    return [{"1": True, "0": False}.get(x) for x in done.stdout.decode().ljust(len(cases))]


def _limit_this_process() -> None:
    try:
        import resource
    except ModuleNotFoundError:  # Windows: a watchdog on the wall clock, and no limit on memory.
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        return
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    with contextlib.suppress(ValueError):  # macOS has no limit on memory.
        resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))


def _main() -> None:
    _limit_this_process()
    code, name, cases, exactly = pickle.load(sys.stdin.buffer)
    exec(code, namespace := {})
    for arguments, expected in cases:
        right = False
        with contextlib.suppress(Exception):
            right = (operator.eq if exactly else same)(namespace[name](*arguments), expected)
        print(int(right), end="", flush=True)


if __name__ == "__main__":
    _main()
