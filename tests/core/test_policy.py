import pickle
import subprocess
import sys

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxrl
from jaxrl_envs import JaxEnv
from jaxrl_envs.spaces import zeros

KEY = jax.random.key(0)
ELSEWHERE = """
import pickle, sys
for policy, observation in pickle.load(sys.stdin.buffer):
    print(type(policy).__name__, policy.act(observation, policy.initial_memory(1))[0].tolist())
"""


def test_policies_pickle_into_another_process():
    class Local(nn.Module):  # As one in a notebook, it cannot be imported.
        @nn.compact
        def __call__(self, x):
            return jnp.cos(nn.Dense(3)(x))

    env = jaxrl.make_env("gymnasium/Pendulum-v1")
    agent = jaxrl.ppo(env, jaxrl.PPOConfig(frame_stack=2, num_envs=1), Local())
    shapes = agent.policy(jax.eval_shape(lambda: agent.init(KEY, 1)))
    policies = [jax.tree.map(lambda x: np.full(x.shape, 0.3, x.dtype), shapes)]
    policies += [jaxrl.load(f"pretrained/{name}").policy for name in ("car-racing", "world-model")]
    pairs = [(policy, zeros(policy.behavior.observation_space, 1)) for policy in policies]

    command = [sys.executable, "-c", ELSEWHERE]
    done = subprocess.run(command, input=pickle.dumps(pairs), capture_output=True)
    expected = [f"{type(p).__name__} {p.act(x, p.initial_memory(1))[0].tolist()}" for p, x in pairs]
    assert done.stdout.decode().splitlines() == expected, done.stderr.decode()


def test_a_pickled_policy_keeps_its_methods_and_shares_compiled_programs():
    agent = jaxrl.iqn(jaxrl.make_env("CartPole-v1"), jaxrl.IQNConfig(replay_size=64))
    policy = agent.policy(jax.eval_shape(lambda: agent.init(KEY, 1))).with_risk("cvar:0.5")
    copy = pickle.loads(pickle.dumps(policy))
    assert jax.tree.structure(copy) == jax.tree.structure(policy)
    assert jax.tree.structure(copy.with_risk("neutral")) != jax.tree.structure(policy)


class Menu(JaxEnv):
    observation_space = spaces.Dict(x=spaces.Box(-1, 1, (2,)), action_mask=spaces.MultiBinary(4))
    action_space = spaces.Discrete(4, start=-1)

    def reset(self, key, data):
        return jnp.zeros(()), {"x": jnp.ones(2), "action_mask": jnp.array([1, 0, 1, 1])}

    def step(self, key, state, action, data):
        return *self.reset(key, data), 0.0, True, False


@pytest.mark.parametrize(
    "build",
    [jaxrl.ppo, lambda env: jaxrl.dqn(env, jaxrl.DQNConfig(eval_epsilon=0.6, replay_size=64))],
)
def test_the_distribution_is_that_of_the_actions_taken(build):
    agent, count = build(Menu()), 20_000
    policy = agent.policy(agent.init(KEY, 1))
    seen = jax.tree.map(lambda x: jnp.tile(x, (count, 1)), Menu().reset(KEY, None)[1])

    @jax.jit
    def ask(policy):
        memory, distribution = policy.initial_memory(count), policy.distribution(seen)
        chances = distribution.prob(jnp.arange(-1, 3)[:, None])[:, 0]
        modes = distribution.mode(), policy.act(seen, memory)[0]
        return chances, modes, policy.act(seen, memory, key=KEY)[0]

    chances, modes, taken = ask(policy)
    np.testing.assert_array_equal(*modes)
    assert chances[1] == 0
    np.testing.assert_allclose(np.bincount(taken + 1) / count, chances, atol=0.015)


def test_a_policy_lacks_what_only_another_agent_offers():
    policy = jaxrl.Policy(None, jaxrl.core.Behavior.memoryless(Menu(), None))
    assert not any(hasattr(policy, name) for name in ("quantiles", "with_risk", "imagine"))
    with pytest.raises(jaxrl.UsageError, match="has no 'imagine'"):
        policy.imagine()
    with pytest.raises(jaxrl.UsageError, match="no value"):
        policy.value(None)
