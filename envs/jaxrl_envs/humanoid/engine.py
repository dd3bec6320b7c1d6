"""MuJoCo and MJX, which are optional."""

from typing import Any

from jaxrl_envs.support.imports import import_extra

mujoco: Any = import_extra("mujoco", extra="mujoco")
mjx: Any = import_extra("mujoco.mjx", extra="mujoco")
