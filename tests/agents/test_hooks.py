"""Extra losses, bonuses, optimisers and whole networks, as arguments of the built-in agents."""

import distrax
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from gymnasium import spaces

import jaxrl
from jaxrl import core
from jaxrl_envs import JaxEnv

KEY = jax.random.key(0)
ON_POLICY = {"num_envs": 8, "num_steps": 4, "num_epochs": 1, "num_minibatches": 1}
Q = {"num_envs": 8, "num_updates": 1, "batch_size": 16, "replay_size": 512, "warmup_steps": 0}
WORLD = ON_POLICY | {"width": 4, "depth": 1, "dynamics_size": 4, "evolution": False}
AGENTS = {
    "ppo": (jaxrl.ppo, jaxrl.PPOConfig, ON_POLICY),
    "dqn": (jaxrl.dqn, jaxrl.DQNConfig, Q | {"epsilon_end": 1.0}),
    "iqn": (jaxrl.iqn, jaxrl.IQNConfig, Q | {"epsilon_end": 1.0, "head_size": 8}),
    "world-model": (jaxrl.world_model, jaxrl.WorldModelConfig, WORLD),
}
SEEN = jnp.ones((1, 1))


class Lever(JaxEnv):
    """One step, in which the action 1 earns 1 and any other 0."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(3)

    def reset(self, key, data):
        return jnp.zeros(()), jnp.ones(1)

    def step(self, key, state, action, data):
        return state, jnp.ones(1), 1.0 * (action == 1), True, False


class Dial(Lever):
    action_space = spaces.Box(0, 4, (1,))

    def step(self, key, state, action, data):
        return state, jnp.ones(1), -((action[0] - 3) ** 2), True, False


def make(name, env=None, settings=None, **hooks):
    factory, cls, small = AGENTS[name]
    plain = {"hidden_sizes": [8], "learning_rate": 0.03, "normalize_observations": False}
    return factory(env or Lever(), cls(**small | plain | (settings or {})), **hooks)


def trained(agent, iterations=150):
    steps = iterations * agent.steps_per_iteration
    state, metrics = jax.jit(lambda key: jaxrl.train(agent, key, steps))(KEY)
    return state, agent.policy(state), metrics


def greedy(policy):
    return policy.act(SEEN, policy.initial_memory(1))[0].item()


def traced(agent):
    return jax.eval_shape(lambda key: agent.step(agent.init(key, 1)), KEY)


@pytest.mark.parametrize("name", AGENTS)
def test_a_bonus_is_learned_from_and_keeps_its_state_but_is_no_part_of_the_score(name):
    def update(steps, trajectory, key):
        return 3.0 * (trajectory.action == 2), steps + trajectory.action.size

    agent = make(name, bonus=core.Bonus(lambda key, blank: jnp.int32(0), update))
    state, policy, metrics = trained(agent)
    assert greedy(policy) == 2
    assert state.learner.bonus == 150 * agent.steps_per_iteration
    assert metrics["episode_return"].max() <= 1 and metrics["bonus"].max() > 1
    np.testing.assert_allclose(policy.value(SEEN), 3, atol=0.4)
    assert policy.distribution(SEEN).mode() == 2


@pytest.mark.parametrize("name", AGENTS)
def test_an_optimiser_follows_the_gradient_of_an_extra_loss(name):
    """With plain SGD, a loss of c * sum(params) moves every parameter by -rate * c more."""

    def params_after(c):
        def total(batch):
            return c * optax.tree.sum(batch.params), {"c": c}

        agent = make(name, optimizer=optax.sgd(0.5), extra_loss=total)
        state, metrics = agent.step(agent.init(KEY, 1000))
        return jax.flatten_util.ravel_pytree(state.learner.weights.params)[0], metrics

    params_after = jax.jit(params_after)
    (plain, _), (moved, metrics) = params_after(0.0), params_after(0.2)
    np.testing.assert_allclose(moved - plain, -0.1, atol=1e-5)
    assert metrics["c"] == pytest.approx(0.2) and "learning_rate" not in metrics


def test_an_extra_loss_can_overrule_the_reward():
    def first_action(batch):
        return -10 * batch.apply(batch.observation)[0].log_prob(jnp.zeros_like(batch.sample))

    _, policy, metrics = trained(make("ppo", extra_loss=first_action), 50)
    assert greedy(policy) == 0
    np.testing.assert_allclose(metrics["extra_loss"][0], 10 * np.log(3), rtol=0.02)


class Linen(nn.Module):
    """As PureJaxRL writes one."""

    @nn.compact
    def __call__(self, x):
        x = nn.tanh(nn.Dense(8)(x))
        return distrax.Categorical(nn.Dense(3)(x)), nn.Dense(1)(x)[:, 0]


class Gaussian(nnx.Module):
    def __init__(self, rngs):
        self.layer, self.log_std = nnx.Linear(1, 2, rngs=rngs), nnx.Param(jnp.full(1, -1.0))

    def __call__(self, x):
        return (self.layer(x)[:, :1], self.log_std[...]), self.layer(x)[:, 1:]


class Recurrent(nn.Module):
    @nn.nowrap
    def initial_memory(self, batch_size):
        return jaxrl.networks.LSTM(4, parent=None).initial_memory(batch_size)

    @nn.compact
    def __call__(self, memory, x, starts):
        memory, x = jaxrl.networks.LSTM(4)(memory, x, starts)
        return memory, nn.Dense(3)(x), nn.Dense(1)(x)


class Quantiles(nn.Module):
    @nn.compact
    def __call__(self, x, taus):
        return nn.Dense(3)(x)[:, None] + nn.Dense(3)(taus[..., None])


@pytest.mark.parametrize("network", [Linen(), Recurrent()])
def test_ppo_trains_a_whole_network(network):
    state, policy, _ = trained(make("ppo", actor_critic=network), 60)
    assert list(state.learner.weights.params) == ["network"]
    assert policy.distribution(SEEN).probs[0, 1] > 0.9
    np.testing.assert_allclose(policy.value(SEEN), 1, atol=0.15)


def test_ppo_trains_a_whole_nnx_network():
    _, policy, _ = trained(make("ppo", Dial(), actor_critic=Gaussian(nnx.Rngs(0))))
    assert greedy(policy) == pytest.approx(3, abs=0.2)
    assert policy.distribution(SEEN).mean().item() == pytest.approx(greedy(policy), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "network"), [("dqn", lambda: nnx.Linear(1, 3, rngs=nnx.Rngs(0))), ("iqn", Quantiles)]
)
def test_a_whole_q_network_learns_the_true_values(name, network):
    _, policy, _ = trained(make(name, q_network=network()), 600)
    np.testing.assert_allclose(policy.action_values(SEEN), [[0, 1, 0]], atol=0.05)


@pytest.mark.parametrize(
    ("name", "hooks", "cause"),
    [
        ("ppo", {"extra_loss": lambda b: b.value[..., None]}, r"shape \(1, 32\), not \(1, 32, 1\)"),
        ("ppo", {"extra_loss": lambda b: {"mine": b.value}}, "not a dict"),
        ("ppo", {"extra_loss": 0.1}, "extra_loss must be a function"),
        ("ppo", {"bonus": lambda t: t.action[0]}, r"bonus must .* \(4, 8\), not \(8,\)"),
        ("ppo", {"optimizer": optax.adam}, "such as optax.adam"),
        ("ppo", {"actor_critic": nn.Dense(3)}, r"must return \(policy, values\)"),
        ("ppo", {"actor_critic": Linen(), "env": Dial()}, "must return a .mean, log_std"),
        ("ppo", {"actor_critic": Linen(), "network": Linen()}, "not both"),
        ("ppo", {"actor_critic": Linen(), "settings": {"lstm_size": 4}}, "adds no LSTM"),
        ("dqn", {"q_network": nn.Dense(2)}, r"shape \(1, 3\), not \(1, 2\)"),
        ("dqn", {"q_network": nn.Dense(3), "settings": {"noisy": True}}, "never explore"),
        ("dqn", {"extra_loss": lambda b: b.action_values}, r"shape \(16,\), not \(16, 3\)"),
    ],
)
def test_a_hook_that_does_not_fit_is_named(name, hooks, cause):
    with pytest.raises(jaxrl.UsageError, match=cause):
        traced(make(name, **hooks))
