"""Trains the driver, and scores each seed's last checkpoint in our game and in Gymnasium's.

Each of `--presets` starts from the run of the one before it.
The runs go to `--out` and resume if interrupted.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from learning import jaxrl

PRESETS = ["car-racing-continuous", "car-racing-finetune"]
EPISODES = {"car-racing": 500, "gymnasium/CarRacing-v3": 100}
LOST = 800
"""Below this score, the car has left out a tenth of the track."""


def train(presets, seed, out):
    """The last run, and the minutes that all of them took."""
    start, seconds = [], 0
    for preset in presets:
        run = out / f"{preset}-{seed}"
        jaxrl("train", preset, "--seed", seed, *start, "--out", run, "--resume")
        seconds += json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])["wall_time"]
        start = ["--init-from", run]
    return run, seconds / 60


def score(run, env, episodes):
    result = json.loads(jaxrl("eval", run, "--env", env, "--episodes", episodes, "--json"))
    returns = np.array(result["returns"])
    error = returns.std(ddof=1) / episodes**0.5
    cells = [f"`{env}`", f"{episodes:,}", f"{returns.mean():.1f} ± {error:.1f}"]
    return [*cells, f"{np.median(returns):.0f}", f"{np.mean(returns < LOST):.1%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--presets", nargs="+", default=PRESETS)
    parser.add_argument("--out", type=Path, default=Path("runs/learning"))
    options = parser.parse_args()

    print(f"| Seed | Minutes | Scored in | Episodes | Mean ± s.e. | Median | Below {LOST} |")
    print("|---" * 7 + "|")
    for seed in options.seeds:
        run, minutes = train(options.presets, seed, options.out)
        for env, episodes in EPISODES.items():
            cells = [str(seed), f"{minutes:.0f}", *score(run, env, episodes)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
