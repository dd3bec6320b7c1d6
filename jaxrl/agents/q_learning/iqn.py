"""Implicit quantile networks (Dabney et al. 2018, arXiv:1806.06923)."""

import dataclasses
from functools import partial

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from jaxrl.agents.q_learning.config import IQNConfig
from jaxrl.agents.q_learning.loop import q_learning
from jaxrl.agents.q_learning.model import QModel, QWeights, discrete_actions, stratify
from jaxrl.agents.q_learning.network import make_network
from jaxrl.agents.q_learning.policy import IQNPolicy
from jaxrl.agents.q_learning.risk import Risk
from jaxrl.agents.q_learning.trainer import Fit, QTrainer
from jaxrl.core import hooks
from jaxrl.core.agent import Agent
from jaxrl.core.assembly import check_env
from jaxrl.core.hooks import Module
from jaxrl.losses import quantile_huber_loss
from jaxrl.primitives.random import uniform
from jaxrl.replay.ring import Transitions
from jaxrl.returns import greedy_targets, munchausen_targets, take_action
from jaxrl_envs import Env
from jaxrl_envs.support.backend import sum_over


def iqn(
    env: Env,
    config: IQNConfig | None = None,
    network: Module | None = None,
    axis_name: str | None = None,
    *,
    q_network: Module | None = None,
    optimizer: optax.GradientTransformation | None = None,
    extra_loss: hooks.LossArgument = None,
    bonus: hooks.BonusArgument = None,
) -> Agent:
    """An IQN agent, for Discrete actions with an optional mask. Its policy is an `IQNPolicy`.

    Args:
        env: from `make_env`, or a `JaxEnv`.
        config: the settings; `IQNConfig()` by default.
        network: a torso in place of the default one: a Linen or NNX module from observations
            [B, ...] to features [B, F]. The agent adds the quantile head.
        axis_name: the `pmap` or `shard_map(check_vma=False)` axis that shares the environments.
        q_network: a whole network, in place of both: `(observations, taus [B, K]) -> [B, K, A]`.
        optimizer: in place of Adam, the learning rate and the clipping that `config` describes.
        extra_loss: a function of a `QMinibatch`, or a list of them.
        bonus: a reward to add: a function of a `core.Trajectory`, or a `core.Bonus`.

    Example:
        >>> config = jaxrl.IQNConfig(num_envs=8, munchausen=True, risk="cvar:0.5")
        >>> jaxrl.iqn(jaxrl.make_env("CartPole-v1"), config).steps_per_iteration
        8
    """
    config = config or IQNConfig()
    check_env(env, axis_name)
    num_actions = discrete_actions(env, "iqn")
    module = make_network(config, num_actions, network, q_network, config.num_cosines)
    model = dataclasses.replace(
        QModel.of(env, config, module),
        num_levels=config.num_action_quantiles,
        risk=Risk.parse(config.risk),
    )
    fit, losses = partial(iqn_fit, config, model), hooks.as_losses(extra_loss)
    trainer = QTrainer(config, model, fit, losses, optimizer, axis_name)
    return q_learning(env, trainer, IQNPolicy, hooks.as_bonus(bonus))


def iqn_fit(
    config: IQNConfig,
    model: QModel,
    online: QWeights,
    target: QWeights,
    batch: Transitions,
    keys: Array,
) -> Fit:
    """The quantile loss of N quantiles against M targets, with actions valued by K more."""
    n, m, k = config.num_quantiles, config.num_target_quantiles, config.num_action_quantiles
    draws = 1 if config.share_quantiles else len(batch.action)
    uniforms = uniform(keys[0], (draws, n + m + k))
    taus, next_taus, levels = map(stratify, jnp.split(uniforms, [n, n + m], axis=1))
    levels = model.risk.distort(levels)
    targets = _bootstrap(config, model, online, target, batch, next_taus, levels, keys[1:3])
    returns = model.returns(online, batch.observation, taus, keys[3])
    quantiles = jax.vmap(take_action)(returns, batch.action)
    taus = jnp.broadcast_to(taus, quantiles.shape)
    losses = jax.vmap(quantile_huber_loss, (0, 0, 0, None))(
        quantiles, taus, targets, config.huber_threshold
    )
    errors = sum_over(lambda target: abs(target[:, None] - quantiles), targets.T).mean(1) / m
    return Fit(losses, errors, quantiles.mean(1), returns)


def _bootstrap(
    config: IQNConfig,
    model: QModel,
    online: QWeights,
    target: QWeights,
    batch: Transitions,
    taus: Float[Array, "#B M"],
    levels: Float[Array, "#B K"],
    keys: Array,
) -> Float[Array, "B M"]:
    """Samples of the return at `taus`, with actions valued at `levels`."""
    before, after = batch.observation, batch.next_observation
    if config.double:
        returns = model.returns(target, after, taus, keys[0])
        judged = model.returns(online, after, levels, keys[1])
    else:  # One pass of the torso serves both.
        both = model.returns(target, after, jnp.concatenate([taus, levels], axis=1), keys[0])
        returns, judged = both[:, : taus.shape[1]], both[:, taus.shape[1] :]
    step = batch.reward, batch.discount, returns, model.values(judged, after)
    if not config.munchausen:
        return jax.vmap(greedy_targets)(*step)
    values = model.values(model.returns(target, before, levels, keys[1]), before)
    return jax.vmap(munchausen_targets, (0, 0, 0, 0, 0, 0, None, None))(
        *step, values, batch.action, config.munchausen_temperature, config.munchausen_scale
    )
