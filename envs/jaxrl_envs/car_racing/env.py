"""The `car-racing` environment: its rules, rewards and supply of tracks."""

import copy
import dataclasses
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box, Discrete
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Int, Key, UInt8

from jaxrl_envs.car_racing.camera import photograph
from jaxrl_envs.car_racing.car import DT, WHEEL_SIZE, Car, drive
from jaxrl_envs.car_racing.road import FIELD, Road, pave, touched
from jaxrl_envs.car_racing.track import MAX_POINTS, Track, random_tracks
from jaxrl_envs.device import JaxEnv, Step
from jaxrl_envs.plane import Vector
from jaxrl_envs.support.backend import materialize
from jaxrl_envs.support.settings import Settings, setting

CONTROLS = np.array([[0, 0, 0], [0.6, 0, 0], [-0.6, 0, 0], [0, 0.2, 0], [0, 0, 0.8]], np.float32)
"""The steering, gas and brake of the five actions: nothing, right, left, gas and brake."""

_TUG = 0.05
"""Gymnasium places the wheels as if the heading were 0. They turn the hull back by this x sin."""

_SIDE, _SHOWN = 96, (384, 480)
_POOL, _RENEWED = 1024, 32
"""Tracks that episodes choose from, and how many of them each iteration replaces."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules(Settings):
    continuous: bool = setting(False, "steering, gas and brake in place of five actions")
    max_episode_steps: int = setting(1000, "where an episode is truncated", low=1)
    coached: bool = setting(False, "shaped rewards and early termination, in training only")
    grass_penalty: float = setting(0.3, "for each wheel on the grass, at each step", low=0)
    skip_penalty: float = setting(15.0, "for each tile that the car goes around", low=0)
    skip_limit: int = setting(MAX_POINTS, "the most tiles that one detour is charged for", low=0)
    wrong_way_penalty: float = setting(0.0, "for each step at which it faces backwards", low=0)
    patience: int = setting(100, "steps without progress that end an episode", low=1)
    stuck_penalty: float = setting(0.0, "for an episode that ends so", low=0)
    grip: float = setting(1.0, "of the tyres, as a share of the game's", above=0)


class Race(NamedTuple):
    road: Road
    car: Car
    visited: Bool[Array, " MAX_POINTS"]
    on_road: Bool[Array, " 4"]
    time: Int[Array, ""]
    paid: Int[Array, ""]
    """Tiles that have been rewarded."""
    front: Int[Array, ""]
    """How many tiles lie up to the farthest one reached, visited or not."""
    advanced: Int[Array, ""]
    """The time at which `front` last grew."""


class CarRacing(JaxEnv):
    """Drive a lap of a random track, seen from above. With a `track`, always of that one."""

    frames_per_second = 1 / DT
    outcomes = ("lap",)

    def __init__(self, rules: Rules, track: ArrayLike | None = None) -> None:
        self.rules, self.track = rules, None if track is None else Track.through(track)
        self.shaped = False
        self.observation_space = Box(0, 255, (_SIDE, _SIDE, 3), np.uint8)
        pedals = Box(np.array([-1, 0, 0], np.float32), np.array([1, 1, 1], np.float32))
        self.action_space = pedals if rules.continuous else Discrete(len(CONTROLS))

    def for_training(self) -> "CarRacing":
        env = copy.copy(self)
        env.shaped = self.rules.coached
        return env

    def make_data(self, key: Key[Array, ""]) -> Track | None:
        return None if self.track else random_tracks(key, _POOL)

    def refresh(self, key: Key[Array, ""], progress: Array, data: Track | None) -> Track | None:
        if data is None:
            return None
        new = random_tracks(key, _RENEWED)
        return jax.tree.map(lambda old, new: jnp.concatenate([old[_RENEWED:], new]), data, new)

    def reset(self, key: Key[Array, ""], data: Track | None) -> tuple[Race, Array]:
        chosen = jax.random.randint(key, (), 0, _POOL)
        track = self.track or jax.tree.map(lambda x: x[chosen], data)
        road, zero = pave(track), jnp.int32(0)
        heading = track.points[0, 2]
        car = Car.parked(road.point[0], heading - _TUG * jnp.sin(heading))
        race = Race(road, car, *_contacts(road, car), zero, zero, zero, zero)
        return race, observe(race)

    def step(self, key: Key[Array, ""], state: Race, action: Array, data: Any) -> Step:
        controls = action if self.rules.continuous else jnp.asarray(CONTROLS)[action]
        # As in Box2D, contacts are found before the car moves, and grip follows them a step later.
        tiles, on_road = _contacts(state.road, state.car)
        car = drive(state.car, controls, state.on_road, self.rules.grip if self.shaped else 1)
        visited = state.visited | tiles
        time, paid, length = state.time + 1, visited.sum(), state.road.length
        number = jnp.arange(MAX_POINTS) + 1
        front = jnp.where(tiles & (number < state.front + length // 4), number, state.front).max()
        front = jnp.maximum(front, state.front)
        advanced = jnp.where(front > state.front, time, state.advanced)
        race = Race(state.road, car, visited, on_road, time, paid, front, advanced)

        position = car.position
        fell = jnp.maximum(abs(position.x), abs(position.y)) > FIELD
        reward = jnp.where(fell, -100, 1000 * (paid - state.paid) / length - 0.1)
        ends = fell | (paid == length), time >= self.rules.max_episode_steps
        if self.shaped:
            penalty, stuck, finished = self._shaping(state, race)
            reward, ends = reward - penalty, (fell | stuck, ends[1] | finished)
        return race, observe(race), reward, *ends

    def _shaping(self, before: Race, after: Race) -> tuple[Array, Array, Array]:
        """A penalty, whether to terminate, and whether to truncate.

        A skipped tile costs the real score most at the lap's end, too late to learn from. And
        the finish cannot be seen coming, so the critic had better not have to predict it.
        """
        rules = self.rules
        skipped = (after.front - before.front) - (after.paid - before.paid)
        stuck = after.time - after.advanced >= rules.patience
        ahead = after.road.joint[jnp.maximum(after.front - 1, 0)]
        backwards = ahead.dot(Vector.at(after.car.heading)) < 0
        penalty = (
            rules.skip_penalty * jnp.clip(skipped, 0, rules.skip_limit)
            + rules.grass_penalty * jnp.sum(~after.on_road)
            + rules.wrong_way_penalty * backwards
            + rules.stuck_penalty * stuck
        )
        return penalty, stuck, after.front == after.road.length

    def measure(self, state: Race) -> dict[str, ArrayLike]:
        return {
            "lap": state.paid / state.road.length,
            "speed": state.car.velocity.norm,
            "on_grass": 1 - state.on_road.mean(),
        }

    def render(self, state: Race, data: Any) -> ArrayLike:
        return observe(state, *_SHOWN)


def _contacts(road: Road, car: Car) -> tuple[Bool[Array, " MAX_POINTS"], Bool[Array, " 4"]]:
    """The tiles that a wheel touches, and the wheels that touch a tile."""
    centres, axles = materialize((car.centre + car.arms, car.axles))
    contacts = touched(road, centres[:, None], axles[:, None], WHEEL_SIZE)
    return contacts[0] | contacts[1] | contacts[2] | contacts[3], contacts.any(axis=1)


@partial(jax.jit, static_argnums=(1, 2))
def observe(race: Race, height: int = _SIDE, width: int = _SIDE) -> UInt8[Array, "height width 3"]:
    seconds = DT * (race.time + 1)  # Gymnasium's reset takes a step.
    return photograph(race.road, race.visited, race.car, seconds, height, width)
