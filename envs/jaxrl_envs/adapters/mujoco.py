"""Our humanoids in native MuJoCo."""

from typing import Any

from jaxrl_envs.device import JaxEnv
from jaxrl_envs.humanoid import catalog

names = catalog.names


def make(name: str, arguments: dict[str, Any]) -> JaxEnv:
    return catalog.make(name, arguments, native=True)
