"""A panel with the image that the network is given."""

import jax
import numpy as np
from PIL import Image

from jaxrl.core.policy import Policy
from jaxrl.core.preprocessing import PreprocessingConfig
from jaxrl.viewer.episodes import Decision


def alters_pictures(config: object) -> bool:
    """Whether the network sees something else than the game, and not just a smaller one."""
    return isinstance(config, PreprocessingConfig) and bool(
        config.crop_images or config.grey_images or config.sharpen_images or config.edge_thresholds
    )


def keeps_vectors(config: object) -> bool:
    """Whether the network sees a vector observation as the environment gives it."""
    if not isinstance(config, PreprocessingConfig):
        return True
    return not config.keep_observations and config.frame_stack == 1


class VisionPanel:
    """The newest frame after the policy's preprocessing, enlarged by a whole factor."""

    def __init__(self, policy: Policy, frame_stack: int) -> None:
        self.preprocess, self.frame_stack = jax.jit(policy.behavior.preprocess.apply), frame_stack

    def __call__(self, decision: Decision, height: int) -> Image.Image:
        _, seen = self.preprocess(decision.memory[0], decision.observation, decision.start)
        frame = np.split(np.asarray(seen[0]), self.frame_stack, axis=-1)[-1]
        if frame.dtype != np.uint8:
            frame = np.interp(frame, (frame.min(), frame.max()), (0, 255)).astype(np.uint8)
        image = Image.fromarray(frame if frame.shape[-1] == 3 else frame[..., -1])
        scale = max(height // image.height, 1)
        return image.resize((scale * image.width, scale * image.height), Image.Resampling.NEAREST)
