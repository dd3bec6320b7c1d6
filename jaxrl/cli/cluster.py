"""Joining `jax.distributed` from the command line, and leaving it after a failure."""

import argparse
import atexit
import errno
import logging
import os
import signal
import socket
import threading
import time
from typing import Any

import jax

from jaxrl.cli.flags import Parser, whole_number
from jaxrl_envs import UsageError

_log = logging.getLogger(__name__)

_ARGUMENTS = ("coordinator_address", "num_processes", "process_id")
_PATIENCE = 10.0
"""Seconds."""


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
    if not wanted or jax.distributed.is_initialized():
        return
    if arguments["process_id"] == 0 and arguments["coordinator_address"]:
        _check_port(arguments["coordinator_address"])
    jax.config.update("jax_enable_preemption_service", False)  # The run handles SIGTERM.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's would not run in the wait.
    (notice := threading.Timer(_PATIENCE, _log.warning, ["waiting for the other hosts"])).start()
    try:
        jax.distributed.initialize(**arguments)
    except ValueError as error:
        raise UsageError(
            f"cannot join the other hosts: {error} Give --coordinator-address, "
            "--num-processes and --process-id"
        ) from None
    finally:
        notice.cancel()
        signal.signal(signal.SIGINT, handler)


def limit_exit(status: int) -> None:
    """After a failure: at exit JAX waits for the other hosts, which may be waiting for this one."""

    def watch() -> None:
        exiting.wait()
        time.sleep(_PATIENCE)
        os._exit(status)

    if jax.distributed.is_initialized():
        atexit.register((exiting := threading.Event()).set)
        threading.Thread(target=watch, daemon=True).start()


def _check_port(address: str) -> None:
    """JAX's coordinator crashes if its port is taken."""
    port = int(address.rpartition(":")[2])
    host = os.environ.get("JAX_COORDINATOR_BIND_ADDRESS", "").rpartition(":")[0]
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UsageError(f"port {port} is in use; choose another coordinator address") from None


def _address(text: str) -> str:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise argparse.ArgumentTypeError(f"must be HOST:PORT, not {text!r}")
    return text
