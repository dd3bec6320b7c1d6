import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxrl
from support import assert_same
from worlds import Bandit, Counter, Doors, Drift, Recall

KEY = jax.random.key(0)
SMALL = {"num_envs": 16, "num_steps": 8, "hidden_sizes": (16,), "learning_rate": 1e-2}


def trained(env, iterations, network=None, **settings):
    agent = jaxrl.ppo(env, jaxrl.PPOConfig(**SMALL | settings), network)
    steps = iterations * agent.steps_per_iteration
    state, metrics = jax.jit(lambda key: jaxrl.train(agent, key, steps))(KEY)
    return agent.policy(state), metrics


def test_the_defaults_solve_cartpole():
    env = jaxrl.make_env("CartPole-v1")
    agent = jaxrl.ppo(env)
    train = jax.jit(
        lambda key: agent.policy(jaxrl.train(agent, key, total_steps=200_000)[0]),
        compiler_options={"xla_backend_optimization_level": 2},  # It runs more than it compiles.
    )
    real = jaxrl.make_env("gymnasium/CartPole-v1")
    # About one seed in ten falls short, and which one depends on the machine's rounding.
    scores = [jaxrl.evaluate(train(jax.random.key(i)), real, KEY, 10).mean() for i in range(7)]
    assert np.median(scores) >= 475


@pytest.mark.parametrize(
    ("space", "best", "squash"),
    [
        (spaces.MultiDiscrete([[2, 3], [6, 2]], start=[[0, 5], [-3, 0]]), [[1, 5], [2, 0]], False),
        (spaces.MultiBinary(3), [1, 0, 1], False),
        (spaces.Box(np.float32([100, -1]), np.float32([110, 30])), [108, 5], False),
        (spaces.Box(0, 4, ()), 3, True),
    ],
)
def test_every_kind_of_action_is_learned(space, best, squash):
    policy, _ = trained(Bandit(space, best), 60, squash_actions=squash)
    action, _ = policy.act(jnp.ones((1, 1)), policy.initial_memory(1))
    np.testing.assert_allclose(action[0], best, atol=0.3)


def test_dict_observations_are_read_and_masked_actions_never_taken():
    policy, metrics = trained(Doors(), 20, shared_network=True)
    assert metrics["diverged"].sum() == 0
    assert metrics["episode_return"][0] < 0.7
    assert jaxrl.evaluate(policy, Doors(), KEY).mean() == 1


@pytest.mark.parametrize(("lstm_size", "low", "high"), [(8, 1, 1), (0, 0.35, 0.65)])
def test_only_an_lstm_can_remember(lstm_size, low, high):
    policy, _ = trained(Recall(), 40, lstm_size=lstm_size)
    assert low <= jaxrl.evaluate(policy, Recall(), KEY, 200).mean() <= high


@pytest.mark.parametrize("settings", [{}, {"lstm_size": 8, "sequence_length": 4}])
@pytest.mark.usefixtures("full_precision")
def test_ratios_are_one_until_the_weights_move(settings):
    # The wide Gaussian is mostly clipped, and episodes end inside windows and across rollouts.
    _, metrics = trained(Drift(length=7), 4, learning_rate=0, initial_std=3, **settings)
    assert metrics["approx_kl"].max() < 1e-9
    assert metrics["clip_fraction"].max() == 0


class Identity(nn.Module):
    def __call__(self, x):
        return x


@pytest.mark.parametrize("terminate", [False, True])
@pytest.mark.usefixtures("full_precision")
def test_the_critics_targets_match_a_plain_loop(terminate):
    # A frozen linear critic on a counter: V(count) = slope * count, and V(3) is never an input.
    settings = {"learning_rate": 0, "gamma": 0.9, "gae_lambda": 0.8, "normalize_values": False}
    config = jaxrl.PPOConfig(**SMALL | settings, normalize_observations=False)
    agent = jaxrl.ppo(Counter(terminate=terminate), config, Identity())
    state = agent.init(KEY, 1000)
    slope = state.learner.weights.params["critic_head"]["kernel"].item()

    advantages, later = [], 0
    for count in reversed([0, 1, 2, 0, 1, 2, 0, 1]):
        ahead = 0 if terminate and count == 2 else slope * (count + 1)
        later = 1 + 0.9 * ahead - slope * count + 0.72 * later * (count < 2)
        advantages.append(later)
    np.testing.assert_allclose(
        agent.step(state)[1]["value_loss"], np.square(advantages).mean(), rtol=1e-5
    )


def test_the_learning_rate_decays_with_each_optimiser_step():
    settings = {"num_envs": 4, "num_steps": 32, "num_epochs": 4, "num_minibatches": 2}
    _, metrics = trained(Counter(), 8, learning_rate=1e-3, **settings)
    rates = 1e-3 * (1 - np.arange(64) / 64)
    np.testing.assert_allclose(metrics["learning_rate"], rates.reshape(8, 8).mean(1), rtol=1e-5)


