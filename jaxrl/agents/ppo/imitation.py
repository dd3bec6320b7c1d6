"""An extra loss that draws a policy towards the actions of a frozen expert."""

import dataclasses

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, PyTree

from jaxrl.core.metrics import Metrics
from jaxrl.core.on_policy.extra_loss import ExtraLoss, Minibatch, Prepared
from jaxrl.core.on_policy.model import ActorCriticModel, Weights
from jaxrl.core.on_policy.rollout import Rollout
from jaxrl.core.policy import Policy, check_fit, describe_spaces
from jaxrl.distributions.actions import BoxActions
from jaxrl.losses import action_distance
from jaxrl.networks.memories import Memory
from jaxrl_envs import Env, UsageError, spaces


@dataclasses.dataclass(frozen=True)
class ImitationLoss(ExtraLoss):
    """The mean squared difference between two greedy actions, in the environment's units."""

    expert: Policy
    actions: BoxActions
    weight: ArrayLike

    @classmethod
    def of(
        cls, expert: Policy, env: Env, model: ActorCriticModel, weight: ArrayLike
    ) -> "ImitationLoss":
        """Refuses an expert that cannot act on what `model` sees."""
        behavior = expert.behavior
        check_fit(describe_spaces(behavior), env)
        if not isinstance(model.actions, BoxActions):
            raise UsageError(
                f"imitation needs Box actions, not {spaces.describe(env.action_space)}"
            )
        if jax.tree.leaves(behavior.initial_memory(1)):
            raise UsageError(
                "the expert must be feed-forward; the policy that imitates it need not be"
            )
        if behavior.preprocess.space != model.observation_space:
            raise UsageError(
                "the expert must have the preprocessing of the policy that imitates it"
            )
        return cls(expert, model.actions, weight)

    def prepare(
        self,
        model: ActorCriticModel,
        weights: Weights,
        rollout: Rollout,
        memory: Memory,
        window: int,
    ) -> Prepared:
        behavior, start = self.expert.behavior, jnp.zeros_like(rollout.start[0])
        nothing = behavior.initial_memory(len(start))

        def advise(observation: PyTree[Array]) -> Array:
            return behavior.act(self.expert.weights, observation, nothing, start, None)[0]

        return Prepared(steps=jax.lax.map(advise, rollout.observation))

    def __call__(self, batch: Minibatch) -> tuple[ArrayLike, Metrics]:
        chosen = self.actions.unclipped(batch.distribution.mode()).reshape(batch.sample.shape)
        distance = action_distance(chosen, batch.steps.reshape(chosen.shape))
        return self.weight * distance, {"imitation_loss": distance}
