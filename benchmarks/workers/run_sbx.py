# /// script
# requires-python = ">=3.11"
# dependencies = ["sbx-rl==0.28.0"]
#
# [tool.uv]
# override-dependencies = ["jax==0.10.2", "jaxlib==0.10.2"]
# ///
"""SBX's SAC: Stable-Baselines3's loop on the host, with compiled updates."""

from functools import partial
from importlib.metadata import version

import work
from sbx import SAC
from stable_baselines3.common.env_util import make_vec_env


def sac(num_envs, steps, width):
    model = SAC(
        "MlpPolicy",
        make_vec_env(work.SAC_ENV, num_envs, seed=0),
        learning_rate=work.LEARNING_RATE,
        buffer_size=work.REPLAY,
        learning_starts=work.WARMUP,
        batch_size=work.SAC_BATCH,
        train_freq=1,
        gradient_steps=1,
        policy_kwargs={"net_arch": [width, width]},
        seed=0,
    )

    def run():
        model.learn(steps, reset_num_timesteps=False)
        return steps

    return run


name = f"{version('sbx-rl')} on jax {version('jax')}"
work.serve(name, sac=partial(sac, width=128), sac_wide=partial(sac, width=256))
