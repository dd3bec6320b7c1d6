"""From a network's outputs to the actions of each kind of space."""

import abc
import dataclasses
import math
from typing import Any

import distrax
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Key

from jaxrl.distributions.categorical import Categoricals, gumbel_max, split
from jaxrl.distributions.gaussian import (
    POINT,
    Gaussian,
    PreSquashGaussian,
    SquashedGaussian,
    reparameterize,
)
from jaxrl.distributions.relabelled import Relabelled, Reshape
from jaxrl.primitives import checks
from jaxrl.primitives.random import draw
from jaxrl_envs import UsageError, spaces

Distribution = Categoricals | Gaussian
"""One over samples."""

_ILLEGAL = -1e9
"""The logit of a masked action. It is finite, so that 0 * log(0) cannot give NaN."""

_UNBOUNDED = 1e6
"""Box bounds beyond this are read as "no bound" rather than as the actions' scale."""


class ActionModel(abc.ABC):
    """How a network's outputs choose the actions of one space. `action_model` makes it.

    A *sample* is a flat vector of D indices, or of D floats in units where a box's bounds lie at
    -1 and 1, so that one set of hyperparameters suits boxes of any size. Noise is drawn apart
    from the distribution, so that a rollout can draw all of it before its step loop.

    Example:
        >>> from gymnasium.spaces import Box
        >>> actions = jaxrl.distributions.action_model(Box(0.0, 10.0, (2,)))
        >>> policy = actions.distribution((jnp.array([0.0, 3.0]), jnp.zeros(2)))
        >>> sample = actions.sample(policy, actions.noise(jax.random.key(0)))
        >>> policy.log_prob(sample).shape
        ()
        >>> actions.to_action(policy.mode()).tolist()
        [5.0, 10.0]
        >>> actions.over_actions(policy).stddev().tolist()
        [5.0, 5.0]
    """

    @property
    @abc.abstractmethod
    def num_outputs(self) -> int:
        """A: the number of logits, or of means, that the network must give."""

    @property
    def num_features(self) -> int:
        """F: the length of what `encode` gives."""
        return self.num_outputs

    @property
    def gaussian(self) -> bool:
        """Whether the outputs are means and log standard deviations, rather than logits."""
        return False

    @abc.abstractmethod
    def distribution(self, outputs: Any, mask: Bool[Array, "... A"] | None = None) -> Any:
        """The distribution over samples.

        Args:
            outputs: logits [..., A], or a pair of means and log standard deviations [..., A].
            mask: for logits, [..., A], true where a choice is legal.

        Returns:
            `Categoricals` or a `Gaussian`. Where actions are squashed, its samples are from before
            the tanh, and its `log_prob` and `entropy` are those of after.
        """

    @abc.abstractmethod
    def noise(self, key: Key[Array, ""], *batch: int) -> Float[Array, "... A"]:
        """Gumbel or standard normal noise [*batch, A], for `sample`."""

    @abc.abstractmethod
    def sample(self, distribution: Any, noise: Float[Array, "... A"]) -> Array:
        """The samples [..., D] that `noise` [..., A] picks. Zero noise gives the mode."""

    @abc.abstractmethod
    def to_action(self, sample: Array) -> Array:
        """What the environment takes for a `sample` [..., D]: in its shape, units and bounds."""

    @abc.abstractmethod
    def over_actions(self, distribution: Any) -> distrax.Distribution:
        """The same distribution over the environment's own actions, in their shape and units.

        Args:
            distribution: one over samples, from the method `distribution`.

        Returns:
            A distrax distribution: a plain `distrax.Categorical` for a Discrete space that starts
            at 0. The Gaussian of a box is not clipped, so it may reach beyond the bounds.
        """

    @abc.abstractmethod
    def encode(self, action: Array) -> Float[Array, "... F"]:
        """The environment's `action` as an input to a network: one-hot, or in a sample's units."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._key() == ActionModel._key(other)

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self: Any) -> tuple[Any, ...]:
        fields = map(np.asarray, jax.tree.leaves(dataclasses.astuple(self)))
        return tuple((x.shape, x.tobytes()) for x in fields)


@dataclasses.dataclass(frozen=True, eq=False)
class DiscreteActions(ActionModel):
    """Discrete, MultiDiscrete or MultiBinary actions."""

    sizes: tuple[int, ...]
    start: np.ndarray
    """The action that index 0 stands for, in the action's shape."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.start.shape

    @property
    def num_outputs(self) -> int:
        return sum(self.sizes)

    def distribution(self, outputs: Array, mask: Array | None = None) -> Categoricals:
        checks.shape("distribution", (..., self.num_outputs), logits=outputs)
        if mask is not None:
            checks.shape("distribution", (..., self.num_outputs), mask=mask)
            outputs = jnp.where(mask, outputs, _ILLEGAL)
        return Categoricals(split(outputs, self.sizes))

    def noise(self, key: Key[Array, ""], *batch: int) -> Float[Array, "... A"]:
        return draw(jax.random.gumbel, key, (*batch, self.num_outputs))

    def sample(self, distribution: Categoricals, noise: Array) -> Int[Array, "... D"]:
        checks.shape("sample", (..., self.num_outputs), noise=noise)
        return gumbel_max(distribution.logits, noise)

    def to_action(self, sample: Int[Array, "... D"]) -> Array:
        checks.shape("to_action", (..., len(self.sizes)), sample=sample)
        return Reshape(self.shape).to_action(sample) + self.start

    def to_sample(self, action: Array) -> Int[Array, "... D"]:
        return jnp.clip(self._indices(action), 0, np.array(self.sizes) - 1).astype(jnp.int32)

    def over_actions(self, distribution: Categoricals) -> distrax.Distribution:
        if type(self) is DiscreteActions and not self.shape and not self.start:
            return distrax.Categorical(distribution.logits[0], dtype=jnp.int32)
        return Relabelled(distribution, self)

    def encode(self, action: Array) -> Float[Array, "... F"]:
        indices = self._indices(action)
        parts = [jax.nn.one_hot(indices[..., i], size) for i, size in enumerate(self.sizes)]
        return jnp.concatenate(parts, axis=-1)

    def _indices(self, action: Array) -> Array:
        checks.shape("this space", (..., *self.shape), actions=action)
        return Reshape(self.shape).to_sample(action - self.start)


