"""Orthogonal initial weights, which `initialize` draws for a whole network at once.

With Flax's initialiser in each layer, `ppo` takes 16% longer to compile (benchmarks/twins.py).
"""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util
from jax.custom_batching import sequential_vmap
from jaxtyping import Array, Float, PyTree

from jaxrl_envs import UsageError
from jaxrl_envs.support import backend

_GAINS = "gains"


def orthogonal_param(
    module: nn.Module, name: str, shape: tuple[int, int], gain: float = 1.0
) -> Float[Array, "I O"]:
    """Declares a matrix. Under `initialize`, it only notes its gain, to be filled in later."""
    if module.has_rng(_GAINS):
        module.put_variable(_GAINS, name, gain)
    elif not module.has_variable("params", name):
        return module.param(name, _orthogonal, shape, gain)
    return module.param(name, nn.initializers.zeros, shape)  # Flax traces this at every call.


def initialize(network: nn.Module, key: Array, *inputs: Any) -> dict[str, PyTree]:
    """The parameters of `network`. Layers from other libraries keep their own initialisers."""
    variables = network.init({"params": key, _GAINS: key}, *inputs)
    if extra := variables.keys() - {"params", _GAINS}:
        raise UsageError(f"the network may hold only params, but it has {', '.join(sorted(extra))}")
    params: dict[Any, Any] = traverse_util.flatten_dict(variables.get("params", {}))
    gains: dict[Any, Any] = traverse_util.flatten_dict(variables.get(_GAINS, {}))
    if gains:
        ends = np.cumsum([params[path].size for path in gains])
        # Flax only ever folds names into `key`, so drawing from it directly overlaps with nothing.
        noises = jnp.split(jax.random.normal(key, (ends[-1],)), ends[:-1])
        for (path, gain), noise in zip(gains.items(), noises, strict=True):
            params[path] = _orthogonalize(noise, params[path].shape, gain)
    return traverse_util.unflatten_dict(params)


def _orthogonal(key: Array, shape: tuple[int, int], gain: float) -> Float[Array, "I O"]:
    """Flax's own initialiser can deadlock under `vmap`; see `_householder`."""
    return _orthogonalize(jax.random.normal(key, (shape[0] * shape[1],)), shape, gain)


def _orthogonalize(noise: Array, shape: tuple[int, int], gain: float) -> Float[Array, "I O"]:
    """The Q of a QR whose R has a positive diagonal is uniform over the orthogonal matrices."""
    tall = noise.reshape(max(shape), min(shape))
    q = gain * backend.by_platform(tall, cpu=_householder, default=_gram_schmidt)
    return q if q.shape == shape else q.T


def _householder(x: Float[Array, "M N"]) -> Float[Array, "M N"]:
    # One matrix at a time under vmap: batched QRs each block a CPU worker while they wait for
    # others, and deadlock when there are as many of them as cores.
    q, r = sequential_vmap(lambda x: jnp.linalg.qr(x))(x)
    return q * jnp.where(r.ravel()[:: len(r) + 1] < 0, -1, 1)


@jax.jit
def _gram_schmidt(x: Float[Array, "M N"]) -> Float[Array, "M N"]:
    """The same Q with no solver library, in kernels that thousands of seeds can share."""

    def add_column(i: Array, q: Array) -> Array:
        column = x[:, i]
        for _ in range(2):  # The second pass removes what rounding left of the earlier columns.
            column -= (q * (q * column[:, None]).sum(0)).sum(1)
        return q.at[:, i].set(column / jnp.linalg.norm(column))

    return jax.lax.fori_loop(0, x.shape[1], add_column, jnp.zeros_like(x))
