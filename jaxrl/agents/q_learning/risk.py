"""Attitudes to risk, as distortions of the quantile levels that actions are judged by.

Dabney et al. 2018, section 4.1 (arXiv:1806.06923).
"""

import contextlib
import math
from typing import NamedTuple

import jax.numpy as jnp
from jax.scipy.special import ndtr, ndtri
from jaxtyping import Array, Float

from jaxrl_envs import UsageError
from jaxrl_envs.support.errors import choose

_RANGES = {"cvar": (0.0, 1.0), "wang": (-10.0, 10.0), "cpw": (0.28, 10.0)}
"""Each parameter lies above the first number, and is at most the second. Below 0.28, CPW
is not monotonic."""


class Risk(NamedTuple):
    name: str = "neutral"
    eta: float = 0.0

    @classmethod
    def parse(cls, text: str) -> "Risk":
        """Reads `neutral`, `cvar:0.25`, `wang:-0.75` or `cpw:0.71`."""
        name, colon, number = str(text).partition(":")
        name = choose(name.strip(), ["neutral", *_RANGES], "risk measure")
        if name == "neutral":
            if colon:
                raise UsageError(f"the risk measure neutral takes no number, as in {text!r}")
            return cls()
        (low, high), eta = _RANGES[name], math.nan
        with contextlib.suppress(ValueError):
            eta = float(number)
        if not low < eta <= high:
            raise UsageError(
                f"risk must be {name}:X with X above {low:g} and at most {high:g}, not {text!r}"
            )
        return cls(name, eta)

    def distort(self, taus: Float[Array, "..."]) -> Float[Array, "..."]:
        """The mean return at these levels, for uniform `taus`, is an action's value."""
        eta = self.eta
        if self.name == "cvar":
            return eta * taus
        if self.name == "wang":
            return ndtr(ndtri(taus) + eta)
        if self.name == "cpw":
            return taus**eta / jnp.power(taus**eta + (1 - taus) ** eta, 1 / eta)
        return taus
