"""Action distributions whose noise is drawn apart from their parameters.

A rollout can then draw all its noise before the step loop. A *sample* is a flat vector of
indices or of unbounded floats; `ActionModel.to_action` turns it into what the environment takes.
"""

import dataclasses
import math
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, Key

from jaxrl.primitives.random import draw
from jaxrl_envs import UsageError, spaces

_ILLEGAL = -1e9
"""The logit of a masked action. It is finite, so that 0 * log(0) cannot give NaN."""

_UNBOUNDED = 1e6
"""Box bounds beyond this are read as "no bound" rather than as the actions' scale."""


class Categoricals(NamedTuple):
    """Independent categorical distributions, one for each component of the action."""

    logits: tuple[Float[Array, "... _"], ...]

    def sample(self, noise: Float[Array, "... A"]) -> Int[Array, "... D"]:
        """The Gumbel-max trick; zero `noise` gives the mode."""
        parts = _split(noise, [logits.shape[-1] for logits in self.logits])
        choices = [(x + part).argmax(-1) for x, part in zip(self.logits, parts, strict=True)]
        return jnp.stack(choices, axis=-1)

    def log_prob(self, sample: Int[Array, "... D"]) -> Float[Array, "..."]:
        terms = [
            jnp.where(sample[..., component, None] == indices, log_probs, 0).sum(-1)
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


class Gaussian(NamedTuple):
    """A diagonal Gaussian."""

    mean: Float[Array, "... D"]
    log_std: Float[Array, "... D"]

    def sample(self, noise: Float[Array, "... D"]) -> Float[Array, "... D"]:
        return self.mean + jnp.exp(self.log_std) * noise

    def log_prob(self, sample: Float[Array, "... D"]) -> Float[Array, "..."]:
        z = (sample - self.mean) * jnp.exp(-self.log_std)
        return -(0.5 * z**2 + self.log_std + 0.5 * math.log(2 * math.pi)).sum(-1)

    def entropy(self) -> Float[Array, "..."]:
        return (self.log_std + 0.5 * math.log(2 * math.pi * math.e)).sum(-1)


class SquashedGaussian(NamedTuple):
    """The distribution of tanh(u) for Gaussian u. Samples stay u: tanh saturates in float32."""

    base: Gaussian

    def sample(self, noise: Float[Array, "... D"]) -> Float[Array, "... D"]:
        return self.base.sample(noise)

    def log_prob(self, sample: Float[Array, "... D"]) -> Float[Array, "..."]:
        return self.base.log_prob(sample) - _log_tanh_slope(sample).sum(-1)

    def entropy(self) -> Float[Array, "..."]:
        """By Gauss-Hermite quadrature, as there is no closed form."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(12)
        points = self.base.mean[..., None] + jnp.exp(self.base.log_std)[..., None] * nodes
        squeeze = (_log_tanh_slope(points) * (weights / weights.sum())).sum((-2, -1))
        return self.base.entropy() + squeeze


Distribution = Categoricals | Gaussian | SquashedGaussian


@dataclasses.dataclass(frozen=True)
class DiscreteActions:
    """How a network's outputs choose Discrete, MultiDiscrete or MultiBinary actions."""

    sizes: tuple[int, ...]
    start: np.ndarray
    """The action that index 0 stands for, in the action's shape."""

    @property
    def num_outputs(self) -> int:
        return sum(self.sizes)

    @property
    def num_features(self) -> int:
        return self.num_outputs

    def distribution(self, logits: Array, mask: Bool[Array, "... A"] | None) -> Categoricals:
        if mask is not None:
            logits = jnp.where(mask, logits, _ILLEGAL)
        return Categoricals(tuple(_split(logits, self.sizes)))

    def noise(self, key: Key[Array, ""], *batch: int) -> Float[Array, "... A"]:
        return draw(jax.random.gumbel, key, (*batch, self.num_outputs))

    def to_action(self, sample: Int[Array, "... D"]) -> Array:
        return sample.reshape(sample.shape[:-1] + self.start.shape) + self.start

    def encode(self, action: Array) -> Float[Array, "... F"]:
        """The environment's `action` as an input to a network: one-hot vectors, end to end."""
        indices = _flat(action - self.start, self.start.ndim)
        parts = [jax.nn.one_hot(indices[..., i], size) for i, size in enumerate(self.sizes)]
        return jnp.concatenate(parts, axis=-1)


@dataclasses.dataclass(frozen=True)
class BoxActions:
    """How a network's outputs choose Box actions.

    Samples are in units where the bounds lie at -1 and 1, so that one set of hyperparameters
    suits boxes of any size. They are squashed or clipped only on their way to the environment.
    """

    low: np.ndarray
    high: np.ndarray
    squash: bool

    @property
    def num_outputs(self) -> int:
        return self.low.size

    @property
    def num_features(self) -> int:
        return self.num_outputs

    def distribution(self, outputs: tuple[Array, Array], mask: None) -> Distribution:
        gaussian = Gaussian(*outputs)
        return SquashedGaussian(gaussian) if self.squash else gaussian

    def noise(self, key: Key[Array, ""], *batch: int) -> Float[Array, "... D"]:
        return draw(jax.random.normal, key, (*batch, self.num_outputs))

    def to_action(self, sample: Float[Array, "... D"]) -> Array:
        return jnp.clip(self.unclipped(sample), self.low, self.high)

    def unclipped(self, sample: Float[Array, "... D"]) -> Array:
        centre, half = self._frame()
        unit = jnp.tanh(sample) if self.squash else sample
        return unit.reshape(sample.shape[:-1] + half.shape) * half + centre

    def encode(self, action: Array) -> Float[Array, "... F"]:
        """The environment's `action` as an input to a network: flat, in half-widths of the box."""
        centre, half = self._frame()
        return _flat((action - centre) / np.where(half > 0, half, 1), half.ndim)

    def _frame(self) -> tuple[np.ndarray, np.ndarray]:
        bounded = _is_bounded(self.low, self.high)
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        return np.clip((low + high) / 2, self.low, self.high), (high - low) / 2


@dataclasses.dataclass(frozen=True)
class LevelActions(DiscreteActions):
    """Box actions, each chosen among evenly spaced levels from one bound to the other."""

    box: BoxActions

    @property
    def num_features(self) -> int:
        return self.box.num_features

    def to_action(self, sample: Int[Array, "... D"]) -> Array:
        return self.box.to_action(2 * sample / (self.sizes[0] - 1) - 1)

    def encode(self, action: Array) -> Float[Array, "... F"]:
        return self.box.encode(action)


ActionModel = DiscreteActions | BoxActions


def sample_of(
    actions: ActionModel, distribution: Distribution, key: Array | None, size: int
) -> Array:
    """A batch of `size` samples, or of modes if there is no `key`."""
    noise = jnp.zeros((size, actions.num_outputs)) if key is None else actions.noise(key, size)
    return distribution.sample(noise)


def action_model(
    action_space: spaces.Space,
    observation_space: spaces.Space,
    squash: bool = False,
    levels: int = 0,
) -> ActionModel:
    """The model for `action_space`. Refuses a space, or a mask, that it cannot serve."""
    space, name = action_space, spaces.describe(action_space, bounds=True)
    if isinstance(space, spaces.Discrete):
        model = DiscreteActions((int(space.n),), np.asarray(space.start, np.int32))
    elif isinstance(space, spaces.MultiDiscrete):
        model = DiscreteActions(tuple(map(int, space.nvec.flat)), space.start.astype(np.int32))
    elif isinstance(space, spaces.MultiBinary):
        model = DiscreteActions((2,) * math.prod(space.shape), np.zeros(space.shape, np.int32))
    elif isinstance(space, spaces.Box) and np.issubdtype(space.low.dtype, np.floating):
        if (squash or levels) and not _is_bounded(space.low, space.high).all():
            setting = "squash_actions" if squash else "action_levels"
            raise UsageError(f"{setting} needs bounded actions, not {name}")
        model = BoxActions(space.low.astype(np.float32), space.high.astype(np.float32), squash)
        if levels:
            model = LevelActions((levels,) * space.low.size, np.zeros(space.shape, np.int32), model)
    else:
        raise UsageError(
            f"the action space {name} is not supported; "
            "use Discrete, MultiDiscrete, MultiBinary or a Box of floats"
        )
    if isinstance(observation_space, spaces.Dict):
        mask = observation_space.spaces.get(spaces.ACTION_MASK)
        if mask is not None and isinstance(model, BoxActions):
            raise UsageError(f"an action_mask needs discrete actions, not {name}")
        if mask is not None and mask.shape != (model.num_outputs,):
            raise UsageError(
                f"the action_mask of {name} must have shape ({model.num_outputs},), "
                f"not {mask.shape}"
            )
    return model


def _is_bounded(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.maximum(abs(low), abs(high)) <= _UNBOUNDED


def _flat(x: Array, axes: int) -> Array:
    """With its last `axes` as one."""
    return x.reshape(*x.shape[: x.ndim - axes], math.prod(x.shape[x.ndim - axes :]))


def _split(x: Array, sizes: list[int] | tuple[int, ...]) -> list[Array]:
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


def _log_tanh_slope(u: Array) -> Array:
    """log(1 - tanh(u)**2), without cancellation."""
    return 2 * (math.log(2) - u - jax.nn.softplus(-2 * u))
