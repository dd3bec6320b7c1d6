# /// script
# requires-python = ">=3.12,<3.14"
# dependencies = ["jaxrl[brax]", "brax==0.14.2", "jax[cuda13]==0.11.2"]
#
# [tool.uv.sources]
# jaxrl = { path = "../..", editable = true }
# ///
"""One iteration of Brax's PPO on our humanoid, for the settings of one of our runs."""

import sys
from pathlib import Path

import compiling
import jax
from brax.training.agents.ppo import train

from jaxrl.runs.store import config as configs

sys.path.append(str(Path(__file__).parent.parent / "workers"))


class Caught(Exception):
    """Its arguments are a function and what that was called with."""


def step(**settings):
    """Brax keeps its iteration inside `train`, so it is caught there on its way into `pmap`."""
    from run_brax import train_like

    def one_device(function, **_):
        def call(*arguments):
            if function.__name__ == "training_epoch":
                raise Caught(function, *jax.tree.map(lambda x: x[0], arguments))
            return jax.jit(jax.vmap(function))(*arguments)

        return call

    config = configs.merge(settings)
    jax.pmap, train._PMAP_AXIS_NAME = one_device, None  # So Brax pays for no collectives.
    try:
        train_like(config, num_timesteps=config.steps_per_iteration, num_evals=1)
    except Caught as caught:
        function, *arguments = caught.args
    return jax.jit(function, donate_argnums=(0, 1)), *arguments


compiling.serve(step=step)
