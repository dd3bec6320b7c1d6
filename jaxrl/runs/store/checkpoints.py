"""A folder of Orbax checkpoints, each named by its step.

A checkpoint is written under another name and renamed once it has been read back. It records a
checksum of each array, since Orbax does not notice every kind of damage.
"""

import errno
import json
import logging
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from jaxrl.runs import hosts
from jaxrl.runs.store import migrations, orbax_io
from jaxrl.runs.store.arrays import Arrays
from jaxrl.runs.store.checksums import checksums
from jaxrl.runs.store.files import PARTIAL, write_atomically
from jaxrl_envs import UsageError
from jaxrl_envs.support.files import accessing

_log = logging.getLogger(__name__)

_KEEP = "keep"
_PASSING = (errno.EACCES, errno.EMFILE, errno.ENFILE, errno.ESTALE)

_BATCH_BYTES = 2**26
"""A save is read back so much at a time, or one array if that is more."""


class Damaged(UsageError):
    """A checkpoint's files are missing or wrong, as opposed to out of reach for now."""


class Checkpoint(NamedTuple):
    step: int
    parts: dict[str, Arrays]
    """Groups of arrays that can be read apart, such as the policy and the state."""
    notes: dict[str, Any]
    """Plain JSON data."""


class Checkpoints:
    def __init__(self, path: Path) -> None:
        self.path = path

    def steps(self) -> list[int]:
        """The steps that are saved, oldest first."""
        return sorted(int(path.name) for path in self.path.glob("*") if path.name.isdecimal())

    def save(self, checkpoint: Checkpoint, keep: bool = False, all_hosts: bool = False) -> None:
        """Adds a checkpoint, or fails with the others unharmed. `keep` exempts it from `prune`.

        With `all_hosts`, every host calls this and writes its own parts of the split arrays.
        """
        final = self.path / str(checkpoint.step)
        partial = final.with_suffix(PARTIAL)
        sums = {part: checksums(arrays) for part, arrays in checkpoint.parts.items()}
        record = {"step": checkpoint.step, "notes": checkpoint.notes, "checksums": sums}
        record["format_version"] = migrations.FORMAT_VERSION
        record["checksum"] = zlib.crc32(json.dumps(record).encode())

        def commit() -> None:
            write_atomically(partial / "record.json", json.dumps(record).encode())
            _read_back(partial, checkpoint.parts)
            if keep:
                (partial / _KEEP).touch()
            partial.rename(final)

        try:
            partial.mkdir(parents=True, exist_ok=all_hosts)
            orbax_io.write(partial / "arrays", checkpoint.parts, all_hosts)
            hosts.lead(commit) if all_hosts else commit()
        except (OSError, ValueError) as error:  # TensorStore reports I/O errors as ValueError.
            if hosts.is_leader():
                shutil.rmtree(partial, ignore_errors=True)
            raise UsageError(f"cannot save {final}: {_first_line(error)}") from None

    def read(self, step: int, *parts: str) -> Checkpoint:
        """Reads the named parts of one checkpoint. Refuses a damaged one."""
        path = self.path / str(step)
        try:
            record = _read_record(path)
            if record["step"] != step:
                raise ValueError(f"it holds step {record['step']}")
            with orbax_io.merged(path / "arrays") as arrays:
                found = _read_checked(arrays, {part: record["checksums"][part] for part in parts})
        except Exception as error:  # Orbax meets damage with errors of many types.
            passing = isinstance(error, MemoryError | UsageError)
            if passing or getattr(error, "errno", None) in _PASSING:
                raise UsageError(f"cannot read {path}: {_first_line(error)}") from None
            raise Damaged(f"checkpoint {path} is damaged ({_first_line(error)})") from None
        version = record.get("format_version", 1)
        found = {part: migrations.arrays(arrays, version) for part, arrays in found.items()}
        return Checkpoint(step, found, record["notes"])

    def newest(self, *parts: str) -> Checkpoint | None:
        """The newest sound checkpoint, or None if there are none at all."""
        errors = []
        for step in reversed(self.steps()):
            try:
                checkpoint = self.read(step, *parts)
            except Damaged as error:
                errors.append(error)
                continue
            for error in errors:
                _log.warning("%s; falling back to step %d", error, step)
            return checkpoint
        if errors:
            raise Damaged(f"{errors[0]}, and no earlier one can be read")
        return None

    def tidy(self, after: int) -> None:
        """Clears away half-written saves, and sets aside the damaged checkpoints `after` a step."""
        with accessing(self.path, "write to"):
            for path in self.path.glob(f"*{PARTIAL}"):
                shutil.rmtree(path)
            for step in self.steps():
                if step > after:
                    shutil.rmtree(aside := self.path / f"{step}.damaged", ignore_errors=True)
                    (self.path / str(step)).rename(aside)
                else:
                    orbax_io.adopt_strays(self.path / str(step) / "arrays")

    def prune(self, latest: int) -> None:
        """Deletes all but the `latest` few and those that were saved to keep."""
        with accessing(self.path, "write to"):
            for step in self.steps()[:-latest]:
                if not (path := self.path / str(step)).joinpath(_KEEP).exists():
                    shutil.rmtree(path.rename(path.with_suffix(PARTIAL)))


def _read_record(path: Path) -> dict[str, Any]:
    record = json.loads((path / "record.json").read_bytes())
    if record.pop("checksum") != zlib.crc32(json.dumps(record).encode()):
        raise ValueError("its record fails its checksum")
    return record


def _read_checked(path: Path, sums: dict[str, dict[str, int]]) -> dict[str, Arrays]:
    found = orbax_io.read(path, sums)
    if {part: checksums(arrays) for part, arrays in found.items()} != sums:
        raise ValueError("an array fails its checksum")
    return found


def _read_back(path: Path, parts: dict[str, Arrays]) -> None:
    """Refuses the folder `path` unless all of `parts` can be read from it."""
    try:
        sums = _read_record(path)["checksums"]
        for batch in _batches(parts):
            wanted = {part: {name: sums[part][name] for name in batch[part]} for part in batch}
            _read_checked(path / "arrays", wanted)
    except Exception as error:
        raise UsageError(f"it does not read back ({_first_line(error)})") from None


def _batches(parts: dict[str, Arrays]) -> Iterator[dict[str, list[str]]]:
    """The names in each part, in groups of up to `_BATCH_BYTES`."""
    batch, size = {}, 0
    for part, arrays in parts.items():
        for name, x in arrays.items():
            if batch and size + x.nbytes > _BATCH_BYTES:
                yield batch
                batch, size = {}, 0
            batch.setdefault(part, []).append(name)
            size += x.nbytes
    yield batch


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].split(" [")[0][:200]
