"""Tests and times jaxrl on a cluster node that has no network. See docs/kit.md."""

import argparse
import signal
import sys
from pathlib import Path

from offline import installing, running
from offline.parts import PARTS


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    pack = commands.add_parser("pack", help="with a network: download what the node lacks")
    run = commands.add_parser("run", help="on the node: install that, test and measure")
    for command in (pack, run):
        command.add_argument(
            "--wheels", type=Path, default=installing.ROOT / "wheels", metavar="DIR"
        )

    names = {"nargs": "+", "default": [], "metavar": "PACKAGE"}
    pack.add_argument("--python", default="3.12", choices=("3.11", "3.12", "3.13"))
    pack.add_argument("--machine", default="x86_64", choices=("x86_64", "aarch64"))
    pack.add_argument("--node-has", help="more packages that need no packing", **names)
    pack.add_argument("--add", help="more packages of uv.lock to pack", **names)
    pack.add_argument("--peers", action="store_true", help="Brax and Rejax, for the races")
    pack.add_argument("--mib", type=float, default=64, help="the most for the tree and the wheels")

    run.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="(all)")
    run.add_argument("--out", type=Path, default=Path("runs/kit"), metavar="DIR")
    run.add_argument("--minutes", type=float, default=9, help="the most for each part (9)")
    run.add_argument("--size", choices=("default", "large"), help="(large on an accelerator)")

    options = parser.parse_args(arguments)
    try:
        if options.command == "pack":
            from offline import packing  # It needs more than the standard library.

            node = packing.Platform(options.python, options.machine)
            packing.pack(
                options.wheels, node, options.node_has, options.add, options.mib, options.peers
            )
            return 0
        if not options.minutes > 0:
            parser.error("--minutes must be above 0")
        return running.run(
            options.parts, options.wheels, options.out, 60 * options.minutes, options.size
        )
    except (installing.KitError, OSError) as error:
        print(f"kit: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("kit: interrupted", file=sys.stderr)
        return 130


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):  # A scheduler's limit is like Ctrl-C.
        signal.signal(number, signal.default_int_handler)
    sys.exit(main())
