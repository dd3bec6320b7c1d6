"""Pictures of boards, with a colour for each kind of thing on them."""

import numpy as np
from jaxtyping import Shaped, UInt8

_SIDE = 400
"""The most pixels along the longer side, unless the board has more cells than that."""

_EMPTY = (16, 18, 24)
_COLOURS = np.array(
    [
        (86, 180, 233),
        (245, 245, 245),
        (125, 130, 145),
        (230, 159, 0),
        (0, 158, 115),
        (213, 94, 0),
        (204, 121, 167),
        (240, 228, 66),
        (0, 114, 178),
        (150, 110, 220),
    ],
    np.uint8,
)


def paint(board: Shaped[np.ndarray, "rows columns kinds"]) -> UInt8[np.ndarray, "H W 3"]:
    """Enlarges a board whose nonzero entries mark things. Earlier kinds cover later ones."""
    present = board != 0
    colours = _COLOURS[present.argmax(-1) % len(_COLOURS)]
    cells = np.where(present.any(-1, keepdims=True), colours, np.array(_EMPTY, np.uint8))
    scale = max(_SIDE // max(board.shape[:2]), 1)
    return cells.repeat(scale, 0).repeat(scale, 1)
