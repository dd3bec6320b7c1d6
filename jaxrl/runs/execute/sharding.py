"""Pytrees and functions laid out over a mesh, which may span hosts."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, PyTree

from jaxrl.runs import hosts


def place(tree: PyTree, mesh: Mesh, specs: PyTree[PartitionSpec]) -> PyTree[Array]:
    """`tree` on the devices. `specs` is a prefix of it."""
    if mesh.size == 1:
        return jax.device_put(tree, mesh.devices.item())

    def put(spec: PartitionSpec, x: Any) -> Array:
        # XLA returns empty arrays replicated, whatever it was asked for.
        sharding = NamedSharding(mesh, spec if x.size else PartitionSpec())
        if hosts.several() and getattr(x, "is_fully_addressable", True):
            # `device_put` would send all of `x` to every host, to check that they agree.
            return jax.make_array_from_callback(x.shape, sharding, x.__getitem__, x.dtype)
        return jax.device_put(x, sharding)

    return jax.tree.map(put, jax.tree.broadcast(specs, tree), tree)


def shard_map(function: Any, mesh: Mesh, in_specs: Any, out_specs: Any) -> Any:
    """`shard_map`, with stand-ins for empty arguments, on which jaxlib 0.11's compiler crashes."""

    def stand_in(x: Array) -> Array:
        return x if x.size else jnp.zeros([n or 1 for n in x.shape], x.dtype)

    def emptied(part: Array, x: Array) -> Array:
        return part if x.size else part[tuple(slice(None if n else 0) for n in x.shape)]

    def mapped(*arguments: PyTree) -> PyTree:
        return jax.shard_map(
            lambda *parts: function(*jax.tree.map(emptied, parts, arguments)),
            mesh=mesh,
            in_specs=in_specs,
            out_specs=out_specs,
            check_vma=False,
        )(*jax.tree.map(stand_in, arguments))

    return mapped
