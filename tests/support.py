"""Helpers that several test files share."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrl.runs.store import arrays
from jaxrl.runs.store.checkpoints import Checkpoints

TINY = "--num-envs 4 --num-steps 8 --num-epochs 1 --num-minibatches 2 --hidden-sizes 8"
"""32 steps an iteration."""


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @classmethod
    def of(cls, status, out, err):
        """Without the notes that a run uses the worlds of these tests."""
        note = rf"(?m)^jaxrl: note: .* from {re.escape(str(Path(__file__).parent))}/\w*worlds.py\n"
        return cls(status, out, re.sub(note, "", err))


def words(line):
    return shlex.split(line)


def launch(line, cwd, **options):
    """Starts a command line in a new process."""
    command = [sys.executable, "-m", "jaxrl", *words(line)]
    return subprocess.Popen(command, cwd=cwd, stdout=-1, stderr=-1, text=True, **options)


def in_new_process(line, cwd, status=0, **options):
    process = launch(line, cwd, **options)
    out, err = process.communicate(timeout=300)
    assert process.returncode == status, err
    return Result.of(process.returncode, out, err)


def rows(run):
    """The run's metrics without their timings."""
    lines = Path(run, "metrics.jsonl").read_text().splitlines()
    timings = ("steps_per_second", "wall_time")
    return [{k: v for k, v in json.loads(line).items() if k not in timings} for line in lines]


def saved_steps(run):
    return Checkpoints(Path(run, "checkpoints").absolute()).steps()


def assert_same_run(a, b, best=True):
    """Metrics, final state and best policy agree to the bit."""
    assert rows(a) == rows(b)
    for folder, part in (("checkpoints", "state"), ("checkpoints/best", "policy"))[: 1 + best]:
        x, y = (Checkpoints(Path(run, folder).absolute()).newest(part) for run in (a, b))
        assert x.step == y.step
        assert_same(x.parts, y.parts)


def assert_same(a, b, tolerance=0):
    a, b = arrays.flatten(a), arrays.flatten(b)
    assert a.keys() == b.keys()
    for name in a:
        assert a[name].dtype == b[name].dtype, name
        np.testing.assert_allclose(a[name], b[name], rtol=tolerance, atol=tolerance, err_msg=name)


def play(env, actions, seed=0, repeat=1):
    """The first observation, and the timesteps that `actions` of shape [T, N, ...] give."""
    envs, actions = env.vectorize(repeat), jnp.asarray(actions)

    @jax.jit
    def run(key):
        data = env.make_data(key)
        keys = jax.random.split(key, (3, *actions.shape[:2]))
        state, first = envs.reset(keys[0, 0], data)
        noise = envs.draw(keys[1], keys[2], data)
        _, steps = jax.lax.scan(lambda s, x: envs.step(s, *x, data), state, (actions, noise))
        return first, steps

    return jax.device_get(run(jax.random.key(seed)))
