"""CPU time and peak memory of a command, and of one with ten times the steps, seeds or points."""

import os
import subprocess
import sys
import tempfile


def rates(count):
    return ",".join(f"{number + 1}e-4" for number in range(count))


CASES = {
    "steps": ("train ppo --total-steps {}", "4e5", "4e6"),
    "seeds": ("train ppo --total-steps 5e4 --seeds {}", 4, 40),
    "sweep points": ("sweep ppo --total-steps 2e4 --grid learning_rate={}", rates(3), rates(30)),
}


def measure(line):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "jaxrl", *line.split()]
        variables = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
        child = subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"jaxrl {line} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


if __name__ == "__main__":
    print("| Ten times the | Seconds | Ratio | Peak MB | Ratio |\n|---|---|---|---|---|")
    for name, (line, *sizes) in CASES.items():
        pairs = zip(*(measure(line.format(size)) for size in sizes), strict=True)
        cells = " | ".join(f"{a:,.0f}, {b:,.0f} | {b / a:.2f}" for a, b in pairs)
        print(f"| {name} | {cells} |", flush=True)
