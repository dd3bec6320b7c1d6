"""Predicting the next image a patch at a time, so that what one place teaches holds in all."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxrl.networks.convolution import Conv
from jaxrl.networks.layers import Dense, cast

_MOST_PATCHES = 12
"""Along the longer side. A board as small as MinAtar's has a patch for each cell."""


class PatchDecoder(nn.Module):
    """Two numbers for each pixel, from the pixels around its patch, its place, and a `context`."""

    width: int

    @nn.compact
    def __call__(
        self, images: Float[Array, "B H W C"], context: Float[Array, "B F"]
    ) -> Float[Array, "2 B H W C"]:
        count, height, width, channels = images.shape
        side = -(-max(height, width) // _MOST_PATCHES)
        margin = max(2, side // 2)
        images = jnp.pad(images, ((0, 0), (0, -height % side), (0, -width % side), (0, 0)))
        x = Conv(self.width, side + 2 * margin, side, margin)(images)
        places = self.param("places", nn.initializers.zeros, x.shape[1:])
        x += places.astype(x.dtype) + Dense(self.width, 1.0)(context)[:, None, None]
        x = nn.relu(Dense(self.width)(nn.relu(x)))
        x = Dense(2 * side**2 * channels, 0.1)(cast(x, jnp.float32))
        x = x.reshape(*x.shape[:3], 2, side, side, channels).transpose(3, 0, 1, 4, 2, 5, 6)
        return x.reshape(2, count, *images.shape[1:])[:, :, :height, :width]
