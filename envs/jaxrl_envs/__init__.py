"""Environments: one form for worlds written in JAX and for simulators on the host.

`make_env` builds any of them by name. To write one, subclass `JaxEnv`. Traps:

- A `JaxEnv` is one instance. It must not batch or reset itself.
- `terminated` and `truncated` differ: a time limit truncates, and agents bootstrap across it.
- In the vectorised form, the observation after an episode's end is already the next episode's.
- A reset is paid for often, on an accelerator at every step. Put costly work in `make_data`.
"""

from jaxrl_envs.device import JaxEnv, TimeLimit
from jaxrl_envs.protocol import Env, Mirror, Reflection
from jaxrl_envs.registry import make_env, with_workers
from jaxrl_envs.support.errors import UsageError

__all__ = [
    "Env",
    "JaxEnv",
    "Mirror",
    "Reflection",
    "TimeLimit",
    "UsageError",
    "make_env",
    "with_workers",
]
