"""Genes that steer exploration, and their breeding in dreams.

A gene weighs some fixed random functions of the state, and their sum shifts the actor's noise.
The actor never sees a gene, so it cannot learn to ignore one. It gains from what they find through
the model, which learns from every environment. A gene steers in stints, from an episode's start,
so that the actor gets to carry on from where it was taken.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxrl import genes
from jaxrl.agents.world_model import imagination
from jaxrl.agents.world_model.dream.config import DreamConfig
from jaxrl.agents.world_model.imagination import Moment
from jaxrl.agents.world_model.model import Reading, Weights, WorldModel
from jaxrl.core.collecting import Collector
from jaxrl.core.keys import Keys
from jaxrl.core.metrics import Metrics
from jaxrl.primitives import parallel
from jaxrl.primitives.random import draw

KNOWN_STATES = 1024
"""So many real states stand for all of them, when novelty is measured."""


class Population(NamedTuple):
    pool: genes.Pool
    playing: Float[Array, "K G"]
    """The genes that new episodes draw from: the fittest of the last generation."""
    projection: Float[Array, "D+1 G A"]
    metrics: Metrics
    """Of the last generation."""


class Steering(NamedTuple):
    """The gene of each of B episodes, and how many steps old that is."""

    gene: Float[Array, "B G"]
    age: Int[Array, " B"]

    def next(self, start: Bool[Array, " B"], candidate: Array) -> "Steering":
        gene = jnp.where(start[:, None], candidate, self.gene)
        return Steering(gene, jnp.where(start, 0, self.age + 1))


def novelty(states: Float[Array, "... D"], known: Float[Array, "M D"]) -> Float[Array, "..."]:
    """The root mean square distance of each state from the nearest `known` one."""
    nearest = (jnp.square(known).sum(-1) - 2 * states @ known.T).min(-1)
    return jnp.sqrt(jnp.maximum(nearest + jnp.square(states).sum(-1), 0) / states.shape[-1])


@dataclasses.dataclass(frozen=True)
class Explorer:
    config: DreamConfig
    model: WorldModel
    collector: Collector

    @property
    def steered(self) -> Bool[Array, " N"]:
        """The environments that play genes. The others play the policy as it is."""
        return (self.collector.numbers(1)[0] % 2 == 1) & (self.config.genes != "none")

    def init(self, keys: Keys) -> Population:
        config, model = self.config, self.model
        pool = genes.new_pool(keys.key("genes"), config)
        shape = model.size + 1, config.gene_size, model.actions.num_outputs
        projection = draw(jax.random.normal, keys.key("projection"), shape)
        names = ("fitness_return", "fitness_novelty") if config.genes == "bred" else ()
        metrics: Metrics = {name: jnp.zeros((), jnp.float32) for name in names}
        return Population(pool, self._first(jnp.concatenate(pool)), projection, metrics)

    def first_steering(self) -> Steering:
        size = self.collector.size
        return Steering(jnp.zeros((size, self.config.gene_size)), jnp.zeros(size, jnp.int32))

    def candidates(self, population: Population, keys: Keys) -> Float[Array, "T N G"]:
        """The gene that each environment takes up, should an episode start at that step."""
        config = self.config
        shape = config.num_steps, config.num_envs
        chosen = jax.random.randint(keys.key("candidates"), shape, 0, len(population.playing))
        chosen = parallel.part(chosen, 1, self.collector.axis_name)
        return self.steered[:, None] * population.playing[chosen]

    def shift(
        self, population: Population, steering: Steering, state: Array
    ) -> Float[Array, "B A"]:
        """What to add to the actor's noise in each normalised `state` [B, D]."""
        slopes, offsets = population.projection[:-1], population.projection[-1]
        features = jnp.tanh(jnp.tensordot(state, slopes, 1) * len(slopes) ** -0.5 + offsets)
        strength = self.config.gene_strength * (steering.age // self.config.gene_steps % 2 == 0)
        return strength[..., None] * (steering.gene[..., None] * features).sum(-2)

    def redraw(self, population: Population, keys: Keys) -> Population:
        pool = genes.new_pool(keys.key("genes"), self.config)
        return population._replace(pool=pool, playing=self._first(jnp.concatenate(pool)))

    def breed(
        self,
        population: Population,
        weights: Weights,
        starts: Moment,
        known: Array,
        generation: Array,
        keys: Keys,
    ) -> Population:
        """A generation. Fitness is the rank of a gene's dreamt return plus that of its novelty."""
        config, pool = self.config, jnp.concatenate(population.pool)
        returns, novelties = self._try(population, weights, starts, known, keys)
        fitness = _ranks(returns) + config.novelty_coef * _ranks(novelties)
        order = jnp.argsort(-fitness)
        fitness = fitness.reshape(population.pool.shape[:2])
        bred = genes.evolve(keys.key("genes"), population.pool, fitness, config, generation)
        metrics = {"fitness_return": returns[order[0]], "fitness_novelty": novelties[order[0]]}
        return Population(bred, self._first(pool[order]), population.projection, metrics)

    def _try(
        self, population: Population, weights: Weights, starts: Moment, known: Array, keys: Keys
    ) -> tuple[Array, Array]:
        """Each gene's return and novelty, from the same starts and under the same noise."""
        config, model, axis_name = self.config, self.model, self.collector.axis_name
        size, shape = config.pool_size, (config.fitness_length, len(starts.observation))
        gene = jnp.tile(jnp.concatenate(population.pool), (shape[1], 1))
        first, second = keys.key("fitness", 2 * parallel.index(axis_name) + jnp.arange(2))
        actions = jnp.repeat(model.actions.noise(first, *shape), size, axis=1)
        states = jnp.repeat(imagination.state_noise(model, second, *shape), size, axis=1)

        def choose(reading: Reading, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
            noise = inputs[0] + self.shift(population, Steering(gene, inputs[1]), reading.state)
            return imagination.actor(model)(reading, noise)

        now, inputs = imagination.repeat(starts, size), (actions, jnp.arange(shape[0]))
        steps = imagination.roll(model, weights, now, choose, inputs, config.temperature * states)
        distances = jax.lax.map(lambda x: novelty(x, known), steps.reading.state)
        totals = ((steps.reached * x).sum(0) for x in (steps.reward, distances / shape[0]))
        returns, novelties = (x.reshape(-1, size).mean(0) for x in totals)
        return parallel.mean((returns, novelties), axis_name)

    def _first(self, pool: Float[Array, "P G"]) -> Array:
        return pool[: self.config.num_selected]


def _ranks(x: Float[Array, " P"]) -> Array:
    """How many others each beats. Equals get equal ranks."""
    return (x[:, None] > x).sum(1).astype(jnp.float32)
