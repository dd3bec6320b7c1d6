"""The built-in agents' gradient step: by their settings, or by an optimiser of the user's."""

import dataclasses
from typing import Any

import optax
from jax.flatten_util import ravel_pytree
from jax.typing import ArrayLike
from jaxtyping import Array, Float, PyTree

from jaxrl_envs import UsageError


@dataclasses.dataclass(frozen=True)
class Optimizer:
    """Adam on the clipped gradient at the caller's rate, unless there is a `custom` one."""

    max_grad_norm: ArrayLike
    epsilon: ArrayLike
    custom: optax.GradientTransformation | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.custom, optax.GradientTransformation | None):
            raise UsageError(
                "optimizer must be an optax.GradientTransformation, such as optax.adam(3e-4), "
                f"not a {type(self.custom).__name__}"
            )

    def init(self, params: PyTree[Array]) -> optax.OptState:
        return (self.custom or self._direction).init(params)

    def step(
        self, params: PyTree[Array], grads: PyTree[Array], state: optax.OptState, rate: Any
    ) -> tuple[PyTree[Array], optax.OptState]:
        if self.custom:
            updates, state = self.custom.update(grads, state, params)
            return optax.apply_updates(params, updates), state
        direction, state = self._direction.update(grads, state)
        return optax.tree.add_scale(params, -rate, direction), state

    def metrics(self, grad_norm: Array, rate: Array) -> dict[str, Array]:
        """A custom optimiser keeps its rate to itself."""
        return {"grad_norm": grad_norm} | ({} if self.custom else {"learning_rate": rate})

    @property
    def _direction(self) -> optax.GradientTransformation:
        """As one vector, the gradient takes a few large kernels and not several for each array."""
        clip = optax.clip_by_global_norm(self.max_grad_norm)
        return optax.flatten(optax.chain(clip, optax.scale_by_adam(eps=self.epsilon)))


def norm(grads: PyTree[Array]) -> Float[Array, ""]:
    return optax.tree.norm(ravel_pytree(grads)[0])