def test_the_normaliser_sees_each_raw_observation_once():
    policy, _ = trained(Counter(), 3)
    np.testing.assert_allclose(
        np.hstack(policy.weights.observation_moments), [1, 2 / 3, 3 * 128], rtol=1e-5
    )


@pytest.mark.parametrize("lstm_size", [0, 4])
def test_blow_ups_are_counted_and_reach_nothing(lstm_size):
    policy, metrics = trained(Drift(chance=0.03), 30, lstm_size=lstm_size)
    assert 80 < metrics["diverged"].sum() < 150
    assert all(np.isfinite(x).all() for x in jax.tree.leaves((policy, metrics["loss"])))
    assert jaxrl.evaluate(policy, Drift(), KEY).mean() > -25  # Standing still gives -60.


def test_step_traces_once_and_its_state_can_be_donated():
    agent, traces = jaxrl.ppo(Drift(), jaxrl.PPOConfig(**SMALL, lstm_size=4)), []
    step = jax.jit(lambda state: traces.append(1) or agent.step(state)[0], donate_argnums=0)
    state = step(step(step(agent.init(KEY, 1000))))
    assert len(traces) == 1
    again = agent.init(KEY, 1000)
    assert jax.tree.map(jax.typeof, state) == jax.tree.map(jax.typeof, again)
    for _ in range(3):
        again, _ = agent.step(again)
    assert_same(state, again, 1e-5)


def test_a_policy_acts_on_host_arrays_greedily_or_by_sampling():
    agent = jaxrl.ppo(Drift(), jaxrl.PPOConfig(**SMALL, lstm_size=4, initial_std=0.1))
    policy, seen = agent.policy(agent.init(KEY, 1)), np.ones((2000, 2))
    first, memory = policy.act(seen, policy.initial_memory(2000))
    assert (policy.act(seen, memory)[0] != first).all()
    assert (policy.act(seen, memory, start=np.ones(2000, bool))[0] == first).all()
    sampled, _ = policy.act(seen, policy.initial_memory(2000), key=KEY)
    np.testing.assert_allclose((sampled - first).std(0), 0.1, rtol=0.06)
    with pytest.raises(jaxrl.UsageError, match="batch"):
        policy.act(seen[0], memory)


def test_the_first_actions_centre_on_the_initial_mean():
    env, config = Bandit(spaces.Box(0, 4, (2,)), 1), jaxrl.PPOConfig(initial_mean=(0.5, -0.25))
    agent = jaxrl.ppo(env, config)
    policy = agent.policy(agent.init(KEY, 1))
    action, _ = policy.act(np.ones((1, 1)), policy.initial_memory(1))
    np.testing.assert_allclose(action, [[3, 1.5]], atol=0.05)
    with pytest.raises(jaxrl.UsageError, match="each of 3 actions"):
        jaxrl.ppo(Bandit(spaces.Box(0, 4, (3,)), 1), config)
    with pytest.raises(jaxrl.UsageError, match="give that a bias"):
        jaxrl.ppo(env, config, actor_critic=WithHeads())


@pytest.mark.parametrize("spell", [lambda x: x, tuple], ids=["array", "tuple"])
def test_the_initial_mean_can_be_traced(spell):
    def first_action(mean):
        config = jaxrl.PPOConfig(initial_mean=spell(mean))
        agent = jaxrl.ppo(Bandit(spaces.Box(0, 4, (2,)), 1), config)
        policy = agent.policy(agent.init(KEY, 1))
        return policy.act(np.ones((1, 1)), policy.initial_memory(1))[0]

    actions = jax.jit(first_action)(np.array([0.5, -0.25]))
    np.testing.assert_allclose(actions, [[3, 1.5]], atol=0.05)


class WithHeads(nn.Module):
    def __call__(self, x):
        return x, x[:, 0]


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (WithHeads(), "must return features"),
        (nn.BatchNorm(use_running_average=False), "batch_stats"),
        (WithHeads, "flax.linen.Module"),
    ],
)
def test_unusable_networks_are_named(network, message):
    with pytest.raises(jaxrl.UsageError, match=message):
        trained(Counter(), 1, network)


def test_a_half_precision_torso_trains():
    _, metrics = trained(Drift(), 2, nn.Dense(4, dtype=jnp.bfloat16), num_envs=512)
    assert np.isfinite(metrics["loss"]).all()
    assert (metrics["grad_norm"] > 0).all()


def test_policies_of_like_agents_can_be_combined():
    def policy(**settings):
        agent = jaxrl.ppo(Drift(), jaxrl.PPOConfig(**settings))
        return jax.tree.structure(agent.policy(jax.eval_shape(lambda: agent.init(KEY, 1))))

    assert policy() == policy(learning_rate=0.5)
    assert policy() != policy(activation="relu")
