"""What the scripts in this folder have in common."""

from collections.abc import Callable, Iterable
from pathlib import Path

import jax

from jaxrl.runs.store.folder import RunFolder
from jaxrl_envs import UsageError
from jaxrl_envs.support.errors import choose


def dispatch(
    commands: dict[str, Callable[[list[str]], None]], usage: str | None, arguments: list[str]
) -> None:
    """Runs the command that the first of the `arguments` names."""
    if arguments[:1] in (["-h"], ["--help"]):
        print(usage)
    elif not arguments:
        raise UsageError(f"name a command first: {' or '.join(commands)}")
    else:
        commands[choose(arguments[0], commands, "command")](arguments[1:])


def use_device(name: str) -> None:
    """`cpu`, `cuda`, or `auto` for JAX's choice."""
    if name != "auto":
        try:
            jax.config.update("jax_platforms", "cpu" if name == "cpu" else "")
            jax.devices(name)
        except RuntimeError:
            raise UsageError(f"JAX finds no {name} device; install that extra") from None


def newest_run(paths: Iterable[Path]) -> Path | None:
    """Of those `paths` that are runs, the one that began last."""
    runs = [run for path in paths if (run := RunFolder(path)).holds_run()]
    return max(runs, key=lambda run: run.record.stat().st_mtime).path if runs else None


def num_minibatches(units: int, most: int) -> int:
    """The fewest equal minibatches of `units` that hold at `most` so many each."""
    return units // next(size for size in range(min(most, units), 0, -1) if units % size == 0)
