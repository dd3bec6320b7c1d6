"""Refusing arrays that cannot fit, before the system kills the process for them."""

import contextlib
from pathlib import Path

import jax
import psutil
from jaxtyping import PyTree

from jaxrl_envs import UsageError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def size_of(tree: PyTree) -> int:
    """The bytes in a pytree of arrays or of their shapes."""
    return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(tree))


def capacity(devices: int = 1) -> int:
    """The bytes that so many devices can hold together. CPU devices share the machine's."""
    if limit := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        return devices * limit
    limit = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):  # It is absent or "max" where there is none.
        limit = min(limit, int(_CONTAINER_LIMIT.read_text()))
    return limit


def check_replay_fits(needed: int, devices: int, what: str = "the replay") -> None:
    if needed > (available := capacity(devices)):
        raise UsageError(
            f"{what} needs {_show(needed)}, but there are only {_show(available)} of "
            f"{jax.default_backend()} memory; lower replay_size"
        )


def _show(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
