"""Sum trees: drawing from, and changing, a million weights in a few steps."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

_WIDTH = 32
"""Children of a node. They are read as one vector, so a wide, shallow tree is the fast kind."""


class SumTrees(NamedTuple):
    """N trees side by side, drawn from as one. Apart, they can be split over any devices."""

    levels: tuple[Float[Array, "N parents children"], ...]
    """From the leaves up. Each parent's children sum to an entry of the next level."""

    @classmethod
    def zeros(cls, count: int, leaves: int) -> "SumTrees":
        levels = []
        while leaves > 1 or not levels:
            width = min(leaves, _WIDTH)
            leaves = -(-leaves // width)
            levels.append(jnp.zeros((count, leaves, width), jnp.float32))
        return cls(tuple(levels))

    @property
    def totals(self) -> Float[Array, " N"]:
        return self.levels[-1].sum((1, 2))

    def get(self, tree: Int[Array, " B"], leaf: Int[Array, " B"]) -> Float[Array, " B"]:
        return self.levels[0][tree, *jnp.divmod(leaf, self.levels[0].shape[-1])]

    def set(
        self, tree: Int[Array, " B"], leaf: Int[Array, " B"], weight: Float[Array, " B"]
    ) -> "SumTrees":
        """Sets leaves. One that is named twice gets the larger weight; a `tree` of N is ignored.

        Parents are summed afresh from their children, so rounding errors never build up.
        """
        levels, node = [], leaf
        for level in self.levels:
            node, child = jnp.divmod(node, level.shape[-1])
            entry = tree, node, child
            level = level.at[entry].set(weight, mode="drop")
            if not levels:
                level = level.at[entry].max(weight, mode="drop")
            levels.append(level)
            weight = level[tree, node].sum(-1)
        return SumTrees(tuple(levels))

    def find(self, fractions: Float[Array, " B"]) -> tuple[Int[Array, " B"], Int[Array, " B"]]:
        """The `(tree, leaf)` at each fraction of the total. Its weight is 0 only if all are."""
        totals = self.totals
        tree, mass = _descend(totals[None], fractions * totals.sum())
        node = jnp.zeros_like(tree)
        for level in reversed(self.levels):
            child, mass = _descend(level[tree, node], mass)
            node = node * level.shape[-1] + child
        return tree, node


def _descend(children: Float[Array, "#B W"], mass: Float[Array, " B"]) -> tuple[Array, Array]:
    """The last child with any weight that starts at or before `mass`, and the mass left in it."""
    starts = jnp.cumsum(jnp.pad(children[:, :-1], ((0, 0), (1, 0))), axis=1)
    reached = (children > 0) & (starts <= mass[:, None])
    child = jnp.where(reached, jnp.arange(children.shape[1]), 0).max(1)
    return child, mass - jnp.where(reached, starts, 0).max(1)
