"""What the built-in agents do with the arguments that change them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Key, PyTree

from jaxrl.core.collecting import Trajectory
from jaxrl.core.metrics import Metrics
from jaxrl_envs import UsageError

Module = Any
"""Of Linen or of NNX, which would be slow to import for its name alone."""

LossFunction = Callable[[Any], ArrayLike | tuple[ArrayLike, Metrics]]
"""`minibatch -> loss`, or `(loss, metrics)`. Each is a scalar, or has a value for each step."""

LossArgument = LossFunction | Sequence[LossFunction] | None


class Bonus(NamedTuple):
    """A reward bonus that learns, or counts, as it goes.

    Its state is a part of the learner: it is saved, and must be the same on every device. A bonus
    with no state is just a function, `trajectory -> [T, N]`. Agents learn from the sum of reward
    and bonus, and report the environment's own returns.

    Args:
        init: `(key, observation) -> state`, given a blank observation of shape [1, ...].
        update: `(state, trajectory, key) -> (bonus [T, N], state)`. It is called for each rollout,
            or by DQN and IQN for each step, before that goes into the replay.

    Example:
        A bonus for moving fast, which fades:

        >>> def update(calls, trajectory, key):
        ...     return abs(trajectory.observation[..., 1]) / (1 + calls), calls + 1
        >>> fading = jaxrl.core.Bonus(lambda key, observation: jnp.int32(0), update)
        >>> agent = jaxrl.ppo(jaxrl.make_env("MountainCar-v0"), bonus=fading)
        >>> "bonus" in jax.eval_shape(lambda k: agent.step(agent.init(k, 1)), jax.random.key(0))[1]
        True
    """

    init: Callable[[Key[Array, ""], PyTree[Array]], PyTree[Array]]
    update: Callable[[Any, Trajectory, Key[Array, ""]], tuple[Float[Array, "T N"], PyTree[Array]]]


BonusArgument = Bonus | Callable[[Trajectory], Float[Array, "T N"]] | None


def as_bonus(bonus: BonusArgument) -> Bonus | None:
    """A `Bonus` whose results are checked."""
    if bonus is None:
        return None
    if not isinstance(bonus, Bonus):
        function = _callable(bonus, "bonus")
        bonus = Bonus(lambda key, x: None, lambda state, steps, key: (function(steps), state))

    def update(state: PyTree, trajectory: Trajectory, key: Array) -> tuple[Array, PyTree]:
        reward, state = bonus.update(state, trajectory, key)
        reward = _fitted(reward, trajectory.start.shape, "bonus")
        return jnp.where(trajectory.timestep.diverged, 0, reward), state

    return Bonus(bonus.init, update)


def as_losses(extra_loss: LossArgument) -> tuple[LossFunction, ...]:
    given = extra_loss if isinstance(extra_loss, Sequence) else [extra_loss]
    return tuple(_callable(x, "extra_loss") for x in given if x is not None)


def add_loss(terms: Metrics, result: ArrayLike | tuple[ArrayLike, Metrics]) -> Metrics:
    """`terms` with what a `LossFunction` returned. A loss with no metrics is logged itself."""
    shape = terms["loss"].shape
    loss, metrics = result if isinstance(result, tuple) else (result, None)
    loss = _fitted(loss, shape, "extra_loss")
    if metrics is None:
        metrics = {"extra_loss": terms.get("extra_loss", 0) + loss}
    metrics = {name: _fitted(x, shape, f"the metric {name}") for name, x in metrics.items()}
    return terms | metrics | {"loss": terms["loss"] + loss}


def _callable(x: Any, name: str) -> Any:
    if not callable(x):
        raise UsageError(f"{name} must be a function, not a {type(x).__name__}")
    return x


def _fitted(x: Any, shape: tuple[int, ...], name: str) -> Array:
    """Other shapes might broadcast, and silently pair each step with every other."""
    found = () if isinstance(x, int | float) else getattr(x, "shape", f"a {type(x).__name__}")
    if found not in ((), shape):
        raise UsageError(f"{name} must be a scalar or have the shape {shape}, not {found}")
    return jnp.broadcast_to(jnp.asarray(x, jnp.float32), shape)
