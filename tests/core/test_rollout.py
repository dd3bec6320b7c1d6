import jax
import numpy as np
import pytest

from jaxrl import core
from jaxrl.distributions.actions import action_model
from jaxrl.networks.actor_critic import ActorCritic
from jaxrl.networks.memories import LSTM, Memoryless
from jaxrl.networks.torsos import MLP
from worlds import Drift

pytestmark = pytest.mark.usefixtures("full_precision")


@pytest.mark.parametrize(("layer", "num_envs"), [(Memoryless(), 1500), (LSTM(4), 40)])
def test_values_match_stepping_the_network_by_hand(layer, num_envs):
    env, key = Drift(length=4), jax.random.key(0)
    network = ActorCritic(MLP((8,), "tanh"), layer, 2, gaussian=True, shared=False)
    actions = action_model(env.action_space, env.observation_space)
    model = core.ActorCriticModel(network, env.observation_space, actions)
    collector = core.Collector.of(env, num_envs)
    memory = network.initial_memory(num_envs)

    @jax.jit
    def play():
        weights, keys = model.init(key, False, 3.0), core.Keys.for_init(key)
        state = core.State(None, collector.reset(keys, None, memory), None, None, None, keys.seed)
        return weights, core.collect_rollout(model, weights, collector, state, keys, 10, window=5)

    weights, (_, rollout) = jax.device_get(play())
    steps, step = rollout.timestep, jax.jit(model.step)
    assert steps.terminated.any()
    assert 0 < steps.truncated.any(1).sum() < 10
    for t in range(10):
        memory, _, value = step(weights, memory, rollout.observation[t], rollout.start[t])
        *_, ahead = step(weights, memory, steps.final_observation[t], np.zeros(num_envs, bool))
        live = ~steps.terminated[t]
        np.testing.assert_allclose(rollout.value[t], value, atol=1e-5)
        np.testing.assert_allclose(rollout.next_value[t, live], ahead[live], atol=1e-5)
