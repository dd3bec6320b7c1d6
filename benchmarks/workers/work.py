"""The work that every library does, and how a worker answers `throughput.py`."""

import dataclasses
import json
import os
import sys
import time

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()

ENV, HUMANOID = "CartPole-v1", "jvrc_walk"
HIDDEN = (64, 64)  # With tanh, and separate for the actor and the critic.
ROLLOUT, EPOCHS, MINIBATCHES = 128, 4, 4
LEARNING_RATE, MAX_GRAD_NORM, ENTROPY_COEF = 1e-3, 0.5, 0.01
LSTM_SIZE = 64  # And of the one tanh layer before it. A sequence is a whole rollout.

# DQN and IQN use relu, make one update in an iteration, and copy their target networks.
BATCH, REPLAY, WARMUP, TARGET_PERIOD = 32, 100_000, 0, 200
QUANTILES, ACTION_QUANTILES, HEAD, COSINES = 64, 32, 64, 64  # Rejax fixes the last three.

SAC_ENV, SAC_BATCH = "Pendulum-v1", 256  # One update a step, of two critics and the actor.
PQN = {"num_steps": 64, "num_epochs": 4, "num_minibatches": 16}  # 64-64 with LayerNorm.

# LSTM-PPO on CarRacing's edge images: the script's network and updates, and the preset's.
RACES = {
    "car_script": {
        "conv_channels": (32, 64, 64),
        "conv_sizes": (4, 4, 3),
        "conv_strides": (2, 2, 2),
        "conv_padding": 1,
        "hidden_sizes": (256,),
        "lstm_size": 512,
        "head_size": 512,
        "sequence_length": 32,
        "num_epochs": 4,
        "minibatch": 2048,
    },
    "car_preset": {
        "conv_channels": (16, 32),
        "conv_sizes": (4, 4),
        "conv_strides": (4, 2),
        "conv_padding": 0,
        "hidden_sizes": (128,),
        "lstm_size": 128,
        "head_size": 0,
        "sequence_length": 16,
        "num_epochs": 2,
        "minibatch": 256,
    },
}


def random_actions(space, *shape):
    """Any of the discrete ones, or small ones of a box, under which a robot lasts a while."""
    import numpy as np

    rng = np.random.default_rng(0)
    if hasattr(space, "n"):
        return rng.integers(space.n, size=shape, dtype=np.int32)
    return rng.normal(0, 0.2, (*shape, *space.shape)).clip(space.low, space.high).astype("f4")


def serve(version, **works):
    """Times `run = works[name](**arguments)`, and then a slice for each line of input.

    A line gives the least seconds of its slice, in which `run()` is called again and again. That
    returns the steps that it made. Its attribute `facts`, if it has one, joins each answer.
    """
    prepare, arguments = works[sys.argv[1].replace("-", "_")], json.loads(sys.argv[2])
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a library prints.

    def answer(began, steps):
        seconds = {"seconds": time.perf_counter() - began[0]}
        seconds["cpu_seconds"] = time.process_time() - began[1]
        facts = {"version": version, "steps": steps} | seconds | getattr(run, "facts", {})
        print(json.dumps(facts | _memory()), file=answers, flush=True)

    began = time.perf_counter(), time.process_time()
    run = prepare(**arguments)
    answer(began, 0)
    for line in sys.stdin:
        began, steps = (time.perf_counter(), time.process_time()), 0
        while time.perf_counter() - began[0] < float(line):
            steps += run()
        answer(began, steps)


def peak_bytes():
    """The most memory that this process has held."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 2**10


def _memory():
    facts = {"peak_mb": peak_bytes() / 2**20, "device": "cpu"}
    statistics = {}
    if jax := sys.modules.get("jax"):
        facts["device"], statistics = jax.default_backend(), jax.devices()[0].memory_stats() or {}
    return facts | {"device_peak_mb": statistics.get("peak_bytes_in_use", 0) / 2**20 or None}


def compile_jax(train, steps, seeds=1):
    """Traces and compiles `train(key)`, under `vmap` for several seeds, and returns its `run`."""
    import jax

    key = jax.random.PRNGKey(0)
    if seeds > 1:
        train, key = jax.vmap(train), jax.random.split(key, seeds)
    compiled = jax.jit(train).lower(key).compile()

    def run():
        jax.block_until_ready(compiled(key))
        return steps * seeds

    return run


def train_as_a_run(program_class, config, call_seconds=1.0):
    """Compiles what `jaxrl train` runs between its logs. Returns its `run`, and the program.

    A call lasts about `call_seconds`, which by default is as long as in `jaxrl train`.
    """
    changes = {"total_steps": 10**9, "eval_episodes": 0, "save_replay": False, "warmup_steps": 0}
    changes = {name: x for name, x in changes.items() if hasattr(config, name)}
    program = program_class(dataclasses.replace(config, **changes))
    state, count = program.place(program.init()), 1
    program.compile(state)

    def run():
        nonlocal state, count
        began, steps = time.perf_counter(), count * config.seeds * program.agent.steps_per_iteration
        state, report = program.advance(state, program.blank_report(), count)
        if not report.finite.all() or report.bad_spell.any():
            sys.exit("training failed, so its iterations were cut short")
        count = max(1, int(count * call_seconds / (time.perf_counter() - began)))
        return steps

    return run, program
