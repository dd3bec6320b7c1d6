"""Learning from replay: batches, gradient steps, priorities and the target network."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, Key, PyTree

from jaxrl.agents.q_learning.config import QLearningConfig
from jaxrl.agents.q_learning.model import QModel, QWeights
from jaxrl.core import hooks
from jaxrl.core.agent import Clock
from jaxrl.core.keys import Keys
from jaxrl.core.metrics import Metrics
from jaxrl.core.optimizer import Optimizer, norm
from jaxrl.primitives import parallel
from jaxrl.replay.ring import Replay, Ring, Transitions
from jaxrl_envs.support import backend

_LOSS_KEYS = 4
"""One for each pass of a network, and one for the quantile levels."""

_TERMS = ("loss", "td_error", "q_value")


class Fit(NamedTuple):
    """How well the network fits each transition of a batch."""

    loss: Float[Array, " B"]
    td_error: Float[Array, " B"]
    """Absolute. It becomes the transition's priority."""
    q_value: Float[Array, " B"]
    returns: Float[Array, "B K A"]


class QMinibatch(NamedTuple):
    """What an `extra_loss` of `dqn` or `iqn` is given: B transitions from the replay.

    Gradients flow through `params`, `action_values`, `terms` and `apply`.

    Args:
        observation: [B, ...], preprocessed, but not normalised.
        action: [B], counted from 0.
        reward: [B], discounted over up to `n_step` steps.
        discount: [B], of what follows them: 0 after a termination.
        next_observation: [B, ...], where they led.
        params: those that are being learned.
        action_values: [B, A] of `observation`, and -inf for illegal actions.
        terms: the agent's own `loss`, `td_error` and `q_value`, each [B].
        apply: `observation -> action values`, for any other observations.

    Example:
        The penalty of conservative Q-learning (Kumar et al. 2020):

        >>> def conservative(batch):
        ...     gap = jax.nn.logsumexp(batch.action_values, axis=1) - batch.terms["q_value"]
        ...     return 0.1 * gap, {"gap": gap}
        >>> agent = jaxrl.dqn(jaxrl.make_env("CartPole-v1"), extra_loss=conservative)
        >>> "gap" in jax.eval_shape(lambda k: agent.step(agent.init(k, 1)), jax.random.key(0))[1]
        True
    """

    observation: PyTree[Array]
    action: Int[Array, " B"]
    reward: Float[Array, " B"]
    discount: Float[Array, " B"]
    next_observation: PyTree[Array]
    params: PyTree[Array]
    action_values: Float[Array, "B A"]
    terms: Metrics
    apply: Callable[[PyTree[Array]], Float[Array, "B A"]]


class Learner(NamedTuple):
    weights: QWeights
    target: PyTree[Array]
    """The target network's parameters. It shares the normaliser."""
    optimizer: optax.OptState
    staleness: Int[Array, ""]
    """Updates since the target network was last copied."""
    bonus: PyTree = None


