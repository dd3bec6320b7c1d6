"""MJX under several processes.

Given no device, MJX puts models and data on `jax.devices()[0]`, which only process 0 can use.
brax and MuJoCo Playground give it none, and have no argument for one.
"""

import functools
import importlib.util
from typing import Any

import jax

from jaxrl_envs.support.imports import import_extra


def use_local_device() -> None:
    """Makes this process's first device MJX's default, if there are several processes and MJX."""
    installed = importlib.util.find_spec
    if jax.distributed.is_initialized() and installed("mujoco") and installed("mujoco.mjx"):
        _replace_default()


@functools.cache
def _replace_default() -> None:
    io: Any = import_extra("mujoco.mjx._src.io", extra="mujoco")
    resolve = io._resolve_impl_and_device

    def resolve_locally(impl: Any, device: Any = None) -> tuple[Any, Any]:
        impl, found = resolve(impl, device)
        return impl, device or jax.local_devices(backend=found.client)[0]

    io._resolve_impl_and_device = resolve_locally
