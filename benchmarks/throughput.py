"""PPO steps/s, compile time and peak memory, beside Rejax and Stable-Baselines3.

Each library runs in a process of its own; `uv` installs the peers. They take turns, so that a
slow spell of the machine falls on all alike, and a ratio is the median over those turns.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
from pathlib import Path
from statistics import median

import jax

WORKERS = Path(__file__).parent / "workers"
PEERS = ("rejax", "sb3")


class Worker:
    def __init__(self, library, num_envs, steps):
        self.library, self.steps = library, steps
        python = [sys.executable] if library == "jaxrl" else ["uv", "run", "--quiet", "--script"]
        command = [*python, WORKERS / f"run_{library}.py", str(num_envs), str(steps)]
        self.process = subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1)
        self.answers = []
        self.compile_seconds = self._answer()["seconds"]

    def rate(self):
        self.process.stdin.write("\n")
        return self.steps / self._answer()["seconds"]

    def _answer(self):
        if not (line := self.process.stdout.readline()):
            sys.exit(f"the {self.library} worker failed")
        self.answers.append(json.loads(line))
        return self.answers[-1]


def compare(libraries, num_envs, options):
    """Each launch is a new process that compiles once, warms up, and takes its timed turns."""
    samples = {library: {"rate": [], "compile": [], "peak": []} for library in libraries}
    batch = 128 * num_envs
    for _ in range(options.launches):
        workers = []
        for library in libraries:
            steps = options.steps // 16 if library == "sb3" else options.steps
            workers.append(Worker(library, num_envs, max(steps // batch, 1) * batch))
            workers[-1].rate()
        for _ in range(options.turns):
            for worker in workers:
                samples[worker.library]["rate"].append(worker.rate())
        for worker in workers:
            samples[worker.library]["compile"].append(worker.compile_seconds)
            samples[worker.library]["peak"].append(worker.answers[-1]["peak_mb"])
            worker.process.communicate()

    for worker in workers:
        own = samples[worker.library]
        ratios = [a / b for a, b in zip(samples["jaxrl"]["rate"], own["rate"], strict=True)]
        yield {
            "envs": num_envs,
            "library": f"{worker.library} {worker.answers[0]['version']}",
            "steps_per_second": median(own["rate"]),
            "ratio": median(ratios),
            "ratio_range": (min(ratios), max(ratios)),
            "compile_seconds": None if worker.library == "sb3" else median(own["compile"]),
            "peak_mb": max(own["peak"]),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, nargs="+", default=[4, 64])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="none: ours alone")
    parser.add_argument("--steps", type=int, default=2**17, help="in one timed turn")
    parser.add_argument("--launches", type=int, default=3)
    parser.add_argument("--turns", type=int, default=5, help="in each launch")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    options = parser.parse_args()

    # This process must leave the accelerator's memory to the workers, and they to each other.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    setting = f"{jax.devices()[0].device_kind}, {cores} {platform.machine()} cores"
    print(f"{setting}, jax {jax.__version__}\n")
    print("| Environments | Library | Steps/s | Ours over it (range) | Compile | Peak memory |")
    print("|---|---|---|---|---|---|")
    rows = []
    for num_envs in options.envs:
        for row in compare(["jaxrl", *options.peers], num_envs, options):
            ratio = "{:.2f} ({:.2f}-{:.2f})".format(row["ratio"], *row["ratio_range"])
            compile_time = f"{row['compile_seconds']:.1f} s" if row["compile_seconds"] else ""
            cells = [num_envs, row["library"], f"{row['steps_per_second']:,.0f}"]
            cells += ["" if row["library"].startswith("jaxrl") else ratio, compile_time]
            print(f"| {' | '.join(map(str, cells))} | {row['peak_mb']:.0f} MB |", flush=True)
            rows.append(row)
    if options.json:
        options.json.write_text(json.dumps({"hardware": setting, "rows": rows}, indent=2))


if __name__ == "__main__":
    main()
