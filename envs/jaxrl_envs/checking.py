"""Trying an environment out with random legal actions, for `jaxrl check` and to name a fault."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import PyTree

from jaxrl_envs import episodes, optional, spaces
from jaxrl_envs.device import JaxEnv
from jaxrl_envs.drawing.single import OnDevice, open_drawn
from jaxrl_envs.findings import Finding, Reporter
from jaxrl_envs.host import HostEnv
from jaxrl_envs.protocol import Env
from jaxrl_envs.support.errors import UsageError
from jaxrl_envs.support.trees import same

STEPS, SECONDS = 3000, 5.0
"""The most that are played."""

_REPEATED = 50
_ONE = np.arange(1)


class Step(NamedTuple):
    action: np.ndarray
    observation: PyTree[np.ndarray]
    reward: float
    terminated: bool
    truncated: bool


@dataclasses.dataclass
class Summary:
    steps: int = 0
    seconds: float = 0.0
    returns: list[float] = dataclasses.field(default_factory=list)
    truncations: int = 0
    rewards: set[float] = dataclasses.field(default_factory=set)
    """A few that differ."""
    starts: set[bytes] = dataclasses.field(default_factory=set)
    changes: bool = False
    """Whether the observation ever did."""


class Checker:
    """Plays one instance at a time. What is wrong goes to `report`."""

    def __init__(self, env: Env, report: Reporter) -> None:
        if not isinstance(env, JaxEnv | HostEnv):
            raise UsageError(f"{type(env).__name__} cannot be checked: it is not a JaxEnv")
        self.env, self.report = env, report
        self.on_device = OnDevice(env, 0, report) if isinstance(env, JaxEnv) else None

    def play(self, most: int = STEPS) -> Summary:
        summary, total = Summary(), 0.0
        with self._opened(0) as simulator:
            for before, step, is_first, seconds in self._steps(simulator):
                summary.seconds += seconds if summary.steps else 0  # The first compiles.
                summary.steps, total = summary.steps + 1, total + step.reward
                summary.changes |= not same(before, step.observation)
                if len(summary.rewards) < 2:
                    summary.rewards.add(step.reward)
                if is_first and len(summary.starts) < 2:
                    summary.starts.add(b"".join(x.tobytes() for x in jax.tree.leaves(before)))
                self._inspect(before, step, summary.steps)
                if step.terminated or step.truncated:
                    summary.returns.append(total)
                    summary.truncations, total = summary.truncations + step.truncated, 0.0
                if summary.steps >= most or summary.seconds > SECONDS:
                    break
        if self.on_device:
            optional.measures(self.env, self.on_device.state)  # It reports what it cannot use.
        return summary

    def repeats(self, count: int) -> bool:
        """Whether two instances with one seed, given the same actions, do the same."""

        def played() -> list[Any]:
            with self._opened(1) as simulator:
                steps = zip(range(min(count, _REPEATED)), self._steps(simulator), strict=False)
                return [step[:2] for _, step in steps]

        return same(played(), played())

    def picture(self) -> np.ndarray:
        """Of a first state. It is a `UsageError` if there is none."""
        with contextlib.closing(self.on_device or open_drawn(self.env, 0)) as simulator:
            simulator.reset(_ONE)
            return simulator.render()

    def _opened(self, seed: int) -> contextlib.AbstractContextManager[Any]:
        if self.on_device:
            self.on_device.seed(seed)
        return contextlib.closing(self.on_device or self.env.open([seed]))  # pyright: ignore

    def _steps(self, simulator: Any) -> Iterator[tuple[PyTree, Step, bool, float]]:
        """Each with the observation before it, whether that began an episode, and its seconds."""
        generator, seen = np.random.default_rng(0), None
        while True:
            is_first, began = seen is None, time.perf_counter()
            seen = simulator.reset(_ONE) if is_first else seen
            action = self._random_action(generator, self._mask(seen))
            after, *numbers = simulator.step(action[None])
            seconds = time.perf_counter() - began
            step = Step(action, after, *(np.asarray(x).item() for x in numbers))
            yield seen, step, is_first, seconds
            seen = None if step.terminated or step.truncated or _blew_up(step) else after

    def _mask(self, observation: PyTree) -> np.ndarray | None:
        has_mask = isinstance(observation, dict) and spaces.ACTION_MASK in observation
        return observation[spaces.ACTION_MASK][0].astype(bool) if has_mask else None

    def _random_action(self, generator: np.random.Generator, mask: np.ndarray | None) -> np.ndarray:
        space: Any = self.env.action_space
        if isinstance(space, spaces.Box):
            low = np.where(space.low > -1e6, space.low, np.minimum(space.high, 1) - 2)
            action = generator.uniform(low, np.where(space.high < 1e6, space.high, low + 2))
        else:
            sizes = getattr(space, "nvec", None)
            if sizes is None:
                sizes = space.n if isinstance(space, spaces.Discrete) else np.full(space.shape, 2)
            draws = generator.random(np.sum(sizes)) + (0 if mask is None else mask)
            indices = [part.argmax() for part in np.split(draws, np.cumsum(sizes)[:-1])]
            action = np.reshape(indices, space.shape or ()) + getattr(space, "start", 0)
        return np.asarray(action, spaces.dtype_of(space))

    def _inspect(self, before: PyTree, step: Step, number: int) -> None:
        if _blew_up(step) or episodes.blown_up(before, np.zeros(1)):  # pyright: ignore
            what = "an observation" if abs(step.reward) < episodes.LIMIT else "the reward"
            text = f"at step {number}, {what} is NaN, infinite or beyond {episodes.LIMIT:g}"
            self.report(Finding("finite", text, serious=True))
        if (mask := self._mask(before)) is not None and not mask.any():
            text = f"at step {number} its action_mask allows no action, so all are allowed"
            self.report(Finding("empty mask", text))


def _blew_up(step: Step) -> bool:
    return bool(episodes.blown_up(step.observation, np.array([step.reward]))[0])  # pyright: ignore


def name_fault(env: Env, name: str) -> None:
    """Reports observations outside their space, with a value if random play finds one."""
    Checker(env, report := Reporter(name)).play()
    if not any(topic.startswith("observation") for topic in report.topics):
        space = spaces.describe(env.observation_space, bounds=True)
        report(Finding("space", f"in training it gives observations outside {space:.200}", True))
