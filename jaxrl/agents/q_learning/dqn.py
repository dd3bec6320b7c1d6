"""Deep Q-learning (Mnih et al. 2015), double and dueling at will."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from jaxrl.agents.q_learning.agent import off_policy
from jaxrl.agents.q_learning.config import DQNConfig
from jaxrl.agents.q_learning.model import QModel, QWeights
from jaxrl.agents.q_learning.trainer import Fit
from jaxrl.core.agent import Agent
from jaxrl.core.observations import teacher_action
from jaxrl.replay.ring import Transitions
from jaxrl.returns import greedy_targets, take_action
from jaxrl_envs import Env


def dqn(
    env: Env,
    config: DQNConfig | None = None,
    network: nn.Module | None = None,
    axis_name: str | None = None,
) -> Agent:
    """A DQN agent, for Discrete actions with an optional mask.

    Args:
        env: from `make_env`, or a `JaxEnv`.
        config: the settings; `DQNConfig()` by default.
        network: a torso in place of the default one: a Flax Linen module from a batch of
            observations to a batch of feature vectors. The agent adds the head.
        axis_name: the `pmap` or `shard_map(check_vma=False)` axis that shares the environments.
    """
    config = config or DQNConfig()

    def loss(
        model: QModel, online: QWeights, target: QWeights, batch: Transitions, keys: Array
    ) -> Fit:
        after = batch.next_observation
        next_returns = model.returns(target, after, None, keys[0])
        judged = model.returns(online, after, None, keys[1]) if config.double else next_returns
        targets = jax.vmap(greedy_targets)(
            batch.reward, batch.discount, next_returns, model.values(judged, after)
        )
        returns = model.returns(online, batch.observation, None, keys[2])
        values = jax.vmap(take_action)(returns[:, 0], batch.action)
        errors = jax.lax.stop_gradient(targets[:, 0]) - values
        losses = optax.huber_loss(errors, delta=config.huber_threshold)
        if (advice := teacher_action(model.observation_space, batch.observation)) is not None:
            logits = model.values(returns / config.teacher_temperature, batch.observation)
            surprise = jax.nn.logsumexp(logits, 1) - jax.vmap(take_action)(logits, advice.clip(0))
            losses += config.teacher_coef * jnp.where(advice >= 0, surprise, 0)
        return Fit(losses, abs(errors), values)

    return off_policy(env, config, network, axis_name, loss, teacher_rate=config.teacher_rate)
