"""Several discrete choices at once."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import distrax
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int

from jaxrl.primitives import checks
from jaxrl.primitives.random import draw


class Categoricals(distrax.Distribution):
    """Independent categorical distributions, which may differ in size.

    An event is a vector of D indices, each from 0 to below its component's size.

    Args:
        logits: D arrays [..., size], with the same leading axes. They must be finite: rule a
            choice out with a logit such as -1e9.

    Example:
        >>> from jaxrl.distributions import Categoricals
        >>> both = Categoricals([jnp.log(jnp.array([0.2, 0.8])), jnp.zeros(4)])
        >>> both.mode().tolist()
        [1, 0]
        >>> print(f"{both.prob(jnp.array([1, 3])):.2f}")
        0.20
    """

    def __init__(self, logits: Sequence[Float[ArrayLike, "... _"]]) -> None:
        self.logits = tuple(jnp.asarray(x) for x in logits)
        for x in self.logits:
            checks.floats("Categoricals", logits=x)
            checks.shape("Categoricals", (*self.batch_shape, None), logits=x)

    @property
    def event_shape(self) -> tuple[int, ...]:
        return (len(self.logits),)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.logits[0].shape[:-1]

    def mode(self) -> Int[Array, "... D"]:
        return jnp.stack([x.argmax(-1) for x in self.logits], axis=-1)

    def log_prob(self, value: Int[Array, "... D"]) -> Float[Array, "..."]:
        checks.shape("log_prob", (..., *self.event_shape), value=value)
        terms = [
            jnp.where(value[..., component, None] == indices, log_probs, 0).sum(-1)
            for component, logits in enumerate(self.logits)
            for indices, log_probs in _log_softmax_blocks(logits)
        ]
        return reduce(jnp.add, terms)

    def entropy(self) -> Float[Array, "..."]:
        terms = [
            (jnp.exp(log_probs) * log_probs).sum(-1)
            for logits in self.logits
            for _, log_probs in _log_softmax_blocks(logits)
        ]
        return -reduce(jnp.add, terms)

    def kl_divergence(self, other_dist: Any, **kwargs: Any) -> Any:
        if not isinstance(other_dist, Categoricals):
            return super().kl_divergence(other_dist, **kwargs)
        pairs = zip(self.logits, other_dist.logits, strict=True)
        return sum(distrax.Categorical(p).kl_divergence(distrax.Categorical(q)) for p, q in pairs)

    def _sample_n(self, key: Any, n: int) -> Int[Array, "n ... D"]:
        size = sum(x.shape[-1] for x in self.logits)
        return gumbel_max(self.logits, draw(jax.random.gumbel, key, (n, *self.batch_shape, size)))


def gumbel_max(logits: Sequence[Array], noise: Float[Array, "... A"]) -> Int[Array, "... D"]:
    """A choice for each of `logits`, from Gumbel `noise` for all of them end to end."""
    parts = split(noise, [x.shape[-1] for x in logits])
    return jnp.stack([(x + part).argmax(-1) for x, part in zip(logits, parts, strict=True)], -1)


def split(x: Array, sizes: Sequence[int]) -> list[Array]:
    return jnp.split(x, np.cumsum(sizes)[:-1], axis=-1)


def _log_softmax_blocks(logits: Array) -> list[tuple[ArrayLike, Array]]:
    """The log-softmax in pieces of the last axis, each with the indices that it covers.

    A reduction over a short last axis vectorises badly, so a few actions get a piece each.
    """
    indices = np.arange(logits.shape[-1])
    if len(indices) > 4:
        return [(indices, jax.nn.log_softmax(logits))]
    columns = jnp.split(logits, len(indices), axis=-1)
    top = jax.lax.stop_gradient(reduce(jnp.maximum, columns))
    log_total = jnp.log(reduce(jnp.add, [jnp.exp(x - top) for x in columns]))
    return [(i, x - top - log_total) for i, x in zip(indices, columns, strict=True)]
