"""Learning from a rollout: advantages, the terms of PPO's loss, and epochs of minibatches."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.core.agent import Clock
from jaxrl.core.keys import Keys, Use
from jaxrl.core.metrics import Metrics
from jaxrl.core.normalization import Moments, standardize
from jaxrl.core.on_policy.config import OnPolicyConfig
from jaxrl.core.on_policy.rollout import Rollout
from jaxrl.core.optimizer import clipped_adam
from jaxrl.distributions.actions import Distribution
from jaxrl.losses import approximate_kl, ppo_loss
from jaxrl.primitives import parallel
from jaxrl.primitives.shuffle import permutations
from jaxrl.returns import gae

TERMS = ("loss", "policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")


class Batch(NamedTuple):
    """W windows of L consecutive steps. Without a memory, L is 1."""

    observation: PyTree[Array]
    start: Bool[Array, "L W"]
    sample: Array
    log_prob: Float[Array, "L W"]
    target: Float[Array, "L W"]
    """The critic's, normalised."""
    extra: PyTree[Array]
    """Whatever else the agent's loss needs."""

    @classmethod
    def of(cls, rollout: Rollout, targets: Array, extra: PyTree[Array]) -> "Batch":
        seen, start, sample, log_prob, *_ = rollout
        return cls(seen, start, sample, log_prob, targets, extra)


Loss = Callable[[PyTree, PyTree, Batch, Float[Array, "L W"]], Metrics]
"""`(params, memory, batch, advantages) -> terms` of each step. The one named `loss` is lowered."""


@dataclasses.dataclass(frozen=True)
class Trainer:
    config: OnPolicyConfig
    axis_name: str | None

    @property
    def optimizer(self) -> optax.GradientTransformation:
        return clipped_adam(self.config.max_grad_norm, self.config.adam_epsilon)

    def assess(self, rollout: Rollout, moments: Moments) -> tuple[Array, Array, Moments]:
        """The advantages, the critic's targets, and the new `moments` that normalise those."""
        timestep = rollout.timestep
        advantages = gae(
            # A step that blew up is worth what the critic expected, so it teaches nothing.
            jnp.where(timestep.diverged, rollout.value, timestep.reward),
            rollout.value,
            rollout.next_value,
            timestep.terminated,
            timestep.truncated,
            self.config.gamma,
            self.config.gae_lambda,
        )
        returns = advantages + rollout.value
        if self.config.normalize_values:
            moments = moments.update(returns, self.axis_name)
        return advantages, moments.normalize(returns), moments

    def score(
        self,
        distribution: Distribution,
        value_loss: Array,
        batch: Batch,
        advantages: Array,
        surrogate: Callable[..., Array] = ppo_loss,
    ) -> Metrics:
        """The `TERMS` of each step."""
        config = self.config
        log_ratios = distribution.log_prob(batch.sample) - batch.log_prob
        policy_loss = surrogate(log_ratios, advantages, config.clip_epsilon)
        entropy = distribution.entropy()
        total = policy_loss + config.value_coef * value_loss - config.entropy_coef * entropy
        clipped = (abs(jnp.exp(log_ratios) - 1) > config.clip_epsilon).astype(jnp.float32)
        terms = [total, policy_loss, value_loss, entropy, approximate_kl(log_ratios), clipped]
        return dict(zip(TERMS, terms, strict=True))

    def optimize(
        self,
        loss: Loss,
        names: tuple[str, ...],
        start: tuple[PyTree, optax.OptState],
        experience: tuple[Batch, Float[Array, "T N"], PyTree],
        clock: Clock,
        keys: Keys,
    ) -> tuple[PyTree, optax.OptState, Metrics]:
        """The parameters and optimiser state after all epochs, and the means of the terms `names`.

        `experience` is a rollout's steps, their advantages, and the memory before each window.
        """
        config, axis_name = self.config, self.axis_name
        windows, advantages = jax.tree.map(lambda x: _cut(x, config.window), experience[:2])
        memories = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), experience[2])
        chosen = self._minibatches(keys)
        advantages = advantages[:, chosen].swapaxes(0, 1)
        if config.normalize_advantages:
            advantages = standardize(advantages, (1, 2), axis_name)

        def mean_loss(*arguments: PyTree) -> tuple[Array, Metrics]:
            terms = loss(*arguments)
            return terms["loss"].mean(), terms

        def update(carry: PyTree, inputs: tuple[Array, Array, Array]) -> tuple[PyTree, Array]:
            (params, opt_state, sums), (chosen, advantages, rate) = carry, inputs
            batch = jax.tree.map(lambda x: x[:, chosen], windows)
            memory = jax.tree.map(lambda x: x[chosen], memories)
            grads, terms = jax.grad(mean_loss, has_aux=True)(params, memory, batch, advantages)
            grads = parallel.mean(grads, axis_name)
            direction, opt_state = self.optimizer.update(grads, opt_state)
            params = optax.tree.add_scale(params, -rate, direction)
            sums = optax.tree.add(sums, terms)
            return (params, opt_state, sums), optax.tree.norm(ravel_pytree(grads)[0])

        rates = jnp.full(len(chosen), config.learning_rate, jnp.float32)
        if config.anneal_learning_rate:
            rates *= clock.remaining(jnp.arange(len(chosen)) / len(chosen))
        sums = dict.fromkeys(names, jnp.zeros(advantages.shape[1:]))
        (params, opt_state, sums), grad_norms = jax.lax.scan(
            update, (*start, sums), (chosen, advantages, rates)
        )
        metrics = parallel.mean({k: x.mean() / len(chosen) for k, x in sums.items()}, axis_name)
        metrics |= {"grad_norm": grad_norms.mean(), "learning_rate": rates.mean()}
        return params, opt_state, metrics

    def _minibatches(self, keys: Keys) -> Array:
        """The windows that each update takes. Every device shuffles its own."""
        config = self.config
        size = config.batch_size // config.window // config.num_minibatches
        size = parallel.share(size, "the minibatch size", self.axis_name)
        key = keys.key(Use.SHUFFLE, parallel.index(self.axis_name))
        return permutations(key, config.num_epochs, size * config.num_minibatches).reshape(-1, size)


def _cut(x: Array, length: int) -> Array:
    """[T, N, ...] to [length, T / length * N, ...]: each environment's steps, in windows."""
    windows = x.reshape(len(x) // length, length, *x.shape[1:]).swapaxes(0, 1)
    return windows.reshape(length, -1, *x.shape[2:])
