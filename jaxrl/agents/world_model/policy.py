"""What a world model's policy offers beyond acting."""

import dataclasses
from functools import partial
from typing import Self

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, PyTree

from jaxrl.agents.world_model import imagination
from jaxrl.agents.world_model.imagination import Dream
from jaxrl.core.policy import Policy
from jaxrl_envs import UsageError, spaces
from jaxrl_envs.support.errors import positive_integer
from jaxrl_envs.support.precision import in_32_bits

HORIZON, CANDIDATES = 16, 8
"""How far and how widely a planner looks by default."""

MAX_IMAGINED = 4096
"""The most steps of a future, and the most candidates or samples."""


class WorldModelPolicy(Policy):
    """The policy of `world_model` and of `dream`, which can imagine and plan.

    Example:
        >>> policy = jaxrl.load("pretrained/world-model").policy
        >>> dream = policy.imagine(jnp.zeros((1, 8)), policy.initial_memory(1), steps=5)
        >>> dream.observations.shape
        (5, 1, 8)
        >>> now, key = (jnp.zeros((1, 8)), policy.initial_memory(1)), jax.random.key(0)
        >>> dreams = policy.imagine(*now, steps=5, key=key, samples=32)
        >>> dreams.observations.shape, dreams.spread.shape
        ((32, 5, 1, 8), (5, 1, 8))
    """

    @in_32_bits
    def imagine(
        self,
        observation: PyTree[ArrayLike],
        memory: PyTree[Array],
        steps: int,
        *,
        start: Bool[ArrayLike, " B"] | None = None,
        actions: ArrayLike | None = None,
        key: Array | None = None,
        samples: int | None = None,
    ) -> Dream:
        """What it expects in the next `steps`, from the arguments of `act`.

        It takes the given `actions` [steps, B, ...], or else its own: greedy without a `key`. An
        imagined step lasts as long as an action does. The result has `actions`, `observations`,
        `rewards`, `survival` and `values`, each leading with [steps, B].

        Each state is the likeliest one. With `samples` and a `key`, it draws so many futures from
        the model's distributions, and the actor's unless `actions` are given. Arrays then lead with
        [samples, steps, B], and the result's `spread` [steps, B, ...] is the standard deviation of
        their observations.
        """
        steps = positive_integer(steps, "steps", MAX_IMAGINED)
        _, observation, memory, start = self.prepare(observation, memory, start)
        if actions is not None:
            like = spaces.zeros(self.behavior.action_space, steps, len(start))
            if (actions := jnp.asarray(actions, like.dtype)).shape != like.shape:
                raise UsageError(f"actions must have shape {like.shape}, not {actions.shape}")
        model, weights = self.behavior.model, self.weights
        memory, reading = model.attend(weights, observation, memory, start)
        now = imagination.Moment(memory, reading, observation)
        future = partial(imagination.imagine, model, weights, now, steps, actions)
        if samples is None:
            return future(key)
        if key is None:
            raise UsageError("imagine needs a key to draw samples")
        samples = positive_integer(samples, "samples", MAX_IMAGINED)
        return jax.vmap(future)(*jax.random.split(key, (2, samples)))

    def with_planning(self, horizon: int = HORIZON, candidates: int = CANDIDATES) -> Self:
        """The same weights, imagining `candidates` futures of `horizon` steps before each action.

        Its `distribution` is still the actor's, from which the candidates come.
        """
        horizon = positive_integer(horizon, "horizon", MAX_IMAGINED)
        candidates = positive_integer(candidates, "candidates", MAX_IMAGINED)
        planning = dataclasses.replace(
            self.behavior,
            act=partial(imagination.plan, self.behavior.model, horizon, candidates),
            recipe=(self.behavior.recipe, horizon, candidates),
            evaluation_needs_key=True,
        )
        return type(self)(self.weights, planning)
