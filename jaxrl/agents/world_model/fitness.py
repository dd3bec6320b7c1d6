"""Fitness evaluation of the genes: who plays where, from which starts, and with what result.

Environment n plays gene n mod G from start n // G, so every gene meets every start. A gene's
fitness is the mean return of the episodes that its environments began the generation with.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Key

from jaxrl.agents.world_model.config import WorldModelConfig
from jaxrl.core.collecting import Collector
from jaxrl.core.keys import Keys
from jaxrl.genes import Pool
from jaxrl.primitives import parallel
from jaxrl_envs.protocol import TimeStep


class FirstEpisodes(NamedTuple):
    """Each environment's first episode of this generation."""

    total: Float[Array, " N"]
    over: Bool[Array, " N"]

    @classmethod
    def start(cls, size: int) -> "FirstEpisodes":
        return cls(jnp.zeros(size), jnp.zeros(size, bool))

    def add(self, timesteps: TimeStep) -> "FirstEpisodes":
        ended = timesteps.done.cumsum(axis=0) - timesteps.done > 0
        rewards = jnp.where(self.over | ended, 0, timesteps.reward)
        return FirstEpisodes(
            self.total + rewards.sum(axis=0), self.over | timesteps.done.any(axis=0)
        )


@dataclasses.dataclass(frozen=True)
class FitnessEvaluation:
    config: WorldModelConfig
    collector: Collector

    @property
    def _size(self) -> int:
        return self.config.pool_size if self.config.evolution else 1

    @property
    def _envs(self) -> Int[Array, " N"]:
        return self.collector.numbers(1)[0]

    def starts(self, keys: Keys) -> Key[Array, " N"]:
        return keys.key("start", self._envs // self._size)

    def genes(self, pool: Pool) -> Float[Array, "N size"]:
        return pool.reshape(self._size, pool.shape[-1])[self._envs % self._size]

    def fitness(self, episodes: FirstEpisodes) -> Float[Array, "islands genes"]:
        config = self.config
        sums = jax.ops.segment_sum(episodes.total, self._envs % self._size, self._size)
        means = parallel.total(sums, self.collector.axis_name) * self._size / config.num_envs
        return means.reshape(config.num_islands, config.num_genes)
