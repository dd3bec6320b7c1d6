"""Environments for jaxrl: the protocol, and adapters for other suites."""

from jaxrl_envs.device import JaxEnv, TimeLimit
from jaxrl_envs.protocol import Env, Mirror, Reflection
from jaxrl_envs.registry import make_env
from jaxrl_envs.support.errors import UsageError

__all__ = ["Env", "JaxEnv", "Mirror", "Reflection", "TimeLimit", "UsageError", "make_env"]
