"""A run folder: what is where, its format version, and the lock on it."""

import contextlib
import importlib.metadata
import itertools
import json
import logging
import os
import platform
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import jax

from jaxrl.core.policy import check_fit, describe_spaces
from jaxrl.runs.store import config as configs
from jaxrl.runs.store import locks, migrations, trust, yaml_io
from jaxrl.runs.store.config import RunConfig
from jaxrl.runs.store.files import PARTIAL, write_atomically
from jaxrl.runs.store.migrations import FORMAT_VERSION
from jaxrl_envs import Env, UsageError
from jaxrl_envs.support.files import accessing, local_path

T = TypeVar("T")

_log = logging.getLogger(__name__)

_LIBRARIES = ("jaxrl", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "gymnax", "gymnasium")
_LIBRARIES += (
    "ale-py",
    "envpool",
    "brax",
    "mujoco",
    "craftax",
    "playground",
    "xminigrid",
    "jumanji",
)


def dated(label: str) -> str:
    return label + time.strftime("-%Y%m%d-%H%M%S")


class RunFolder:
    """The paths of a run. It becomes one when `config.yaml` appears beside `run.json`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.expanduser(local_path(path)))
        root = self.path.absolute()  # A user's environment may change the working folder.
        self.config = root / "config.yaml"
        self.record = root / "run.json"
        self.metrics = root / "metrics.jsonl"
        self.tensorboard = root / "tensorboard"
        self.curves = root / "curves.png"
        self.checkpoints = root / "checkpoints"
        self._root, self._lock = root, root / ".lock"
        self._warned: set[Path] = set()

    @classmethod
    def new(cls, label: str, parent: Path) -> "RunFolder":
        """Makes an empty folder in `parent`, named `label`, with a number if that is taken."""
        stem = re.sub(r"[^\w.+]+", "-", label)
        with accessing(parent, "write to"):
            parent.mkdir(parents=True, exist_ok=True)
            for number in itertools.count(1):
                path = parent / (stem if number == 1 else f"{stem}-{number}")
                with contextlib.suppress(FileExistsError):
                    path.mkdir()
                    return cls(path)
        raise AssertionError

    def holds_run(self) -> bool:
        files = self.config, self.record
        return all(os.path.isfile(x) or os.path.isfile(self._copy_of(x)) for x in files)

    def runs_inside(self) -> list["RunFolder"]:
        """Those directly in this folder, as in a sweep's."""
        return [run for run in map(RunFolder, sorted(self.path.glob("*"))) if run.holds_run()]

    def check_is_run(self) -> None:
        if not self.holds_run():
            if inside := self.runs_inside():
                raise UsageError(f"{self.path} holds runs; name one, such as {inside[0].path}")
            cause = (
                "it lacks config.yaml or run.json" if self.path.exists() else "it does not exist"
            )
            raise UsageError(f"{self.path} is not a run folder: {cause}")
        if self._recorded("format_version", int) > FORMAT_VERSION:
            raise UsageError(f"{self.path} was written by a newer jaxrl; upgrade to open it")

    @property
    def version(self) -> int:
        """Of the format in which it began."""
        self.check_is_run()
        return self._recorded("format_version", int)

    def check_spaces(self, env: Env) -> None:
        """Refuses an environment that has changed its spaces since the run began."""
        check_fit(self._recorded("spaces", dict), env)

    def _recorded(self, name: str, kind: type[T]) -> T:
        content = self._read(self.record)
        with contextlib.suppress(ValueError, KeyError, TypeError):
            if isinstance(value := json.loads(content)[name], kind):
                return value
        raise UsageError(f"{self.record} is damaged: it has no {name}")

    def _copy_of(self, file: Path) -> Path:
        """No checkpoint opens without the config and the record, so a copy lies beside them."""
        return self.checkpoints / f"{file.name}.copy"

    def _read(self, file: Path) -> bytes:
        """Its copy stands in if it is missing or cut short. Edits to it count."""
        copy = self._copy_of(file)
        whole = yaml_io.read_bytes(copy) if os.path.isfile(copy) else b""
        content = yaml_io.read_bytes(file) if not whole or os.path.exists(file) else b""
        if not whole.startswith(content) or len(content) >= len(whole.rstrip()):
            return content
        if file not in self._warned:
            self._warned.add(file)
            _log.warning("%s is missing or cut short; using %s", self.path / file.name, copy)
        return whole

    def mend(self) -> None:
        """Writes the config, the record and their copies where one of a pair is not whole."""
        with accessing(self.path, "write to"):
            self.checkpoints.mkdir(exist_ok=True)
        for file in (self.config, self.record):
            content = self._read(file)
            for path in (file, self._copy_of(file)):
                if not os.path.isfile(path) or yaml_io.read_bytes(path) != content:
                    write_atomically(path, content)

    def check_is_free(self) -> None:
        """Refuses a folder that holds more than what an interrupted `create` leaves."""
        if self.holds_run():
            raise UsageError(
                f"{self.path} already holds a run; add --resume to continue it, "
                "or choose another --out"
            )
        with accessing(self.path, "use"):
            names = os.listdir(self._root) if self._root.exists() else []
        ours = {self._lock.name, self.record.name} if self._lock.name in names else set()
        if any(name not in ours and not name.endswith(PARTIAL) for name in names):
            raise UsageError(f"{self.path} is not empty and is not a run; choose another --out")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Holds the operating system's lock, which ends with the process."""
        with accessing(self.path, "write to"):
            self._root.mkdir(parents=True, exist_ok=True)
        with locks.holding(self._lock, self.path):
            yield

    def create(self, config: RunConfig, env: Env) -> None:
        self.check_is_free()
        record = {
            "format_version": FORMAT_VERSION,
            "spaces": describe_spaces(env),
            "versions": {"python": platform.python_version()} | _versions(),
            "hardware": {
                "backend": jax.default_backend(),
                "devices": [device.device_kind for device in jax.devices()],
                "machine": platform.machine(),
                "cpus": os.cpu_count(),
            },
        }
        write_atomically(self.record, f"{json.dumps(record, indent=2)}\n".encode())
        self.write_config(config)

    def read_settings(self) -> dict[Any, Any]:
        """`config.yaml`, unchecked."""
        version = self.version
        stored = yaml_io.parse_mapping(self._read(self.config), self.config)
        if "agent" not in stored:
            raise UsageError(f"{self.config} is damaged: it names no agent")
        return migrations.settings(stored, version)

    def read_outline(self) -> RunConfig:
        """The config as far as it can be read with no import: without a user's agent's settings."""
        return configs.outline(self.read_settings())

    def read_config(self) -> RunConfig:
        with self.opened():
            return configs.merge(self.read_settings())

    def opened(self, typed: Iterable[Any] = ()) -> contextlib.AbstractContextManager[None]:
        """Whatever the stored config names is to be imported and built inside this."""
        return trust.opening(self.path, self.read_outline(), typed)

    def write_config(self, config: RunConfig) -> None:
        write_atomically(self.config, yaml_io.dump(configs.settings_of(config)))
        self.mend()


def _versions() -> dict[str, str]:
    """Of those libraries that are installed."""
    versions = {}
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions
