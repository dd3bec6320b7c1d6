"""The path that a world model imagines, drawn over the one that is really taken."""

from collections.abc import Callable

import jax
import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw

from jaxrl.agents.world_model.policy import WorldModelPolicy
from jaxrl.viewer.episodes import Decision

REAL, IMAGINED = (90, 200, 255), (255, 90, 160)


class Paths:
    """Imagines `steps` ahead, lets the real path catch up, and then imagines again."""

    def __init__(
        self,
        policy: WorldModelPolicy,
        steps: int,
        locate: Callable[[np.ndarray], Float[np.ndarray, "... 2"]],
    ) -> None:
        def foresee(decision: Decision) -> jax.Array:
            observation, memory, start, _ = decision
            return policy.imagine(observation, memory, steps, start=start).observations[:, 0]

        self.foresee, self.locate = jax.jit(foresee), locate
        self.period = steps * policy.behavior.action_repeat
        self.real: list[np.ndarray] = []

    def __call__(self, decision: Decision, image: Image.Image) -> None:
        if decision.start[0]:
            self.real = []
        if len(self.real) % self.period == 0:
            self.imagined = np.concatenate([decision.observation, self.foresee(decision)])
        self.real.append(decision.observation[0])
        pen = ImageDraw.Draw(image)
        pen.line((self.locate(np.array(self.real)) * image.size).ravel().tolist(), REAL, 2)
        for x, y in np.nan_to_num(self.locate(self.imagined)).clip(-1, 2) * image.size:
            pen.circle((x, y), 1.5, IMAGINED)
