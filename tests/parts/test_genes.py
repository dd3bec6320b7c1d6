import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gene_pool
from jaxrl import UsageError, genes

KEY = jax.random.key(0)
ISLANDS = {"num_islands": 3, "num_genes": 6, "num_selected": 4, "num_elites": 2}


def evolved(generation=1, seed=0, **settings):
    config = genes.GeneConfig(**ISLANDS | settings)
    pool, fitness = genes.new_pool(KEY, config), jax.random.normal(jax.random.key(seed), (3, 6))
    ranked = np.take_along_axis(np.array(pool), np.argsort(-fitness)[..., None], axis=1)
    return ranked, np.array(genes.evolve(KEY, pool, fitness, config, generation))


@pytest.mark.parametrize("seed", range(3))
def test_only_elites_escape_a_certain_mutation_and_all_have_unit_length(seed):
    ranked, new = evolved(seed=seed, mutation_rate=1)
    np.testing.assert_array_equal(new[:, :2], ranked[:, :2])
    assert (new[:, 2:4] != ranked[:, 2:4]).all()
    np.testing.assert_allclose(np.linalg.norm([ranked, new], axis=-1), 1, atol=1e-6)


@pytest.mark.parametrize(("generation", "shift"), [(9, 0), (10, 1), (20, 1)])
def test_the_least_fit_survivor_migrates_round_the_ring(generation, shift):
    ranked, new = evolved(generation, mutation_rate=0)
    np.testing.assert_array_equal(new[:, :3], ranked[:, :3])
    np.testing.assert_array_equal(new[:, 3], np.roll(ranked[:, 3], shift, axis=0))


def test_children_of_a_full_tournament_lie_between_the_best_two():
    ranked, new = evolved(mutation_rate=0, tournament_size=4)
    agree = np.sign(ranked[:, 0]) == np.sign(ranked[:, 1])
    for child in (new[:, 4], new[:, 5]):
        assert (np.sign(child) == np.sign(ranked[:, 0]))[agree].all()


def test_tournaments_are_won_as_often_as_counting_says():
    fitness = jnp.array([2.0, 0, 4, 1, 3])
    first, second = np.array(genes.tournament(KEY, fitness, 20_000, 3)).T
    assert (fitness[first] > fitness[second]).all()
    shares = np.bincount(first, minlength=5) / 20_000
    np.testing.assert_allclose(shares, np.array([1, 0, 6, 0, 3]) / 10, atol=0.01)


def test_each_gene_tosses_its_own_coin():
    pool = genes.new_pool(KEY, genes.GeneConfig(num_genes=4000))
    changed = (genes.mutate(KEY, pool, 0.25, 0.1) != pool).any(-1)
    assert changed.mean() == pytest.approx(0.25, abs=0.02)


def test_equal_fitness_changes_nothing_and_nan_ranks_last():
    config = genes.GeneConfig(mutation_rate=0)
    pool = genes.new_pool(KEY, config)
    np.testing.assert_array_equal(genes.evolve(KEY, pool, jnp.ones((1, 8)), config), pool)
    new = genes.evolve(KEY, pool, jnp.arange(8.0).at[7].set(jnp.nan)[None], config)
    np.testing.assert_array_equal(new[0, :4], pool[0, 6:2:-1])


def test_evolution_beats_random_search():
    found, guessed = jax.jit(jax.vmap(gene_pool.best_found))(jax.random.split(KEY, 10)).T
    assert (found > guessed).sum() >= 8


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"num_selected": 8}, "below num_genes"),
        ({"tournament_size": 5}, "tournament_size must be at most"),
        ({"num_islands": 2, "num_elites": 4}, "num_migrants"),
        ({"gene_size": 3}, "needs a pool of shape"),
    ],
)
def test_mistakes_are_named(settings, cause):
    with pytest.raises(UsageError, match=cause):
        genes.evolve(KEY, jnp.ones((1, 8, 8)), jnp.ones((1, 8)), genes.GeneConfig(**settings))


def test_a_tournament_ranks_nan_last_and_needs_two_entrants():
    fitness, key = jnp.array([1.0, jnp.nan, 2.0]), jax.random.key(0)
    assert genes.tournament(key, fitness, count=1, size=3).tolist() == [[2, 0]]
    with pytest.raises(ValueError, match="from 2 to 3"):
        genes.tournament(key, fitness, count=1, size=1)
