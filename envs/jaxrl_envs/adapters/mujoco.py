"""Our humanoids in native MuJoCo."""

from typing import Any

import jax

from jaxrl_envs.device import JaxEnv
from jaxrl_envs.humanoid import catalog

names = catalog.names


def make(name: str, arguments: dict[str, Any]) -> JaxEnv:
    with jax.enable_x64(False):
        return catalog.make(name, arguments, native=True)
