"""Terms that others add to an on-policy agent's loss."""

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

import distrax
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.core import hooks
from jaxrl.core.metrics import Metrics
from jaxrl.core.on_policy.model import ActorCriticModel, Weights
from jaxrl.core.on_policy.rollout import Rollout
from jaxrl.networks.memories import Memory
from jaxrl_envs import UsageError


class Minibatch(NamedTuple):
    """What an `extra_loss` of `ppo` or `world_model` is given: W windows of L steps each.

    Arrays lead with [L, W]; without a memory, L is 1. Gradients flow through `params`,
    `distribution`, `value`, `terms`, `apply` and `score`.

    Args:
        observation: preprocessed, but not normalised.
        start: true at an episode's first step.
        sample: [L, W, D], the action as `distribution` has it: indices from 0, or numbers in
            half-widths of the box, before any clipping or squashing.
        log_prob: of `sample`, when it was drawn.
        advantage: standardised, if the config says so.
        target: the critic's, in the normalised units of `value`.
        params: those that are being learned.
        distribution: the actor's, over samples.
        value: the critic's.
        terms: the agent's own loss, and its parts, under the names that they are logged by.
        apply: `(observation, memory=None) -> (distribution, value)`, for other observations of
            the same shape. By default it starts from the windows' own memory.
        score: `(distribution, value, sample) -> terms`, the agent's actor and critic loss.
        steps: this loss's own `Prepared.steps`, if it is an `ExtraLoss`.
        windows: likewise its `Prepared.windows`.

    Example:
        A penalty on large weights, and one on a policy that changes with a small nudge:

        >>> import optax
        >>> def decay(batch):
        ...     return 1e-4 * optax.tree.norm(batch.params, squared=True)
        >>> def smoothness(batch):
        ...     nudged, _ = batch.apply(batch.observation + 0.01)
        ...     change = batch.distribution.kl_divergence(nudged)
        ...     return 10 * change, {"roughness": change}
        >>> agent = jaxrl.ppo(jaxrl.make_env("CartPole-v1"), extra_loss=[decay, smoothness])
        >>> metrics = jax.eval_shape(lambda k: agent.step(agent.init(k, 1)), jax.random.key(0))[1]
        >>> {"extra_loss", "roughness"} < metrics.keys()
        True
    """

    observation: PyTree[Array]
    start: Bool[Array, "L W"]
    sample: Array
    log_prob: Float[Array, "L W"]
    advantage: Float[Array, "L W"]
    target: Float[Array, "L W"]
    params: PyTree[Array]
    distribution: distrax.Distribution
    value: Float[Array, "L W"]
    terms: Metrics
    apply: Callable[..., tuple[distrax.Distribution, Array]]
    score: Callable[[distrax.Distribution, Array, Array], Metrics]
    steps: Any = None
    windows: Any = None


class Prepared(NamedTuple):
    """What an `ExtraLoss` makes of a rollout of T steps in N environments.

    Args:
        steps: leaves [T, N, ...], which are shuffled with the steps.
        windows: leaves [T / L, N, ...], one for each window of L steps.
        memory: leaves [N, ...], which are kept for the next rollout.
        observations: [T', N, ...], more for the normaliser to count.

    Example:
        See `ExtraLoss`.
    """

    steps: PyTree[Array] = None
    windows: PyTree[Array] = None
    memory: Memory = None
    observations: PyTree[Array] = None


class ExtraLoss(abc.ABC):
    """An `extra_loss` for `ppo` that looks at each whole rollout first, or has a memory.

    Mirror symmetry and imitation are two of these. For anything else a function is enough.

    Example:
        A penalty for moving the critic far from where it stood at the rollout:

        >>> class Anchor(jaxrl.core.ExtraLoss):
        ...     def prepare(self, model, weights, rollout, memory, window):
        ...         return jaxrl.core.Prepared(weights.return_moments.normalize(rollout.value))
        ...     def __call__(self, batch):
        ...         return (batch.value - batch.steps) ** 2
        >>> agent = jaxrl.ppo(jaxrl.make_env("CartPole-v1"), extra_loss=Anchor())
        >>> metrics = jax.eval_shape(lambda k: agent.step(agent.init(k, 1)), jax.random.key(0))[1]
        >>> metrics["extra_loss"].shape
        ()
    """

    def initial_memory(self, model: ActorCriticModel, num_envs: int) -> Memory:
        """What `prepare` is first given as its `memory`."""
        return None

    def prepare(
        self,
        model: ActorCriticModel,
        weights: Weights,
        rollout: Rollout,
        memory: Memory,
        window: int,
    ) -> Prepared:
        """Runs once for each rollout, before the updates. `window` is L."""
        return Prepared()

    @abc.abstractmethod
    def __call__(self, batch: Minibatch) -> ArrayLike | tuple[ArrayLike, Metrics]:
        """The loss to add, and perhaps metrics to log: scalars or [L, W]."""


def plain_losses(extra_loss: hooks.LossArgument, agent: str) -> tuple[hooks.LossFunction, ...]:
    """`hooks.as_losses`, for an `agent` that never calls an `ExtraLoss`'s `prepare`."""
    losses = hooks.as_losses(extra_loss)
    if any(isinstance(loss, ExtraLoss) for loss in losses):
        raise UsageError(f"{agent}'s extra_loss is a plain function, not an ExtraLoss")
    return losses
