"""How soon `experiments/iqn.py`, with the reference's settings, balances CartPole for 200 steps.

Each of seeds 0-4 runs until an evaluation reaches the mark, or until it has had 20,000 frames.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jaxrl.runs.store.metrics import read_rows

SCRIPT = Path(__file__).parents[1].absolute() / "experiments" / "iqn.py"
FLAGS = "-env CartPole-v1 -info run1 -frames 50000 -eval_every 5000 -N 8 -lr 2.5e-4 -bs 32 -w 1"
MARK, EVALUATIONS = 200, 4


def evaluations(seed):
    command = [sys.executable, SCRIPT, *FLAGS.split(), "-seed", str(seed)]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process,
    ):
        scores = []
        while len(scores) < EVALUATIONS and max(scores, default=0) < MARK:
            if process.poll() is not None:
                sys.exit("the script failed")
            time.sleep(1)
            rows = read_rows(Path(folder, "runs", "run1", "metrics.jsonl"))
            scores = [row["eval_return"] for row in rows if "eval_return" in row]
        process.kill()
    return scores


if __name__ == "__main__":
    print("| Seed | Evaluations, 5,000 frames apart |\n|---|---|")
    for seed in range(5):
        print(f"| {seed} | {', '.join(f'{x:g}' for x in evaluations(seed))} |", flush=True)
