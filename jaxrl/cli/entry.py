"""Choosing the command, and ending with one line and an exit status."""

import contextlib
import gc
import logging
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import jax
import platformdirs

from jaxrl.cli import browse, check, cluster, evaluate, export, fit_motors, play, solve, train
from jaxrl.cli.watch import Failure, Watch
from jaxrl.runs import hosts
from jaxrl.runs.execute import traces
from jaxrl.runs.execute.lifecycle import Stopped
from jaxrl.runs.store import locks
from jaxrl_envs import UsageError
from jaxrl_envs.support.errors import choose

_COMMANDS = {
    "list": browse.list_all,
    "check": check.check,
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
_ON_ALL_HOSTS = ("train", "resume", "sweep")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. Errors in users' own code pass through."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if not arguments or arguments[0] in ("-h", "--help"):
        print("usage: jaxrl COMMAND [--help] ...\n")
        for name, command in _COMMANDS.items():
            print(f"  {name:12}{command.__doc__}")
        return 0 if arguments else 2
    return run(_dispatch, arguments)


def script() -> int:
    """`main`, with what only a process that was started for this command may do."""
    gc.set_threshold(200_000)  # Importing and tracing make many objects and few cycles.
    _cache_compilations()
    folder = jax.config.values["jax_compilation_cache_dir"]
    if jax.config.values["jax_enable_compilation_cache"] and folder and "://" not in folder:
        traces.keep_in(Path(folder, "traces"))
    status = main()
    gc.freeze()  # Or Python would take half a second to search them all as it exits.
    return status


def run(command: Callable[[list[str]], None], arguments: list[str]) -> int:
    """Calls `command` as `jaxrl` would: compilations cached, errors in one line, an exit status."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("jaxrl: warning: %(message)s"))
    said: set[str] = set()
    handler.addFilter(lambda x: x.getMessage() not in said and not said.add(x.getMessage()))
    logger = logging.getLogger("jaxrl")
    logger.handlers, logger.propagate = [handler], False
    logging.getLogger("jax._src.callback").disabled = True  # It logs what it then raises.
    _cache_compilations()
    try:
        command(arguments)
    except (Exception, KeyboardInterrupt) as error:
        if (failure := _explain(error)) is None:
            raise
        print(failure.text, file=sys.stderr)
        cluster.limit_exit(failure.status)
        return failure.status
    return 0


def _explain(error: BaseException) -> Failure | None:
    """The line and the exit status, if `error` needs no traceback."""

    def failure(status: int, message: str, label: str = "error: ") -> Failure:
        line = " ".join(message.splitlines())
        return Failure(status, line, f"jaxrl: {label}{line}")

    match error:
        case UsageError():
            return failure(2, str(error))
        case Stopped():
            return failure(128 + error.signal, str(error), label="")
        case KeyboardInterrupt():
            return failure(128 + signal.SIGINT, "interrupted", label="")
        case hosts.Lost():
            return failure(1, str(error))
        case jax.errors.JaxRuntimeError():
            # JAX passes on what a host environment's callback raised only as text.
            if inner := re.search(r"(?m)^(?:[\w.]+\.)?UsageError: (.*)", str(error)):
                return failure(2, inner[1])
            if str(error).startswith("RESOURCE_EXHAUSTED"):
                cause = str(error).splitlines()[0]
                return failure(2, f"{cause} Use smaller sizes or fewer seeds.")
    return None


def _dispatch(arguments: list[str]) -> None:
    name, arguments = choose(arguments[0], _COMMANDS, "command"), arguments[1:]
    if name not in _ON_ALL_HOSTS:
        return _COMMANDS[name](arguments)
    arguments = cluster.join_first(name, arguments)
    with _together():
        _COMMANDS[name](arguments)


@contextlib.contextmanager
def _together() -> Iterator[None]:
    """If there are other hosts, a failure on one ends the command on all."""
    if not jax.distributed.is_initialized():
        yield
        return
    watch, failure = Watch(), None
    try:
        yield
    except Stopped:  # The hosts agreed on that.
        raise
    except BaseException as error:
        line = traceback.format_exception_only(error)[0].splitlines()[0]
        failure = _explain(error) or Failure(1, line, traceback.format_exc().rstrip())
        raise
    finally:
        watch.end(failure)


def _cache_compilations() -> None:
    """Turns on JAX's persistent cache. JAX's own environment variables come first."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder, limit = platformdirs.user_cache_path("jaxrl"), 2**30
        if locks.are_missing(folder / ".lockfile"):
            # JAX locks a cache that has a limit, and cannot evict what was written without one.
            folder, limit = folder / "unlimited", -1
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", limit)
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
