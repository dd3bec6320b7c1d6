# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "gymnasium[box2d]>=1.3,<1.4",
#     "opencv-python-headless",
#     "sb3-contrib==2.9.*",
#     "stable-baselines3==2.9.2",
# ]
# ///
"""sb3-contrib's RecurrentPPO on Gymnasium's CarRacing, with OpenCV's edges and a process a core."""

from functools import partial
from importlib.metadata import version

import cv2
import gymnasium
import numpy as np
import torch
import work
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv
from torch import nn
from work import CORES


def edges(frame):
    grey = (frame[:80] @ [0.2125, 0.7154, 0.0721]).astype(np.uint8)
    sharp = cv2.filter2D(grey, -1, np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]))
    return cv2.resize(cv2.Canny(sharp, 50, 150), (48, 40), interpolation=cv2.INTER_AREA)[None]


def make():
    space = gymnasium.spaces.Box(0, 255, (1, 40, 48), np.uint8)
    env = gymnasium.make("CarRacing-v3", continuous=False)
    return gymnasium.wrappers.TransformObservation(env, edges, space)


class Torso(BaseFeaturesExtractor):
    def __init__(self, space, settings):
        (width,), layers = settings["hidden_sizes"], []
        super().__init__(space, width)
        shapes = (settings[f"conv_{name}"] for name in ("channels", "sizes", "strides"))
        for shape in zip(*shapes, strict=True):
            layers += [nn.LazyConv2d(*shape, settings["conv_padding"]), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(width), nn.ReLU())
        self.layers(torch.zeros(1, *space.shape))

    def forward(self, images):
        return self.layers(images)


def race(num_envs, steps, settings):
    """It cuts its sequences where minibatches and episodes end, and takes no length for them."""
    model = RecurrentPPO(
        "CnnLstmPolicy",
        make_vec_env(make, num_envs, 0, vec_env_cls=SubprocVecEnv if CORES > 1 else DummyVecEnv),
        n_steps=work.ROLLOUT,
        n_epochs=settings["num_epochs"],
        batch_size=settings["minibatch"],
        policy_kwargs={
            "features_extractor_class": Torso,
            "features_extractor_kwargs": {"settings": settings},
            "lstm_hidden_size": settings["lstm_size"],
            "shared_lstm": True,
            "enable_critic_lstm": False,
            "net_arch": [settings["head_size"]] if settings["head_size"] else [],
            "activation_fn": nn.ReLU,
        },
        device="cpu",
        seed=0,
    )

    def run():
        before = model.num_timesteps
        return model.learn(steps, reset_num_timesteps=False).num_timesteps - before

    return run


if __name__ == "__main__":
    torch.set_num_threads(CORES)
    races = {name: partial(race, settings=settings) for name, settings in work.RACES.items()}
    work.serve(version("sb3-contrib"), **races)
