"""Writing files so that a crash leaves the old version or the new, never a part."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from jaxrl_envs import UsageError

PARTIAL = ".partial"
"""Ends the name of anything that is half written or half deleted."""


@contextlib.contextmanager
def accessing(path: Path, verb: str) -> Iterator[None]:
    """Reports a refusal by the file system in one line."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot {verb} {path}: {error.strerror or error}") from None


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}{PARTIAL}")
    with accessing(path, "write"):
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
