"""Peak memory of `experiments/car_racing.py train` over iterations of 16 x 2048. Not on Windows."""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "experiments" / "car_racing.py"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=2)
    steps = parser.parse_args().iterations * 16 * 2048
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, SCRIPT.absolute(), "train", f"--total-timesteps={steps}"]
        subprocess.run(command, cwd=scratch, check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"{peak * (1 if sys.platform == 'darwin' else 1024) / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
