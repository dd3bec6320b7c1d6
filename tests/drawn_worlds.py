"""Small environments whose pictures tell their state, and a reader of videos."""

import numpy as np
import pytest

from jaxrl_envs import TimeLimit
from worlds import Counter, GymCounter

SHADE = 40
"""How much brighter each step makes a picture."""


def read_video(path):
    """The frames, and the times in seconds at which they are shown."""
    with pytest.importorskip("av").open(str(path)) as container:
        frames = [(f.to_ndarray(format="rgb24"), f.time) for f in container.decode(video=0)]
    return np.array([picture for picture, _ in frames]), np.array([time for _, time in frames])


def counts(frames):
    return np.rint(frames.mean((1, 2, 3)) / SHADE).astype(int).tolist()


class Lamp(Counter):
    """Brightens as it counts, in a picture of odd size. At `fuse` it raises or blows up."""

    def __init__(self, limit=3, fuse=None, blow_up=False, dtype="uint8", rate=20):
        super().__init__(limit)
        self.fuse, self.blow_up, self.dtype, self.frames_per_second = fuse, blow_up, dtype, rate

    def step(self, key, state, action, data):
        state, observation, *rest = super().step(key, state, action, data)
        return state, observation / (state[0] != self.fuse if self.blow_up else 1), *rest

    def render(self, state, data):
        if int(state[0]) == self.fuse:
            raise ZeroDivisionError("the user's own mistake")
        return np.full((45, 135, 3), SHADE * int(state[0]), self.dtype)


def lamp(steps=100, **options):
    return TimeLimit(Lamp(**options), steps)


class GymLamp(GymCounter):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def render(self):
        if self.render_mode == "rgb_array":
            return np.full((8, 8, 3), SHADE * self.count[0], np.uint8)
