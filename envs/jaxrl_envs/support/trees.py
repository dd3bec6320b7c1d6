"""Measures of pytrees that both packages need."""

import jax
from jaxtyping import PyTree


def size_of(tree: PyTree) -> int:
    """The bytes in a pytree of arrays or of their shapes."""
    return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(tree))
