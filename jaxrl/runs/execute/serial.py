"""A CPU device that runs a program on one thread.

XLA hands kernels to a pool of threads, one for each core. A small agent's are so short that moving
them and their data between cores costs more than it gains: `iqn` loses a third of its speed.
"""

import functools
import os
from typing import Any
from unittest import mock

import numpy as np
from jax.sharding import Mesh
from jaxlib import xla_client

from jaxrl.runs.execute.workload import Workload
from jaxrl_envs.support.machine import cores

_LARGE_PRODUCT, _MANY_OPERATIONS = 2**24, 10_000
"""From this product the pool gains. So many operations come from a physics engine."""


def if_faster(mesh: Mesh, workload: Workload) -> Mesh:
    """`mesh`, or the serial device in place of its one CPU.

    The two round differently, so timing them to choose would make a run unrepeatable.
    """
    small = workload.largest_product < _LARGE_PRODUCT and workload.operations < _MANY_OPERATIONS
    if small and cores() > 1 and mesh.size == 1 and mesh.devices.item().platform == "cpu":
        return Mesh(np.array([_device()]), mesh.axis_names)
    return mesh


@functools.cache
def _device() -> Any:
    """Of a client of its own, since a pool's size is fixed, from this variable, as it is made."""
    with mock.patch.dict(os.environ, PJRT_NPROC="1"):
        return xla_client.make_cpu_client(num_devices=1).devices()[0]
