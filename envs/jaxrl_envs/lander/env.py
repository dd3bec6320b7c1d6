"""The `lander` environment: its engines, wind, observations and rewards."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box, Discrete
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, Key

from jaxrl_envs.device import JaxEnv, Step
from jaxrl_envs.lander.craft import CENTRE, DT, Craft, Motion, Terrain, advance, touching
from jaxrl_envs.plane import Vector
from jaxrl_envs.support.backend import materialize
from jaxrl_envs.support.settings import Settings, setting

WIDTH, HEIGHT = 20.0, 40 / 3
HOME = Vector(WIDTH / 2, HEIGHT / 4 + 0.6)
"""Where the observed position is zero."""

_HULL_CENTRE = Vector(0.0, 0.1013)
"""Whose velocity is observed, and where the wind pushes."""

_STEPS_TO_SLEEP = 25
_BOUNDS = np.array([2.5, 2.5, 10, 10, 2 * np.pi, 10], np.float32)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules(Settings):
    continuous: bool = setting(False, "two throttles in place of four actions")
    max_episode_steps: int = setting(1000, "where an episode is truncated", low=1)
    gravity: float = setting(-10.0, "in m/s^2", above=-12, high=0)
    enable_wind: bool = setting(False, "gusts push and turn the lander while it flies")
    wind_power: float = setting(15.0, "the most force of a gust", low=0)
    turbulence_power: float = setting(1.5, "the most torque of a gust", low=0)


class Flight(NamedTuple):
    terrain: Terrain
    craft: Craft
    contacts: Bool[Array, " 2"]
    gusts: Int[Array, " 2"]
    """Where the wind's force and torque are in their pattern."""
    main: Any = 0.0
    side: Any = 0.0
    """The engines' last throttles. This one is negative for the left engine."""
    still: Any = 0
    """Steps for which nothing has moved."""
    time: Any = 0


class Lander(JaxEnv):
    """Come to rest between the flags, on little fuel."""

    frames_per_second = 1 / DT
    outcomes = ("landed",)

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        low, high = np.array([*-_BOUNDS, 0, 0], np.float32), np.array([*_BOUNDS, 1, 1], np.float32)
        self.observation_space = Box(low, high)
        self.action_space = Box(-1, 1, (2,), np.float32) if rules.continuous else Discrete(4)

    def reset(self, key: Key[Array, ""], data: None) -> tuple[Flight, Array]:
        draws = jax.random.uniform(key, (16,))
        heights = jnp.where(abs(jnp.arange(12) - 5) <= 2, HEIGHT / 4, HEIGHT / 2 * draws[:12])
        terrain = 0.33 * (jnp.roll(heights, 1) + heights + jnp.roll(heights, -1))[:11]
        # Gymnasium's first step, in which a random force acts and the legs snap into place,
        # is linear in that force.
        x, y = 2 * draws[12:14] - 1
        motion = Motion(Vector(4.037 * x, 4.033 * y + self.rules.gravity * DT), -0.455 * x)
        centre = Vector(WIDTH / 2, HEIGHT + 0.006) + CENTRE + motion.velocity * DT
        gusts = (9999 * (2 * draws[14:] - 1)).astype(jnp.int32)
        flight = Flight(terrain, Craft(centre, DT * motion.spin, motion), jnp.zeros(2, bool), gusts)
        return flight, observe(flight)

    def step(self, key: Key[Array, ""], state: Flight, action: Array, data: None) -> Step:
        return self.fly(state, action, jax.random.uniform(key, (2,), minval=-1, maxval=1))

    def fly(self, state: Flight, action: Array, jitter: Float[Array, " 2"]) -> Step:
        """A step with the given `jitter` of the engines, from -1 to 1."""
        rules, craft, gusts = self.rules, state.craft, state.gusts
        main, side = self._throttles(action)
        motion = _thrust(craft, main, side, jitter / 30)
        if rules.enable_wind:
            flying = ~state.contacts.any()
            force, torque = flying * jnp.tanh(jnp.sin(0.02 * gusts) + jnp.sin(0.01 * np.pi * gusts))
            arm, twist = craft.turned(_HULL_CENTRE - CENTRE), DT * rules.turbulence_power * torque
            motion = motion.pushed(Vector(DT * rules.wind_power * force, 0.0), arm, twist)
            gusts += flying
        motion = motion._replace(velocity=motion.velocity + Vector(0.0, rules.gravity * DT))
        craft = materialize(advance(craft._replace(motion=motion), state.terrain))

        contacts, crashed = touching(craft, state.terrain)
        still = jnp.where(craft.is_still & contacts.any(), state.still + 1, 0)
        flight = Flight(state.terrain, craft, contacts, gusts, main, side, still, state.time + 1)
        before, after = observe(state), observe(flight)
        lost, asleep = crashed | (abs(after[0]) >= 1), still >= _STEPS_TO_SLEEP
        reward = _potential(after) - _potential(before) - 0.3 * main - 0.03 * abs(side)
        reward = jnp.where(asleep, 100, jnp.where(lost, -100, reward))
        return flight, after, reward, lost | asleep, flight.time >= rules.max_episode_steps

    def _throttles(self, action: Array) -> tuple[Array, Array]:
        if not self.rules.continuous:
            return 1.0 * (action == 2), 1.0 * (action == 3) - (action == 1)
        main, side = jnp.clip(action, -1, 1)
        return jnp.where(main > 0, (main + 1) / 2, 0), jnp.where(abs(side) > 0.5, side, 0)

    def measure(self, state: Flight) -> dict[str, ArrayLike]:
        return {"landed": state.still >= _STEPS_TO_SLEEP}

    def render(self, state: Flight, data: None) -> ArrayLike:
        from jaxrl_envs.lander.picture import draw  # Only now, since it imports Pillow.

        return draw(jax.device_get(state))


def observe(flight: Flight) -> Float[Array, " 8"]:
    craft = flight.craft
    place, velocity = craft.origin - HOME, craft.motion.at(craft.turned(_HULL_CENTRE - CENTRE))
    pose = [2 * place.x / WIDTH, 2 * place.y / HEIGHT, velocity.x / 5, velocity.y / 7.5]
    return jnp.stack([*pose, craft.angle, 0.4 * craft.motion.spin, *flight.contacts])


def locate(observations: Float[np.ndarray, "... 8"]) -> Float[np.ndarray, "... 2"]:
    """Where observations put the lander, as shares of the picture's width and height."""
    x, y = HOME.x / WIDTH + observations[..., 0] / 2, HOME.y / HEIGHT + observations[..., 1] / 2
    return np.stack([x, 1 - y], axis=-1)


def _potential(observation: Float[Array, " 8"]) -> Array:
    x, y, vx, vy, angle, _, right, left = observation
    return 10 * (right + left) - 100 * (Vector(x, y).norm + Vector(vx, vy).norm + abs(angle))


def _thrust(craft: Craft, main: Array, side: Array, jitter: Float[Array, " 2"]) -> Motion:
    """The motion after the engines' impulses, whose sizes grow with their offsets."""
    down, left = craft.turned(Vector(0.0, -1.0)), craft.turned(Vector(-1.0, 0.0))
    origin = craft.origin - craft.centre
    offset = down * (4 / 30 + 2 * jitter[0]) + left * jitter[1]
    motion = craft.motion.pushed(offset * (-13 * main), origin + offset)
    offset = down * jitter[0] + left * (3 * jitter[1] + 0.4 * jnp.sign(side))
    mount = origin - Vector(17 / 30 * down.x, 14 / 30 * down.y)
    return motion.pushed(offset * (-0.6 * abs(side)), mount + offset)
