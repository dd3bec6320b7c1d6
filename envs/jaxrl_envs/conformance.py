"""Whether observations are what their space declares. The rules take NumPy or JAX arrays."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, PyTree

from jaxrl_envs import spaces
from jaxrl_envs.episodes import LIMIT
from jaxrl_envs.findings import Finding

MEASURE = "outside_space"
"""On the device, the measure that is 1 at a step with such a fault."""

_EXACT = 2**24
"""Beyond this, float32 skips whole numbers."""

_SLACK = 1e-6
"""Of a bound, for its rounding."""


def findings(space: spaces.Space, raw: PyTree, bounds: bool) -> Iterator[Finding]:
    """The faults of a batch of `raw` observations. A Box's range counts only if `bounds`."""
    for path, (part, x) in _parts(space, raw):
        for kind, wrong, consequence in _rules(part, x, bounds):
            if wrong.any():
                value, shown = x[wrong][0].item(), spaces.describe(part, bounds=True)
                text = f"observation{path} holds {value!r}, which {kind} {shown:.200}"
                yield Finding(f"observation{path} {kind}", f"{text}{consequence}", serious=True)


def any_fault(space: spaces.Space, raw: PyTree, bounds: bool) -> Bool[Array, ""] | None:
    """`findings` as one traced flag, or None if there can be none."""
    rules = (rule for _, (s, x) in _parts(space, raw) for rule in _rules(s, jnp.asarray(x), bounds))
    flags = [wrong.any() for _, wrong, _ in rules]
    return jnp.stack(flags).any() if flags else None


def _parts(space: spaces.Space, raw: PyTree) -> Iterator[tuple[str, Any]]:
    pairs = spaces.map_space(lambda *pair: lambda: pair, space, raw)
    return ((jax.tree_util.keystr(path), pair()) for path, pair in jax.tree.leaves_with_path(pairs))


def _rules(space: spaces.ArraySpace, x: Any, bounds: bool) -> Iterator[tuple[str, Any, str]]:
    """What may be wrong, where it is, and what comes of it. Blow-ups are dealt with elsewhere."""
    dtype = spaces.dtype_of(space)
    if jnp.issubdtype(dtype, jnp.floating):
        if x.dtype.itemsize > dtype.itemsize:
            large = (abs(x) > (_EXACT if dtype.itemsize == 4 else _EXACT >> 13)) & (abs(x) < LIMIT)
            advice = f": {dtype} rounds it, so subtract its offset"
            yield "loses digits in", large & (x.astype(dtype) != x), advice
    elif x.dtype not in (dtype, bool):
        cast = x.astype(dtype).astype(x.dtype)
        wrong = (cast != x) | (x < 0) if dtype.kind == "u" else cast != x
        yield "does not fit", wrong, f": it changes when it is stored as {dtype}"

    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        size = space.n if isinstance(space, spaces.Discrete) else space.nvec
        outside = (x < space.start) | (x >= space.start + size)
        yield "is outside", outside, ": the network sees it as all zeros"
    elif isinstance(space, spaces.MultiBinary):
        yield "is outside", (x != 0) & (x != 1), ", whose values are 0 and 1"
    elif bounds and (np.isfinite(space.low).any() or np.isfinite(space.high).any()):
        low, high = (np.asarray(b, np.float32) for b in (space.low, space.high))
        outside = (x < low - _SLACK * abs(low)) | (x > high + _SLACK * abs(high))
        yield "is outside", outside & (abs(x.astype("float32")) < LIMIT), ""
