"""The gene pool alone against random search, with equal evaluations, on a many-peaked function."""

import jax
import jax.numpy as jnp

from jaxrl import genes

CONFIG = genes.GeneConfig(num_islands=2, num_genes=16, num_selected=8)
GENERATIONS, SEEDS = 100, 100


def rastrigin(x, summit):
    """Negated, so that its highest peak is 0, at `summit`. Others lie 0.4 apart on every axis."""
    offset = 2.56 * (x - summit)
    return -(offset**2 + 10 * (1 - jnp.cos(2 * jnp.pi * offset))).sum(-1)


def best_found(key):
    """The best values that evolution and random search find."""
    place, start, breeding, guessing = jax.random.split(key, 4)
    summit = genes.new_pool(place, CONFIG)[0, 0]

    def generation(pool, number):
        fitness = rastrigin(pool, summit)
        guesses = rastrigin(genes.new_pool(jax.random.fold_in(guessing, number), CONFIG), summit)
        pool = genes.evolve(jax.random.fold_in(breeding, number), pool, fitness, CONFIG, number)
        return pool, jnp.stack([fitness.max(), guesses.max()])

    numbers = jnp.arange(GENERATIONS) + 1
    return jax.lax.scan(generation, genes.new_pool(start, CONFIG), numbers)[1].max(axis=0)


if __name__ == "__main__":
    evolved, guessed = jax.jit(jax.vmap(best_found))(jax.random.split(jax.random.key(0), SEEDS)).T
    print(
        f"Median best: evolution {jnp.median(evolved):.1f}, random search {jnp.median(guessed):.1f}"
    )
    print(f"Evolution wins {(evolved > guessed).sum()} of {SEEDS}")
