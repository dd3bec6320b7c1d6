"""On a CPU, a worker thread for each core, running one compiled function on a part of the seeds.

A small agent's kernels are too short for XLA to share among cores, but whole seeds are not.
"""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import PyTree

from jaxrl.primitives import memory
from jaxrl_envs.support.machine import cores

_MOST_PARTS = 64
_MOST_BYTES = 2**28
"""Of state, which each call copies twice."""


def count(seeds: int) -> int:
    """The fewest equal parts with which the cores finish soonest."""
    divisors = [n for n in range(1, _MOST_PARTS + 1) if seeds % n == 0]
    return min(divisors, key=lambda n: -(-n // cores()) * (seeds // n))


def compile(function: Any, x: PyTree, shared: PyTree) -> Callable[[PyTree, PyTree], PyTree]:
    """The jitted `function(x, shared)`, which maps over the first axis of `x`, compiled."""
    num_parts = count(len(jax.tree.leaves(x)[0])) if memory.size_of(x) <= _MOST_BYTES else 1
    if num_parts == 1:
        return function.lower(x, shared).compile()

    @jax.jit
    def split(x: PyTree) -> list[PyTree]:
        parts = jax.tree.map(lambda x: x.reshape(num_parts, len(x) // num_parts, *x.shape[1:]), x)
        return [jax.tree.map(lambda x, i=i: x[i], parts) for i in range(num_parts)]

    parts = split(x)
    lowered = function.lower(parts[0], shared)
    # LAPACK's calls hold a worker while they wait for others, and a callback may not be reentrant.
    if re.search(r"custom_call @\w*(lapack|callback)", lowered.as_text()):
        return function.lower(x, shared).compile()
    one = lowered.compile()
    join = jax.jit(lambda parts: jax.tree.map(lambda *x: jnp.concatenate(x), *parts))
    join = join.lower(parts).compile()

    def run(x: PyTree, shared: PyTree) -> PyTree:
        with ThreadPoolExecutor(cores()) as pool:
            return join(list(pool.map(lambda x: jax.block_until_ready(one(x, shared)), split(x))))

    return run
