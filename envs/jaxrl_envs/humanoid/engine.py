"""MuJoCo and MJX, which are optional."""

import contextlib
import io
from typing import Any

from jaxrl_envs.imports import import_extra

mujoco: Any = import_extra("mujoco", extra="mujoco")
# Importing MJX prints notes about Warp, a back end that is not used here.
with contextlib.redirect_stdout(io.StringIO()):
    mjx: Any = import_extra("mujoco.mjx", extra="mujoco")
