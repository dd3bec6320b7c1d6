"""Implicit quantile networks (Dabney et al. 2018, arXiv:1806.06923)."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl.agents.q_learning.agent import off_policy
from jaxrl.agents.q_learning.config import IQNConfig
from jaxrl.agents.q_learning.model import QModel, QWeights, stratify
from jaxrl.agents.q_learning.risk import Risk
from jaxrl.agents.q_learning.trainer import Fit
from jaxrl.core.agent import Agent
from jaxrl.losses import quantile_huber_loss
from jaxrl.primitives.random import uniform
from jaxrl.replay.ring import Transitions
from jaxrl.returns import greedy_targets, munchausen_targets, take_action
from jaxrl_envs import Env


def iqn(
    env: Env,
    config: IQNConfig | None = None,
    network: nn.Module | None = None,
    axis_name: str | None = None,
) -> Agent:
    """An IQN agent, for Discrete actions with an optional mask.

    Its policy also has `quantiles`, and `with_risk` to act by another measure than the mean.

    Args:
        env: from `make_env`, or a `JaxEnv`.
        config: the settings; `IQNConfig()` by default.
        network: a torso in place of the default one: a Flax Linen module from a batch of
            observations to a batch of feature vectors. The agent adds the quantile head.
        axis_name: the `pmap` or `shard_map(check_vma=False)` axis that shares the environments.
    """
    config = config or IQNConfig()
    n, m, k = config.num_quantiles, config.num_target_quantiles, config.num_action_quantiles

    def loss(
        model: QModel, online: QWeights, target: QWeights, batch: Transitions, keys: Array
    ) -> Fit:
        draws = 1 if config.share_quantiles else len(batch.action)
        uniforms = uniform(keys[0], (draws, n + m + k))
        taus, next_taus, levels = map(stratify, jnp.split(uniforms, [n, n + m], axis=1))
        levels = model.risk.distort(levels)
        targets = bootstrap(model, online, target, batch, next_taus, levels, keys[1:3])
        returns = model.returns(online, batch.observation, taus, keys[3])
        quantiles = jax.vmap(take_action)(returns, batch.action)
        taus = jnp.broadcast_to(taus, quantiles.shape)
        losses = jax.vmap(quantile_huber_loss, (0, 0, 0, None))(
            quantiles, taus, targets, config.huber_threshold
        )
        errors = abs(targets[:, None, :] - quantiles[:, :, None]).mean((1, 2))
        return Fit(losses, errors, quantiles.mean(1))

    def bootstrap(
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
            returns, judged = both[:, :m], both[:, m:]
        step = batch.reward, batch.discount, returns, model.values(judged, after)
        if not config.munchausen:
            return jax.vmap(greedy_targets)(*step)
        values = model.values(model.returns(target, before, levels, keys[1]), before)
        return jax.vmap(munchausen_targets, (0, 0, 0, 0, 0, 0, None, None))(
            *step, values, batch.action, config.munchausen_temperature, config.munchausen_scale
        )

    return off_policy(
        env,
        config,
        network,
        axis_name,
        loss,
        num_cosines=config.num_cosines,
        num_levels=k,
        risk=Risk.parse(config.risk),
    )
