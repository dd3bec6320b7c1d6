import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxrl
from jaxrl.agents.world_model.fitness import FirstEpisodes, FitnessEvaluation
from jaxrl.agents.world_model.imagination import Dream, dream_value
from jaxrl_envs import JaxEnv
from support import assert_same, play
from worlds import Counter, Doors, Drift, Recall

KEY = jax.random.key(0)
SMALL = {"num_envs": 16, "num_steps": 8, "sequence_length": 4, "num_epochs": 1, "depth": 1}
SMALL |= {"width": 8, "context_length": 4, "hidden_sizes": (16,), "dynamics_size": 32}
SMALL |= {"num_minibatches": 1, "evolve_every": 2}


def build(env, axis_name=None, **settings):
    return jaxrl.world_model(env, jaxrl.WorldModelConfig(**SMALL | settings), None, axis_name)


def trained(env, steps, **settings):
    agent = build(env, **settings)
    state, metrics = jax.jit(lambda key: jaxrl.train(agent, key, steps))(KEY)
    return agent.policy(state), state, metrics


class Walk(JaxEnv):
    """Steps left or right, and pays its new place. Past 2.5 the episode ends, and pays -5."""

    observation_space, action_space = spaces.Box(-99, 99, (1,)), spaces.Discrete(2, start=4)

    def reset(self, key, data):
        place = jax.random.randint(key, (), -2, 3)
        return (place, 0), place[None]

    def step(self, key, state, action, data):
        place = state[0] + 2 * action - 9
        return (
            (place, state[1] + 1),
            place[None],
            jnp.where(place > 2, -5, place),
            place > 2,
            state[1] == 7,
        )


@pytest.fixture(scope="module")
def walker():
    """An actor that stays random under its entropy bonus, with a model that has seen it all."""
    settings = {"entropy_coef": 30, "num_epochs": 4, "learning_rate": 1e-2, "gamma": 0.5}
    return trained(Walk(), 40_000, max_grad_norm=10, **settings)[0]


def test_it_imagines_states_rewards_and_ends(walker):
    actions = 4 + np.array([[1, 0], [0, 0], [1, 1], [1, 1]])
    dream = walker.imagine([[1], [0]], walker.initial_memory(2), 4, start=[1, 1], actions=actions)
    np.testing.assert_allclose(
        dream.observations[..., 0].T, [[2, 1, 2, 3], [-1, -2, -1, 0]], atol=0.2
    )
    np.testing.assert_allclose(dream.rewards.T, [[2, 1, 2, -5], [-1, -2, -1, 0]], atol=0.5)
    np.testing.assert_allclose(dream.survival.T, [[1, 1, 1, 0], [1, 1, 1, 1]], atol=0.1)


def test_planning_walks_to_the_edge_and_no_further(walker):
    planner, places = walker.with_planning(1, 32), np.array([[-2], [0], [1], [2]])
    actions, _ = jax.jit(planner.act)(places, planner.initial_memory(4), start=np.ones(4), key=KEY)
    assert actions.tolist() == [5, 5, 5, 4]


def test_dream_value_is_a_mean_of_n_step_returns():
    rewards, alive, values = np.random.default_rng(0).random((3, 4, 1))
    returns, total, reached = [], 0, 1
    for t in range(4):
        total, reached = total + 0.9**t * reached * rewards[t], alive[t]
        returns.append(total + 0.9 ** (t + 1) * reached * values[t])
    dream = Dream(None, None, *map(jnp.asarray, (rewards, alive, values)))
    np.testing.assert_allclose(dream_value(dream, 0.9), np.mean(returns[2:], axis=0), rtol=1e-5)


def test_it_remembers():
    settings = {"num_epochs": 4, "learning_rate": 1e-2, "history_gradient": 1, "evolution": False}
    policy, _, metrics = trained(Recall(), 10_000, **settings)
    assert jaxrl.evaluate(policy, Recall(), KEY, 50).min() == 1 and "gene_spread" not in metrics


