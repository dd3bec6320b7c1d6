"""Trains presets on two processes of one machine, and compares with one process on two devices.

    python benchmarks/two_hosts.py [PRESET ...]

It covers what compiles too slowly for `tests/runs/test_hosts.py`: `codegen`, and evaluation.
"""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from jaxrl.runs.store.checkpoints import Checkpoints
from jaxrl.runs.store.metrics import read_rows

COMMON = "--num-envs 4 --num-steps 4 --total-steps 32 --eval-episodes 1 --eval-max-steps 8"
PRESETS = {
    "jvrc_walk": "--num-epochs 1 --num-minibatches 1 --hidden-sizes 8",
    "codegen": "--batch-size 4 --replay-size 64 --warmup-steps 0 "
    "--network-args width=8 slot_width=4 depth=0",
}


def train(preset, out, processes):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    env = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_COORDINATOR_BIND_ADDRESS": address}
    env["JAX_NUM_CPU_DEVICES"] = str(2 // processes)
    line = f"-m jaxrl train {preset} {PRESETS[preset]} {COMMON} --devices 2"
    hosts = f"--coordinator-address {address} --num-processes 2 --process-id"
    lines = [f"{line} {hosts} {i}" for i in range(2)] if processes == 2 else [line]
    commands = [[sys.executable, *line.split(), "--out", out] for line in lines]
    started = [subprocess.Popen(x, env=env, stdout=subprocess.DEVNULL) for x in commands]
    if any(statuses := [process.wait() for process in started]):
        sys.exit(f"{preset} ended with {statuses}")
    last = read_rows(out / "metrics.jsonl")[-1]
    return Checkpoints(out / "checkpoints").newest("state").parts["state"], last["eval_return"]


def main(presets):
    for preset in presets:
        with tempfile.TemporaryDirectory() as folder:
            (two, score), (one, expected) = (train(preset, Path(folder, str(n)), n) for n in (2, 1))
        different = [name for name in one if not np.array_equal(one[name], two[name])]
        print(f"{preset}: {len(different)} of {len(one)} arrays differ;", end=" ")
        print(f"eval_return {score} on two processes, {expected} on one", flush=True)
        if different or score != expected:
            sys.exit(f"these differ: {different}")


if __name__ == "__main__":
    main(sys.argv[1:] or PRESETS)
