"""Steps/s, compile time and peak memory of every environment and agent, beside their peers.

It writes throughput.json, .md and .png. What cannot run here, for want of an extra, a peer or
memory, gets a row that says so. `uv` installs Rejax and Stable-Baselines3, which brings PyTorch.
"""

import argparse
import sys
import time
from pathlib import Path

from suite import cases, measuring, report

QUICK_SECONDS = 280
_MOST_AT_ONCE = 4


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="under five minutes, with no peers")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument(
        "--kinds",
        nargs="+",
        choices=("environment", "agent", "large", "race"),
        help="(all; on a CPU, all but the large presets)",
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="environments, presets or races")
    parser.add_argument(
        "--repeats", "--turns", type=int, help="timed, for each case (5, or 2 if quick)"
    )
    parser.add_argument("--out", type=Path, default=Path("runs/throughput"), metavar="DIR")
    options = parser.parse_args(arguments)
    if options.repeats is not None and options.repeats < 1:
        parser.error("--repeats must be at least 1")

    deadline = time.monotonic() + QUICK_SECONDS if options.quick else None
    hardware = measuring.hardware()
    on_cpu = hardware["backend"] == "cpu"
    chosen = cases.quick() if options.quick else list(cases.full(accelerator=not on_cpu))
    if "large" in (options.kinds or ()) and (on_cpu or options.quick):
        chosen += cases.large()
    chosen = [case for case in chosen if case.kind in (options.kinds or [case.kind])]
    if unknown := set(options.only or ()) - (names := {case.name for case in chosen}):
        parser.error(f"no case is named {min(unknown)}; choose from {', '.join(sorted(names))}")
    chosen = [case for case in chosen if case.name in (options.only or names)]
    if options.no_peers:
        chosen = [case._replace(jobs=case.jobs[:1]) for case in chosen]

    # Only one process can hold a TPU.
    together = options.quick and hardware["backend"] != "tpu"
    size = min(hardware["cores"], _MOST_AT_ONCE) if together else 1
    repeats, seconds = options.repeats or (2 if options.quick else 5), 0.5 if options.quick else 1.0
    rows = []
    report.write(options.out, hardware, rows)
    print(f"{report.describe(hardware)}\n\n{report.HEADER}", flush=True)
    for first in range(0, len(chosen), size):
        for row in measuring.measure(chosen[first : first + size], repeats, seconds, deadline):
            rows.append(row)
            print(report.line(row), flush=True)
            report.write(options.out, hardware, rows)
    report.plot(options.out, hardware, rows)
    print(f"\nwritten to {options.out}")
    errors = {row.get("error") for row in rows if row["library"] == "jaxrl"}
    return int(bool(errors - {None, measuring.LATE}))


if __name__ == "__main__":
    sys.exit(main())
