"""What each hand-written twin of a library's function gains on a whole preset.

A twin stays only while it gains 5% in steps/s or in compile time, or the exit status is 1.
"""

import argparse
import sys

from suite import against, measuring, report

LEAST_GAIN = 1.05
TWINS = {  # The preset that leans on it most, and what the library has.
    "threefry": ("dqn", "jax.random.bits"),
    "dense": ("ppo", "x @ kernel"),
    "conv": ("iqn-minatar", "lax.conv_general_dilated"),
    "permutation": ("ppo", "jax.random.permutation"),
    "initializers": ("ppo", "nn.initializers.orthogonal"),
    "lstm": ("ppo-lstm", "nn.OptimizedLSTMCell"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TWINS, default=TWINS)
    names, tree, idle = parser.parse_args().only, {"tree": str(against.ROOT)}, []
    print(f"{report.describe(measuring.hardware())}\n")
    print(
        "| Ours | In place of | Preset | Steps/s (quartiles) | Compile time |\n" + "|---" * 5 + "|"
    )
    for name in names:
        preset, theirs = TWINS[name]
        sides = {"before": tree | {"swap": name}, "after": tree}
        if "error" in (row := against.race(preset, sides, against.REPEATS, "seconds")):
            return f"{name}: {row['error']}"
        compiling = row["after"]["compile_seconds"] / row["before"]["compile_seconds"]
        speed = "{:.2f} ({:.2f}-{:.2f})".format(row["ratio"], *row["quartiles"])
        print(f"| {name} | `{theirs}` | `{preset}` | {speed} | {compiling:.2f} |", flush=True)
        idle += [name] * (max(row["ratio"], 1 / compiling) < LEAST_GAIN)
    return f"gaining under 5%: {', '.join(idle)}" if idle else 0


if __name__ == "__main__":
    sys.exit(main())
