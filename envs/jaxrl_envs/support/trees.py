"""Measures of pytrees that both packages need."""

import jax
import numpy as np
from jaxtyping import PyTree


def size_of(tree: PyTree) -> int:
    """The bytes in a pytree of arrays or of their shapes."""
    return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(tree))


def same(a: PyTree, b: PyTree) -> bool:
    """Whether two trees of arrays hold the same bytes."""
    ours, theirs = ([np.asarray(x).tobytes() for x in jax.tree.leaves(tree)] for tree in (a, b))
    return ours == theirs
