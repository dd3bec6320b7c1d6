"""The rule for opening a run, whose config may be a stranger's and names code to call.

While a run is open, every name that is imported passes through its gate, whether it stands for
the environment, the network, the agent or an argument of one of them:

- Nothing is imported from inside the run's folder, or its sweep's.
- Of jaxrl, its dependencies and the standard library, only agents in the registry, environment
  classes, Flax modules and a few constructors of environments are called.
- Anything else is the user's own code. Its file is named on stderr before it runs.
- What the user typed is trusted, and so is everything under `trusting`.
"""

import contextlib
import functools
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from jaxrl.runs.store import factories, provenance
from jaxrl.runs.store.config import RunConfig
from jaxrl_envs import UsageError, make_env
from jaxrl_envs.support import imports

_IMPORTABLE = re.compile(
    r"(jaxrl|jaxrl_envs|gymnasium\.envs|gymnax\.environments|brax\.envs|flax\.(linen|nnx))(\..+)?"
    r"|(craftax\.craftax(_classic)?\.envs|jumanji\.environments|xminigrid\.envs)(\..+)?"
    r"|gymnasium|gymnax|gymnax\.registration|ale_py|ale_py\.env"
)
"""The libraries' modules that hold what may be called. Importing another may be an act itself."""

_BASES = {
    "env": (
        "jaxrl_envs.Env",
        "gymnasium.Env",
        "gymnax.environments.environment.Environment",
        "brax.envs.Env",
        "craftax.environment_base.environment_bases.EnvironmentAutoReset",
        "craftax.environment_base.environment_bases.EnvironmentNoAutoReset",
        "jumanji.Environment",
        "xminigrid.environment.Environment",
    ),
    "network": ("flax.linen.Module", "flax.nnx.Module"),
}
_CONSTRUCTORS = ("gymnasium.make", "gymnax.make", "brax.envs.create", "brax.envs.get_environment")
"""They take an id, which is safe if it names no module."""

_trusted = ContextVar("trusted", default=False)
_sweep: ContextVar[Path | None] = ContextVar("sweep", default=None)


def within_sweep(folder: Path) -> contextlib.AbstractContextManager[None]:
    """Bars `folder` too, for the runs that are opened inside. A point's name implies as much."""
    return _setting(_sweep, folder)


@contextlib.contextmanager
def trusting(wanted: bool = True) -> Iterator[None]:
    """Lifts the rule, if that is `wanted`, from each run that is opened inside."""
    with _setting(_trusted, wanted or _trusted.get()):
        yield


@contextlib.contextmanager
def opening(folder: Path, stored: RunConfig, typed: Iterable[Any] = ()) -> Iterator[None]:
    """Applies the rule to what is built inside, for the run in `folder`, but not to the `typed`."""
    outer = imports.gate.get()
    if _trusted.get() or (isinstance(outer, _Gate) and outer.folder == folder.absolute()):
        yield
        return
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
    with _setting(imports.gate, _Gate(folder, stored, typed, outer)):
        yield


