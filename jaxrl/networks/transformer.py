"""A causal transformer over a sliding window, with a cache of keys and values.

One function serves a single step and a whole sequence, so they cannot disagree.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int

from jaxrl.networks.layers import Dense, as_floats
from jaxrl.networks.memories import check_sequences
from jaxrl_envs import UsageError


class Cache(NamedTuple):
    layers: tuple[Float[Array, "B 2 heads context-1 size"], ...]
    """The keys and values of the latest steps, oldest first."""
    filled: Int[Array, " B"]
    """How many of those steps belong to the running episode."""


class Transformer(nn.Module):
    """A step attends to the last `context` steps of its episode, itself included.

    Its dense layers compute in the dtype of the tokens. The sum of their results, attention and
    the cache are float32.

    Args:
        width: of its layers and its output. A multiple of `heads`.
        depth: the number of blocks.
        heads: of attention.
        context: the steps that each block sees.

    Example:
        >>> model = jaxrl.networks.Transformer(width=8, depth=1, heads=2, context=4)
        >>> inputs = model.initial_memory(2), jnp.ones((5, 2, 3)), jnp.zeros((5, 2), bool)
        >>> (cache, y), variables = model.init_with_output(jax.random.key(0), *inputs)
        >>> y.shape
        (5, 2, 8)
    """

    width: int
    depth: int
    heads: int
    context: int

    @nn.nowrap
    def initial_memory(self, batch_size: int) -> Cache:
        """An empty cache of keys and values, whose leaves lead with `batch_size`."""
        shape = batch_size, 2, self.heads, self.context - 1, self.width // self.heads
        layers = tuple(jnp.zeros(shape) for _ in range(self.depth))
        return Cache(layers, jnp.zeros(batch_size, jnp.int32))

    @nn.compact
    def __call__(
        self, cache: Cache, tokens: Float[Array, "T B I"], starts: Bool[Array, "T B"]
    ) -> tuple[Cache, Float[Array, "T B width"]]:
        """From `tokens` [T, B, I] to the last cache and the outputs [T, B, width].

        No step sees past the last one where `starts` [T, B] is true.
        """
        check_sequences("Transformer", cache, tokens, starts)
        if self.width % self.heads:
            raise UsageError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        tokens = as_floats(tokens).reshape(starts.size, -1)
        times = np.arange(len(starts))[:, None]
        began = jnp.where(starts, times, -cache.filled)
        began = jax.lax.cummax(began) if len(starts) > 1 else began  # ONNX has none for integers.
        reach = jnp.minimum(times - began, self.context - 1)
        distance = times - np.arange(1 - self.context, len(starts))
        visible = (reach.T[:, None, :, None] >= distance) & (distance >= 0)

        x = Dense(self.width, 1.0, name="embedding")(tokens).astype(jnp.float32)
        first, layers = None, []
        for index, past in enumerate(cache.layers):
            block = _Block(self.heads, self.context, tokens.dtype, name=f"block_{index}")
            x, past, first = block(x, past, first, distance, visible)
            layers.append(past)
        cache = Cache(tuple(layers), jnp.minimum(reach[-1] + 1, self.context - 1))
        return cache, _rms_norm(x).reshape(*starts.shape, -1)


class _Block(nn.Module):
    """Gated attention and an MLP. Values are mixed with the first layer's (arXiv:2410.17897).

    Each head has a learned bias for each distance, so no position is ever counted.
    """

    heads: int
    context: int
    dtype: DTypeLike

    @nn.compact
    def __call__(
        self, x: Array, past: Array, first: Array | None, distance: np.ndarray, visible: Array
    ) -> tuple[Array, Array, Array]:
        width, shape = x.shape[-1], (len(distance), len(past), self.heads, -1)

        def dense(size: int, gain: float, name: str, x: Array) -> Array:
            return Dense(size, gain, name=name)(x.astype(self.dtype)).astype(jnp.float32)

        normed = _rms_norm(x)
        query, key, value = (
            dense(width, 1.0, name, normed).reshape(shape) for name in ("query", "key", "value")
        )
        gates = dense(2 * self.heads, 0.1, "gates", normed)
        gate, mix = jnp.split(nn.sigmoid(gates).reshape(shape), 2, axis=-1)
        value = value if first is None else value + mix * (first - value)
        known = jnp.concatenate([past, jnp.stack([key, value]).transpose(2, 0, 3, 1, 4)], axis=3)

        slopes = 0.5 ** np.arange(self.heads, dtype=np.float32)[:, None]  # As in ALiBi, at first.
        learned = self.param("bias", nn.initializers.zeros, (self.heads, self.context))
        bias = (learned - slopes * np.arange(self.context))[:, distance.clip(0, self.context - 1)]
        keys, values = known.transpose(1, 0, 3, 2, 4)
        read = jax.nn.dot_product_attention(query.swapaxes(0, 1), keys, values, bias, visible)
        read = gate * read.swapaxes(0, 1)

        x += dense(width, 0.5, "output", read.reshape(x.shape))
        hidden = nn.relu(dense(2 * width, 2**0.5, "expand", _rms_norm(x)))
        x += dense(width, 0.5, "contract", hidden)
        return x, known[:, :, :, len(distance) :], value if first is None else first


def _rms_norm(x: Array) -> Array:
    """Without a gain, since a dense layer always follows."""
    return x * jax.lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + 1e-6)
