"""The work that every library does, and how a worker answers `throughput.py`."""

import json
import resource
import sys
import time

ENV = "CartPole-v1"
HIDDEN = (64, 64)  # With tanh, and separate for the actor and the critic.
ROLLOUT, EPOCHS, MINIBATCHES = 128, 4, 4
LEARNING_RATE, MAX_GRAD_NORM, ENTROPY_COEF = 1e-3, 0.5, 0.01

# DQN and IQN use relu, make one update in an iteration, and copy their target networks.
BATCH, REPLAY, WARMUP, TARGET_PERIOD = 32, 100_000, 0, 200
QUANTILES, ACTION_QUANTILES, HEAD, COSINES = 64, 32, 64, 64  # Rejax fixes the last three.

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


def serve(version, **agents):
    """Times `run = agents[name](num_envs, steps)`, and then `run()` for each line of input."""
    prepare, (num_envs, steps) = agents[sys.argv[1].replace("-", "_")], map(int, sys.argv[2:])
    answers, sys.stdout = sys.stdout, sys.stderr

    def timed(function, *arguments):
        began = time.perf_counter()
        result = function(*arguments)
        seconds = time.perf_counter() - began
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)
        answer = {"version": version, "seconds": seconds, "peak_mb": peak_mb}
        print(json.dumps(answer), file=answers, flush=True)
        return result

    run = timed(prepare, num_envs, steps)
    for _ in sys.stdin:
        timed(run)


def compile_jax(train):
    """Traces and compiles `train(key)` with no cache, and returns a function that runs it."""
    import jax

    jax.config.update("jax_enable_compilation_cache", False)
    key = jax.random.PRNGKey(0)
    compiled = jax.jit(train).lower(key).compile()
    return lambda: jax.block_until_ready(compiled(key))
