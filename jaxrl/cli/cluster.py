"""Joining `jax.distributed` from the command line, and leaving it after a failure."""

import argparse
import atexit
import contextlib
import errno
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import jax

from jaxrl.cli import slurm
from jaxrl.cli.flags import Parser, whole_number
from jaxrl_envs import UsageError

_log = logging.getLogger(__name__)

_ARGUMENTS = ("coordinator_address", "num_processes", "process_id")
_PATIENCE = 10.0
_JOIN_SECONDS = 300


def add_flags(parser: Parser) -> None:
    """A command adds them only for its help, since `join_first` has taken them."""
    group = parser.add_argument_group(
        "several hosts",
        "Start the same line on each. These go to jax.distributed.initialize.",
        argument_default=argparse.SUPPRESS,
    )
    group.add_argument(
        "--distributed", action="store_true", help="detect the rest: Slurm, Open MPI or a TPU pod"
    )
    group.add_argument("--coordinator-address", type=_address, metavar="HOST:PORT")
    group.add_argument("--num-processes", type=whole_number, metavar="N")
    group.add_argument("--process-id", type=int, metavar="I", help="from 0 to N - 1")


def join_first(command: str, arguments: list[str]) -> list[str]:
    """Joins the cluster if the flags ask for one, and returns the other `arguments`.

    Those are read afterwards, so that all hosts hear of a fault in them.
    """
    add_flags(parser := Parser(command, None))
    flags, others = parser.take(arguments)
    if flags and not {"-h", "--help"} & set(others) and not jax.distributed.is_initialized():
        _join({name: flags.get(name) for name in _ARGUMENTS})
    return others


def _join(arguments: dict[str, Any]) -> None:
    if arguments["process_id"] == 0 and arguments["coordinator_address"]:
        _check_port(arguments["coordinator_address"])
    jax.config.update("jax_enable_preemption_service", False)  # The run handles SIGTERM.
    arguments |= _detection(complete=None not in arguments.values())
    try:
        with _waiting():
            jax.distributed.initialize(**arguments, initialization_timeout=2 * _JOIN_SECONDS)
    except ValueError as error:
        raise UsageError(
            f"cannot join the other hosts: {error} Give --coordinator-address, "
            "--num-processes and --process-id"
        ) from None


def _detection(complete: bool) -> dict[str, Any]:
    """Where JAX should look for what the flags leave out, and for this process's GPUs."""
    if "OMPI_COMM_WORLD_RANK" in os.environ:  # Inside a Slurm job too, whose tasks are not these.
        return {}
    if slurm.is_task(os.environ):
        # To JAX an empty list means all, and None its own choice or the user's.
        gpus = None if os.environ.get("JAX_LOCAL_DEVICE_IDS") else slurm.own_gpus(os.environ)
        return {"cluster_detection_method": "slurm", "local_device_ids": gpus}
    return {"cluster_detection_method": "deactivate"} if complete else {}


@contextlib.contextmanager
def _waiting() -> Iterator[None]:
    """Around a wait for the other hosts, which Python cannot interrupt and JAX would abort."""

    def give_up() -> None:
        line = f"jaxrl: error: not all hosts joined within {_JOIN_SECONDS} s; see their output"
        print(line, file=sys.stderr, flush=True)
        os._exit(1)

    notice = threading.Timer(_PATIENCE, _log.warning, ["waiting for the other hosts"])
    limit = threading.Timer(_JOIN_SECONDS, give_up)
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    notice.start()
    limit.start()
    try:
        yield
    finally:
        notice.cancel()
        limit.cancel()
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
