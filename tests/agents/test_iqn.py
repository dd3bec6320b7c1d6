"""What IQN learns, on tasks whose returns are known."""

import itertools

import jax
import numpy as np
import pytest
from scipy.stats import norm

import jaxrl
from worlds import Arms, Chain, Counter, Recall

KEY = jax.random.key(0)
SMALL = {"hidden_sizes": (16,), "head_size": 16, "replay_size": 50_000, "warmup_steps": 256}
SMALL |= {"normalize_observations": False}
EXACT = SMALL | {"huber_threshold": 0.01, "num_envs": 32, "num_updates": 1, "learning_rate": 3e-3}
SWITCHES = {"prioritized": True, "noisy": True, "n_step": 3, "munchausen": True, "dueling": True}


def trained(env, steps, **settings):
    agent = jaxrl.iqn(env, jaxrl.IQNConfig(**settings))
    return agent.policy(jax.jit(lambda key: jaxrl.train(agent, key, steps)[0])(KEY))


def test_two_peaks_are_learned_and_the_risk_measure_picks_the_arm():
    policy = trained(Arms(), 100_000, **EXACT | {"epsilon_end": 1, "num_quantiles": 32})
    taus = np.array([0.1, 0.25, 0.4, 0.6, 0.75, 0.9])
    safe, risky = policy.quantiles(np.ones((1, 1)), policy.initial_memory(1), taus)[0].T
    truth = np.where(taus < 0.5, *Arms.PEAKS) + Arms.SPREAD * norm.ppf(2 * taus % 1)
    np.testing.assert_allclose(risky, truth, atol=0.15)
    np.testing.assert_allclose(safe, 1, atol=0.05)

    for risk, arm in {"neutral": 1, "cvar:0.25": 0, "wang:-0.75": 0, "wang:0.75": 1}.items():
        action, _ = policy.with_risk(risk).act(np.ones((1, 1)), policy.initial_memory(1))
        assert action.item() == arm, risk
    assert (jaxrl.evaluate(policy.with_risk("cvar:0.25"), Arms(), KEY, 20) == 1).all()
    assert jaxrl.evaluate(policy, Arms(), KEY, 20).std() > 2


@pytest.mark.parametrize("n_step", [1, 3])
def test_quantiles_of_a_sum_of_normal_rewards(n_step):
    policy = trained(Chain(), 100_000, **EXACT, gamma=0.9, n_step=n_step, target_rate=0.05)
    taus, discounts = np.array([0.1, 0.5, 0.9]), 0.9 ** np.arange(3)
    found = policy.quantiles(np.zeros(1), policy.initial_memory(1), taus).ravel()
    np.testing.assert_allclose(
        found, norm.ppf(taus, discounts.sum(), np.hypot.reduce(discounts)), atol=0.15
    )


@pytest.mark.parametrize("flags", ["00000", "11111", "00111", "01001", "10010", "11100"])
def test_every_pair_of_switches_learns_in_every_setting(flags):
    """The sign that earns the last step's reward is only in the oldest frame of its stack.

    `benchmarks/iqn_switches.py` trains all 32 combinations.
    """
    on = itertools.compress(SWITCHES, map(int, flags))
    settings = SMALL | {name: SWITCHES[name] for name in on} | {"learning_rate": 1e-2}
    settings |= {"frame_stack": 4, "num_updates": 1, "num_action_quantiles": 4, "batch_size": 32}
    policy = trained(Recall(), 4000, **settings, target_rate=0.2, gamma=0.5, num_cosines=4)
    observation, memory = np.array([[-1.0], [1.0]]), policy.initial_memory(2)

    @jax.jit
    def play(policy):
        first = policy.quantiles(observation, memory, [0.25, 0.75]).mean(1).max(1)
        later = memory
        for seen in (observation, *np.zeros((3, 2, 1))):
            action, later = policy.act(seen, later)
        return first, action

    first, action = play(policy)
    assert action.tolist() == [0, 1]
    assert (first > 0.05).all() and (first < 0.2).all()  # 0.5^3, having come back through 3 steps.


def test_only_iqn_has_quantiles_and_risks():
    agent = jaxrl.dqn(Counter(), jaxrl.DQNConfig(replay_size=64))
    policy = agent.policy(jax.eval_shape(lambda: agent.init(KEY, 16)))
    with pytest.raises(jaxrl.UsageError, match="Policy has no"):
        policy.with_risk("cvar:0.5")
    with pytest.raises(jaxrl.UsageError, match="Policy has no"):
        policy.quantiles(np.ones((1, 1)), policy.initial_memory(1), [0.5])
