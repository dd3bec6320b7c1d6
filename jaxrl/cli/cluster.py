"""Joining `jax.distributed` from the command line, and leaving it after a failure."""

import argparse
import os
import sys
import threading
from typing import Any

import jax

from jaxrl.cli.flags import Parser, whole_number
from jaxrl_envs import UsageError

_ARGUMENTS = ("coordinator_address", "num_processes", "process_id")
_PARTING_SECONDS = 10.0


def add_flags(parser: Parser) -> None:
    group = parser.add_argument_group(
        "several hosts", "Start the same line on each. These go to jax.distributed.initialize."
    )
    group.add_argument(
        "--distributed", action="store_true", help="detect the rest: Slurm, Open MPI or a TPU pod"
    )
    group.add_argument("--coordinator-address", type=_address, metavar="HOST:PORT")
    group.add_argument("--num-processes", type=whole_number, metavar="N")
    group.add_argument("--process-id", type=int, metavar="I", help="from 0 to N - 1")


def join(flags: dict[str, Any]) -> None:
    """Takes this module's flags out of `flags`, and joins the cluster if they ask for one."""
    arguments = {name: flags.pop(name) for name in _ARGUMENTS}
    wanted = flags.pop("distributed") or any(x is not None for x in arguments.values())
    if wanted and not jax.distributed.is_initialized():
        jax.config.update("jax_enable_preemption_service", False)  # The run handles SIGTERM.
        try:
            jax.distributed.initialize(**arguments)
        except ValueError as error:
            raise UsageError(
                f"cannot join the other hosts: {error} Give --coordinator-address, "
                "--num-processes and --process-id"
            ) from None


def leave(status: int) -> None:
    """Ends the process soon. At exit JAX waits for the other hosts, which may wait for this one."""
    if jax.distributed.is_initialized():
        sys.stderr.flush()
        timer = threading.Timer(_PARTING_SECONDS, os._exit, [status])
        timer.daemon = True
        timer.start()


def _address(text: str) -> str:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise argparse.ArgumentTypeError(f"must be HOST:PORT, not {text!r}")
    return text
