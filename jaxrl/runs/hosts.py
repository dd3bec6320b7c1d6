"""Agreement among the processes of `jax.distributed`. Alone, each function is the plain case.

Every host runs the same code, and must reach the same calls in the same order. The first host,
the leader, does whatever may happen only once.
"""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxrl_envs import UsageError

T = TypeVar("T")


class Lost(Exception):
    """Another host has ended, or cannot be reached."""


def several() -> bool:
    return jax.distributed.is_initialized() and jax.process_count() > 1


def is_leader() -> bool:
    return not several() or jax.process_index() == 0


def gather(value: T) -> list[T]:
    """The `value` of each host, which must be JSON data. It returns once all have called it."""
    if not several():
        return [value]
    text = json.dumps(value).encode()
    longest = int(multihost_utils.process_allgather(np.int32(len(text))).max())
    size = max(256, 1 << longest.bit_length())  # Each new size is a new compilation.
    texts = multihost_utils.process_allgather(np.frombuffer(text.ljust(size), np.uint8))
    return [json.loads(text.tobytes()) for text in texts]


def lead(function: Callable[[], T]) -> T:
    """Calls `function` on the leader. All hosts return its result, or raise its `UsageError`."""
    if not several():
        return function()
    result: Any = None
    refusal = None
    if is_leader():
        try:
            result = function()
        except UsageError as error:
            refusal = str(error)
    result, refusal = gather([result, refusal])[0]
    if refusal is not None:
        raise UsageError(refusal)
    return result


def check_same(values: dict[str, Any]) -> None:
    """Refuses to go on unless all hosts have the same `values`."""
    first, *others = gather({name: repr(value) for name, value in values.items()})
    for number, other in enumerate(others, 1):
        for name, value in first.items():
            if other.get(name) != value:
                raise UsageError(
                    f"{name} is {value} in process 0 but {other.get(name)} in process {number}; "
                    "all need the same command line and a shared file system"
                )


@contextlib.contextmanager
def noticing_loss(advice: str) -> Iterator[None]:
    """Turns the failure of a collective into `Lost`. JAX reports it with several types."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if not (several() and re.search(r"Gloo .* failed|NCCL operation .* failed", str(error))):
            raise
        raise Lost(f"lost touch with another host; {advice}") from None


def devices(count: int) -> list[Any]:
    """So many devices, equally many from each host."""
    hosts, backend = jax.process_count(), jax.default_backend()
    if count % hosts:
        raise UsageError(f"devices ({count}) must be a multiple of the processes ({hosts})")
    each = [jax.local_devices(process) for process in range(hosts)]
    if count > (found := hosts * min(map(len, each))):
        hint = f"; JAX_NUM_CPU_DEVICES={count // hosts} splits the CPU" if backend == "cpu" else ""
        raise UsageError(f"devices is {count}, but JAX finds {found} on {backend}{hint}")
    return [device for own in each for device in own[: count // hosts]]
