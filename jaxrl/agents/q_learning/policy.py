"""What the policies of DQN and IQN offer beyond acting."""

import dataclasses
from typing import Self

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, PyTree

from jaxrl.agents.q_learning.model import QModel
from jaxrl.agents.q_learning.risk import Risk
from jaxrl.core.policy import Policy
from jaxrl_envs.support.precision import in_32_bits


class QPolicy(Policy):
    """The policy of `dqn`. Its `value` is that of its best action.

    Its `distribution` is greedy, but for a random legal action with probability `eval_epsilon`.

    Example:
        >>> agent = jaxrl.dqn(jaxrl.make_env("CartPole-v1"), jaxrl.DQNConfig(replay_size=64))
        >>> policy = agent.policy(agent.init(jax.random.key(0), 1000))
        >>> policy.action_values(jnp.zeros((3, 4))).shape
        (3, 2)
    """

    @in_32_bits
    def action_values(
        self,
        observation: PyTree[ArrayLike],
        memory: PyTree[Array] | None = None,
        *,
        start: Bool[ArrayLike, " B"] | None = None,
    ) -> Float[Array, "B A"]:
        """The value of each action, or -inf if it is illegal, from the arguments of `value`."""
        return self._model.action_values(self.weights, self.prepare(observation, memory, start)[1])

    @property
    def _model(self) -> QModel:
        return self.behavior.model


class IQNPolicy(QPolicy):
    """The policy of `iqn`, which knows the distribution of its returns.

    Example:
        >>> agent = jaxrl.iqn(jaxrl.make_env("CartPole-v1"), jaxrl.IQNConfig(replay_size=64))
        >>> policy = agent.policy(agent.init(jax.random.key(0), 1000)).with_risk("cvar:0.25")
        >>> policy.quantiles(jnp.zeros((1, 4)), policy.initial_memory(1), [0.1, 0.5, 0.9]).shape
        (1, 3, 2)
    """

    @in_32_bits
    def quantiles(
        self,
        observation: PyTree[ArrayLike],
        memory: PyTree[Array],
        taus: Float[ArrayLike, " K"],
        *,
        start: Bool[ArrayLike, " B"] | None = None,
    ) -> Float[Array, "B K A"]:
        """The quantiles of each action's return, at the levels `taus` in [0, 1].

        The other arguments are those of `act`. Illegal actions get NaN.
        """
        observation = self.prepare(observation, memory, start)[1]
        taus = jnp.ravel(jnp.asarray(taus, jnp.float32))
        return self._model.quantiles(self.weights, observation, taus)

    def with_risk(self, risk: str) -> Self:
        """These weights, acting by `"neutral"`, `"cvar:0.25"`, `"wang:-0.75"` or `"cpw:0.71"`."""
        model = dataclasses.replace(self._model, risk=Risk.parse(risk))
        return type(self)(self.weights, model.behavior())
