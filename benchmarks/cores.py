"""Each preset's steps/s on all the cores, over those on one. Linux only, on an idle machine."""

import argparse
import sys

from suite import against, cases, measuring, report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=cases.PRESETS, default=cases.PRESETS)
    names, tree = parser.parse_args().only, {"tree": str(against.ROOT)}
    print(f"{report.describe(measuring.hardware())}\n")
    print("| Preset | Steps/s on one core | On all | Ratio (quartiles) |\n|---|---|---|---|")
    for name in names:
        sides = {"before": tree | {"one_core": True}, "after": tree}
        if "error" in (row := against.race(name, sides, against.REPEATS, "seconds")):
            return f"{name}: {row['error']}"
        rates = (f"{row[side]['steps_per_second']:,.0f}" for side in sides)
        ratio = "{:.2f} ({:.2f}-{:.2f})".format(row["ratio"], *row["quartiles"])
        print(f"| `{name}` | {' | '.join(rates)} | {ratio} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
