"""A pool of latent genes that evolves, as pure functions of arrays.

Genes are unit vectors, in an array of shape [islands, genes, size]. Higher fitness is better.
"""

import dataclasses

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, Key

from jaxrl_envs import UsageError
from jaxrl_envs.support.settings import Settings, setting

__all__ = ["GeneConfig", "crossover", "evolve", "migrate", "mutate", "new_pool", "tournament"]

Pool = Float[Array, "islands genes size"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class GeneConfig(Settings):
    """The shape of a pool, and how it evolves. Counts are for each island.

    Example:
        >>> jaxrl.genes.GeneConfig(num_genes=16).num_selected
        4
    """

    num_islands: int = setting(1, "pools that evolve apart, but for migrants", low=1, high=1024)
    num_genes: int = setting(8, "genes on each island", low=3, high=4096)
    gene_size: int = setting(8, "numbers in a gene", low=2, high=4096)
    num_selected: int = setting(4, "the fittest genes of an island, which survive and breed", low=2)
    tournament_size: int = setting(3, "survivors that compete to be a child's parents", low=2)
    num_elites: int = setting(1, "the fittest survivors, which stay as and where they are", low=0)
    mutation_rate: float = setting(0.25, "the chance that any other gene mutates", low=0, high=1)
    mutation_std: float = setting(0.1, "of the noise on each number of a mutant", low=0)
    migrate_every: int = setting(10, "generations between migrations", low=1)
    num_migrants: int = setting(1, "the least fit survivors, which move to the next island", low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_selected >= self.num_genes:
            raise UsageError(f"num_selected must be below num_genes, {self.num_genes}")
        for name in ("tournament_size", "num_elites"):
            if getattr(self, name) > self.num_selected:
                raise UsageError(f"{name} must be at most num_selected, {self.num_selected}")
        if self.num_islands > 1 and self.num_elites + self.num_migrants > self.num_selected:
            raise UsageError(
                f"num_elites + num_migrants must be at most num_selected, {self.num_selected}"
            )


def new_pool(key: Key[Array, ""], config: GeneConfig) -> Pool:
    """Genes drawn evenly from the unit sphere.

    Args:
        key: a JAX key.
        config: the pool's shape.

    Returns:
        The pool [islands, genes, size].

    Example:
        >>> jaxrl.genes.new_pool(jax.random.key(0), jaxrl.genes.GeneConfig(gene_size=2)).shape
        (1, 8, 2)
    """
    return _unit(jax.random.normal(key, (config.num_islands, config.num_genes, config.gene_size)))


def tournament(
    key: Key[Array, ""], fitness: Float[Array, " N"], count: int, size: int
) -> Int[Array, "count 2"]:
    """Chooses each child's parents: the best two of a few distinct entrants.

    Args:
        key: a JAX key.
        fitness: [N]. NaN ranks last.
        count: the children.
        size: the entrants for each.

    Returns:
        The parents' indices [count, 2], the fitter first.

    Example:
        >>> jaxrl.genes.tournament(jax.random.key(0), jnp.array([5.0, 1.0, 9.0]), 1, 3).tolist()
        [[2, 0]]
    """
    if not 2 <= size <= len(fitness):
        raise UsageError(f"a tournament's size must be from 2 to {len(fitness)}, not {size}")
    fitness = jnp.fmax(fitness, -jnp.inf)  # NaN ranks last.
    entrants = jax.lax.top_k(jax.random.uniform(key, (count, len(fitness))), size)[1]
    return jnp.take_along_axis(entrants, jax.lax.top_k(fitness[entrants], 2)[1], axis=1)


def crossover(key: Key[Array, ""], first: Array, second: Array) -> Float[Array, "... size"]:
    """Children whose every number lies between those of their parents, scaled to unit length.

    Args:
        key: a JAX key.
        first: [..., size], a parent of each child.
        second: [..., size], the other.

    Returns:
        The children [..., size].

    Example:
        >>> child = jaxrl.genes.crossover(jax.random.key(0), *jnp.eye(2))
        >>> bool((child > 0).all()), round(float(child @ child), 3)
        (True, 1.0)
    """
    share = jax.nn.sigmoid(jax.random.normal(key, first.shape) / 1.5)
    return _unit(first + share * (second - first))


def mutate(
    key: Key[Array, ""], genes: Float[Array, "... size"], rate: ArrayLike, std: ArrayLike
) -> Float[Array, "... size"]:
    """Adds Gaussian noise to some genes, and leaves the others as they are.

    Args:
        key: a JAX key.
        genes: [..., size].
        rate: the chance that a gene mutates: a scalar, or [...].
        std: of the noise on each number.

    Returns:
        The genes [..., size].

    Example:
        >>> genes = jaxrl.genes.mutate(jax.random.key(0), jnp.eye(2), jnp.array([0.0, 1.0]), 0.1)
        >>> (genes == jnp.eye(2)).all(1).tolist()
        [True, False]
    """
    coin, noise = jax.random.split(key)
    mutants = _unit(genes + std * jax.random.normal(noise, genes.shape))
    chosen = jax.random.uniform(coin, genes.shape[:-1]) < rate
    return jnp.where(chosen[..., None], mutants, genes)


def migrate(pool: Pool, leaving: Bool[Array, " genes"]) -> Pool:
    """Moves some genes to the next island of a ring.

    Args:
        pool: [islands, genes, size].
        leaving: [genes], the places whose genes move.

    Returns:
        The new pool.

    Example:
        >>> pool = jnp.arange(4).reshape(2, 2, 1)
        >>> jaxrl.genes.migrate(pool, jnp.array([False, True]))[..., 0].tolist()
        [[0, 3], [2, 1]]
    """
    return jnp.where(leaving[:, None], jnp.roll(pool, 1, axis=0), pool)


def evolve(
    key: Key[Array, ""],
    pool: Pool,
    fitness: Float[Array, "islands genes"],
    config: GeneConfig,
    generation: ArrayLike = 1,
) -> Pool:
    """The next generation: on each island the survivors, fittest first, and then their children.

    Args:
        key: a JAX key.
        pool: [islands, genes, size]. If its genes are all equally fit, it stays as it is.
        fitness: [islands, genes]. NaN ranks last.
        config: how it evolves.
        generation: the least fit survivors migrate when this is a multiple of `migrate_every`.

    Returns:
        The new pool.

    Example:
        >>> config, key = jaxrl.genes.GeneConfig(), jax.random.key(0)
        >>> pool = jaxrl.genes.new_pool(key, config)
        >>> after = jaxrl.genes.evolve(key, pool, pool[..., 0], config)
        >>> bool(after[0, 0, 0] == pool[..., 0].max())
        True
    """
    shape = config.num_islands, config.num_genes, config.gene_size
    if pool.shape != shape or fitness.shape != shape[:2]:
        raise UsageError(
            f"this config needs a pool of shape {shape} and fitness of shape {shape[:2]}, "
            f"not {pool.shape} and {fitness.shape}"
        )
    kept, places = config.num_selected, jnp.arange(config.num_genes)

    def breed(key: Array, genes: Array, fitness: Array) -> Array:
        meeting, mixing = jax.random.split(key)
        fitness, order = jax.lax.top_k(fitness, kept)
        pairs = tournament(meeting, fitness, len(genes) - kept, config.tournament_size)
        return jnp.concatenate([genes[order], crossover(mixing, *genes[order[pairs.T]])])

    keys, fitness = jax.random.split(key, len(pool) + 1), jnp.fmax(fitness, -jnp.inf)
    new = jax.vmap(breed)(keys[1:], pool, fitness)
    due = jnp.asarray(generation) % config.migrate_every == 0
    new = migrate(new, due & (kept - config.num_migrants <= places) & (places < kept))
    rates = jnp.where(places < config.num_elites, 0, config.mutation_rate)
    new = mutate(keys[0], new, rates, config.mutation_std)
    return jnp.where(fitness.min() == fitness.max(), pool, new)


def _unit(x: Array) -> Array:
    return x / jnp.linalg.norm(x, axis=-1, keepdims=True)
