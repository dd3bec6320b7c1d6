"""Environments with the habits and faults of those that people bring."""

# ruff: noqa: NPY002

import os
import random
import sqlite3
import subprocess
import sys
import time
from typing import ClassVar

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from jaxrl_envs import JaxEnv, TimeLimit


class Plain(gymnasium.Env):
    """Shows 10 or 12 for four steps, and pays 1 for telling which."""

    observation_space = spaces.Box(0, 20, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.bit = 0, self.draw()
        return self.observe(), {}

    def step(self, action):
        self.time += 1
        return self.observe(), float(action == self.bit), False, self.time == 4, self.info()

    def draw(self):
        return int(self.np_random.integers(2))

    def observe(self):
        return np.float32([10 + 2 * self.bit])

    def info(self):
        return {}


class Centred(gymnasium.ObservationWrapper):
    mean = 0.0

    def observation(self, observation):
        self.mean += 0.1 * (observation - self.mean)
        return observation - self.mean


class Generous(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + 1, *rest


def wrapped(by):
    wrapper = globals().get(by) or getattr(gymnasium.wrappers, by)
    return wrapper(Plain(), *([0, 5] if by == "ClipReward" else []))


class Masked(Plain):
    """Allows only action 0 after a `step`, after a `reset`, or `late` in an episode."""

    action_space = spaces.Discrete(3)

    def __init__(self, after):
        self.after = after

    def reset(self, **options):
        observation, _ = super().reset(**options)
        self.given = {"action_mask": [1, 0, 0]} if self.after == "reset" else {}
        return observation, self.given

    def step(self, action):
        assert action == 0 or not self.given or self.after == "late"
        return super().step(action)

    def info(self):
        gives = self.after == "step" or (self.after == "late" and self.time == 3)
        self.given = {"action_mask": np.int8([1, 0, 0])} if gives else {}
        return self.given


STRAYS = {  # The space, a sound value and a faulty one.
    "discrete": (spaces.Discrete(3), 0, 3),
    "start": (spaces.Discrete(3, start=5), 5, 4),
    "fraction": (spaces.Discrete(3), 0, 0.75),
    "multi": (spaces.MultiDiscrete([2, 4]), [0, 3], [3, 0]),
    "binary": (spaces.MultiBinary(2), [0, 1], [0, 2]),
    "byte": (spaces.Box(0, 255, (2,), np.uint8), [0, 255], [0, 300]),
    "bounds": (spaces.Box(-1, 1, (1,)), [1.0], [1.5]),
    "long": (spaces.Box(0, 2**62, (1,), np.int64), [7], [2**40]),
    "digits": (spaces.Box(0, np.inf, (1,), np.float64), [0.1], [1.7e9 + 0.5]),
}


class Stray(Plain):
    def __init__(self, kind):
        self.observation_space, *self.values = STRAYS[kind]

    def observe(self):
        return np.array(self.values[self.time == 3])


class DeviceStray(JaxEnv):
    action_space = spaces.Discrete(2)

    def __init__(self, kind):
        self.observation_space, *self.values = STRAYS[kind]

    def reset(self, key, data):
        return 0, jnp.array(self.values[0])

    def step(self, key, time, action, data):
        seen = jnp.where(time == 2, jnp.array(self.values[1]), jnp.array(self.values[0]))
        return time + 1, seen, 1.0, False, time == 3


class Returns(Plain):
    """Its steps have `value` in the place `index`."""

    def __init__(self, index, value):
        self.index, self.value = index, value

    def step(self, action):
        result = list(super().step(action))
        result[self.index] = self.value
        return tuple(result)


class Database(Plain):
    opened: ClassVar = []

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")
        self.opened.append(self)

    def observe(self):
        self.connection.execute("select 1")
        return super().observe()

    def close(self):
        self.connection.close()
        self.opened.remove(self)


class Only(Plain):
    is_open = False

    def __init__(self):
        if Only.is_open:
            raise RuntimeError("the port is taken")
        Only.is_open = True

    def close(self):
        Only.is_open = False


class Global(Plain):
    def __init__(self):
        self.offset = np.random.random()

    def draw(self):
        return int(np.random.random() < 0.5)

    def observe(self):
        return super().observe() + np.float32(self.offset + random.random() + np.random.rand())


class SeedsItself(Global):
    def __init__(self):
        np.random.seed(42)
        random.seed(42)
        self.offset = 0


def noisy():
    plain = gymnasium.make("CartPole-v1")
    space = spaces.Box(-np.inf, np.inf, (4,))
    return gymnasium.wrappers.TransformObservation(plain, lambda x: x + np.random.rand(4), space)


def scalarised():
    return gymnasium.wrappers.TransformReward(Returns(1, np.array([1.0, 2.0])), np.sum)


class Parent(Plain):
    """Starts a program that reads all of its input."""

    def __init__(self):
        subprocess.run([sys.executable, "-c", "import sys; sys.stdin.read()"], check=True)


class Unseeded(Plain):
    def observe(self):
        return np.random.default_rng().random(1, np.float32)


class Fails(Plain):
    """At an instance's step number `at`, while a file named `broken` exists."""

    def __init__(self, at, how="raise"):
        self.left, self.how = at, how

    def step(self, action):
        self.left -= 1
        if self.left == 0 and os.path.exists("broken"):
            if self.how == "raise":
                raise ZeroDivisionError("the user's own mistake")
            os._exit(7) if self.how == "exit" else time.sleep(600)
        return super().step(action)


class Canvas(Plain):
    metadata: ClassVar = {"render_modes": ["rgb_array"]}

    def render(self):
        import pygame

        pygame.display.init()
        canvas = pygame.Surface((32, 32))
        if os.environ.get("SDL_VIDEODRIVER") != "dummy":
            canvas.fill((200, 200, 200))
        return pygame.surfarray.array3d(canvas)


class Scaled(JaxEnv):
    """`Plain` in one step, with observations and rewards in any unit."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, unit=1.0):
        self.unit = unit

    def reset(self, key, data):
        bit = jax.random.randint(key, (), 0, 2)
        return bit, self.unit * jnp.array([1.0 + 2 * bit, 0.1])

    def step(self, key, bit, action, data):
        return bit, jnp.zeros(2), self.unit * (action == bit), True, False


class Quantum(Scaled):
    """Has members of its own under the names of our optional ones."""

    outcomes = np.array([0.0, 1.0])
    stacked_frames = 4

    def mirror(self, board):
        return board[::-1]

    def measure(self, qubit, basis):
        return qubit * basis

    def refresh(self):
        raise NotImplementedError


class Casino(Scaled):
    outcomes = ("win", "lose")
    mirror = True

    def measure(self, state):
        return state + 1


class Surveyor(Scaled):
    outcomes = ("win", "lose")

    def measure(self, state):
        return {"position": jnp.ones(2), "unit": "metres"}


def limited(name):
    return TimeLimit(globals()[name](), 5)


class Sees(Scaled):
    def __init__(self, space):
        self.observation_space = space
        space.seed(0)
        self.seen = space.sample()

    def reset(self, key, data):
        return (), self.seen

    def step(self, key, state, action, data):
        return (), self.seen, 0.0, True, False
