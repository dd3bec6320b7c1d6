"""The convolution layer."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl.networks.initialization import orthogonal_param
from jaxrl.networks.layers import matmul
from jaxrl_envs import UsageError


class Conv(nn.Module):
    """A square convolution without padding, with orthogonal initial weights."""

    features: int
    size: int
    stride: int = 1

    @nn.compact
    def __call__(self, x: Float[Array, "B H W C"]) -> Float[Array, "B h w O"]:
        _, height, width, channels = x.shape
        if self.size > min(height, width):
            raise UsageError(
                f"a convolution of size {self.size} does not fit its {height}x{width} input; "
                "images are (height, width, channels)"
            )
        shape = self.size**2 * channels, self.features
        kernel = orthogonal_param(self, "kernel", shape, 2**0.5)
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        return bias + jax.lax.platform_dependent(
            x, kernel, cpu=self._by_patches, default=self._native
        )

    @nn.nowrap
    def _native(self, x: Array, kernel: Array) -> Array:
        kernel = kernel.reshape(self.size, self.size, -1, self.features)
        layout = "NHWC", "HWIO", "NHWC"
        return jax.lax.conv_general_dilated(
            x, kernel, (self.stride, self.stride), "VALID", dimension_numbers=layout
        )

    @nn.nowrap
    def _by_patches(self, x: Array, kernel: Array) -> Array:
        """On a CPU, XLA's own gradient of a convolution is ten times slower inside a loop."""
        for axis in (2, 1):
            span = (x.shape[axis] - self.size) // self.stride * self.stride + 1
            shifts = [
                jax.lax.slice_in_dim(x, i, i + span, self.stride, axis) for i in range(self.size)
            ]
            x = jnp.concatenate(shifts, axis=-1)
        return matmul(x.reshape(-1, len(kernel)), kernel).reshape(*x.shape[:-1], -1)
