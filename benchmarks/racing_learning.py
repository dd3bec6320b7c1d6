"""Trains `car-racing`, and scores each seed's last checkpoint in ours and in Gymnasium's game.

The runs go to `--out` and resume if interrupted.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from learning import jaxrl

EPISODES = {"car-racing": 1000, "gymnasium/CarRacing-v3": 100}
LOST = 800
"""Below this score, the car has left out a tenth of the track."""


def score(run, env, episodes):
    result = json.loads(jaxrl("eval", run, "--env", env, "--episodes", episodes, "--json"))
    returns = np.array(result["returns"])
    error = returns.std(ddof=1) / episodes**0.5
    cells = [f"`{env}`", f"{episodes:,}", f"{returns.mean():.1f} ± {error:.1f}"]
    return [*cells, f"{np.median(returns):.0f}", f"{np.mean(returns < LOST):.1%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--out", type=Path, default=Path("runs/learning/car-racing"))
    options = parser.parse_args()

    print(f"| Seed | Minutes | Scored in | Episodes | Mean ± s.e. | Median | Below {LOST} |")
    print("|---" * 7 + "|")
    for seed in options.seeds:
        run = options.out / str(seed)
        jaxrl("train", "car-racing", "--seed", seed, "--out", run, "--resume")
        last = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
        for env, episodes in EPISODES.items():
            cells = [str(seed), f"{last['wall_time'] / 60:.0f}", *score(run, env, episodes)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
