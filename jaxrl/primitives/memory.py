"""Refusing a replay that cannot fit, before the system kills the process for it."""

import contextlib
from pathlib import Path

import jax
import psutil

from jaxrl_envs import UsageError
from jaxrl_envs.support.trees import size_of as size_of

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def on_host() -> int:
    """The bytes of main memory."""
    limit = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):  # It is absent or "max" where there is none.
        limit = min(limit, int(_CONTAINER_LIMIT.read_text()))
    return limit


def on_devices(count: int) -> int:
    """The bytes that so many devices can hold together. CPU devices share main memory."""
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    return count * limit if limit else on_host()


def check_fits(what: str, needed: int, available: int, advice: str = "lower replay_size") -> None:
    if needed > available:
        raise UsageError(
            f"{what} needs {_show(needed)}, but there are only {_show(available)} of memory; "
            f"{advice}"
        )


def _show(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