@dataclasses.dataclass(frozen=True)
class QTrainer:
    config: QLearningConfig
    model: QModel
    fit: Callable[[QWeights, QWeights, Transitions, Key[Array, " 4"]], Fit]
    """`(online weights, target weights, batch, keys) -> fit`."""
    extra_losses: tuple[hooks.LossFunction, ...]
    custom_optimizer: optax.GradientTransformation | None
    axis_name: str | None

    @property
    def optimizer(self) -> Optimizer:
        return Optimizer(self.config.max_grad_norm, self.config.adam_epsilon, self.custom_optimizer)

    def init(self, weights: QWeights, bonus: PyTree) -> Learner:
        target = jax.tree.map(jnp.copy, weights.params)
        return Learner(weights, target, self.optimizer.init(weights.params), jnp.int32(0), bonus)

    def learn(
        self, learner: Learner, ring: Ring, replay: Replay, clock: Clock, keys: Keys
    ) -> tuple[Learner, Replay, Metrics]:
        """Makes `num_updates` gradient steps, or none until the replay is warm."""
        config, axis_name = self.config, self.axis_name
        count = parallel.share(config.batch_size, "batch_size", axis_name)
        beta = 1 - (1 - config.priority_beta) * clock.remaining()
        rate = config.learning_rate * (clock.remaining() if config.anneal_learning_rate else 1.0)

        def update(index: Array, learner: Learner, priorities: PyTree) -> PyTree:
            number = index * parallel.size(axis_name) + parallel.index(axis_name)
            if config.prioritized:
                sample = priorities.sample(keys.key("replay", number), count, beta, axis_name)
            else:
                sample = ring.sample(replay, keys.key("replay", number), count)
            batch = ring.gather(replay, sample.env, sample.row, config.gamma)
            loss_keys = keys.key("loss", _LOSS_KEYS * number + jnp.arange(_LOSS_KEYS))

            def objective(params: PyTree) -> tuple[Array, Metrics]:
                terms = self._terms(learner, params, batch, loss_keys)
                return (sample.weight * terms["loss"]).mean(), terms

            grads, terms = jax.grad(objective, has_aux=True)(learner.weights.params)
            grads = parallel.mean(grads, axis_name)
            if config.prioritized:
                errors = terms["td_error"]
                priorities = priorities.update(sample, errors, config.priority_alpha, axis_name)
            real = (sample.weight > 0).astype(jnp.float32)
            measures = optax.tree.scale(real, terms), real, norm(grads)
            return self._descend(learner, grads, rate), priorities, measures

        def accumulate(index: Array, carry: PyTree) -> PyTree:
            *learned, measures = update(index, *carry[:2])
            return *learned, optax.tree.add(carry[2], measures)

        update = jax.jit(update, inline=True)  # Traced once, to find its measures and to run.
        start = learner, replay.priorities
        sums = optax.tree.zeros_like(jax.eval_shape(update, jnp.int32(0), *start)[2])
        warmup = max(-(-config.warmup_steps // config.num_envs), config.n_step)
        # A loop of no passes, unlike a `cond`, lets the priorities be updated in place.
        updates = jnp.where(replay.steps[0] >= warmup, config.num_updates, 0)
        learner, priorities, (terms, real, grad_norm) = backend.fori_loop(
            updates, accumulate, (*start, sums), most=config.num_updates
        )
        terms, real = parallel.total(jax.tree.map(jnp.sum, (terms, real)), axis_name)
        metrics = {name: x / jnp.maximum(real, 1) for name, x in terms.items()}
        rate = jnp.asarray(rate, jnp.float32)
        metrics |= self.optimizer.metrics(grad_norm / config.num_updates, rate)
        return learner, replay._replace(priorities=priorities), metrics

    def _terms(self, learner: Learner, params: PyTree, batch: Transitions, keys: Array) -> Metrics:
        """The loss of each transition, with any extra ones, and what else is logged of it."""
        online = learner.weights._replace(params=params)
        fit = self.fit(online, learner.weights._replace(params=learner.target), batch, keys)
        terms = own = {name: getattr(fit, name) for name in _TERMS}
        for loss in self.extra_losses:
            values = self.model.values(fit.returns, batch.observation)
            apply = partial(self.model.action_values, online)
            terms = hooks.add_loss(terms, loss(QMinibatch(*batch, params, values, own, apply)))
        return terms

    def _descend(self, learner: Learner, grads: PyTree, rate: Array | float) -> Learner:
        """A step of the optimiser, which the target network follows."""
        weights = learner.weights
        params, opt_state = self.optimizer.step(weights.params, grads, learner.optimizer, rate)
        config, staleness = self.config, learner.staleness
        if config.target_period is None:
            gap = optax.tree.sub(params, learner.target)
            target = optax.tree.add_scale(learner.target, config.target_rate, gap)
        else:
            staleness = (staleness + 1) % config.target_period
            target = optax.tree.where(staleness == 0, params, learner.target)
        return Learner(weights._replace(params=params), target, opt_state, staleness, learner.bonus)
