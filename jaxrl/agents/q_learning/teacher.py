"""Learning from demonstrations, where an environment's observations carry a teacher's action."""

import dataclasses

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from jaxrl.agents.q_learning.config import DQNConfig
from jaxrl.agents.q_learning.trainer import QMinibatch
from jaxrl.core.metrics import Metrics
from jaxrl.returns import take_action
from jaxrl_envs import spaces


@dataclasses.dataclass(frozen=True)
class Teacher:
    """It names an action's index, or -1 where it has no advice."""

    config: DQNConfig

    @classmethod
    def of(cls, space: spaces.Space, config: DQNConfig) -> "Teacher | None":
        present = isinstance(space, spaces.Dict) and spaces.TEACHER_ACTION in space.spaces
        return cls(config) if present else None

    def explore(
        self, action: Int[Array, " N"], observation: PyTree, coin: Float[Array, " N"]
    ) -> Int[Array, " N"]:
        """Its own action at `teacher_rate`. It takes the high coins, as epsilon takes the low."""
        advice = _advice(observation)
        return jnp.where((advice >= 0) & (1 - coin <= self.config.teacher_rate), advice, action)

    def loss(self, batch: QMinibatch) -> tuple[Array, Metrics]:
        """The cross-entropy of its action under a softmax of the action values."""
        advice, logits = _advice(batch.observation), batch.action_values
        logits /= self.config.teacher_temperature
        loss = jax.nn.logsumexp(logits, 1) - jax.vmap(take_action)(logits, advice.clip(0))
        return self.config.teacher_coef * jnp.where(advice >= 0, loss, 0), {}


def _advice(observation: PyTree[Array]) -> Int[Array, " B"]:
    return observation[spaces.TEACHER_ACTION].astype(jnp.int32).ravel()
