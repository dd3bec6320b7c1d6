"""An iteration's metrics, and their summary over many iterations."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl import parallel
from jaxrl_envs.protocol import TimeStep

Metrics = dict[str, Array]

COUNTS = ("episodes", "diverged")
"""Summed over iterations. Other metrics are averaged."""

PER_EPISODE = ("episode_return", "episode_length")
"""Averaged over the episodes that ended, and NaN if none did."""


def episode_metrics(timesteps: TimeStep, axis_name: str | None) -> Metrics:
    """The metrics of the episodes that ended in `timesteps`, on all devices."""
    ended = timesteps.done & ~timesteps.diverged
    columns = [
        ended,
        timesteps.diverged,
        jnp.where(ended, timesteps.episode_return, 0),
        jnp.where(ended, timesteps.episode_length, 0),
    ]
    sums = jnp.stack(columns, dtype=jnp.float32).reshape(len(columns), -1).sum(1)
    episodes, diverged, returns, lengths = parallel.total(sums, axis_name)
    return {
        "episodes": episodes,
        "diverged": diverged,
        "episode_return": returns / episodes,
        "episode_length": lengths / episodes,
    }


class Tally(NamedTuple):
    """Running sums of metrics, in the order of their names."""

    sums: Float[Array, " M"]
    iterations: Float[Array, ""]

    @classmethod
    def empty(cls, names: list[str]) -> "Tally":
        return cls(jnp.zeros(len(names), jnp.float32), jnp.zeros((), jnp.float32))

    def add(self, metrics: Metrics) -> "Tally":
        episodes = metrics["episodes"]
        terms = [
            jnp.where(episodes > 0, value * episodes, 0) if name in PER_EPISODE else value
            for name, value in sorted(metrics.items())
        ]
        return Tally(self.sums + jnp.stack(terms), self.iterations + 1)

    def summary(self, names: list[str]) -> Metrics:
        """One value for each metric. Works on NumPy arrays and under leading axes too."""
        sums = {name: self.sums[..., i] for i, name in enumerate(sorted(names))}
        divisors = dict.fromkeys(COUNTS, 1) | dict.fromkeys(PER_EPISODE, sums["episodes"])
        return {name: x / divisors.get(name, self.iterations) for name, x in sums.items()}
