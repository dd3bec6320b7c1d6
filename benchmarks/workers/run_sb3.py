# /// script
# requires-python = ">=3.11"
# dependencies = ["stable-baselines3==2.9.2"]
# ///
"""Stable-Baselines3's agents on the CPU, where they are fastest for a network of this size."""

from importlib.metadata import version

import torch
import work
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env


def ppo(num_envs, steps):
    model = PPO(
        "MlpPolicy",
        make_vec_env(work.ENV, num_envs, seed=0),
        n_steps=work.ROLLOUT,
        n_epochs=work.EPOCHS,
        batch_size=num_envs * work.ROLLOUT // work.MINIBATCHES,
        policy_kwargs={"net_arch": list(work.HIDDEN), "activation_fn": torch.nn.Tanh},
        learning_rate=work.LEARNING_RATE,
        max_grad_norm=work.MAX_GRAD_NORM,
        ent_coef=work.ENTROPY_COEF,
        device="cpu",
        seed=0,
    )
    return lambda: model.learn(steps).num_timesteps


def dqn(num_envs, steps):
    model = DQN(
        "MlpPolicy",
        make_vec_env(work.ENV, num_envs, seed=0),
        train_freq=1,
        gradient_steps=1,
        batch_size=work.BATCH,
        buffer_size=work.REPLAY,
        learning_starts=work.WARMUP,
        target_update_interval=work.TARGET_PERIOD,
        policy_kwargs={"net_arch": list(work.HIDDEN)},
        device="cpu",
        seed=0,
    )
    return lambda: model.learn(steps).num_timesteps


torch.set_num_threads(1)
work.serve(version("stable-baselines3"), ppo=ppo, dqn=dqn)
