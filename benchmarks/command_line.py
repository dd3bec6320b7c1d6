"""What `jaxrl train ppo` costs beyond bare `train`: start-up, steps/s and memory. Linux only."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import jax

import jaxrl
from jaxrl.runs.store import config as configs


def command_line(cache, *flags):
    """Returns the process's seconds and peak MB, and the run's steps/s after compiling."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "jaxrl", "train", "ppo", "--out", out, *flags]
        variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
        began = time.perf_counter()
        process = subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            sys.exit("training failed")
        last = json.loads(Path(out, "metrics.jsonl").read_text().splitlines()[-1])
    return seconds, usage.ru_maxrss / 1024, last["step"] / last["wall_time"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats

    config = configs.read(configs.preset_path("ppo"))
    agent, key = jaxrl.ppo(jaxrl.make_env(config.env), config), jax.random.key(0)
    bare = jax.jit(lambda key: jaxrl.train(agent, key, config.total_steps)).lower(key).compile()

    def bare_rate():
        began = time.perf_counter()
        state, _ = jax.block_until_ready(bare(key))
        steps = int(state.clock.iteration) * agent.steps_per_iteration
        return steps / (time.perf_counter() - began)

    cold, warm, ratios = [], [], []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as cache:
            cold.append(command_line(cache)[0])
            before = bare_rate()
            seconds, _, rate = command_line(cache)
            warm.append(seconds)
            ratios.append(2 * rate / (before + bare_rate()))
    with tempfile.TemporaryDirectory() as cache:
        peaks = [command_line(cache, f"--total-steps={n * config.total_steps}")[1] for n in (1, 10)]

    def show(values, form):
        return f"{median(values):{form}} ({min(values):{form}}-{max(values):{form}})"

    print("| `jaxrl train ppo` | Median (range) |\n|---|---|")
    print(f"| Whole command, empty compilation cache | {show(cold, '.1f')} s |")
    print(f"| Whole command, warm cache | {show(warm, '.1f')} s |")
    print(f"| Steps/s over bare `train`'s | {show(ratios, '.2f')} |")
    print(
        f"| Peak memory; then of a run ten times as long | {peaks[0]:.0f} MB; {peaks[1]:.0f} MB |"
    )


if __name__ == "__main__":
    main()
