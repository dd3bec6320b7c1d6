"""Writing files so that a crash leaves the old version or the new, never a part."""

import os
from pathlib import Path

from jaxrl_envs.support.files import accessing

PARTIAL = ".partial"
"""Ends the name of anything that is half written or half deleted."""


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}{PARTIAL}")
    with accessing(path, "write"):
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if mode is not None:
                partial.chmod(mode)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
