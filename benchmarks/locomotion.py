"""The preset `locomotion` beside Brax's PPO, at equal steps on seeds 0-2.

Brax has the settings of its training notebook. That has none for PPO on the hopper, which gets the
cheetah's. Both are scored by `jaxrl.evaluate`, on the same 100 fresh greedy episodes. A time is the
CPU time of three trainings without evaluations, from an empty compilation cache. On the cheetah,
the slowest task, Brax is lent our early end of MJX's line search, which only saves it time.
"""

import argparse
import contextlib
import functools
import json
import sys
import tempfile
import time
from pathlib import Path

import distrax
import jax
from brax import envs
from brax.training.agents.ppo.train import train
from jax.experimental.compilation_cache import compilation_cache

import jaxrl
from jaxrl_envs.adapters import line_search

sys.path.append(str(Path(__file__).parent / "workers"))
from run_brax import restore_replication

SEEDS, EPISODES = 3, 100
STEPS = {"hopper": 3 * 327_680, "halfcheetah": 327_680, "ant": 3 * 327_680}
"""Whole iterations of Brax's. On a CPU, a step of the cheetah costs six of the hopper's."""

_COMMON = {"episode_length": 1000, "normalize_observations": True, "learning_rate": 3e-4}
_ANT = {"num_envs": 4096, "batch_size": 2048, "unroll_length": 5, "num_updates_per_batch": 4}
_ANT |= {"reward_scaling": 10, "discounting": 0.97, "entropy_cost": 1e-2, "num_minibatches": 32}
_CHEETAH = {"num_envs": 2048, "batch_size": 512, "unroll_length": 20, "num_updates_per_batch": 8}
_CHEETAH |= {"reward_scaling": 1, "discounting": 0.95, "entropy_cost": 1e-3, "num_minibatches": 32}
BRAX = {"hopper": _CHEETAH, "halfcheetah": _CHEETAH, "ant": _ANT}


def ours(task, env):
    settings = {"total_steps": STEPS[task], "seeds": SEEDS, "eval_episodes": 0}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        policy = jaxrl.run(
            jaxrl.preset("locomotion", env=f"brax/{task}", **settings), folder
        ).policy
    return [jax.tree.map(lambda x, seed=seed: x[seed], policy) for seed in range(SEEDS)]


def brax(task, env):
    restore_replication()
    theirs = envs.get_environment(task, backend="mjx")
    learn = functools.partial(train, theirs, STEPS[task], run_evals=False, **_COMMON, **BRAX[task])
    with line_search.ending_early() if task == "halfcheetah" else contextlib.nullcontext():
        results = [learn(seed=seed) for seed in range(SEEDS)]

    def greedy(weights, observation):
        action, _ = results[0][0](weights, deterministic=True)(observation, jax.random.key(0))
        return distrax.Deterministic(action)

    behavior = jaxrl.core.Behavior.memoryless(env, greedy)
    return [jaxrl.Policy(weights, behavior) for _, weights, _ in results]


def measure(library, task):
    env = jaxrl.make_env(f"brax/{task}")
    with tempfile.TemporaryDirectory() as cache:
        jax.clear_caches()
        compilation_cache.reset_cache()
        jax.config.update("jax_compilation_cache_dir", cache)
        began = time.process_time()
        policies = jax.block_until_ready(library(task, env))
        seconds = time.process_time() - began
        score = jax.jit(lambda x: jaxrl.evaluate(x, env, jax.random.key(0), EPISODES).mean())
        return {"returns": [float(score(policy)) for policy in policies], "seconds": seconds}


def main():
    libraries = {"ours": ours, "brax": brax}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=BRAX, default=BRAX)
    parser.add_argument("--libraries", nargs="+", choices=libraries, default=libraries)
    parser.add_argument("--out", type=Path, default=Path("runs/locomotion"), help="keeps each row")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print("| Task | Library | Seeds 0-2 | Seconds a seed |\n|---|---|---|---|")
    for task in options.tasks:
        for name in options.libraries:
            if not (path := options.out / f"{task}-{name}.json").exists():
                path.write_text(json.dumps(measure(libraries[name], task)))
            row = json.loads(path.read_text())
            returns = ", ".join(f"{x:,.0f}" for x in row["returns"])
            print(f"| `{task}` | {name} | {returns} | {row['seconds'] / SEEDS:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
