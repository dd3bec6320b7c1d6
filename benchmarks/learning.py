"""Whether the presets learn: `jaxrl train` on seeds 0-4, then `jaxrl eval` on 100 fresh episodes.

The last checkpoint is scored, never the best. Runs go to `--out` and resume if interrupted.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

SEEDS = 5


class Task(NamedTuple):
    train: str
    evaluate: str
    target: str


HIDDEN = "--keep-observations 0 2"
REAL_CARTPOLE = "--env gymnasium/CartPole-v1"
TASKS = {
    "cartpole": Task("ppo", REAL_CARTPOLE, "475"),
    "acrobot": Task("ppo --env Acrobot-v1 --total-steps 1e6", "", "-100"),
    "pendulum": Task("ppo --env Pendulum-v1 --total-steps 1e6", "", "-200"),
    "inverted-pendulum": Task("ppo --env brax/inverted_pendulum --total-steps 3e5", "", "950"),
    "lunar-lander": Task("ppo --env gymnasium/LunarLander-v3 --total-steps 1e6", "", "200"),
    "memory": Task(f"ppo-lstm {HIDDEN}", REAL_CARTPOLE, "450"),
    "no-memory": Task(f"ppo {HIDDEN} --total-steps 1e6", REAL_CARTPOLE, "should fail"),
}


def jaxrl(*arguments):
    command = [sys.executable, "-m", "jaxrl", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--out", type=Path, default=Path("runs/learning"))
    options = parser.parse_args()

    print("| `jaxrl train` | Scored in | Target | Seeds 0-4 |\n|---|---|---|---|")
    for name in options.tasks:
        task, run = TASKS[name], options.out / name
        jaxrl("train", *task.train.split(), "--seeds", SEEDS, "--out", run, "--resume")
        result = json.loads(jaxrl("eval", run, *task.evaluate.split(), "--json"))
        means = ", ".join(f"{mean:.0f}" for mean in result["seed_means"])
        print(f"| `{task.train}` | `{result['env']}` | {task.target} | {means} |", flush=True)


if __name__ == "__main__":
    main()
