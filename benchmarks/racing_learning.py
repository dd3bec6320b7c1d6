"""Trains `car-racing` from seed 0, and scores it in Gymnasium's CarRacing-v3 and in ours.

Every 2M steps a checkpoint plays the real game, until one passes the reference's 747. The last
plays both. The run goes to `--out` and resumes if interrupted.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from learning import jaxrl

REAL, MARK, EVERY = "gymnasium/CarRacing-v3", 747, 2_000_000


def score(run, row, env, episodes):
    flags = "--checkpoint", row["step"], "--env", env, "--episodes", episodes, "--json"
    returns = np.array(json.loads(jaxrl("eval", run, *flags))["returns"])
    error = returns.std(ddof=1) / episodes**0.5
    cells = [f"{row['step'] / 1e6:.1f}M", f"{row['wall_time'] / 60:.1f}", f"`{env}`", str(episodes)]
    cells += [f"{returns.mean():.1f} ± {error:.1f}", f"{np.median(returns):.1f}"]
    print(f"| {' | '.join(cells)} | {returns.min():.0f} |", flush=True)
    return returns.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/learning/car-racing"))
    run = parser.parse_args().out
    jaxrl("train", "car-racing", "--keep-every", EVERY // 2, "--out", run, "--resume")
    rows = list(map(json.loads, (run / "metrics.jsonl").read_text().splitlines()))
    saved = sorted(int(path.name) for path in (run / "checkpoints").glob("[0-9]*"))

    print("| Steps | Minutes | Scored in | Episodes | Mean ± s.e. | Median | Worst |")
    print("|---" * 7 + "|")
    for wanted in range(EVERY, saved[-1], EVERY):
        step = next(step for step in saved if step >= wanted)
        row = next(row for row in rows if row["step"] >= step) | {"step": step}
        if score(run, row, REAL, 20) > MARK:
            break
    for env in ("car-racing", REAL):
        score(run, rows[-1], env, 100)


if __name__ == "__main__":
    main()