class _Gate:
    def __init__(self, folder: Path, stored: RunConfig, typed: Iterable[Any], outer: Any) -> None:
        self.name, self.folder, self.stored = str(folder), folder.absolute(), stored
        self.typed = set(_strings(list(typed)))
        self.barred: list[Path] = [self.folder, folder.resolve(), *getattr(outer, "barred", ())]
        if sweep := _sweep.get() or ("=" in self.folder.name and self.folder.parent):
            self.barred += [sweep.absolute(), sweep.resolve()]
        self.announced: set[str] = getattr(outer, "announced", set())

    def module(self, name: str) -> ModuleType:
        """The prefix of an id, as in `gymnasium/my_module:Mine-v0`."""
        if any(f"/{name}:" in text for text in self.typed):
            with _setting(imports.gate, None):
                return imports.load_module(name)
        return self._import(f"the module {name}", name)

    def factory(self, reference: str) -> Callable[..., Any]:
        if reference in self.typed or reference.startswith(f"{imports.LOCAL}:"):
            with _setting(imports.gate, None):
                function = imports.load_factory(reference)
        else:
            function = imports.load_factory(reference, functools.partial(self._import, reference))
            self._check(reference, function)
        if _is_constructor(function):  # Whoever named it, its arguments are the run's.
            for text in set(_strings(self.stored.env_args)) - self.typed:
                if ":" in text:
                    raise self._refusal(reference, f"takes only a plain id, not {text!r}")
        return function

    def bars(self, path: str) -> bool:
        spellings = Path(os.path.abspath(path)), Path(path).resolve()
        return any(x.is_relative_to(folder) for x in spellings for folder in self.barred)

    def _import(self, reference: str, name: str) -> ModuleType:
        imports.check_module_name(name)
        if not self.bars(os.getcwd()):
            imports.look_here()
        try:
            library, file = provenance.library_of(name), provenance.file_of(name)
        except _Barred:
            library, file = None, str(self.folder)
        if name != "__main__" and "__main__" in name.split("."):
            raise self._refusal(reference, "is a program that runs when it is imported")
        if library is None:
            beside = file is None and PathFinder.find_spec(name.split(".")[0], [str(self.folder)])
            self._announce(reference, str(self.folder) if beside else file)
        elif not _IMPORTABLE.fullmatch(name):
            raise self._refusal(reference, f"belongs to {library}")
        return imports.load_module(name, here=False)

    def _check(self, reference: str, function: Any) -> None:
        roles = [x for x in ("env", "network", "agent") if getattr(self.stored, x) == reference]
        module = provenance.defining_module(provenance.unwrap(function))
        if (library := provenance.library_of(module)) is None:
            self._announce(reference, provenance.file_of(module))
        elif not roles or not all(_is_made_for(role, function) for role in roles):
            raise self._refusal(reference, f"is defined in {library}")

    def _announce(self, reference: str, file: str | None) -> None:
        if file is not None and self.bars(file):
            raise self._refusal(reference, "lies inside the run's own folder")
        if file is not None and file not in self.announced:
            self.announced.add(file)
            print(f"jaxrl: note: {self.name} runs {reference} from {file}", file=sys.stderr)

    def _refusal(self, reference: str, fault: str) -> UsageError:
        return UsageError(
            f"{self.name} asks to run {reference}, which {fault}; if you trust this run, "
            "open it with --trust (in Python, trust=True)"
        )


class _Barred(ModuleNotFoundError):
    """A module exists only inside the folder of a run that is being opened."""


class _Finder:
    """Keeps `import` statements out of a run's folder too, where that is on `sys.path`."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if not isinstance(gate := imports.gate.get(), _Gate):
            return None

        def is_barred(spec: ModuleSpec | None) -> bool:
            return spec is not None and any(map(gate.bars, provenance.places(spec)))

        if not is_barred(PathFinder.find_spec(name, path)):
            return None
        outside = [entry for entry in (sys.path if path is None else path) if not gate.bars(entry)]
        if (spec := PathFinder.find_spec(name, outside)) is None or is_barred(spec):
            raise _Barred(f"{name} is not imported from inside the run {gate.name}", name=name)
        return spec


def _is_made_for(role: str, function: Any) -> bool:
    """Whether a library's `function` is one whose job is to build an env, a network or an agent."""
    target = provenance.unwrap(function)
    if role == "agent":
        return factories.is_built_in(target)
    if isinstance(target, type):
        is_wrapper = issubclass(target, tuple(_loaded(["gymnasium.Wrapper"])))
        return issubclass(target, tuple(_loaded(_BASES[role]))) and not is_wrapper
    return role == "env" and _is_constructor(function)


def _is_constructor(function: Any) -> bool:
    target = provenance.unwrap(function)
    if target is make_env:  # It takes any function's name, unless the user's code has fixed that.
        return isinstance(function, functools.partial) and bool(function.args)
    return any(target is known for known in _loaded(_CONSTRUCTORS))


def _loaded(names: Iterable[str]) -> list[Any]:
    """Those of the named objects whose modules are imported, as they are if they can matter."""
    parts = (name.rpartition(".") for name in names)
    return [
        getattr(sys.modules[module], name) for module, _, name in parts if module in sys.modules
    ]


def _strings(data: Any) -> Iterator[str]:
    """At any depth. YAML's aliases can make a list that holds itself."""
    seen, waiting = set(), [data]
    while waiting:
        if isinstance(item := waiting.pop(), str):
            yield item
        elif isinstance(item, dict | list | tuple) and id(item) not in seen:
            seen.add(id(item))
            waiting += item.values() if isinstance(item, dict) else item


@contextlib.contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
