"""The measures of a robot by which the task scales itself."""

from typing import NamedTuple

import numpy as np

from jaxrl_envs.humanoid.body import Body

_REFERENCE_LEG = 0.7


class Build(NamedTuple):
    size: float
    """The legs' length over 0.7 m. By Froude's law, times and speeds go with its square root."""
    hips: float
    """The distance between the hips' roll axes."""
    width: float
    """That between the standing feet, but at most 1.25 times `hips`."""
    pitches: np.ndarray
    """How nearly each driven joint turns about y, from 0 to 1."""

    @classmethod
    def of(cls, body: Body) -> "Build":
        data = body.standing
        frames, anchors = data.xmat[body.feet].reshape(2, 3, 3), data.xanchor[body.driven]
        soles = data.xpos[body.feet] + np.einsum("fij,fj->fi", frames, body.soles.mean((1, 2)))
        heights, axes = anchors[:, 2] - soles[:, 2].min(), abs(data.xaxis[body.driven])
        heights *= np.isin(body.model.jnt_bodyid[body.driven], np.concatenate(body.legs))
        hips = float(2 * abs(anchors[(heights * (axes[:, 0] > 0.5)).argmax(), 1]))
        width = min(float(soles[0, 1] - soles[1, 1]), 1.25 * hips)
        return cls(float(heights.max() / _REFERENCE_LEG), hips, width, axes[:, 1].astype("f4") ** 2)

    @property
    def pace(self) -> float:
        """What scales commands, shoves and strides. A tall robot gets those of a 0.7 m leg."""
        return min(self.size, 1) ** 0.5
