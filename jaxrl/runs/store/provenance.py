"""Where a module or a function comes from, found without running any of it."""

import functools
import importlib.metadata
import importlib.util
import inspect
import re
import sys
import sysconfig
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

_OURS = ("jaxrl", "jaxrl_envs")
_INSTALLERS = ("pip", "setuptools", "wheel", "uv")


def library_of(module: str) -> str | None:
    """The library that holds `module`: jaxrl, Python's own or a dependency. None for a user's."""
    top = module.partition(".")[0]
    if top in _OURS:
        return "jaxrl"
    if top == "__main__" or (spec := _spec(top)) is None:
        return None
    if spec.origin in ("built-in", "frozen"):
        return "the standard library"
    for place in map(Path, spec.submodule_search_locations or places(spec)):
        standard = Path(sysconfig.get_path("stdlib"))
        if place.parent in (standard, standard / "lib-dynload", standard.with_name("DLLs")):
            return "the standard library"
        if any(place.parent.glob("*.dist-info")) and top in _modules_of_dependencies():
            return f"{top}, a dependency of jaxrl"
    return None


def file_of(module: str) -> str | None:
    """The file that importing `module` runs last, as far as that can be told beforehand."""
    if module in sys.modules:
        return getattr(sys.modules[module], "__file__", None)
    top, *parts = module.split(".")
    spec, file = _spec(top), None
    while spec is not None:
        file = next(iter(places(spec)), file)
        within = list(spec.submodule_search_locations or ())
        spec = PathFinder.find_spec(parts.pop(0), within) if parts else None
    return file


def places(spec: ModuleSpec) -> list[str]:
    """A module's file, or the folders of a package that has none."""
    return [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())


def unwrap(function: Any) -> Any:
    """What a partial, a bound method or a decorator's wrapper calls in the end."""
    if isinstance(function, functools.partial):
        return unwrap(function.func)
    if inspect.ismethod(function):
        return unwrap(function.__func__)
    if not isinstance(function, type) and hasattr(function, "__wrapped__"):
        return unwrap(function.__wrapped__)
    return function


def defining_module(function: Any) -> str:
    """The module with the code that a call runs. A class or an object may have inherited that."""
    if isinstance(function, type):
        function = _definer(function, "__init__", "__new__")
    elif not inspect.isroutine(function):
        function = _definer(type(function), "__call__")
    module = getattr(function, "__module__", None)
    # Some functions that are written in C claim no module, or one that does not exist.
    return module if module in sys.modules and module else "builtins"


def _definer(cls: type, *methods: str) -> type:
    return next((c for c in cls.__mro__[:-1] if vars(c).keys() & set(methods)), cls)


def _spec(top: str) -> ModuleSpec | None:
    if top in sys.modules:
        return getattr(sys.modules[top], "__spec__", None)
    return importlib.util.find_spec(top)


@functools.cache
def _modules_of_dependencies() -> set[str]:
    """The top-level modules of all that jaxrl requires, at any depth and with any extra."""
    owners = importlib.metadata.packages_distributions()
    required, waiting = set(), ["jaxrl", *_INSTALLERS]
    while waiting:
        if (name := _normalized(waiting.pop())) not in required:
            required.add(name)
            try:
                waiting += importlib.metadata.requires(name) or ()
            except importlib.metadata.PackageNotFoundError:
                if name == "jaxrl":  # It runs from a checkout, so anything may be a dependency.
                    return set(owners)
    return {top for top, names in owners.items() if required & set(map(_normalized, names))}


def _normalized(requirement: str) -> str:
    """`Foo_Bar[x]>=1` as `foo-bar`."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement or "")[0]).lower()
