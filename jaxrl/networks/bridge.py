"""Users' networks as Linen modules."""

from typing import Any

import flax.linen as nn

from jaxrl_envs import UsageError


def as_linen(module: Any) -> nn.Module:
    if not isinstance(module, nn.Module):
        raise UsageError(f"network must be a flax.linen.Module, not a {type(module).__name__}")
    return module
