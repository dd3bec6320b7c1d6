"""Prioritised replay (Schaul et al. 2016, arXiv:1511.05952): the proportional variant."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, Key

from jaxrl.primitives import checks, parallel
from jaxrl.primitives.random import uniform
from jaxrl.replay.ring import Replay, Ring, Sample
from jaxrl.replay.sum_tree import SumTrees

_FLOOR = 1e-6
"""Added to every error, so that each row can be drawn again."""


class Priorities(NamedTuple):
    """priority^alpha for each row of a `Ring`; 0 where no whole window starts.

    Keep it in the replay's field `priorities`. `admit` follows each run of `Ring.add`, and
    `sample` takes the place of `Ring.sample`.

    Example:
        >>> from types import SimpleNamespace
        >>> from gymnasium.spaces import Box
        >>> ring = jaxrl.replay.Ring(Box(0, 9, (1,)), size=8)
        >>> @jax.jit
        ... def one_step(key):
        ...     x, no, old = jnp.ones((1, 1)), jnp.zeros(1, bool), ring.empty(1)
        ...     step = SimpleNamespace(final_observation=x, reward=x[0], terminated=no, diverged=no)
        ...     replay = ring.add(old, x, ~no, jnp.array([3]), step)
        ...     priorities = jaxrl.replay.Priorities.empty(ring, 1).admit(ring, replay, old.head, 1)
        ...     sample = priorities.sample(key, 2, beta=0.4)
        ...     priorities = priorities.update(sample, jnp.array([4.0, 9.0]), alpha=0.5)
        ...     return sample.row, priorities.top.round(2)
        >>> print(*one_step(jax.random.key(0)))
        [0 0] [3.]
    """

    trees: SumTrees
    top: Float[Array, " N"]
    """The largest so far, the same for every environment."""

    @classmethod
    def empty(cls, ring: Ring, num_envs: int) -> "Priorities":
        """Those of `ring.empty(num_envs)`."""
        return zeros(num_envs, ring.rows)

    def admit(
        self, ring: Ring, replay: Replay, old_head: Int[Array, " N"], num_steps: int
    ) -> "Priorities":
        """Catches up with the `num_steps` that moved the replay on from `old_head`.

        Windows that became whole get the largest priority so far, or 1; expired ones get 0.

        Args:
            ring: the layout.
            replay: after the steps were added.
            old_head: [N], its `head` before them.
            num_steps: how many times `Ring.add` was called.

        Returns:
            The new priorities.
        """
        count = len(old_head)
        lags = jnp.tile(jnp.arange(min(2 * num_steps, ring.rows)), 2)
        ages = lags + jnp.repeat(jnp.array([ring.n_step, ring.size + 1]), len(lags) // 2)
        env = jnp.arange(count)[:, None]
        row, usable = ring.can_start(replay, env, ages)
        # The head moved by `num_steps` rows at least, and perhaps right round the ring.
        moved = num_steps + (replay.head - old_head - num_steps) % ring.rows
        return renew(self, jnp.where(lags < moved[:, None], env, count), row, usable)

    def sample(
        self, key: Key[Array, ""], count: int, beta: ArrayLike, axis_name: str | None = None
    ) -> Sample:
        """One draw from each of `count` equal slices of the total.

        Args:
            key: a JAX key.
            count: B.
            beta: weights are probability^-beta, over the largest in the batch on any device.
            axis_name: of the devices, if there are several.

        Returns:
            `env`, `row` and `weight`, each [B], as from `Ring.sample`.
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
        """Makes each row's priority its absolute error.

        Args:
            sample: from `sample`.
            errors: [B], never negative. A row that was drawn twice gets the larger.
            alpha: rows are drawn in proportion to error^alpha.
            axis_name: of the devices, if there are several.

        Returns:
            The new priorities.
        """
        checks.shape("update", sample.row.shape, errors=errors)
        mass = jnp.where(sample.weight > 0, (errors + _FLOOR) ** alpha, 0)
        top = jnp.maximum(self.top, parallel.largest(mass.max(), axis_name))
        return Priorities(self.trees.set(sample.env, sample.row, mass), top)


def zeros(num_envs: int, rows: int) -> Priorities:
    return Priorities(SumTrees.zeros(num_envs, rows), jnp.zeros(num_envs, jnp.float32))


def renew(priorities: Priorities, env: Array, row: Array, usable: ArrayLike) -> Priorities:
    """Gives rows [N, K] the largest priority so far, or 1, where they are `usable`, and else 0."""
    weight = jnp.where(usable, jnp.maximum(priorities.top, 1)[:, None], 0)
    entries = (x.ravel() for x in jnp.broadcast_arrays(env, row, weight))
    return priorities._replace(trees=priorities.trees.set(*entries))
