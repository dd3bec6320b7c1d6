"""The finished picture: the environment, enlarged, with panels to its right."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from jaxrl.viewer.episodes import Decision, Frame, Picture

Panel = Callable[[Decision, int], Image.Image]
"""`(decision, height) -> image`, of the same size on every call. It may exceed `height`."""

Overlay = Callable[[Decision, Image.Image], None]
"""Draws on the environment's picture."""

BACKGROUND = (24, 27, 34)

_SIDE = 400
"""Smaller pictures are enlarged by a whole factor, until their longer side reaches this."""


class Layout:
    """Gives every frame the size of the first. Its sides are even, as video codecs require."""

    def __init__(self, panels: Sequence[Panel], overlay: Overlay | None = None) -> None:
        self.panels, self.overlay = panels, overlay
        self.size: tuple[int, int] | None = None

    def compose(self, frame: Frame) -> Picture:
        image = Image.fromarray(frame.picture)
        if self.size is None:
            scale = -(-_SIDE // max(image.size))
            self.size = scale * image.width, scale * image.height
        parts = [image.resize(self.size, Image.Resampling.NEAREST)]
        if self.overlay:
            self.overlay(frame.decision, parts[0])
        parts += [panel(frame.decision, self.size[1]) for panel in self.panels]

        height, width = max(part.height for part in parts), sum(part.width for part in parts)
        canvas = Image.new("RGB", (width + width % 2, height + height % 2), BACKGROUND)
        left = 0
        for part in parts:
            canvas.paste(part, (left, (height - part.height) // 2))
            left += part.width
        return np.asarray(canvas)
