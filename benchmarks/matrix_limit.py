"""The steps/s that IQN would reach if its matrix products were all of its work.

It takes the throughput.json of a suite that has just run on this machine.
"""

import functools
import json
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp

from workers import work

OBSERVATION, ACTIONS = 4, 2


def iqn_flops(shared):
    """In a step of the throughput benchmark: 2 for each multiply-add."""
    first, second = work.HIDDEN
    batch, n, k = work.BATCH, work.QUANTILES, work.ACTION_QUANTILES
    # A learning pass costs 3 plain ones, or 2 for a layer whose input needs no gradient.
    # Each sum is the online network's, the target network's, and then acting's.
    multiply_adds = {
        "torso": OBSERVATION * first * (2 * batch + batch + 1)
        + first * second * (3 * batch + batch + 1),
        "embedding": work.COSINES * second * ((1 if shared else batch) * (2 * n + n + k) + k),
        "head": (second + ACTIONS) * work.HEAD * (batch * (3 * n + n + k) + k),
    }
    return {part: 2 * count for part, count in multiply_adds.items()}


@functools.cache
def peak_flops(side=1024, repeats=20):
    """Of large float32 products, at their best."""
    x, square, seconds = jnp.ones((side, side)), jax.jit(lambda x: x @ x), []
    for _ in range(repeats):
        began = time.perf_counter()
        square(x).block_until_ready()
        seconds.append(time.perf_counter() - began)
    return 2 * side**3 / min(seconds)


def describe_iqn_limit(agent, steps_per_second):
    parts = iqn_flops(shared=agent == "iqn")
    terms = " + ".join(f"{flops / 1e6:.1f} ({part})" for part, flops in parts.items())
    limit = peak_flops() / sum(parts.values())
    return (
        f"{agent}: {terms} MFLOP a step, at {peak_flops() / 1e9:.0f} GFLOP/s, allow "
        f"{limit:,.0f} steps/s; ours is {steps_per_second / limit:.0%} of that."
    )


if __name__ == "__main__":
    for row in json.loads(Path(sys.argv[1]).read_bytes())["rows"]:
        ours = (row["kind"], row["library"], row["envs"]) == ("race", "jaxrl", 1)
        if ours and "iqn" in row["name"]:
            print(describe_iqn_limit(row["name"], row["steps_per_second"]))
