"""The settings that every agent has."""

import dataclasses
from typing import ClassVar, Self

from jaxrl_envs import spaces, wrappers
from jaxrl_envs.settings import Settings, setting
from jaxrl_envs.wrappers import Filter


@dataclasses.dataclass(frozen=True, kw_only=True)
class AgentConfig(Settings):
    """What every agent has: the preprocessing that its policy applies to any environment."""

    keep_observations: tuple[int, ...] = setting(
        (), "entries of a vector observation to keep, hiding the rest; none keeps all", low=0
    )
    shrink_images: int = setting(1, "side of the squares of pixels that are averaged", low=1)
    frame_stack: int = setting(1, "latest observations that the policy sees", low=1, high=1024)

    POLICY_FIELDS: ClassVar[tuple[str, ...]] = ("keep_observations", "shrink_images", "frame_stack")
    """Those that change what a set of weights means."""

    def preprocessing(self, space: spaces.Space) -> Filter:
        """The filter that these settings ask for, on observations of `space`."""
        preprocess = Filter.stateless(space)
        if self.keep_observations:
            preprocess = preprocess.then(wrappers.keep_observations, self.keep_observations)
        if self.shrink_images > 1:
            preprocess = preprocess.then(wrappers.shrink_images, self.shrink_images)
        if self.frame_stack > 1:
            preprocess = preprocess.then(wrappers.frame_stack, self.frame_stack)
        return preprocess

    def for_acting(self) -> Self:
        """Settings with the same policy, and with no more of a replay than an agent must have."""
        return self
