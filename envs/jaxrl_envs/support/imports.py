"""Late imports: users' modules and optional suites."""

import contextlib
import importlib
import io
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from jaxrl_envs.support.errors import UsageError, unknown


def import_user_module(name: str) -> ModuleType:
    """Imports `name`, looking in the current folder first. Its own errors pass through."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise UsageError(f"{name!r} is not a module name; write my_module, without a path")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        hint = "; leave out the .py" if name.endswith(".py") else ""
        raise UsageError(f"no module {name!r} in {os.getcwd()} or installed{hint}") from None


def import_factory(reference: str) -> Callable[..., Any]:
    """The function or class that `my_module:factory` names."""
    module_name, colon, name = reference.partition(":")
    if not colon:
        raise UsageError(f"{reference!r} is not of the form my_module:factory")
    module = import_user_module(module_name)
    factory = getattr(module, name, None)
    if not callable(factory):
        functions = [key for key, value in vars(module).items() if callable(value)]
        raise unknown(name, functions, f"function in {module_name}")
    return factory


def import_extra(name: str, extra: str) -> ModuleType:
    """Imports a module that the optional dependency group `extra` installs."""
    try:
        # Importing MJX prints notes about Warp, a back end that is not used here.
        with contextlib.redirect_stdout(io.StringIO()):
            return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise UsageError(
            f"{error.name} is not installed; in the jaxrl checkout, run "
            f'`uv sync --extra {extra}` or `pip install ".[{extra}]"`'
        ) from None
