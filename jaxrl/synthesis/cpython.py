"""Running printed code in a CPython of its own, with limits. This file is also that process."""

import contextlib
import faulthandler
import json
import subprocess
import sys
from typing import Any

SECONDS, BYTES = 2, 2**30


def passes(code: str, name: str, cases: list[tuple[list[Any], Any]]) -> list[bool | None]:
    """Whether the function `name` returns each expected result; None once its time is up.

    `True` does not pass for 1.
    """
    command, job = [sys.executable, "-I", "-S", __file__], json.dumps([code, name, cases])
    done = subprocess.run(command, input=job, capture_output=True, text=True, check=False)
    return [{"1": True, "0": False}.get(verdict) for verdict in done.stdout.ljust(len(cases))]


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
    code, name, cases = json.load(sys.stdin)
    exec(code, namespace := {})
    for arguments, expected in cases:
        right = False
        with contextlib.suppress(Exception):
            right = repr(namespace[name](*arguments)) == repr(expected)
        print(int(right), end="", flush=True)


if __name__ == "__main__":
    _main()
