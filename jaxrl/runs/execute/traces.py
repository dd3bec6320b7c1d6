"""Keeping what a run has traced, so that the same command need not trace it again.

JAX's own cache is keyed by the lowered program, so it saves only the compiling. This one keeps the
lowered program, under all that a trace can depend on: the settings, JAX's configuration, the
devices, the installed packages, and the state of the file of every module that was loaded.

Python can depend on anything else too. So it serves only our own code in a process of its own: a
run that names a user's module, a file or another suite is always traced.
"""

import contextlib
import hashlib
import importlib.util
import operator
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import jax
import psutil

import jaxrl_envs
from jaxrl.primitives import memory
from jaxrl.runs.store.config import RunConfig, settings_of
from jaxrl.runs.store.files import write_atomically
from jaxrl_envs import Env, UsageError

T = TypeVar("T")

_FOR_THE_HOST = ("seed", "log_every", "eval_every", "checkpoint_seconds", "keep_every", "init_from")
"""Settings that no traced function reads."""

_VARIABLES = ("JAX_", "XLA_", "FLAX_", "MUJOCO_", "MJX_")
_DOWNLOADS = ("mnistbandit-bsuite",)
_SUFFIX, _MOST_BYTES = ".lowered", 2**28
_CLOCK_SLACK = 2
"""Seconds by which a file's time and a process's may disagree."""

_folder: Path | None = None
_first_modules: list[str] = []
"""They tell a process apart in which, say, a `sitecustomize` has run."""


class _Sources(NamedTuple):
    origins: dict[str, str | None]
    """Where each package comes from."""
    stamps: dict[str, tuple[int, ...] | None]
    """Of each file that may have been read."""


def keep_in(folder: Path | None) -> None:
    """Turns the cache on, for a process in which no code of a user's has run."""
    global _folder
    _folder, _first_modules[:] = folder, sorted(sys.modules)


