"""Users' files: reading one within a limit, and saying in one line why it cannot be used."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from jaxrl_envs.support.errors import UsageError

_URL = re.compile(r"([a-z][a-z0-9+.-]*:)(/+)(.*)", re.IGNORECASE | re.DOTALL)


def local_path(path: str | os.PathLike[str]) -> Path:
    """`path`, unless it is a URL such as `gs://bucket/run`.

    `Path` turns that into `gs:/bucket/run`, which is refused too, unless `gs:` is a folder here.
    """
    if url := _URL.fullmatch(os.fspath(path)):
        scheme, slashes, rest = url.groups()
        if len(slashes) > 1 or not os.path.isdir(scheme):
            raise UsageError(
                f"{scheme}//{slashes[2:]}{rest} is a URL, and {scheme}// is not supported; "
                "give a path on a local or mounted file system"
            )
    return Path(path)


@contextlib.contextmanager
def accessing(path: str | os.PathLike[str], verb: str) -> Iterator[None]:
    """Reports a refusal by the file system in one line. Refuses a URL."""
    local_path(path)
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
