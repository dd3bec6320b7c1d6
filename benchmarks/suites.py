"""Whether `ppo` beats a random policy on a task of each outside suite, on seeds 0-2.

Each seed's last checkpoint plays 100 fresh greedy episodes. The random policy is `jaxrl check`'s:
uniform over the legal actions.
"""

import argparse
import contextlib
import sys
from pathlib import Path

import jax
import numpy as np

import jaxrl
from jaxrl_envs.checking import Checker
from jaxrl_envs.findings import Reporter

SEEDS, EPISODES = 3, 100
TASKS = {  # With the steps of training.
    "craftax": ("craftax/Craftax-Classic-Symbolic-v1", 200_000),
    "playground": ("playground/CartpoleBalance", 200_000),
    "xminigrid": ("xminigrid/MiniGrid-EmptyRandom-8x8", 100_000),
    "jumanji": ("jumanji/Knapsack-v1", 200_000),
    "mujoco": ("gymnasium/InvertedPendulum-v5", 60_000),
}


def measure(name, steps, out):
    config = jaxrl.preset("ppo", env=name, total_steps=steps, seeds=SEEDS, eval_episodes=0)
    with contextlib.redirect_stdout(sys.stderr):
        run = jaxrl.run(config, out, resume=True)
    score = jax.jit(lambda x: jaxrl.evaluate(x, run.env, jax.random.key(0), EPISODES).mean())
    scores = [score(jax.tree.map(lambda x, i=i: x[i], run.policy)) for i in range(SEEDS)]
    return scores, Checker(run.env, Reporter(name)).play(most=20_000).returns


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--out", type=Path, default=Path("runs/suites"))
    options = parser.parse_args()
    print("| Task | Steps | Random (± s.e.) | Seeds 0-2 |\n|---|---|---|---|")
    for suite in options.suites:
        name, steps = TASKS[suite]
        scores, random = measure(name, steps, options.out / suite)
        error = np.std(random, ddof=1) / len(random) ** 0.5
        cells = f"{np.mean(random):.3g} ± {error:.2g}", ", ".join(f"{x:.3g}" for x in scores)
        print(f"| `{name}` | {steps // 1000}k | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
