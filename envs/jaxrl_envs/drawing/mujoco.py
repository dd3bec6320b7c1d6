"""Pictures of MuJoCo models, with or without a display."""

import atexit
import ctypes.util
import functools
import importlib
import os
import sys
from typing import Any

import numpy as np
from jax.typing import ArrayLike

from jaxrl_envs.support.errors import UsageError
from jaxrl_envs.support.imports import import_extra

mujoco = import_extra("mujoco", extra="mujoco")

_WIDTH, _HEIGHT = 640, 480


class Camera:
    """Looks at `model` through its camera named `track`, or else from its default viewpoint."""

    def __init__(self, model: Any) -> None:
        _opengl().make_current()
        self.model, self.data = model, mujoco.MjData(model)
        self.scene, self.view = mujoco.MjvScene(model, maxgeom=10_000), mujoco.MjvCamera()
        for costly in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            self.scene.flags[costly] = False  # Without a GPU, they take most of the time.
        mujoco.mjv_defaultFreeCamera(model, self.view)
        if (track := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, "track")) >= 0:
            self.view.type, self.view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, track
        self.context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        mujoco.mjr_resizeOffscreen(_WIDTH, _HEIGHT, self.context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self.context)

    def shoot(self, qpos: ArrayLike) -> np.ndarray:
        """A picture of the model with its joints at `qpos`."""
        self.data.qpos = np.asarray(qpos)
        mujoco.mj_fwdPosition(self.model, self.data)
        options, everything = mujoco.MjvOption(), mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self.model, self.data, options, None, self.view, everything, self.scene
        )
        area, pixels = mujoco.MjrRect(0, 0, _WIDTH, _HEIGHT), np.empty((_HEIGHT, _WIDTH, 3), "u1")
        _opengl().make_current()
        mujoco.mjr_render(area, self.scene, self.context)
        mujoco.mjr_readPixels(pixels, None, area, self.context)
        return pixels[::-1]


@functools.cache
def _opengl() -> Any:
    """The one context of this process."""
    try:
        context = _backend().GLContext(_WIDTH, _HEIGHT)
        context.make_current()
    except Exception as error:  # Every back end fails in its own way.
        raise UsageError(
            f"MuJoCo cannot draw here ({error}); install EGL or OSMesa, or set MUJOCO_GL"
        ) from None
    atexit.register(context.free)
    return context


def _backend() -> Any:
    """MuJoCo's own choice needs a display, unless `MUJOCO_GL` was set before it was imported."""
    if sys.platform != "linux" or os.environ.get("MUJOCO_GL"):
        return mujoco
    for library in ("EGL", "OSMesa"):
        if ctypes.util.find_library(library):
            return importlib.import_module(f"mujoco.{library.lower()}")
    if not os.environ.get("DISPLAY"):
        raise OSError("there is no display")
    return mujoco
