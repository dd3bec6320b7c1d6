"""A policy's episodes in one simulator, a frame at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, PyTree, UInt8

from jaxrl.core.policy import Policy
from jaxrl_envs import UsageError
from jaxrl_envs.episodes import blown_up
from jaxrl_envs.host import Drawn

Picture = UInt8[np.ndarray, "H W 3"]


class Decision(NamedTuple):
    """What `policy.act` was given and what it chose, as batches of one."""

    observation: PyTree[np.ndarray]
    memory: PyTree[Array]
    start: Bool[np.ndarray, " 1"]
    action: np.ndarray


class Frame(NamedTuple):
    picture: Picture
    decision: Decision
    """Made in the pictured state. An episode's last frame repeats the one that led to it."""


class Outcome(NamedTuple):
    total: float
    length: int
    ended: bool
    """False if the episode was cut at `max_steps`."""
    diverged: bool


def watch_episodes(
    policy: Policy, simulator: Drawn, key: Array, episodes: int, max_steps: int
) -> Iterator[Frame | Outcome]:
    """Each episode's frames, from its first state to its last sound one, and then its outcome."""

    @jax.jit
    def act(
        policy: Policy, observation: PyTree, memory: PyTree, start: Array, key: Array
    ) -> tuple[Array, PyTree, Array]:
        key, now = jax.random.split(key)
        now = now if policy.behavior.evaluation_needs_key else None
        return *policy.act(observation, memory, start=start, key=now), key

    for _ in range(episodes):
        observation, memory = simulator.reset(np.arange(1)), policy.initial_memory(1)
        total, length, ended, diverged = 0.0, 0, False, _blown_up(observation, [0])
        decision = None
        while not (ended or diverged or length == max_steps):
            picture, start = _render(simulator), np.array([length == 0])
            action, next_memory, key = act(policy, observation, memory, start, key)
            decision = Decision(observation, memory, start, np.array(action))
            yield Frame(picture, decision)
            observation, reward, terminated, truncated = simulator.step(decision.action)
            ended, diverged = bool(terminated[0] or truncated[0]), _blown_up(observation, reward)
            total += 0 if diverged else float(reward[0])
            memory, length = next_memory, length + 1
        if decision and not diverged:
            yield Frame(_render(simulator), decision)
        yield Outcome(total, length, ended or diverged, diverged)


def _blown_up(observation: PyTree, reward: PyTree) -> bool:
    return bool(blown_up(observation, np.asarray(reward))[0])  # pyright: ignore[reportArgumentType]


def _render(simulator: Drawn) -> Picture:
    return check_picture(simulator.render())


def check_picture(picture: np.ndarray) -> Picture:
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        raise UsageError(
            "the environment's render must return uint8 of shape (height, width, 3), "
            f"not {picture.dtype} of shape {picture.shape}"
        )
    return picture
