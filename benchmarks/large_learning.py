"""Whether the large presets learn: seeds 0-2 of each, their scores, and a plot of their curves.

A CPU gets shortened runs. The last checkpoint is scored on 100 fresh episodes. Runs go to `--out`
and resume if interrupted.
"""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from learning import REAL_CARTPOLE, jaxrl

SEEDS = (0, 1, 2)
TASKS = {  # The flags that shorten it, and those of its evaluation.
    "ppo": ("", REAL_CARTPOLE),
    "iqn-minatar": ("--total-steps 1e6 --epsilon-steps 2e5", ""),
    "jvrc_walk": ("--total-steps 6e6", ""),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--whole", action="store_true", help="do not shorten: for an accelerator")
    parser.add_argument("--out", type=Path, default=Path("runs/large_learning"))
    options = parser.parse_args()

    figure = Figure(figsize=(4 * len(options.tasks), 3), layout="constrained")
    print("| `jaxrl train` | Scored in | Each seed | Episode lengths | Training |")
    print("|---|---|---|---|---|")
    for place, name in enumerate(options.tasks, 1):
        (shorter, scoring), results, seconds = TASKS[name], [], 0
        line = f"{name} --size large {'' if options.whole else shorter}".strip()
        axes = figure.add_subplot(1, len(options.tasks), place)
        for seed in SEEDS:
            run = options.out / f"{name}-{seed}"
            flags = "--seed", seed, "--eval-episodes", 0, "--out", run, "--resume"
            jaxrl("train", *line.split(), *flags)
            results.append(json.loads(jaxrl("eval", run, *scoring.split(), "--json")))
            rows = list(map(json.loads, (run / "metrics.jsonl").read_text().splitlines()))
            curve = [(x["step"] / 1e6, x["episode_return"]) for x in rows if "episode_return" in x]
            axes.plot(*zip(*curve, strict=True), label=f"seed {seed}")
            seconds += rows[-1]["wall_time"] / len(SEEDS)
        axes.set(title=f"{name} --size large", xlabel="million steps", ylabel="training return")
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
        scores = ", ".join(f"{x['return_mean']:.4g}" for x in results)
        lengths = ", ".join(f"{sum(x['lengths']) / len(x['lengths']):.0f}" for x in results)
        cells = [f"`{line}`", f"`{results[0]['env']}`", scores, lengths, f"{seconds:,.0f} s a seed"]
        print(f"| {' | '.join(cells)} |", flush=True)
    figure.savefig(options.out / "curves.png", dpi=90)


if __name__ == "__main__":
    main()
