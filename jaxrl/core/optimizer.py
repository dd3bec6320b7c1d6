"""The optimiser that every agent uses."""

import optax
from jax.typing import ArrayLike


def clipped_adam(max_grad_norm: ArrayLike, epsilon: ArrayLike) -> optax.GradientTransformation:
    """Adam's direction for the clipped gradient. The caller applies the learning rate.

    As one vector, the gradient takes a few large kernels rather than several for each array.
    """
    return optax.flatten(
        optax.chain(optax.clip_by_global_norm(max_grad_norm), optax.scale_by_adam(eps=epsilon))
    )
