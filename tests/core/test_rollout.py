import jax
import numpy as np
import pytest

from jaxrl.core.actors import Actors
from jaxrl.core.keys import Keys, training_seed
from jaxrl.core.on_policy.model import Model
from jaxrl.core.on_policy.rollout import collect
from jaxrl.distributions.actions import action_model
from jaxrl.networks.actor_critic import ActorCritic
from jaxrl.networks.memories import LSTM, Memoryless
from jaxrl.networks.torsos import MLP
from worlds import Drift

pytestmark = pytest.mark.usefixtures("full_precision")


@pytest.mark.parametrize(("core", "num_envs"), [(Memoryless(), 1500), (LSTM(4), 40)])
def test_values_match_stepping_the_network_by_hand(core, num_envs):
    env, key = Drift(length=4), jax.random.key(0)
    network = ActorCritic(MLP((8,), "tanh"), core, 2, gaussian=True, shared=False)
    actions = action_model(env.action_space, env.observation_space)
    model, envs = Model(network, env.observation_space, actions), env.vectorize()
    memory = network.initial_memory(num_envs)

    @jax.jit
    def play():
        weights, keys = model.init(key, False, 3.0), Keys(training_seed(key, None), 0)
        actors = Actors.reset(envs, jax.random.split(key, num_envs), None, memory)
        return weights, collect(model, weights, envs, actors, None, keys, (10, num_envs), 5, None)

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
