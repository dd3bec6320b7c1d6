"""Collectives for data parallelism. With no axis name, each is the one-device case."""

import jax
from jaxtyping import Array, PyTree

from jaxrl_envs import UsageError

__all__ = ["index", "mean", "share", "size", "total"]


def size(axis_name: str | None) -> int:
    """The number of devices along `axis_name`.

    Example:
        >>> jaxrl.core.parallel.size(None)
        1
    """
    if axis_name is None:
        return 1
    try:
        return jax.lax.axis_size(axis_name)
    except NameError:
        raise UsageError(
            f"an agent built with axis_name={axis_name!r} must run under a pmap or shard_map "
            "with that axis"
        ) from None


def index(axis_name: str | None) -> Array | int:
    """This device's place along `axis_name`, a scalar.

    Example:
        >>> jax.vmap(lambda: jaxrl.core.parallel.index("i"), axis_name="i", axis_size=2)().tolist()
        [0, 1]
    """
    return 0 if axis_name is None else jax.lax.axis_index(axis_name)


def mean(tree: PyTree[Array], axis_name: str | None) -> PyTree[Array]:
    """The mean of each array in `tree` over the devices along `axis_name`, in its own shape.

    Example:
        >>> average = jax.vmap(lambda x: jaxrl.core.parallel.mean(x, "i"), axis_name="i")
        >>> average(jnp.array([1.0, 3.0])).tolist()
        [2.0, 2.0]
    """
    return tree if axis_name is None else jax.lax.pmean(tree, axis_name)


def total(tree: PyTree[Array], axis_name: str | None) -> PyTree[Array]:
    """The sum of each array in `tree` over the devices along `axis_name`, in its own shape.

    Example:
        >>> add = jax.vmap(lambda x: jaxrl.core.parallel.total(x, "i"), axis_name="i")
        >>> add(jnp.array([1.0, 3.0])).tolist()
        [4.0, 4.0]
    """
    return tree if axis_name is None else jax.lax.psum(tree, axis_name)


def largest(x: Array, axis_name: str | None) -> Array:
    return x if axis_name is None else jax.lax.pmax(x, axis_name)


def first(x: Array, axis_name: str | None) -> Array:
    """The first device's `x`, on every device."""
    return x if size(axis_name) == 1 else jax.lax.all_gather(x, axis_name)[0]


def part(x: Array, axis: int, axis_name: str | None) -> Array:
    """This device's equal part of `x` along `axis`."""
    length = x.shape[axis] // size(axis_name)
    return jax.lax.dynamic_slice_in_dim(x, index(axis_name) * length, length, axis)


def share(amount: int, name: str, axis_name: str | None) -> int:
    """One device's part of a size.

    Args:
        amount: for all devices together. It is refused unless it divides evenly.
        name: of its setting, for that message.
        axis_name: of the devices.

    Example:
        >>> jaxrl.core.parallel.share(256, "batch_size", None)
        256
    """
    devices = size(axis_name)
    if amount % devices:
        raise UsageError(f"{name} ({amount}) must be a multiple of the device count ({devices})")
    return amount // devices
