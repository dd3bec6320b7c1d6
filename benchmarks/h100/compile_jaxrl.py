# /// script
# requires-python = ">=3.12,<3.14"
# dependencies = ["jaxrl[brax]", "jax[cuda13]==0.11.2"]
#
# [tool.uv.sources]
# jaxrl = { path = "../..", editable = true }
# ///
"""Our programs, for a run's settings."""

import compiling
import jax
import numpy as np

import jaxrl
from jaxrl.runs.execute.program import Program
from jaxrl.runs.store import config as configs


def train(**settings):
    """What `jaxrl train` calls between its logs: a loop over iterations."""
    program = Program(configs.merge(settings))
    return program._advance, (program.template, program.blank_report().pack(np)), program._shared(0)


def init(**settings):
    program = Program(configs.merge(settings))
    return program._init, program.seeds, program._shared(0)


def evaluate(**settings):
    program = Program(configs.merge(settings))
    return program._evaluate, (program.template.learner, program.seeds), program._shared(0)


def step(**settings):
    """One iteration, with its metrics."""
    config = configs.merge(settings)
    agent = configs.make_agent(config, jaxrl.make_env(config.env, **config.env_args))
    state = jax.eval_shape(lambda: agent.init(jax.random.key(0), config.total_steps))
    return jax.jit(agent.step, donate_argnums=0), state


compiling.serve(train=train, init=init, evaluate=evaluate, step=step)
