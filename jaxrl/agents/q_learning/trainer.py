"""Learning from replay: batches, gradient steps, priorities and the target network."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int, Key, PyTree

from jaxrl.agents.q_learning.config import OffPolicyConfig
from jaxrl.agents.q_learning.model import QModel, QWeights
from jaxrl.core.agent import Clock
from jaxrl.core.keys import Keys, Use
from jaxrl.core.metrics import Metrics
from jaxrl.core.optimizer import clipped_adam
from jaxrl.primitives import parallel
from jaxrl.replay.ring import Replay, Ring, Transitions
from jaxrl_envs.support import backend

_LOSS_KEYS = 4
"""One for each pass of a network, and one for the quantile levels."""


class Fit(NamedTuple):
    """How well the network fits each transition of a batch."""

    loss: Float[Array, " B"]
    td_error: Float[Array, " B"]
    """Absolute. It becomes the transition's priority."""
    q_value: Float[Array, " B"]


Loss = Callable[[QModel, QWeights, QWeights, Transitions, Key[Array, " 4"]], Fit]
"""`(model, online weights, target weights, batch, keys) -> fit`."""


class Learner(NamedTuple):
    weights: QWeights
    target: PyTree[Array]
    """The target network's parameters. It shares the normaliser."""
    optimizer: optax.OptState
    staleness: Int[Array, ""]
    """Updates since the target network was last copied."""


@dataclasses.dataclass(frozen=True)
class QTrainer:
    config: OffPolicyConfig
    model: QModel
    ring: Ring
    loss: Loss
    axis_name: str | None

    @property
    def optimizer(self) -> optax.GradientTransformation:
        return clipped_adam(self.config.max_grad_norm, self.config.adam_epsilon)

    def init(self, weights: QWeights) -> Learner:
        target = jax.tree.map(jnp.copy, weights.params)
        return Learner(weights, target, self.optimizer.init(weights.params), jnp.int32(0))

    def learn(
        self, learner: Learner, replay: Replay, clock: Clock, keys: Keys
    ) -> tuple[Learner, Replay, Metrics]:
        """Makes `num_updates` gradient steps, or none until the replay is warm."""
        config, ring, axis_name = self.config, self.ring, self.axis_name
        count = parallel.share(config.batch_size, "batch_size", axis_name)
        beta = 1 - (1 - config.priority_beta) * clock.remaining()
        rate = config.learning_rate * (clock.remaining() if config.anneal_learning_rate else 1.0)

        def update(index: Array, carry: PyTree) -> PyTree:
            learner, priorities, sums = carry
            number = index * parallel.size(axis_name) + parallel.index(axis_name)
            if config.prioritized:
                sample = priorities.sample(keys.key(Use.REPLAY, number), count, beta, axis_name)
            else:
                sample = ring.sample(replay, keys.key(Use.REPLAY, number), count)
            batch = ring.gather(replay, sample.env, sample.row, config.gamma)
            loss_keys = keys.key(Use.LOSS, _LOSS_KEYS * number + jnp.arange(_LOSS_KEYS))

            def objective(params: PyTree) -> tuple[Array, Fit]:
                online = learner.weights._replace(params=params)
                target = learner.weights._replace(params=learner.target)
                fit = self.loss(self.model, online, target, batch, loss_keys)
                return (sample.weight * fit.loss).mean(), fit

            grads, fit = jax.grad(objective, has_aux=True)(learner.weights.params)
            grads = parallel.mean(grads, axis_name)
            if config.prioritized:
                priorities = priorities.update(
                    sample, fit.td_error, config.priority_alpha, axis_name
                )
            real = (sample.weight > 0).astype(jnp.float32)
            terms = optax.tree.scale(real, fit), real, optax.tree.norm(ravel_pytree(grads)[0])
            return self._descend(learner, grads, rate), priorities, optax.tree.add(sums, terms)

        warmup = max(-(-config.warmup_steps // config.num_envs), config.n_step)
        # A loop of no passes, unlike a `cond`, lets the priorities be updated in place.
        updates = jnp.where(replay.steps[0] >= warmup, config.num_updates, 0)
        sums = Fit(*jnp.zeros((3, count))), jnp.zeros(count), jnp.zeros(())
        learner, priorities, (fit, real, grad_norm) = backend.fori_loop(
            updates, update, (learner, replay.priorities, sums), most=config.num_updates
        )
        fit, real = parallel.total(jax.tree.map(jnp.sum, (fit, real)), axis_name)
        metrics = {name: x / jnp.maximum(real, 1) for name, x in fit._asdict().items()}
        metrics["grad_norm"] = grad_norm / config.num_updates
        metrics["learning_rate"] = jnp.asarray(rate, jnp.float32)
        return learner, replay._replace(priorities=priorities), metrics

    def _descend(self, learner: Learner, grads: PyTree, rate: Array | float) -> Learner:
        """A step of the optimiser, which the target network follows."""
        direction, opt_state = self.optimizer.update(grads, learner.optimizer)
        params = optax.tree.add_scale(learner.weights.params, -rate, direction)
        config, staleness = self.config, learner.staleness
        if config.target_period is None:
            gap = optax.tree.sub(params, learner.target)
            target = optax.tree.add_scale(learner.target, config.target_rate, gap)
        else:
            staleness = (staleness + 1) % config.target_period
            target = optax.tree.where(staleness == 0, params, learner.target)
        return Learner(learner.weights._replace(params=params), target, opt_state, staleness)
