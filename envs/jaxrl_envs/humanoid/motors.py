"""Actuator networks (Hwangbo et al. 2019, arXiv:1901.08652): the torque that a real motor gives."""

import os
import zipfile
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxrl_envs.support.errors import UsageError, choose
from jaxrl_envs.support.files import local_path

PERIOD, HISTORY = 0.005, 10
"""A network sees the last 10 commands and velocities of its joint, 5 ms apart."""

_FORMAT_VERSION = 1


class Motors(NamedTuple):
    """One network for each of J joints, with H hidden units."""

    scales: Float[Array, "J 2"]
    """A usual commanded torque and velocity."""
    direct: Float[Array, "J 20"]
    kernel: Float[Array, "J 20 H"]
    bias: Float[Array, "J H"]
    output: Float[Array, "J H"]

    def torque(self, history: Float[Array, "... J 10 2"]) -> Float[Array, "... J"]:
        """From commanded torques and velocities, newest first. Zero weights obey the command."""
        x = (history / self.scales[:, None]).reshape(*history.shape[:-2], -1)
        hidden = jax.nn.soft_sign(jnp.einsum("...ji,jih->...jh", x, self.kernel) + self.bias)
        excess = (x * self.direct).sum(-1) + (hidden * self.output).sum(-1)
        return history[..., 0, 0] + excess * self.scales[:, 0]


def remember(history: Float[Array, "J 10 2"], command: Array, velocity: Array) -> Array:
    latest = jnp.stack([command, velocity], axis=-1)
    return jnp.concatenate([latest[:, None], history[:, :-1]], axis=1)


def to_arrays(motors: Motors, joints: list[str]) -> dict[str, np.ndarray]:
    """What goes into a file."""
    arrays = {"format_version": _FORMAT_VERSION, "joints": joints} | motors._asdict()
    return {name: np.asarray(x) for name, x in arrays.items()}


def load(path: str | os.PathLike[str], joints: list[str]) -> tuple[Motors, np.ndarray]:
    """The networks in a file, and which of `joints` they are for."""
    local_path(path)
    try:
        with zipfile.ZipFile(path), np.load(path) as file:
            version, names = int(file["format_version"]), file["joints"].tolist()
            motors = Motors(*(file[name] for name in Motors._fields))
        jax.eval_shape(motors.torque, np.zeros((len(names), HISTORY, 2), "f4"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (KeyError, TypeError, ValueError, zipfile.BadZipFile):
        raise UsageError(f"{path} is not a file that `jaxrl fit-motors` wrote") from None
    if version > _FORMAT_VERSION:
        raise UsageError(f"{path} was written by a newer jaxrl; upgrade to open it")
    found = [choose(name, joints, f"joint in {path}") for name in names]
    return motors, np.array([joints.index(name) for name in found])
