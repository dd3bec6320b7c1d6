"""Collectives for data parallelism. With no axis name, each is the one-device case."""

import jax
from jaxtyping import Array, PyTree

from jaxrl_envs import UsageError


def size(axis_name: str | None) -> int:
    """The number of devices."""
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
    """This device's place on the axis."""
    return 0 if axis_name is None else jax.lax.axis_index(axis_name)


def mean(tree: PyTree[Array], axis_name: str | None) -> PyTree[Array]:
    return tree if axis_name is None else jax.lax.pmean(tree, axis_name)


def total(tree: PyTree[Array], axis_name: str | None) -> PyTree[Array]:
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
    """One device's part of `amount`, which must divide evenly."""
    devices = size(axis_name)
    if amount % devices:
        raise UsageError(f"{name} ({amount}) must be a multiple of the device count ({devices})")
    return amount // devices
