"""Whether the presets learn: `jaxrl train` from seed 0 up, then `jaxrl eval` on fresh episodes.

The last checkpoint is scored, never the best. Runs go to `--out` and resume if interrupted.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Task(NamedTuple):
    train: str
    evaluate: str | tuple[str, ...]
    """The flags of `jaxrl eval`. Each of several gets a row."""
    target: str
    seeds: int = 5


HIDDEN = "--keep-observations 0 2"
HALF = "--compute-dtype bfloat16"
REAL_CARTPOLE = "--env gymnasium/CartPole-v1"
EXAMPLES, PENDULUM = "experiments.agents", "--env Pendulum-v1 --total-steps 20000"
VALLEY, REAL_VALLEY = "--env MountainCar-v0 --total-steps 1e6", "--env gymnasium/MountainCar-v0"
MINATAR = {"Asterix": "60", "Breakout": "60", "Freeway": "65", "SpaceInvaders": "160"}
EXPLORING = (
    "--softmax-temperature 0.2 --hold-steps 8 --prioritized --n-step 5 "
    "--epsilon-end 0.005 --epsilon-steps 4e5"
)
STICKY = "--env-args sticky=0.1"
TASKS = {
    "cartpole": Task("ppo", REAL_CARTPOLE, "475"),
    "acrobot": Task("ppo --env Acrobot-v1 --total-steps 1e6", "", "-100"),
    "pendulum": Task("ppo --env Pendulum-v1 --total-steps 1e6", "", "-200"),
    "inverted-pendulum": Task("ppo --env brax/inverted_pendulum --total-steps 3e5", "", "950"),
    "lunar-lander": Task("ppo --env gymnasium/LunarLander-v3 --total-steps 1e6", "", "200"),
    "memory": Task(f"ppo-lstm {HIDDEN}", REAL_CARTPOLE, "450"),
    "no-memory": Task(f"ppo {HIDDEN} --total-steps 1e6", REAL_CARTPOLE, "should fail"),
    "iqn": Task("iqn", REAL_CARTPOLE, "475", 10),
    "dqn": Task("dqn", REAL_CARTPOLE, "475"),
    "cartpole-bfloat16": Task(f"ppo {HALF}", REAL_CARTPOLE, "475"),
    "dqn-bfloat16": Task(f"dqn {HALF}", REAL_CARTPOLE, "475"),
    **{
        game.lower(): Task(f"iqn-minatar --env {game}-MinAtar", ("", STICKY), target, 3)
        for game, target in MINATAR.items()
    },
    "breakout-exploring": Task(f"iqn-minatar {EXPLORING}", ("", STICKY), MINATAR["Breakout"], 3),
    "sac": Task(f"{EXAMPLES}.sac:sac {PENDULUM}", "--env gymnasium/Pendulum-v1", "-200", 3),
    "pqn": Task(f"{EXAMPLES}.pqn:pqn", REAL_CARTPOLE, "475", 3),
    "curiosity": Task(f"{EXAMPLES}.curiosity:curious_ppo {VALLEY}", REAL_VALLEY, "above -200", 3),
    "no-curiosity": Task(f"jaxrl:ppo {VALLEY}", REAL_VALLEY, "should fail", 3),
    "pong": Task("iqn-atari", "--episodes 32", "0", seeds=1),
}


def jaxrl(*arguments):
    command = [sys.executable, "-m", "jaxrl", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main(tasks, description, out):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=tasks)
    parser.add_argument("--out", type=Path, default=Path(out))
    options = parser.parse_args()

    print("| `jaxrl train` | Scored in | Target | Each seed | Training |\n|---|---|---|---|---|")
    for name in options.tasks:
        task, run = tasks[name], options.out / name
        jaxrl("train", *task.train.split(), "--seeds", task.seeds, "--out", run, "--resume")
        seconds = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])["wall_time"]
        for flags in [task.evaluate] if isinstance(task.evaluate, str) else task.evaluate:
            result = json.loads(jaxrl("eval", run, *flags.split(), "--json"))
            means = result.get("seed_means", [result["return_mean"]])
            scores = ", ".join(f"{mean:.4g}" for mean in means)
            where = f"`{result['env']}`" + ", sticky" * (STICKY in flags)
            cells = [f"`{task.train}`", where, task.target, scores]
            print(f"| {' | '.join(cells)} | {seconds / task.seeds:,.0f} s a seed |", flush=True)


if __name__ == "__main__":
    main(TASKS, __doc__, "runs/learning")
