"""`trap`: a small task whose reward leads away from its solution."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Key, UInt8

from jaxrl_envs.device import JaxEnv, Step
from jaxrl_envs.support.settings import Settings, check_names, setting

START, GOAL = np.array([0.0, 0.0], np.float32), np.array([0.0, 0.8], np.float32)
WALLS = np.array([[-0.6, 0.25, 0.6, 0.45], [-0.6, -0.4, -0.4, 0.45], [0.4, -0.4, 0.6, 0.45]], "f")
"""The left, bottom, right and top of each. They make a U that is open at the bottom."""

_SPEED, _GOAL_RADIUS, _PRIZE, _PIXELS = 0.08, 0.15, 10.0, 200


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules(Settings):
    max_episode_steps: int = setting(100, "where an episode is truncated", low=1)


class Point(NamedTuple):
    place: Float[Array, " 2"]
    time: Any = 0


class Trap(JaxEnv):
    """A point moves, and slides along walls. It is paid for nearing a goal that a wall hides."""

    observation_space = action_space = Box(-1, 1, (2,), np.float32)
    outcomes = ("solved",)

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def reset(self, key: Key[Array, ""], data: None) -> tuple[Point, Array]:
        place = jax.random.uniform(key, (2,), minval=-0.1, maxval=0.1) + START
        return Point(place), place

    def step(self, key: Key[Array, ""], state: Point, action: Array, data: None) -> Step:
        place = state.place
        for axis in range(2):
            place = _move(place, axis, _SPEED * action[axis].clip(-1, 1))
        solved = _distance(place) < _GOAL_RADIUS
        reward = _distance(state.place) - _distance(place) + _PRIZE * solved
        point = Point(place, state.time + 1)
        return point, place, reward, solved, point.time >= self.rules.max_episode_steps

    def measure(self, state: Point) -> dict[str, ArrayLike]:
        return {"solved": _distance(state.place) < _GOAL_RADIUS}

    def render(self, state: Point, data: None) -> UInt8[np.ndarray, "H W 3"]:
        ticks = np.linspace(-1, 1, _PIXELS)
        places = np.stack(np.meshgrid(ticks, -ticks), axis=-1)
        picture = np.full((_PIXELS, _PIXELS, 3), (16, 18, 24), np.uint8)
        picture[np.asarray(_in_walls(places)).any(-1)] = 125, 130, 145
        picture[np.asarray(_distance(places) < _GOAL_RADIUS)] = 0, 158, 115
        picture[np.linalg.norm(places - np.asarray(state.place), axis=-1) < 0.04] = 245, 245, 245
        return picture

    def locate(self, observations: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 2"]:
        return (1 + observations * [1, -1]) / 2


def names() -> list[str]:
    return ["trap"]


def make(name: str, arguments: dict[str, Any]) -> Trap:
    check_names(Rules, arguments, "trap argument")
    return Trap(Rules(**arguments))


def _move(place: Float[Array, " 2"], axis: int, distance: Array) -> Float[Array, " 2"]:
    """Along one axis, as far as the first wall or the edge."""
    hit = _in_walls(place.at[axis].add(distance))
    low = jnp.where(hit & (distance < 0), WALLS[:, 2 + axis], -1).max()
    high = jnp.where(hit & (distance > 0), WALLS[:, axis], 1).min()
    return place.at[axis].set((place[axis] + distance).clip(low, high))


def _in_walls(place: Any) -> Bool[Array, "... 3"]:
    place = place[..., None, :]
    return ((place > WALLS[:, :2]) & (place < WALLS[:, 2:])).all(-1)


def _distance(place: Any) -> Float[Array, "..."]:
    return jnp.linalg.norm(place - GOAL, axis=-1)
