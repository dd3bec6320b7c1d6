"""Named arrays to and from an Orbax folder, wherever that is.

Orbax takes a path for more than a path. It globs it unescaped, TensorStore splits it at
backslashes, and one that starts with `/gs/` or `/s3/` names a bucket. So any path but a plain one
is shown to Orbax as a link in a temporary folder.
"""

import contextlib
import logging
import re
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxrl.runs import hosts
from jaxrl.runs.store.arrays import Arrays
from jaxrl_envs import UsageError
from jaxrl_envs.support.files import accessing

_PLAIN = re.compile(r"(?!/(gs|gcs|s3|az|hf)/)(?!.*__lock)([A-Za-z]:)?[\w/ .,=+~@()-]+")

_CHUNK_BYTES = 2**24
"""Orbax would store an array as one chunk, and hold copies of all of it while coding that."""

_MANIFEST, _STORES = "manifest.ocdbt", "ocdbt.process_*"
"""Each process writes its own store. Orbax then merges their indexes under one manifest."""

_lock = threading.Lock()


def write(path: Path, parts: dict[str, Arrays], all_hosts: bool = False) -> None:
    """Makes the folder `path`. With `all_hosts`, each writes its own parts of the split arrays."""
    with _orbax() as ocp, _plain(path.parent) as parent:
        how = jax.tree.map(lambda _: ocp.SaveArgs(chunk_byte_size=_CHUNK_BYTES), parts)
        _checkpointer(all_hosts).save(parent / path.name, ocp.args.PyTreeSave(parts, how))


def read(path: Path, names: Mapping[str, Iterable[str]]) -> dict[str, Arrays]:
    """The arrays with these `names`, of each part."""
    with _orbax() as ocp, _plain(path) as path:
        as_numpy = ocp.RestoreArgs(restore_type=np.ndarray)
        how = {part: dict.fromkeys(own, as_numpy) for part, own in names.items()}
        wanted = jax.tree.map(lambda _: 0, how)
        arguments = ocp.args.PyTreeRestore(wanted, restore_args=how, partial_restore=True)
        return _checkpointer().restore(path, args=arguments)


@contextlib.contextmanager
def merged(path: Path) -> Iterator[Path]:
    """`path`, or if Orbax skipped its merge there, a temporary view in which that is done.

    jaxrl 0.1.0 left such folders under paths with brackets or backslashes. They are not changed.
    """
    if (path / _MANIFEST).exists():
        yield path
        return
    from etils import epath

    if not (stores := [*path.glob(_STORES)] or _stray_stores(path)):
        raise ValueError(f"it has no {_STORES}; see 'Paths' in docs/runs.md")
    with _temporary_folder() as view:
        with accessing(view, "write to"):
            for entry in {*path.iterdir(), *stores}:
                (view / entry.name).symlink_to(entry.absolute())
        with _orbax():
            _checkpointer().handler.finalize(epath.Path(view))
        yield view


def adopt_strays(path: Path) -> None:
    """Copies into `path` the stores that were written outside it, so that it can be moved."""
    for store in _stray_stores(path):
        if not (path / _MANIFEST).exists() and not (path / store.name).exists():
            partial = shutil.copytree(store, path / "store.partial", dirs_exist_ok=True)
            partial.rename(path / store.name)


def _stray_stores(path: Path) -> list[Path]:
    """Under a path with a backslash, jaxrl 0.1.0 wrote them where it is a slash instead."""
    for checkpoint in (path.parent.absolute(), path.parent.resolve()):
        meant = f"{checkpoint}.partial/{path.name}.orbax-checkpoint-tmp"
        if "\\" in meant and (stores := [*Path(meant.replace("\\", "/")).glob(_STORES)]):
            return stores
    return []


@contextlib.contextmanager
def _orbax() -> Iterator[Any]:
    """Orbax, for one thread at a time: it numbers its operations with a counter that all share."""
    with _lock:
        import orbax.checkpoint as ocp

        yield ocp


@contextlib.contextmanager
def _plain(path: Path) -> Iterator[Path]:
    """The folder `path`, by a name that Orbax takes literally."""
    if _PLAIN.fullmatch((path := path.absolute()).as_posix()):
        yield path
        return
    with _temporary_folder() as folder:
        with accessing(path, "link to"):
            (link := folder / "link").symlink_to(path, target_is_directory=True)
        yield link


@contextlib.contextmanager
def _temporary_folder() -> Iterator[Path]:
    with accessing("a temporary folder", "make"):
        usual = Path(tempfile.gettempdir())
        parent = usual if _PLAIN.fullmatch(usual.as_posix()) else Path("/tmp")
        if not parent.is_dir():
            raise UsageError(f"Orbax cannot use {usual}; set TMPDIR to a plainer path")
        folder = tempfile.TemporaryDirectory(prefix="jaxrl-", dir=parent)
    with folder as name:
        yield Path(name)


def _checkpointer(all_hosts: bool = False) -> Any:
    """Orbax waits for every host at each save and restore, unless it is told not to."""
    import orbax.checkpoint as ocp

    logging.getLogger("absl").addFilter(_is_not_raised_later)
    options = ocp.options.MultiprocessingOptions()
    if hosts.several() and not all_hosts:
        options = ocp.options.MultiprocessingOptions(own := jax.process_index(), {own})
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=options)
    return ocp.Checkpointer(handler, multiprocessing_options=options)


def _is_not_raised_later(record: logging.LogRecord) -> bool:
    """Each of Orbax's threads logs the traceback of a failed write, which the caller gets too."""
    return "_SignalingThread.run() raised" not in str(record.msg)
