"""PPO's extra losses, taken together."""

import dataclasses
from collections.abc import Sequence

import jax
from jaxtyping import PyTree

from jaxrl.core import hooks
from jaxrl.core.metrics import Metrics
from jaxrl.core.on_policy.extra_loss import ExtraLoss, Minibatch, Prepared
from jaxrl.core.on_policy.model import ActorCriticModel, Weights
from jaxrl.core.on_policy.rollout import Rollout
from jaxrl.networks.memories import Memory


@dataclasses.dataclass(frozen=True)
class Extras:
    """Where any of them has a memory, the actors keep a tuple: the network's, then each one's."""

    losses: tuple[hooks.LossFunction, ...]

    @classmethod
    def of(cls, *losses: hooks.LossFunction | None) -> "Extras":
        return cls(tuple(loss for loss in losses if loss is not None))

    def initial_memory(self, model: ActorCriticModel, size: int) -> Memory:
        return self.join(model.network.initial_memory(size), self._initial(model, size))

    def join(self, memory: Memory, others: Sequence[Memory]) -> Memory:
        return (memory, *others) if jax.tree.leaves(others) else memory

    def split(self, model: ActorCriticModel, joined: Memory) -> tuple[Memory, Sequence[Memory]]:
        blank = self._initial(model, 1)
        return (joined[0], joined[1:]) if jax.tree.leaves(blank) else (joined, blank)

    def prepare(
        self,
        model: ActorCriticModel,
        weights: Weights,
        rollout: Rollout,
        memories: Sequence[Memory],
        window: int,
    ) -> Prepared:
        """Each field is a list of the losses' own."""
        each = [
            loss.prepare(model, weights, rollout, memory, window)
            if isinstance(loss, ExtraLoss)
            else Prepared()
            for loss, memory in zip(self.losses, memories, strict=True)
        ]
        return Prepared(
            steps=[x.steps for x in each],
            windows=[x.windows for x in each],
            memory=[x.memory for x in each],
            observations=[x.observations for x in each if x.observations is not None],
        )

    def add_losses(self, batch: Minibatch, steps: PyTree, windows: PyTree) -> Metrics:
        terms = batch.terms
        for loss, *own in zip(self.losses, steps, windows, strict=True):
            terms = hooks.add_loss(terms, loss(batch._replace(steps=own[0], windows=own[1])))
        return terms

    def _initial(self, model: ActorCriticModel, size: int) -> list[Memory]:
        return [
            loss.initial_memory(model, size) if isinstance(loss, ExtraLoss) else None
            for loss in self.losses
        ]
