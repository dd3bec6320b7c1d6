"""An iteration's metrics, and their summary over many iterations."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxrl.primitives import parallel
from jaxrl_envs import conformance, optional
from jaxrl_envs.protocol import Env, TimeStep

Metrics = dict[str, Array]

COUNTS = ("episodes", "diverged")
"""Summed over iterations. Other metrics are averaged."""

OUTSIDE_SPACE = f"env/{conformance.MEASURE}"

_OUTCOME = "episode/"


def per_episode(name: str) -> bool:
    """Whether a metric is averaged over the episodes that ended, and is NaN if none did."""
    return name in ("episode_return", "episode_length") or name.startswith(_OUTCOME)


def episode_metrics(timesteps: TimeStep, env: Env, axis_name: str | None = None) -> Metrics:
    """The metrics of `timesteps`, and of the episodes that ended in them, on all devices.

    Every agent's `step` returns these among its metrics.

    Args:
        timesteps: with leaves [T, N, ...], such as `trajectory.timestep`.
        env: the environment, which names its outcomes.
        axis_name: of the devices, if there are several.

    Returns:
        The counts `episodes` and `diverged`; the means `episode_return` and `episode_length`, which
        are NaN if no episode ended; and the environment's own measures.

    Example:
        See `make_agent`.
    """
    ended, measures = timesteps.done & ~timesteps.diverged, dict(timesteps.measures)
    finals = {
        "episode_return": timesteps.episode_return,
        "episode_length": timesteps.episode_length,
    }
    finals |= {_OUTCOME + name: measures.pop(name) for name in optional.outcomes(env)}
    columns = {name: jnp.where(ended, x, 0) for name, x in finals.items()}
    columns |= {"episodes": ended, "diverged": timesteps.diverged}
    sums = parallel.total({k: x.sum(dtype=jnp.float32) for k, x in columns.items()}, axis_name)
    means = parallel.mean({f"env/{name}": x.mean() for name, x in measures.items()}, axis_name)
    return means | sums | {name: _mean(sums[name], sums["episodes"]) for name in finals}


def _mean(total: Any, count: Any) -> Any:
    """NaN for a `count` of 0, but 0 where `jax_debug_nans` would take that for a fault."""
    debugging = isinstance(total, jax.Array) and jax.config.jax_debug_nans  # pyright: ignore
    return total / (jnp.maximum(count, 1) if debugging else count)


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
            name: jnp.where(episodes > 0, metrics[name] * episodes, 0)
            for name in filter(per_episode, metrics)
        }
        sums = jax.tree.map(lambda total, x: total + jnp.asarray(x, jnp.float32), self.sums, terms)
        return Tally(sums, self.iterations + 1)

    def summary(self) -> Metrics:
        """One value for each metric. Works on NumPy arrays and under leading axes too."""
        means = {name: x / self.iterations for name, x in self.sums.items()}
        finals = {
            k: _mean(x, self.sums["episodes"]) for k, x in self.sums.items() if per_episode(k)
        }
        return means | finals | {name: self.sums[name] for name in COUNTS}
