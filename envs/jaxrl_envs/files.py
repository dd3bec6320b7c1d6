"""Users' files: reading one within a limit, and saying in one line why it cannot be used."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from jaxrl_envs.errors import UsageError


@contextlib.contextmanager
def accessing(path: str | os.PathLike[str], verb: str) -> Iterator[None]:
    """Reports a refusal by the file system in one line."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot {verb} {path}: {error.strerror or error}") from None


def read_at_most(path: Path, most: int, limit: str) -> bytes:
    """Refuses a file of over `most` bytes without reading the rest. `limit` says that in words."""
    with accessing(path, "read"), path.open("rb") as file:
        content = file.read(most + 1)
    if len(content) > most:
        raise UsageError(f"{path} is larger than the limit of {limit}")
    return content
