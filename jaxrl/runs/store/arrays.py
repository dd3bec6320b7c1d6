"""Pytrees as flat, named NumPy arrays: the form in which they are saved."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree

from jaxrl_envs import UsageError

Arrays = dict[str, np.ndarray]


def flatten(tree: PyTree, copy: bool = True) -> Arrays:
    """The leaves on the host, named by their paths. Orbax cannot hold empty arrays.

    Without `copy` they may be views, which keep their buffers from being donated while they live.
    An array that is split among hosts stays where it is.
    """

    def fetch(leaf: Any) -> Any:
        leaf = jax.random.key_data(leaf) if _is_key(leaf) else leaf
        return leaf if is_split(leaf) else np.array(leaf, copy=copy or None)

    return {
        name_of(path): fetch(leaf) for path, leaf in jax.tree.leaves_with_path(tree) if leaf.size
    }


def is_split(x: Any) -> bool:
    """Whether parts of `x` exist only on other hosts."""
    return isinstance(x, jax.Array) and not (x.is_fully_addressable or x.is_fully_replicated)


def unflatten(template: PyTree, arrays: Arrays) -> PyTree:
    """Fills the structure of `template`. Refuses arrays of other names, shapes or dtypes."""
    unused = set(arrays)

    def fill(path: Any, like: jax.ShapeDtypeStruct) -> Any:
        if not like.size:
            return np.zeros(like.shape, like.dtype)
        name = name_of(path)
        needed = jax.eval_shape(jax.random.key_data, like) if _is_key(like) else like
        if name not in arrays:
            raise UsageError(f"{name} is needed but was not saved")
        if (arrays[name].shape, arrays[name].dtype) != (needed.shape, needed.dtype):
            raise UsageError(
                f"{name} was saved as {arrays[name].dtype}{arrays[name].shape}, "
                f"not {needed.dtype}{needed.shape}"
            )
        unused.remove(name)
        if _is_key(like):
            return jax.random.wrap_key_data(jnp.asarray(arrays[name]), dtype=like.dtype)
        return arrays[name]

    tree = jax.tree.map_with_path(fill, template)
    if unused:
        raise UsageError(f"{min(unused)} was saved but has no place")
    return tree


def name_of(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
