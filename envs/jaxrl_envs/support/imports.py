"""Late imports: users' modules and optional suites."""

import contextlib
import importlib
import io
import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import ModuleType, SimpleNamespace
from typing import Any, Protocol

from jaxrl_envs.support.errors import UsageError, unknown

LOCAL = "<local>"
"""Stands for the module of a function that no import can reach, such as a closure."""

_locals: dict[str, Callable[..., Any]] = {}
_redirecting = threading.RLock()


class Gate(Protocol):
    """Imports in place of this module, while the names come from someone who is not trusted."""

    def module(self, name: str) -> ModuleType: ...

    def factory(self, reference: str) -> Callable[..., Any]: ...

    def bars(self, path: str) -> bool: ...


gate: ContextVar[Gate | None] = ContextVar("gate", default=None)


def import_user_module(name: str) -> ModuleType:
    """Imports `name`, looking in the current folder first. Its own errors pass through."""
    return current.module(name) if (current := gate.get()) else load_module(name)


def import_factory(reference: str) -> Callable[..., Any]:
    """The function or class that `my_module:factory` names."""
    return current.factory(reference) if (current := gate.get()) else load_factory(reference)


def check_module_name(name: str) -> None:
    if not all(part.isidentifier() for part in name.split(".")):
        raise UsageError(f"{name!r} is not a module name; write my_module, without a path")


def look_here() -> None:
    """Lets imports find the modules in the current folder."""
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())


def load_module(name: str, here: bool = True) -> ModuleType:
    """`import_user_module`, past any gate."""
    check_module_name(name)
    if here:
        look_here()
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        hint = "; leave out the .py" if name.endswith(".py") else ""
        raise UsageError(f"no module {name!r} in {os.getcwd()} or installed{hint}") from None


def load_factory(
    reference: str, load: Callable[[str], ModuleType] = load_module
) -> Callable[..., Any]:
    """`import_factory`, past any gate, from the module that `load` gives."""
    module_name, colon, name = reference.partition(":")
    if not colon:
        raise UsageError(f"{reference!r} is not of the form my_module:factory")
    home = SimpleNamespace(**_locals) if module_name == LOCAL else load(module_name)
    if callable(factory := getattr(home, name, None)):
        return factory
    if module_name in (LOCAL, "__main__"):
        raise UsageError(
            f"{reference} was defined in a script or a notebook, and is not defined in this one; "
            "move it to a module, and name it as my_module:factory in the run's config.yaml"
        )
    functions = [key for key, value in vars(home).items() if callable(value)]
    raise unknown(name, functions, f"function in {module_name}")


def reference_to(function: Callable[..., Any]) -> str:
    """A name by which `import_factory` finds `function`: in this process only, if it is `LOCAL`."""
    module = getattr(function, "__module__", "")
    name = getattr(function, "__name__", type(function).__name__)
    if getattr(sys.modules.get(module), name, None) is function:
        return f"{module}:{name}"
    names = (name if number == 1 else f"{name}-{number}" for number in itertools.count(1))
    return f"{LOCAL}:{next(x for x in names if _locals.setdefault(x, function) == function)}"


def search_path() -> list[str]:
    """`sys.path` for another process, without the folder of a run that is being opened."""
    entries, current = map(os.path.abspath, sys.path), gate.get()
    return [entry for entry in entries if not (current and current.bars(entry))]


def import_extra(name: str, extra: str) -> ModuleType:
    """Imports a module that the optional dependency group `extra` installs."""
    try:
        with quietly():  # Importing MJX prints notes about Warp, a back end that is not used here.
            return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise missing_extra(str(error.name), extra) from None


def missing_extra(what: str, extra: str) -> UsageError:
    return UsageError(
        f"{what} is not installed; in the jaxrl checkout, run "
        f'`uv sync --extra {extra}` or `pip install ".[{extra}]"`'
    )


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Drops what a library prints."""
    with _redirecting, contextlib.redirect_stdout(io.StringIO()):
        yield
