"""Choosing the command, and ending with one line and an exit status."""

import logging
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence

import jax
import platformdirs

from jaxrl.cli import browse, cluster, evaluate, export, fit_motors, play, solve, train
from jaxrl.runs import hosts
from jaxrl.runs.lifecycle import Stopped
from jaxrl_envs import UsageError
from jaxrl_envs.errors import choose

_COMMANDS = {
    "list": browse.list_all,
    "train": train.train,
    "resume": train.resume,
    "sweep": train.sweep,
    "eval": evaluate.evaluate,
    "play": play.play,
    "plot": browse.plot,
    "export": export.export,
    "solve": solve.solve,
    "fit-motors": fit_motors.fit_motors,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. Errors in users' own code pass through."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if not arguments or arguments[0] in ("-h", "--help"):
        print("usage: jaxrl COMMAND [--help] ...\n")
        for name, command in _COMMANDS.items():
            print(f"  {name:12}{command.__doc__}")
        return 0 if arguments else 2
    return run(_dispatch, arguments)


def run(command: Callable[[list[str]], None], arguments: list[str]) -> int:
    """Calls `command` as `jaxrl` would: compilations cached, errors in one line, an exit status."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("jaxrl: warning: %(message)s"))
    logger = logging.getLogger("jaxrl")
    logger.handlers, logger.propagate = [handler], False
    logging.getLogger("jax._src.callback").disabled = True  # It logs what it then raises.
    _cache_compilations()
    try:
        command(arguments)
    except UsageError as error:
        return _fail(f"error: {error}", 2)
    except Stopped as stopped:
        return _fail(str(stopped), 128 + stopped.signal)
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)
    except hosts.Lost as error:
        return _fail(f"error: {error}", 1)
    except jax.errors.JaxRuntimeError as error:
        # JAX passes on what a host environment's callback raised only as text.
        if inner := re.search(
            r"^(?:jaxrl_envs\.errors\.)?UsageError: (.*)", str(error), re.MULTILINE
        ):
            return _fail(f"error: {inner[1]}", 2)
        if not str(error).startswith("RESOURCE_EXHAUSTED"):
            raise
        return _fail(f"error: {str(error).splitlines()[0]} Use smaller sizes or fewer seeds.", 2)
    return 0


def _dispatch(arguments: list[str]) -> None:
    _COMMANDS[choose(arguments[0], _COMMANDS, "command")](arguments[1:])


def _cache_compilations() -> None:
    """Turns on JAX's persistent cache. JAX's own environment variables come first."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("jaxrl"))
        jax.config.update("jax_compilation_cache_max_size", 2**30)
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def _fail(message: str, status: int) -> int:
    print("jaxrl:", *message.splitlines(), file=sys.stderr)
    cluster.limit_exit(status)
    return status