@dataclasses.dataclass(frozen=True, eq=False)
class BoxActions(ActionModel):
    """Box actions. Samples are squashed or clipped only on their way to the environment."""

    low: np.ndarray
    high: np.ndarray
    squash: bool

    @property
    def num_outputs(self) -> int:
        return self.low.size

    @property
    def gaussian(self) -> bool:
        return True

    def distribution(self, outputs: tuple[Array, Array], mask: Array | None = None) -> Gaussian:
        if not isinstance(outputs, tuple | list) or mask is not None:
            raise UsageError("the distribution of a Box takes a pair (mean, log_std), and no mask")
        checks.shape("distribution", (..., self.num_outputs), mean=outputs[0])
        return (PreSquashGaussian if self.squash else Gaussian)(*outputs)

    def noise(self, key: Key[Array, ""], *batch: int) -> Float[Array, "... D"]:
        return draw(jax.random.normal, key, (*batch, self.num_outputs))

    def sample(self, distribution: Gaussian, noise: Array) -> Float[Array, "... D"]:
        checks.shape("sample", (..., self.num_outputs), noise=noise)
        return reparameterize(distribution, noise)

    def to_action(self, sample: Float[Array, "... D"]) -> Array:
        return jnp.clip(self.unclipped(sample), self.low, self.high)

    def unclipped(self, sample: Float[Array, "... D"]) -> Array:
        checks.shape("to_action", (..., self.num_outputs), sample=sample)
        centre, half = self._frame()
        unit = jnp.tanh(sample) if self.squash else sample
        return Reshape(half.shape).to_action(unit) * half + centre

    def over_actions(self, distribution: Gaussian) -> distrax.Distribution:
        mean, log_std, labels = distribution.loc, distribution.log_std, Reshape(self.low.shape)
        if self.squash:
            flat = SquashedGaussian(mean, log_std, self.low.ravel(), self.high.ravel())
            return flat if self.low.ndim == 1 else Relabelled(flat, labels)
        std = labels.to_action(jnp.exp(log_std)) * np.maximum(self._frame()[1], POINT)
        return distrax.Independent(distrax.Normal(self.unclipped(mean), std), self.low.ndim)

    def encode(self, action: Array) -> Float[Array, "... F"]:
        checks.shape("this space", (..., *self.low.shape), actions=action)
        centre, half = self._frame()
        return Reshape(half.shape).to_sample((action - centre) / np.where(half > 0, half, 1))

    def _frame(self) -> tuple[np.ndarray, np.ndarray]:
        bounded = _is_bounded(self.low, self.high)
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        return np.clip((low + high) / 2, self.low, self.high), (high - low) / 2


@dataclasses.dataclass(frozen=True, eq=False)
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

    def _indices(self, action: Array) -> Array:
        unit = self.encode(action)
        unit = jnp.arctanh(unit.clip(-1, 1)) if self.box.squash else unit
        return jnp.round((unit + 1) * (self.sizes[0] - 1) / 2)


def sample_of(actions: ActionModel, distribution: Any, key: Array | None, size: int) -> Array:
    """A batch of `size` samples, or of modes if there is no `key`."""
    if key is None:
        return distribution.mode()
    return actions.sample(distribution, actions.noise(key, size))


def action_model(
    action_space: spaces.Space,
    observation_space: spaces.Space | None = None,
    squash: bool = False,
    levels: int = 0,
) -> ActionModel:
    """The `ActionModel` of a space.

    Args:
        action_space: Discrete, MultiDiscrete, MultiBinary or a Box of floats.
        observation_space: if it holds an `action_mask`, that is checked against the actions.
        squash: bring a Box's samples within its bounds by tanh, rather than by clipping.
        levels: choose each entry of a Box among so many even levels. 0 is a Gaussian.

    Returns:
        The model. A space or a mask that it cannot serve is a `UsageError`.

    Example:
        >>> from gymnasium.spaces import MultiDiscrete
        >>> actions = jaxrl.distributions.action_model(MultiDiscrete([2, 3], start=[10, 20]))
        >>> actions.num_outputs
        5
        >>> policy = actions.distribution(jnp.array([0.0, 1.0, 0.0, 0.0, 1.0]))
        >>> actions.over_actions(policy).mode().tolist()
        [11, 22]
    """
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
