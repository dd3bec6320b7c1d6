"""The convolution layer."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxrl.networks.initialization import orthogonal_param
from jaxrl.networks.layers import as_floats, matmul
from jaxrl.primitives import checks
from jaxrl_envs import UsageError
from jaxrl_envs.support.backend import by_platform, materialize

_MOST_BYTES, _PIECE_BYTES = 2**25, 2**21
"""Of patches: the most that are gathered at once, and otherwise how many, to stay in the cache."""


class Conv(nn.Module):
    """A square convolution with orthogonal initial weights, from [B, H, W, C] to [B, h, w, O].

    Args:
        features: O, the channels of its output.
        size: the side of its kernel.
        stride: the pixels between two of its places.
        padding: the zeros that it adds on every side.

    Example:
        >>> layer = jaxrl.networks.Conv(16, size=8, stride=4)
        >>> layer.init_with_output(jax.random.key(0), jnp.ones((2, 84, 84, 4)))[0].shape
        (2, 20, 20, 16)
    """

    features: int
    size: int
    stride: int = 1
    padding: int = 0

    @nn.compact
    def __call__(self, x: Float[Array, "B H W C"]) -> Float[Array, "B h w O"]:
        checks.shape("Conv", (None,) * 4, x=x)
        x = as_floats(x)
        if self.padding:
            x = jnp.pad(x, ((0, 0), (self.padding,) * 2, (self.padding,) * 2, (0, 0)))
        _, height, width, channels = x.shape
        if self.size > min(height, width):
            raise UsageError(
                f"a convolution of size {self.size} does not fit its {height}x{width} input; "
                "images are (height, width, channels)"
            )
        shape = self.size**2 * channels, self.features
        kernel = orthogonal_param(self, "kernel", shape, 2**0.5)
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        kernel, bias = kernel.astype(x.dtype), bias.astype(x.dtype)
        return bias + by_platform(x, kernel, cpu=self._in_pieces, default=self._native)

    @nn.nowrap
    def _native(self, x: Array, kernel: Array) -> Array:
        kernel = kernel.reshape(self.size, self.size, -1, self.features)
        layout = "NHWC", "HWIO", "NHWC"
        return jax.lax.conv_general_dilated(
            x, kernel, (self.stride, self.stride), "VALID", dimension_numbers=layout
        )

    @nn.nowrap
    def _in_pieces(self, x: Array, kernel: Array) -> Array:
        """A large batch goes through in pieces, and its gradient gathers the patches again."""
        size = x.size * x.dtype.itemsize * (self.size / self.stride) ** 2
        if size <= _MOST_BYTES:
            return self._by_patches(x, kernel)
        count = next(
            (n for n in range(int(size / _PIECE_BYTES), len(x)) if len(x) % n == 0), len(x)
        )
        convolve = jax.checkpoint(self._by_patches, prevent_cse=False)
        y = jax.lax.map(lambda x: convolve(x, kernel), x.reshape(count, -1, *x.shape[1:]))
        return jax.lax.collapse(y, 0, 2)

    @nn.nowrap
    def _by_patches(self, x: Array, kernel: Array) -> Array:
        """On a CPU, `iqn-minatar` is 2.5 times as fast as with XLA's own (benchmarks/twins.py)."""
        count, height, width, channels = x.shape
        rows, columns = (np.arange(0, n - self.size + 1, self.stride) for n in (height, width))
        corners = np.stack(np.meshgrid(rows, columns * channels, indexing="ij"), axis=-1)
        # Otherwise, whatever made `x` would be computed again for each patch that covers it.
        patches = jax.lax.gather(
            materialize(x.reshape(count, height, width * channels)),
            corners,
            jax.lax.GatherDimensionNumbers((0, 3, 4), (), start_index_map=(1, 2)),
            slice_sizes=(count, self.size, self.size * channels),
            mode="promise_in_bounds",
        )
        return matmul(patches.reshape(-1, len(kernel)), kernel).reshape(*patches.shape[:3], -1)
