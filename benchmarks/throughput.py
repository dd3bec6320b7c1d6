"""Steps/s, compile time and peak memory of every environment and agent, beside their peers.

It writes throughput.json, .md and .png. What cannot run here, for want of an extra, a peer or
memory, gets a row that says so. `uv` installs the peers; Stable-Baselines3 brings PyTorch.

With `--against COMMIT` it races this tree's presets with that commit's instead, and writes
against.json and .md. The exit status is then 1 if one is more than 3% slower, or fails.
"""

import argparse
import sys
import time
from pathlib import Path

from suite import against, cases, measuring, report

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
        "--repeats", "--turns", type=int, help="timed slices (5; 2 if quick; 11 against a commit)"
    )
    parser.add_argument("--out", type=Path, default=Path("runs/throughput"), metavar="DIR")
    parser.add_argument("--against", metavar="COMMIT", help="race the presets with a commit's")
    parser.add_argument(
        "--cpu-time", action="store_true", help="with --against: steps for each second of CPU time"
    )
    options = parser.parse_args(arguments)
    if options.repeats is not None and options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if options.against is not None:
        return race_with_commit(parser, options)
    if options.cpu_time:
        parser.error("--cpu-time needs --against")
    return run_suite(parser, options)


def race_with_commit(parser, options):
    if options.quick or options.kinds or options.no_peers:
        parser.error("--against takes none of --quick, --kinds and --no-peers")
    if unknown := set(options.only or ()) - set(cases.PRESETS):
        parser.error(f"no preset is named {min(unknown)}; choose from {', '.join(cases.PRESETS)}")
    if (commit := against.resolve(options.against)) is None:
        parser.error(f"git knows no commit {options.against}")
    wanted = options.only or cases.PRESETS
    if not (names := [name for name in wanted if against.has_preset(commit, name)]):
        parser.error(f"{commit} has none of these presets: {', '.join(wanted)}")
    if newer := [name for name in wanted if name not in names]:
        print(f"Left out, since {commit} lacks them: {', '.join(newer)}", file=sys.stderr)
    clock = "cpu_seconds" if options.cpu_time else "seconds"
    return against.run(commit, names, options.repeats or against.REPEATS, clock, options.out)


def run_suite(parser, options):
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
