"""Policies that ship in the package: a run's config and record, and its last weights."""

import os
import shutil
from pathlib import Path

import numpy as np

from jaxrl.runs.store import migrations, yaml_io
from jaxrl.runs.store.checkpoints import Checkpoint, Checkpoints
from jaxrl.runs.store.files import write_atomically
from jaxrl.runs.store.folder import RunFolder
from jaxrl_envs import UsageError
from jaxrl_envs.support.errors import choose

_HOME = Path(__file__).parents[2] / "pretrained"
_WEIGHTS, _STEPS = "policy.npz", "steps"


def names() -> list[str]:
    return sorted(f"pretrained/{path.parent.name}" for path in _HOME.glob(f"*/{_WEIGHTS}"))


def find(path: str | os.PathLike[str]) -> RunFolder | None:
    """The folder that `pretrained/NAME` stands for, unless there is such a path here."""
    parts = Path(path).parts
    if len(parts) != 2 or parts[0].lower() != "pretrained" or os.path.exists(path):
        return None
    return RunFolder(_HOME.parent / choose("/".join(parts), names(), "trained policy"))


def is_shipped(folder: RunFolder) -> bool:
    return folder.path.resolve().parent == _HOME.resolve()


def read(folder: RunFolder, which: str) -> Checkpoint | None:
    """The only checkpoint of a shipped policy, or None if `folder` is an ordinary run."""
    if not is_shipped(folder):
        return None
    with np.load(folder.path / _WEIGHTS) as saved:
        policy = dict(saved)
    step = int(policy.pop(_STEPS))
    if which not in ("latest", str(step)):
        raise UsageError(f"a shipped policy has only its latest checkpoint, not {which!r}")
    return Checkpoint(step, {"policy": migrations.arrays(policy, folder.version)}, {})


def ship(run: RunFolder, name: str) -> None:
    """Copies the latest policy of `run` into the package, as `pretrained/NAME`.

    Its config drops `init_from` and `imitate`, which are paths on the trainer's machine. Its steps
    are this run's alone.
    """
    if run.version < migrations.FORMAT_VERSION:
        raise UsageError(f"{run.path} has an older format; train it again to ship it")
    if (checkpoint := Checkpoints(run.checkpoints).newest("policy")) is None:
        raise UsageError(f"{run.path} has no checkpoint yet")
    (home := _HOME / name).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(run.record, home / run.record.name)
    elsewhere = {"init_from": None, "imitate": None}
    write_atomically(home / run.config.name, yaml_io.dump(run.read_settings() | elsewhere))
    arrays = checkpoint.parts["policy"] | {_STEPS: np.array(checkpoint.step)}
    np.savez_compressed(home / _WEIGHTS, allow_pickle=False, **arrays)
