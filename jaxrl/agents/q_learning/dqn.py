"""Deep Q-learning (Mnih et al. 2015), double and dueling at will."""

from functools import partial

import jax
import optax
from jaxtyping import Array

from jaxrl.agents.q_learning.config import DQNConfig
from jaxrl.agents.q_learning.loop import q_learning
from jaxrl.agents.q_learning.model import QModel, QWeights, discrete_actions
from jaxrl.agents.q_learning.network import make_network
from jaxrl.agents.q_learning.policy import QPolicy
from jaxrl.agents.q_learning.teacher import Teacher
from jaxrl.agents.q_learning.trainer import Fit, QTrainer
from jaxrl.core import hooks
from jaxrl.core.agent import Agent
from jaxrl.core.assembly import check_env
from jaxrl.core.hooks import Module
from jaxrl.replay.ring import Transitions
from jaxrl.returns import greedy_targets, take_action
from jaxrl_envs import Env


def dqn(
    env: Env,
    config: DQNConfig | None = None,
    network: Module | None = None,
    axis_name: str | None = None,
    *,
    q_network: Module | None = None,
    optimizer: optax.GradientTransformation | None = None,
    extra_loss: hooks.LossArgument = None,
    bonus: hooks.BonusArgument = None,
) -> Agent:
    """A DQN agent, for Discrete actions with an optional mask. Its policy is a `QPolicy`.

    Args:
        env: from `make_env`, or a `JaxEnv`.
        config: the settings; `DQNConfig()` by default.
        network: a torso in place of the default one: a Linen or NNX module from observations
            [B, ...] to features [B, F]. The agent adds the head.
        axis_name: the `pmap` or `shard_map(check_vma=False)` axis that shares the environments.
        q_network: a whole network, in place of both: `observations -> action values [B, A]`.
        optimizer: in place of Adam, the learning rate and the clipping that `config` describes.
        extra_loss: a function of a `QMinibatch`, or a list of them.
        bonus: a reward to add: a function of a `core.Trajectory`, or a `core.Bonus`.

    Example:
        >>> import flax.linen as nn
        >>> network = nn.Sequential([nn.Dense(32), nn.relu, nn.Dense(2)])
        >>> agent = jaxrl.dqn(jaxrl.make_env("CartPole-v1"), q_network=network)
        >>> jax.eval_shape(lambda key: agent.init(key, 1000), jax.random.key(0)).replay.reward.shape
        (16, 6251)
    """
    config = config or DQNConfig()
    check_env(env, axis_name)
    module = make_network(config, discrete_actions(env, "dqn"), network, q_network)
    model, losses = QModel.of(env, config, module), hooks.as_losses(extra_loss)
    if teacher := Teacher.of(model.preprocess.space, config):
        losses = teacher.loss, *losses
    trainer = QTrainer(config, model, partial(dqn_fit, config, model), losses, optimizer, axis_name)
    explore = teacher.explore if teacher else None
    return q_learning(env, trainer, QPolicy, hooks.as_bonus(bonus), explore)


def dqn_fit(
    config: DQNConfig,
    model: QModel,
    online: QWeights,
    target: QWeights,
    batch: Transitions,
    keys: Array,
) -> Fit:
    """The Huber loss of each value against its greedy target."""
    after = batch.next_observation
    next_returns = model.returns(target, after, None, keys[0])
    judged = model.returns(online, after, None, keys[1]) if config.double else next_returns
    targets = jax.vmap(greedy_targets)(
        batch.reward, batch.discount, next_returns, model.values(judged, after)
    )
    returns = model.returns(online, batch.observation, None, keys[2])
    values = jax.vmap(take_action)(returns[:, 0], batch.action)
    errors = jax.lax.stop_gradient(targets[:, 0]) - values
    return Fit(optax.huber_loss(errors, delta=config.huber_threshold), abs(errors), values, returns)
