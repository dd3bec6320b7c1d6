"""A batch of Gymnasium environments in this thread, checked against their spaces at each step."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium
import numpy as np
from jaxtyping import PyTree

from jaxrl_envs import conformance, spaces
from jaxrl_envs.adapters.gymnasium_probe import unpack_reset, unpack_step
from jaxrl_envs.findings import Finding
from jaxrl_envs.host import HostStep
from jaxrl_envs.hosting.generators import Generators, borrowed
from jaxrl_envs.spaces import ACTION_MASK
from jaxrl_envs.support.errors import UsageError

_UNUSED_MASK = Finding(
    "mask",
    "it gives an action_mask that neither its reset nor its first step gave, so illegal actions "
    "are not kept out; give one from reset",
    serious=True,
)


@dataclasses.dataclass(frozen=True)
class Recipe:
    """All that it takes to build and read instances, in this process or another."""

    name: str
    factory: Callable[..., gymnasium.Env]
    observation_space: spaces.Space
    """The instances' own."""
    action_space: spaces.Space
    mask_size: int
    """Of the mask that joins each observation from `info`. 0: none does."""
    is_users: bool
    """Or else a library's, which uses no global generator and has loose bounds."""

    @property
    def masked_space(self) -> spaces.Space:
        if not self.mask_size:
            return self.observation_space
        mask = spaces.MultiBinary(self.mask_size)
        return spaces.Dict({**self._parts(self.observation_space), ACTION_MASK: mask})

    def open(self, seeds: list[int], report: Callable[[Finding], None]) -> "Batch":
        return Batch(self, seeds, report)

    def observe(self, results: Iterable[tuple[Any, Any]], report: Callable[[Finding], None]) -> Any:
        """A batch in `masked_space`, copied from pairs of an observation and its info."""
        observations, infos = zip(*results, strict=True)
        masks = [info.get(ACTION_MASK) for info in infos]
        space, raw = self.observation_space, spaces.stack(self.observation_space, observations)
        if self.mask_size:
            space, raw = self.masked_space, self._parts(raw)
            raw[ACTION_MASK] = np.array([self._flags(mask) for mask in masks])
        elif any(mask is not None for mask in masks) and ACTION_MASK not in self._parts(space):
            report(_UNUSED_MASK)
        with np.errstate(all="ignore"):
            for finding in conformance.findings(space, raw, bounds=self.is_users):
                report(finding)
            return spaces.map_space(lambda s, x: x.astype(spaces.dtype_of(s)), space, raw)

    def _parts(self, whole: Any) -> dict[str, Any]:
        is_dict = isinstance(self.observation_space, spaces.Dict)
        return dict(whole.items()) if is_dict else {"observation": whole}

    def _flags(self, mask: Any) -> np.ndarray:
        """Without a mask, all actions are legal."""
        flags = np.ones(self.mask_size, np.int8) if mask is None else np.hstack(mask)
        if flags.shape != (self.mask_size,):
            raise UsageError(
                f"{self.name}: action_mask must have {self.mask_size} flags, not {flags.size}"
            )
        return flags


class Batch:
    def __init__(self, recipe: Recipe, seeds: list[int], report: Callable[[Finding], None]) -> None:
        self.recipe, self.report, self.unused_seeds = recipe, report, dict(enumerate(seeds))
        self.guard = borrowed if recipe.is_users else contextlib.nullcontext

        def callers(stream: int) -> list[Callable[..., Any]]:
            return [Generators(seed + stream).call if recipe.is_users else _call for seed in seeds]

        with self.guard(), contextlib.ExitStack() as stack:
            self.instances = [stack.enter_context(call(recipe.factory)) for call in callers(2**31)]
            self.close = stack.pop_all().close
        self.callers = callers(0)  # New ones, since a constructor may seed them all alike.

    def reset(self, indices: np.ndarray) -> PyTree[np.ndarray]:
        def start(i: int) -> Any:
            result = self.callers[i](self.instances[i].reset, seed=self.unused_seeds.pop(i, None))
            return unpack_reset(self.recipe.name, result)

        with self.guard():
            return self.recipe.observe(map(start, indices), self.report)

    def step(self, actions: np.ndarray) -> HostStep:
        return self.step_some(np.arange(len(actions)), actions)

    def step_some(self, indices: np.ndarray, actions: np.ndarray) -> HostStep:
        name, space = self.recipe.name, self.recipe.action_space
        actions = actions.astype(space.dtype)
        if isinstance(space, spaces.Box):  # A bound rounded to float32 may lie outside the box.
            actions = actions.clip(space.low, space.high)
        with self.guard():
            steps = [
                unpack_step(name, self.callers[i](self.instances[i].step, action))
                for i, action in zip(indices, actions, strict=True)
            ]
        observations, *numbers, infos = zip(*steps, strict=True)
        observation = self.recipe.observe(zip(observations, infos, strict=True), self.report)
        reward, terminated, truncated = map(np.array, numbers)
        return observation, reward, terminated, truncated

    def render(self) -> np.ndarray:
        try:
            return np.asarray(self.instances[0].render())
        except gymnasium.error.DependencyNotInstalled as error:
            raise UsageError(f"{self.recipe.name} cannot be drawn: {error}") from None


def _call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    return function(*arguments, **keywords)
