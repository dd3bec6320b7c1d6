"""Environments for jaxrl: the protocol, and adapters for other suites."""

from jaxrl_envs.device import JaxEnv, TimeLimit
from jaxrl_envs.errors import UsageError
from jaxrl_envs.protocol import Env
from jaxrl_envs.registry import make_env

__all__ = ["Env", "JaxEnv", "TimeLimit", "UsageError", "make_env"]
