"""A panel with the episode that a world model dreams, beside the real one."""

import jax
import numpy as np
from PIL import Image, ImageDraw

from jaxrl.agents.world_model.policy import WorldModelPolicy
from jaxrl.viewer.episodes import Decision
from jaxrl.viewer.paths import IMAGINED
from jaxrl_envs import spaces
from jaxrl_envs.drawing import grids


class DreamPanel:
    """Dreams on from the real frame for `steps`, and then starts again from the real one."""

    def __init__(self, policy: WorldModelPolicy, steps: int, frame_stack: int) -> None:
        def foresee(decision: Decision) -> tuple[jax.Array, jax.Array]:
            observation, memory, start, _ = decision
            dream = policy.imagine(observation, memory, steps, start=start)
            return policy.prepare(observation, memory, start)[1], dream.observations[:, 0]

        self.foresee, self.frame_stack = jax.jit(foresee), frame_stack
        self.space, self.repeat = policy.behavior.model.space, policy.behavior.action_repeat
        self.period, self.time = (steps + 1) * self.repeat, 0

    def __call__(self, decision: Decision, height: int) -> Image.Image:
        self.time = 0 if decision.start[0] else (self.time + 1) % self.period
        if self.time == 0:
            self.frames = np.concatenate(self.foresee(decision))
        ahead = self.time // self.repeat
        image = picture(np.split(self.frames[ahead], self.frame_stack, axis=-1)[-1], self.space)
        size = round(image.width * height / image.height), height
        image = image.resize(size, Image.Resampling.NEAREST)
        ImageDraw.Draw(image).text((6, 4), f"dreamt, {ahead} steps on", IMAGINED)
        return image


def picture(frame: np.ndarray, space: spaces.Box) -> Image.Image:
    """Three channels are colours, and several flags a board. Of others it shows the last."""
    low, high = float(space.low.min()), float(space.high.max())
    if frame.shape[-1] not in (1, 3) and (low, high) == (0, 1):
        return Image.fromarray(grids.paint(frame > 0.5))
    if not np.isfinite([low, high]).all():
        low, high = frame.min(), frame.max()
    frame = np.interp(np.nan_to_num(frame), (low, high), (0, 255)).astype(np.uint8)
    return Image.fromarray(frame if frame.shape[-1] == 3 else frame[..., -1]).convert("RGB")
