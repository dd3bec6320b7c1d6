"""Pictures of gymnax's tasks: classic control through Gymnasium, and the rest as boards."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxrl_envs.drawing import grids

Painter = Callable[[Any], np.ndarray]
"""`(state) -> picture`."""


class Style(NamedTuple):
    frames_per_second: float
    make_painter: Callable[[Any, Any], Painter]
    """`(env, params) -> painter`."""


def style_of(env: Any) -> Style | None:
    """How to draw one of gymnax's environments, or a subclass of one."""
    names = (cls.__name__ for cls in type(env).__mro__ if cls.__module__.startswith("gymnax."))
    return next((_STYLES[name] for name in names if name in _STYLES), None)


def _twin(name: str, frames_per_second: float, pose: Callable[[Any, Any], dict[str, Any]]) -> Style:
    """Gymnasium's `name` draws, once given the attributes that `pose(state, params)` returns."""

    def make_painter(env: Any, params: Any) -> Painter:
        twin = gymnasium.make(name, render_mode="rgb_array").unwrapped

        def paint(state: Any) -> np.ndarray:
            vars(twin).update(jax.tree.map(float, pose(state, params)))
            return np.asarray(twin.render())

        return paint

    return Style(frames_per_second, make_painter)


def _cart_pole(state: Any, params: Any) -> dict[str, Any]:
    sizes = {"length": params.length, "x_threshold": params.x_threshold}
    return {"state": (state.x, 0, state.theta, 0), **sizes}


def _acrobot(state: Any, params: Any) -> dict[str, Any]:
    sizes = {"LINK_LENGTH_1": params.link_length_1, "LINK_LENGTH_2": params.link_length_2}
    return {"state": (state.joint_angle1, state.joint_angle2), **sizes}


def _pendulum(state: Any, params: Any) -> dict[str, Any]:
    return {"state": (state.theta, 0), "last_u": state.last_u}


def _mountain_car(state: Any, params: Any) -> dict[str, Any]:
    marks = ("min_position", "max_position", "goal_position")
    return {"state": (state.position, 0)} | {mark: getattr(params, mark) for mark in marks}


def _board(frames_per_second: float, board: Callable[[Any, Any], Array]) -> Style:
    """`board(env, state)` has a channel for each kind of thing."""

    def make_painter(env: Any, params: Any) -> Painter:
        compiled = jax.jit(lambda state: board(env, state))
        return lambda state: grids.paint(np.asarray(compiled(state)))

    return Style(frames_per_second, make_painter)


def _observed(env: Any, state: Any) -> Array:
    return jnp.atleast_3d(env.get_obs(state))


def _maze(env: Any, state: Any) -> Array:
    board = jnp.zeros((*env.occupied_map.shape, 3)).at[..., 2].set(env.occupied_map)
    return board.at[*state.pos, 0].set(1).at[*state.goal, 1].set(1)


_MINATAR = ("MinAsterix", "MinBreakout", "MinFreeway", "MinSeaquest", "MinSpaceInvaders")
_STYLES = {
    "CartPole": _twin("CartPole-v1", 50, _cart_pole),
    "Acrobot": _twin("Acrobot-v1", 15, _acrobot),
    "Pendulum": _twin("Pendulum-v1", 30, _pendulum),
    "MountainCar": _twin("MountainCar-v0", 30, _mountain_car),
    "ContinuousMountainCar": _twin("MountainCarContinuous-v0", 30, _mountain_car),
    "Pong": _board(30, _observed),
    **dict.fromkeys((*_MINATAR, "Snake", "Catch", "DeepSea"), _board(10, _observed)),
    **dict.fromkeys(("FourRooms", "MetaMaze"), _board(10, _maze)),
}