class Traces:
    """Those of one program. `traced` names the settings that are its arguments."""

    def __init__(self, config: RunConfig, env: Env, traced: Iterable[str]) -> None:
        settings = {k: x for k, x in settings_of(config).items() if k not in _FOR_THE_HOST}
        self._file, self._unsaved = None, False
        self._sources, self._entries = _Sources({}, {}), dict[Any, Any]()
        if env.on_host or not _is_closed(settings):
            keep_in(None)  # For the other points of a sweep too, which share this process.
        if _folder and config.devices == 1 and jax.config.values["jax_default_device"] is None:
            key = repr([settings | dict.fromkeys(traced, ...), *_surroundings()])
            self._file = _folder / f"{hashlib.sha256(key.encode()).hexdigest()}{_SUFFIX}"
            self._sources, self._entries = _read(self._file) or (self._sources, {})

    def fact(self, name: Any, find: Callable[[], T]) -> T:
        """What `find` learns by tracing."""
        if name not in self._entries:
            self._entries[name], self._unsaved = find(), True
        return self._entries[name]

    def function(self, name: str, jitted: Callable[..., T]) -> Callable[..., T]:
        """`jitted`, to be called under another `jit`."""

        def lowered(*arguments: Any) -> T:
            leaves, structure = jax.tree.flatten(arguments)
            key = name, str(structure), *(str(jax.typeof(x)) for x in leaves)
            if not (exported := self.fact(key, lambda: _export(jitted, arguments))):
                return jitted(*arguments)
            serialized, results = exported
            return results.unflatten(jax.export.deserialize(serialized).call(*leaves))

        return lowered if self._file else jitted

    def save(self) -> None:
        """A cache that cannot be written costs only time."""
        if not (_folder and self._file and self._unsaved):
            return
        self._unsaved, sources = False, _Sources(*map(operator.or_, _sources(), self._sources))
        began = (psutil.Process().create_time() - _CLOCK_SLACK) * 1e9
        if any(stamp and stamp[0] > began for stamp in sources.stamps.values()):
            return  # What this process imported may not be what that file now holds.
        with contextlib.suppress(OSError, UsageError, pickle.PicklingError, AttributeError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            content = pickle.dumps(tuple(sources)) + pickle.dumps(self._entries)
            write_atomically(self._file, hashlib.sha256(content).digest() + content)
            _trim(self._file.parent)


def _is_closed(setting: Any) -> bool:
    """Whether it names no module, file or other suite."""
    if isinstance(setting, dict):
        return not setting.get("imitate") and _is_closed(list(setting.values()))
    if isinstance(setting, list | tuple):
        return all(map(_is_closed, setting))
    if isinstance(setting, str):
        name = setting.removeprefix("gymnax/").removeprefix("jaxrl:")
        plain = not set(name) & set(":/\\.") and name.lower() not in _DOWNLOADS
        return plain and not os.path.isfile(setting)
    return isinstance(setting, int | float | None)


def _surroundings() -> list[Any]:
    installed = [sorted(Path(folder).glob("*.dist-info")) for folder in sys.path]
    variables = sorted(x for x in os.environ.items() if x[0].startswith(_VARIABLES))
    devices = [(x.platform, x.device_kind) for x in jax.devices()], memory.on_devices(1)
    python = sys.version, sys.flags, _first_modules, installed
    return [python, variables, sorted(jax.config.values.items()), devices]


def _sources() -> _Sources:
    modules = {name: vars(x) for name, x in sys.modules.copy().items() if hasattr(x, "__dict__")}
    files = {name: x["__file__"] for name, x in modules.items() if x.get("__file__")}
    origins = {name: _origin(name) for name in files if "." not in name and name != "__main__"}
    data = (x for x in Path(jaxrl_envs.__file__).parent.rglob("*.*") if x.suffix != ".pyc")
    return _Sources(origins, {x: _stamp(x) for x in (*files.values(), *map(str, data))})


def _origin(package: str) -> str | None:
    with contextlib.suppress(ValueError):  # It was made at run time.
        return getattr(importlib.util.find_spec(package), "origin", None)


def _stamp(path: str) -> tuple[int, ...] | None:
    """It begins with the time of the last change, which no program can set back."""
    with contextlib.suppress(OSError):
        stat = os.stat(path)
        return max(stat.st_ctime_ns, stat.st_mtime_ns), stat.st_mtime_ns, stat.st_size, stat.st_ino


def _read(file: Path) -> tuple[_Sources, dict[Any, Any]] | None:
    """With the entries, unless they are missing, damaged or out of date."""
    with contextlib.suppress(OSError), file.open("rb") as stream:
        if stream.read(32) == hashlib.file_digest(stream, "sha256").digest():
            stream.seek(32)
            origins, stamps = pickle.load(stream)
            moved = any(_origin(name) != x for name, x in origins.items())
            if not moved and all(_stamp(path) == x for path, x in stamps.items()):
                entries = pickle.load(stream)
                with contextlib.suppress(OSError):
                    file.touch()
                return _Sources(origins, stamps), entries
    return None


def _trim(folder: Path) -> None:
    """Deletes those that were used longest ago."""
    total = 0
    for file in sorted(folder.glob(f"*{_SUFFIX}*"), key=lambda x: -x.stat().st_mtime):
        if (total := total + file.stat().st_size) > _MOST_BYTES:
            file.unlink()


def _export(jitted: Any, arguments: tuple[Any, ...]) -> tuple[bytearray, Any] | None:
    """The lowered function of the leaves of `arguments`, and the structure of its results."""
    leaves, structure = jax.tree.flatten(arguments)
    shapes = [
        jax.ShapeDtypeStruct(x.shape, x.dtype, weak_type=x.weak_type)
        for x in map(jax.typeof, leaves)
    ]
    results = []

    def flat(*leaves: Any) -> list[Any]:
        outputs, tree = jax.tree.flatten(jitted(*structure.unflatten(leaves)))
        results.append(tree)
        return outputs

    try:
        return jax.export.export(jax.jit(flat))(*shapes).serialize(), results[0]
    except (NotImplementedError, ValueError):
        if not results:
            raise
        return None  # It traced, but has a callback or a custom call that JAX will not export.
