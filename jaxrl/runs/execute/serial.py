"""A CPU device that runs a program on one thread.

XLA hands kernels to a pool of threads, one for each core. A small agent's are so short that moving
them and their data between cores costs more than it gains: `iqn` loses a third of its speed.
"""

import functools
import os
import threading
from typing import Any

from jaxlib import xla_client

from jaxrl.runs.execute.workload import Workload
from jaxrl_envs.support.machine import cores

_LARGE_PRODUCT = 2**24
"""From so many multiplications in a matrix product, the pool gains."""

_MANY_OPERATIONS = 10_000
"""A program with more has a physics engine, whose kernels the pool can run side by side."""

_POOL_SIZE = "PJRT_NPROC"
_lock = threading.Lock()


def if_faster(device: Any, workload: Workload) -> Any:
    """The serial device, if it beats `device` at this `workload`, or else None.

    The two round differently, so timing them to choose would make a run unrepeatable.
    """
    small = workload.largest_product < _LARGE_PRODUCT and workload.operations < _MANY_OPERATIONS
    with _lock:
        return _device() if small and cores() > 1 and device.platform == "cpu" else None


@functools.cache
def _device() -> Any:
    """Of a client of its own, which reads the size of its pool as it is made."""
    before, os.environ[_POOL_SIZE] = os.environ.get(_POOL_SIZE), "1"
    try:
        return xla_client.make_cpu_client(num_devices=1).devices()[0]
    finally:
        if before is None:
            del os.environ[_POOL_SIZE]
        else:
            os.environ[_POOL_SIZE] = before
