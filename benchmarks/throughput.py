"""Steps/s, compile time and peak memory, beside Rejax and Stable-Baselines3.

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
from typing import NamedTuple

import jax

from matrix_limit import describe_iqn_limit

WORKERS = Path(__file__).parent / "workers"
PEERS = ("rejax", "sb3", "sb3_contrib")


class Work(NamedTuple):
    envs: list[int]
    steps: int
    """In one timed turn."""
    peers: dict[str, int]
    """Each with a number that divides `steps`, so that its turns are about as long as ours."""


AGENTS = {
    "ppo": Work([4, 64], 2**17, {"rejax": 1, "sb3": 16}),
    "dqn": Work([1], 2**14, {"rejax": 16, "sb3": 16}),
    "iqn": Work([1], 2**10, {"rejax": 2}),
    "iqn-unshared": Work([1], 2**9, {"rejax": 1}),
    "car-script": Work([16], 2**11, {"sb3_contrib": 1}),
    "car-preset": Work([16], 2**15, {"sb3_contrib": 16}),
}


class Worker:
    def __init__(self, library, agent, num_envs, steps):
        self.library, self.steps = library, steps
        python = [sys.executable] if library == "jaxrl" else ["uv", "run", "--quiet", "--script"]
        command = [*python, WORKERS / f"run_{library}.py", agent, str(num_envs), str(steps)]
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


def compare(libraries, agent, num_envs, options):
    """Each launch is a new process that compiles once, warms up, and takes its timed turns."""
    samples = {library: {"rate": [], "compile": [], "peak": []} for library in libraries}
    batch = 128 * num_envs
    for _ in range(options.launches):
        workers = []
        for library in libraries:
            steps = (options.steps or AGENTS[agent].steps) // AGENTS[agent].peers.get(library, 1)
            workers.append(Worker(library, agent, num_envs, max(steps // batch, 1) * batch))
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
            "agent": agent,
            "envs": num_envs,
            "library": f"{worker.library} {worker.answers[0]['version']}",
            "steps_per_second": median(own["rate"]),
            "ratio": median(ratios),
            "ratio_range": (min(ratios), max(ratios)),
            "compile_seconds": None if "sb3" in worker.library else median(own["compile"]),
            "peak_mb": max(own["peak"]),
        }


def as_markdown(row):
    ratio = "{:.2f} ({:.2f}-{:.2f})".format(row["ratio"], *row["ratio_range"])
    compile_time = f"{row['compile_seconds']:.1f} s" if row["compile_seconds"] else ""
    cells = [row["agent"], row["envs"], row["library"], f"{row['steps_per_second']:,.0f}"]
    cells += ["" if row["library"].startswith("jaxrl") else ratio, compile_time]
    return f"| {' | '.join(map(str, cells))} | {row['peak_mb']:.0f} MB |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=AGENTS)
    parser.add_argument("--envs", type=int, nargs="+", help="4 and 64 for ppo, 16 for cars, or 1")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="none: ours alone")
    parser.add_argument("--steps", type=int, help="in one timed turn")
    parser.add_argument("--launches", type=int, default=3)
    parser.add_argument("--turns", type=int, default=5, help="in each launch")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    options = parser.parse_args()

    # This process must leave the accelerator's memory to the workers, and they to each other.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    setting = f"{jax.devices()[0].device_kind}, {cores} {platform.machine()} cores"
    print(f"{setting}, jax {jax.__version__}\n")
    print("| Agent | Envs | Library | Steps/s | Ours over it (range) | Compile | Peak memory |")
    print("|---|---|---|---|---|---|---|")
    rows = []
    for agent in options.agents:
        peers = [peer for peer in options.peers if peer in AGENTS[agent].peers]
        for num_envs in options.envs or AGENTS[agent].envs:
            for row in compare(["jaxrl", *peers], agent, num_envs, options):
                print(as_markdown(row), flush=True)
                rows.append(row)
    for row in rows:
        if "iqn" in row["agent"] and row["library"].startswith("jaxrl") and row["envs"] == 1:
            print(describe_iqn_limit(row["agent"], row["steps_per_second"]))
    if options.json:
        options.json.write_text(json.dumps({"hardware": setting, "rows": rows}, indent=2))


if __name__ == "__main__":
    main()
