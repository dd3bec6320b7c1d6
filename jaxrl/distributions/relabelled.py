"""A distribution over flat samples, seen as one over the actions that they stand for."""

import dataclasses
import math
from typing import Any, Protocol

import distrax
import jax.numpy as jnp
from jaxtyping import Array, Float


class Labels(Protocol):
    """A one-to-one map that keeps probabilities as they are. It is static, so it has `==`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def to_action(self, sample: Array) -> Array: ...

    def to_sample(self, action: Array) -> Array:
        """The sample whose action is nearest."""
        ...


@dataclasses.dataclass(frozen=True)
class Reshape:
    """The `Labels` of actions that differ from samples only in their shape."""

    shape: tuple[int, ...]

    def to_action(self, sample: Array) -> Array:
        return sample.reshape(sample.shape[:-1] + self.shape)

    def to_sample(self, action: Array) -> Array:
        return action.reshape(*action.shape[: action.ndim - len(self.shape)], math.prod(self.shape))


class Relabelled(distrax.Distribution):
    """The distribution of `labels.to_action(sample)`. Any other value has probability 0."""

    def __init__(self, samples: Any, labels: Labels) -> None:
        self._samples, self._labels = samples, labels

    @property
    def event_shape(self) -> tuple[int, ...]:
        return self._labels.shape

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._samples.batch_shape

    def mode(self) -> Array:
        return self._labels.to_action(self._samples.mode())

    def log_prob(self, value: Array) -> Float[Array, "..."]:
        sample = self._labels.to_sample(value := jnp.asarray(value))
        nearest = self._labels.to_action(sample)
        slack = 1e-5 if jnp.issubdtype(nearest.dtype, jnp.floating) else 0
        found = Reshape(self.event_shape).to_sample(jnp.isclose(value, nearest, slack, slack))
        return jnp.where(found.all(-1), self._samples.log_prob(sample), -jnp.inf)

    def entropy(self) -> Float[Array, "..."]:
        return self._samples.entropy()

    def kl_divergence(self, other_dist: Any, **kwargs: Any) -> Any:
        if not isinstance(other_dist, Relabelled) or other_dist._labels != self._labels:
            return super().kl_divergence(other_dist, **kwargs)
        return self._samples.kl_divergence(other_dist._samples)

    def _sample_n(self, key: Any, n: int) -> Array:
        return self._labels.to_action(self._samples.sample(seed=key, sample_shape=n))

    def _sample_n_and_log_prob(self, key: Any, n: int) -> tuple[Array, Array]:
        sample, log_prob = self._samples.sample_and_log_prob(seed=key, sample_shape=n)
        return self._labels.to_action(sample), log_prob
