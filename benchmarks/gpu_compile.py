"""Compiles the large presets for an H100, with no card, and counts what an iteration does.

These are counts, not timings: nothing is autotuned and nothing runs. `uv` installs each library
beside JAX's CUDA plugin, which takes about 5 GB and needs Linux. The exit status is 1 if one of
our programs fails to compile or misses a limit. The compiled programs go to `--out`, as text.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from jaxrl.runs.store import config as configs

MOST_WAITS, MOST_GIGABYTES = 4, 18  # JAX takes three quarters of a 24 GB card.

RACES = {  # The peer, and the changes to the large preset that give both the same work.
    "ppo": ("rejax", {}),
    "dqn": ("rejax", {"num_steps": 1, "num_updates": 4, "n_step": 1}),
    "jvrc_walk": ("brax", {"mirror_coef": 0, "mirror_augmentation": False}),
}

HEADER = (
    "| Preset | Program | Steps | Launches | Waits | Loops of unknown length | GB | Compile |\n"
    "|---|---|---|---|---|---|---|---|"
)


def measure(name, library, program, config, out):
    """Prints a row, and returns its counts, or None if it does not compile."""
    script = Path(__file__).parent / "h100" / f"compile_{library}.py"
    text_file = out / f"{name}-{library}-{program}.hlo"
    done = subprocess.run(
        ["uv", "run", "-q", "--script", script, program, json.dumps(vars(config)), text_file],
        env=os.environ | {"JAX_PLATFORMS": "cpu", "JAX_ENABLE_COMPILATION_CACHE": "false"},
        capture_output=True,
        text=True,
    )
    start = f"| `{name}` | {library} {program} |"
    if done.returncode:
        print(*done.stderr.splitlines()[-20:], sep="\n", file=sys.stderr)
        print(f"{start} failed with status {done.returncode} | | | | | |", flush=True)
        return None
    counts = json.loads(done.stdout.splitlines()[-1])  # Libraries print too.
    cells = "{launches:,} | {waits} | {open_loops} | {gigabytes:.2f} | {seconds:.0f} s"
    steps = f"{config.steps_per_iteration:,}" if program in ("train", "step") else ""
    print(f"{start} {steps} | {cells.format(**counts)} |", flush=True)
    return counts


def misses(name, size, programs, out):
    """What the preset `name` falls short of."""
    settings = configs.preset_settings(name, size)
    for program in programs:
        if program != "race":
            counts = measure(name, "jaxrl", program, configs.merge(settings), out)
            if counts is None or counts["gigabytes"] > MOST_GIGABYTES:
                yield f"{name}'s {program} does not compile into {MOST_GIGABYTES} GB"
            elif program == "train" and counts["waits"] > MOST_WAITS:
                yield f"{name} has more than {MOST_WAITS} waits"
        elif name in RACES:
            peer, changes = RACES[name]
            config = configs.merge(settings, changes)
            ours, theirs = (measure(name, who, "step", config, out) for who in ("jaxrl", peer))
            if not (ours and theirs and ours["launches"] <= theirs["launches"]):
                yield f"{name} does not match {peer}'s launches"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = configs.preset_names()
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="PRESET")
    parser.add_argument("--size", choices=configs.SIZES, default="large")
    parser.add_argument(
        "--programs",
        nargs="+",
        choices=("train", "race", "init", "evaluate"),
        default=("train", "race"),
        help="train and race by default; a race compiles one step of ours and of the peer",
    )
    parser.add_argument("--out", type=Path, default=Path("runs/gpu_compile"), metavar="DIR")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print(HEADER, flush=True)
    missed = [
        miss
        for name in options.only
        for miss in misses(name, options.size, options.programs, options.out)
    ]
    return "\n".join(f"missed: {miss}" for miss in missed) or 0


if __name__ == "__main__":
    sys.exit(main())