@pytest.mark.parametrize(
    "settings",
    [
        {"squash_actions": True, "curiosity": 0.1, "history_ramp": (1, 3), "surrogate": "spo"},
        {"action_levels": 5, "entropy_advantage": 0.1, "frame_stack": 2, "num_islands": 2},
    ],
)
@pytest.mark.usefixtures("full_precision")
def test_whole_sequences_replay_the_steps_that_acted(settings):
    # With one update, the ratios are 1 only if training sees what acting saw: here across
    # episode starts, blow-ups, generations, and more steps than the context holds.
    env = Drift(length=7, chance=0.02)
    _, state, metrics = trained(env, 128 * 12, learning_rate=0.05, **settings)
    assert metrics["approx_kl"].max() < 1e-9 and metrics["diverged"].sum() > 0
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(state.learner))
    assert state.learner.weights.blend == 1 and np.ptp(metrics["entropy"]) > 0.01


def test_generations_share_starts_and_the_policy_gets_the_fittest_gene_and_averaged_weights():
    agent = build(Drift(length=5), ema_decay=0.6)
    states = [agent.init(KEY, 999)]
    for _ in range(3):
        states.append(agent.step(states[-1])[0])
    for state in states[0], states[2]:
        starts = np.array(state.actors.observation).reshape(2, 8, 2)
        assert (starts == starts[:, :1]).all() and (starts[0] != starts[1]).all()
    assert (states[0].actors.observation != states[2].actors.observation).all()

    first, _, second, third = (state.learner for state in states)
    assert_same(first.pool, states[1].learner.pool)
    totals = np.array(states[1].actors.memory[1].total)  # Every first episode is over by then.
    np.testing.assert_allclose(second.fitness[0], totals.reshape(2, 8).mean(0), rtol=1e-5)
    fittest = first.pool[0, second.fitness.argmax()]
    assert_same([agent.policy(states[2]).weights.gene, second.pool[0, 0]], [fittest, fittest])
    average = jax.tree.map(lambda a, b: 0.6 * a + 0.4 * b, second.average, third.weights.params)
    assert_same(agent.policy(states[3]).weights.params, average, 1e-6)


def test_fitness_counts_first_episodes_only():
    _, steps = play(Counter(limit=3), np.zeros((2, 16), int))
    _, more = play(Counter(limit=1), np.zeros((5, 16), int))
    episodes = (
        FirstEpisodes.start(16).add(steps).add(more._replace(reward=more.reward * np.arange(16)))
    )
    fitness = FitnessEvaluation(jaxrl.WorldModelConfig(), jaxrl.core.Collector(None, 16)).fitness(
        episodes.add(more)
    )
    np.testing.assert_allclose(fitness, [2 + np.arange(8) + 4])


def outcome(key, axis_name=None, **settings):
    agent = build(Drift(length=5), axis_name, max_grad_norm=1e9, adam_epsilon=1e-2, **settings)
    return jaxrl.train(agent, key, 128 * 3)[0].learner


@pytest.mark.usefixtures("full_precision")
def test_devices_and_sweeps_equal_a_single_run(four_devices):
    one = jax.jit(outcome)(KEY)
    four = jax.pmap(lambda key: outcome(key, "devices"), "devices")(jnp.stack([KEY] * 4))
    assert_same(jax.tree.map(lambda x: np.asarray(x)[3], four), one, 2e-4)

    defaults = vars(jaxrl.WorldModelConfig(**SMALL))
    names = "model_coef imagined_coef history_gradient value_clip value_limit curiosity"
    names = [*names.split(), "entropy_advantage", "ema_decay", "mutation_rate", "mutation_std"]
    floats = {x: defaults[x] + 0.5 * jnp.eye(len(names) + 1)[i + 1] for i, x in enumerate(names)}
    swept = jax.jit(jax.vmap(lambda floats: outcome(KEY, **floats)))(floats)
    assert_same(jax.tree.map(lambda x: x[0], swept), one, 2e-4)
    for i, name in enumerate(names):
        assert any((x[i + 1] != x[0]).any() for x in jax.tree.leaves(swept)), name


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"num_envs": 12}, "must divide num_envs"),
        ({"num_heads": 3}, "must divide width"),
        ({"action_levels": 1}, "action_levels must be"),
        ({"history_ramp": (5, 5)}, "history_ramp"),
        ({}, "needs a vector"),
    ],
)
def test_mistakes_are_named(settings, cause):
    with pytest.raises(jaxrl.UsageError, match=cause):
        build(Doors(), **settings)


def test_misuse_of_imagination_is_named(walker):
    with pytest.raises(jaxrl.UsageError, match=r"must have shape \(3, 1\)"):
        walker.imagine([[0]], walker.initial_memory(1), 3, actions=[4, 4, 4])
    with pytest.raises(jaxrl.UsageError, match="horizon"):
        walker.with_planning(0)
