"""Installing the kit, and running its parts in turn."""

import os
import sys
import tempfile
import time
from pathlib import Path

from offline import installing, results
from offline.node import Node
from offline.parts import PARTS
from offline.results import FAILED, Results, Row
from suite import measuring, report

_MOST_WORKERS = 8


def run(names, wheels, out, seconds, size=None):
    """Returns the exit status. The first part's `seconds` include installing."""
    began, failed = time.monotonic(), False
    with tempfile.TemporaryDirectory(prefix="jaxrl-kit-") as scratch:
        node = Node(out.absolute() / "log.txt", Path(scratch))
        packages = _install(wheels, node)
        hardware = measuring.hardware()
        node.large = size == "large" if size else hardware["backend"] != "cpu"
        if hardware["backend"] != "tpu":  # Only one process can hold a TPU.
            node.workers = min(hardware["cores"], _MOST_WORKERS)
        table = Results(out, hardware, packages)
        print(f"{report.describe(hardware)}\n\n{results.HEADER}", flush=True)
        for name in dict.fromkeys(names):
            node.deadline = began + seconds
            failed |= any(row.verdict == FAILED for row in _run_part(name, node, table))
            began = time.monotonic()
    print(f"\nwritten to {out}")
    return int(failed)


def _install(wheels, node):
    """Makes jaxrl importable here and in child processes, with caches that start empty."""
    paths, packages = installing.install(wheels, node.scratch / "site")
    node.peers = installing.install_peers(wheels, node.scratch / "peers")
    sys.path[:0] = paths
    os.environ.update(
        PYTHONPATH=os.pathsep.join(filter(None, [*paths, os.environ.get("PYTHONPATH")])),
        PYTHONUNBUFFERED="1",
        JAX_COMPILATION_CACHE_DIR=str(node.scratch / "jax"),
        MPLCONFIGDIR=str(node.scratch / "matplotlib"),
    )
    node.log.parent.mkdir(parents=True, exist_ok=True)
    # This also compiles the wheels' bytecode, which would count in the first timing.
    done = node.python("-c", "import gymnax, jax, jaxrl.cli; print(jax.devices())", seconds=300)
    if done.status:
        raise installing.KitError(f"jaxrl does not start here: {done.last_line} (see {node.log})")
    return packages


def _run_part(name, node, table):
    rows, unfinished = [], Row("the rest", "cut off", verdict=FAILED)
    table.write(name, [unfinished])
    for row in PARTS[name](node):
        rows.append(row)
        table.write(name, [*rows, unfinished])
        print(results.line(name, row._asdict()), flush=True)
    table.write(name, rows)
    return rows
