"""Learning from a rollout: advantages, the terms of PPO's loss, and epochs of minibatches."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import distrax
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.core.agent import Clock
from jaxrl.core.collecting import Trajectory
from jaxrl.core.hooks import Bonus
from jaxrl.core.keys import Keys
from jaxrl.core.metrics import Metrics
from jaxrl.core.normalization import Moments, standardize
from jaxrl.core.on_policy.config import OnPolicyConfig
from jaxrl.core.on_policy.extra_loss import Minibatch
from jaxrl.core.on_policy.rollout import Rollout
from jaxrl.core.optimizer import Optimizer, norm
from jaxrl.distributions import ActionModel
from jaxrl.losses import approximate_kl, ppo_loss
from jaxrl.primitives import parallel
from jaxrl.primitives.shuffle import permutations
from jaxrl.returns import gae
from jaxrl_envs import spaces

_SMALL_REWARD = 0.01

_TERMS = ("loss", "policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")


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

    def shown(
        self,
        advantages: Array,
        params: PyTree[Array],
        outputs: tuple[distrax.Distribution, Array],
        terms: Metrics,
        apply: Callable[..., tuple[distrax.Distribution, Array]],
        score: Callable[..., Metrics],
    ) -> Minibatch:
        """As an extra loss sees it, given the network's `outputs` and the agent's own `terms`."""
        steps = self.observation, self.start, self.sample, self.log_prob, advantages, self.target
        return Minibatch(*steps, params, *outputs, terms, apply, score)


Loss = Callable[[PyTree, PyTree, Batch, Float[Array, "L W"]], Metrics]
"""`(params, memory, batch, advantages) -> terms` of each step. The one named `loss` is lowered."""


@dataclasses.dataclass(frozen=True)
class Trainer:
    config: OnPolicyConfig
    axis_name: str | None
    custom_optimizer: optax.GradientTransformation | None = None
    bonus: Bonus | None = None

    @property
    def optimizer(self) -> Optimizer:
        return Optimizer(self.config.max_grad_norm, self.config.adam_epsilon, self.custom_optimizer)

    def init(
        self, params: PyTree, keys: Keys, space: spaces.Space
    ) -> tuple[optax.OptState, PyTree]:
        """The first states of the optimiser and of the bonus."""
        bonus = self.bonus and self.bonus.init(keys.key("bonus"), spaces.zeros(space, 1))
        return self.optimizer.init(params), bonus

    def add_bonus(
        self, state: PyTree, rollout: Rollout, actions: ActionModel, keys: Keys
    ) -> tuple[Rollout, PyTree, Metrics]:
        """The rollout with the rewards to learn from, and the bonus's next state and its metric."""
        if not self.bonus:
            return rollout, state, {}
        action, timestep = actions.to_action(rollout.sample), rollout.timestep
        trajectory = Trajectory(rollout.observation, rollout.start, action, timestep)
        more, state = self.bonus.update(state, trajectory, keys.key("bonus"))
        rollout = rollout._replace(timestep=timestep._replace(reward=timestep.reward + more))
        return rollout, state, {"bonus": parallel.mean(more.mean(), self.axis_name)}

    def assess(self, rollout: Rollout, moments: Moments) -> tuple[Array, Array, Moments]:
        """The advantages, the critic's targets, and the new `moments` that normalise those."""
        timestep = rollout.timestep
        if self.config.normalize_values:
            rollout = self._in_units_of_rewards(rollout, moments)
        advantages = gae(
            # A step that blew up gets the value that the critic expected, so it teaches nothing.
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

    def _in_units_of_rewards(self, rollout: Rollout, moments: Moments) -> Rollout:
        """Before any data the critic's values are near 1, which would drown far smaller rewards."""
        largest = parallel.largest(abs(rollout.timestep.reward).max(), self.axis_name)
        small = (moments.weight == 0) & (largest > 0) & (largest < _SMALL_REWARD)
        scale = jnp.where(small, largest / _SMALL_REWARD, 1)
        return rollout._replace(value=scale * rollout.value, next_value=scale * rollout.next_value)

    def score(
        self,
        distribution: distrax.Distribution,
        value_loss: Array,
        batch: Batch,
        advantages: Array,
        surrogate: Callable[..., Array] = ppo_loss,
    ) -> Metrics:
        """The loss of each step, with its parts and what else is logged of it."""
        config = self.config
        log_ratios: Any = distribution.log_prob(batch.sample) - batch.log_prob
        policy_loss = surrogate(log_ratios, advantages, config.clip_epsilon)
        entropy: Any = distribution.entropy()
        total = policy_loss + config.value_coef * value_loss - config.entropy_coef * entropy
        clipped = (abs(jnp.exp(log_ratios) - 1) > config.clip_epsilon).astype(jnp.float32)
        terms = [total, policy_loss, value_loss, entropy, approximate_kl(log_ratios), clipped]
        return dict(zip(_TERMS, terms, strict=True))

    def optimize(
        self,
        loss: Loss,
        start: tuple[PyTree, optax.OptState],
        steps: tuple[Batch, Float[Array, "T N"]],
        memories: PyTree,
        clock: Clock,
        keys: Keys,
    ) -> tuple[PyTree, optax.OptState, Metrics]:
        """The parameters and optimiser state after all epochs, and the means of the loss's terms.

        `steps` are a rollout's, with their advantages, and `memories` those before each window.
        """
        config, axis_name = self.config, self.axis_name
        windows, advantages = jax.tree.map(lambda x: _cut(x, config.window), steps)
        memories = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), memories)
        chosen = self._minibatches(keys)
        advantages = advantages[:, chosen].swapaxes(0, 1)
        if config.normalize_advantages:
            advantages = standardize(advantages, (1, 2), axis_name)

        def mean_loss(*arguments: PyTree) -> tuple[Array, Metrics]:
            terms = loss(*arguments)
            return terms["loss"].mean(), terms

        @functools.partial(jax.jit, inline=True)  # Traced once, to find its terms and to run.
        def gradient(params: PyTree, chosen: Array, advantages: Array) -> tuple[PyTree, Metrics]:
            batch = jax.tree.map(lambda x: x[:, chosen], windows)
            memory = jax.tree.map(lambda x: x[chosen], memories)
            return jax.grad(mean_loss, has_aux=True)(params, memory, batch, advantages)

        def update(carry: PyTree, inputs: tuple[Array, Array, Array]) -> tuple[PyTree, Array]:
            (params, opt_state, sums), (*minibatch, rate) = carry, inputs
            grads, terms = gradient(params, *minibatch)
            grads = parallel.mean(grads, axis_name)
            params, opt_state = self.optimizer.step(params, grads, opt_state, rate)
            return (params, opt_state, optax.tree.add(sums, terms)), norm(grads)

        rates = jnp.full(len(chosen), config.learning_rate, jnp.float32)
        if config.anneal_learning_rate:
            rates *= clock.remaining(jnp.arange(len(chosen)) / len(chosen))
        sums = optax.tree.zeros_like(
            jax.eval_shape(gradient, start[0], chosen[0], advantages[0])[1]
        )
        (params, opt_state, sums), grad_norms = jax.lax.scan(
            update, (*start, sums), (chosen, advantages, rates)
        )
        metrics = parallel.mean({k: x.mean() / len(chosen) for k, x in sums.items()}, axis_name)
        return params, opt_state, metrics | self.optimizer.metrics(grad_norms.mean(), rates.mean())

    def _minibatches(self, keys: Keys) -> Array:
        """The windows that each update takes. Every device shuffles its own."""
        config = self.config
        size = config.batch_size // config.window // config.num_minibatches
        size = parallel.share(size, "the minibatch size", self.axis_name)
        key = keys.key("shuffle", parallel.index(self.axis_name))
        return permutations(key, config.num_epochs, size * config.num_minibatches).reshape(-1, size)


def _cut(x: Array, length: int) -> Array:
    """[T, N, ...] to [length, T / length * N, ...]: each environment's steps, in windows."""
    windows = x.reshape(len(x) // length, length, *x.shape[1:]).swapaxes(0, 1)
    return windows.reshape(length, -1, *x.shape[2:])
