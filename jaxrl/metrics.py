"""An iteration's metrics, and their summary over many iterations."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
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
    sums = [column.sum(dtype=jnp.float32) for column in columns]
    episodes, diverged, returns, lengths = parallel.total(sums, axis_name)
    return {
        "episodes": episodes,
        "diverged": diverged,
        "episode_return": returns / episodes,
        "episode_length": lengths / episodes,
    }


class Tally(NamedTuple):
    """Running sums of metrics."""

    sums: Metrics
    iterations: Float[Array, ""]

    @classmethod
    def empty(cls, names: Iterable[str], shape: tuple[int, ...] = ()) -> "Tally":
        zeros: Any = np.zeros(shape, np.float32)
        return cls(dict.fromkeys(names, zeros), zeros)  # pyright: ignore[reportArgumentType]

    def add(self, metrics: Metrics) -> "Tally":
        episodes = metrics["episodes"]
        terms = metrics | {
            k: jnp.where(episodes > 0, metrics[k] * episodes, 0) for k in PER_EPISODE
        }
        return Tally(jax.tree.map(jnp.add, self.sums, terms), self.iterations + 1)

    def summary(self) -> Metrics:
        """One value for each metric. Works on NumPy arrays and under leading axes too."""
        means = {name: x / self.iterations for name, x in self.sums.items()}
        per_episode = {name: self.sums[name] / self.sums["episodes"] for name in PER_EPISODE}
        return means | per_episode | {name: self.sums[name] for name in COUNTS}
