"""Prioritised replay (Schaul et al. 2016, arXiv:1511.05952): the proportional variant."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, Key

from jaxrl.primitives import parallel
from jaxrl.primitives.random import uniform
from jaxrl.replay.ring import Replay, Ring, Sample
from jaxrl.replay.sum_tree import SumTrees

_FLOOR = 1e-6
"""Added to every error, so that each row can be drawn again."""


class Priorities(NamedTuple):
    """priority^alpha for each row of a replay; 0 where no whole window starts."""

    trees: SumTrees
    top: Float[Array, " N"]
    """The largest so far, the same for every environment."""

    @classmethod
    def empty(cls, ring: Ring, num_envs: int) -> "Priorities":
        return cls(SumTrees.zeros(num_envs, ring.rows), jnp.zeros(num_envs, jnp.float32))

    def admit(
        self, ring: Ring, replay: Replay, old_head: Int[Array, " N"], num_steps: int
    ) -> "Priorities":
        """Catches up with the `num_steps` that moved the replay on from `old_head`.

        Windows that became whole get the largest priority so far, or 1; expired ones get 0.
        """
        count = len(old_head)
        lags = jnp.tile(jnp.arange(min(2 * num_steps, ring.rows)), 2)
        ages = lags + jnp.repeat(jnp.array([ring.n_step, ring.size + 1]), len(lags) // 2)
        env = jnp.arange(count)[:, None]
        row, usable = ring.can_start(replay, env, ages)
        # The head moved by `num_steps` rows at least, and perhaps right round the ring.
        moved = num_steps + (replay.head - old_head - num_steps) % ring.rows
        env = jnp.where(lags < moved[:, None], env, count)
        weight = jnp.where(usable, jnp.maximum(self.top, 1)[:, None], 0)
        return self._replace(trees=self.trees.set(env.ravel(), row.ravel(), weight.ravel()))

    def sample(
        self, key: Key[Array, ""], count: int, beta: ArrayLike, axis_name: str | None = None
    ) -> Sample:
        """One draw from each of `count` equal slices of the total.

        Weights are probability^-beta, over the largest in the batch on any device.
        """
        env, row = self.trees.find((jnp.arange(count) + uniform(key, (count,))) / count)
        # All reads end here, before `update` writes. Fused into later kernels, they make XLA copy.
        env, row, mass, total = jax.lax.optimization_barrier(
            (env, row, self.trees.get(env, row), self.trees.totals.sum())
        )
        weight = jnp.where(mass > 0, (total / mass) ** beta, 0)
        return Sample(env, row, weight / jnp.maximum(parallel.largest(weight.max(), axis_name), 1))

    def update(
        self,
        sample: Sample,
        errors: Float[Array, " B"],
        alpha: ArrayLike,
        axis_name: str | None = None,
    ) -> "Priorities":
        """Makes each row's priority its absolute error."""
        mass = jnp.where(sample.weight > 0, (errors + _FLOOR) ** alpha, 0)
        top = jnp.maximum(self.top, parallel.largest(mass.max(), axis_name))
        return Priorities(self.trees.set(sample.env, sample.row, mass), top)
