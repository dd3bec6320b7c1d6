"""The one form in which agents see every environment: a batch that resets itself."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Space
from jaxtyping import Array, Bool, Float, Int, Key, PyTree


class TimeStep(NamedTuple):
    """What one step did to each of N environments. Every float in it is finite."""

    observation: PyTree[Array]
    """The policy's next input: the first of a new episode, where one ended."""
    final_observation: PyTree[Array]
    """What the action led to, before any reset."""
    reward: Float[Array, " N"]
    terminated: Bool[Array, " N"]
    truncated: Bool[Array, " N"]
    diverged: Bool[Array, " N"]
    """The simulation blew up. The step is marked terminated, and nothing in it is real."""
    episode_return: Float[Array, " N"]
    """The environment's own rewards, summed from the episode's start through this step."""
    episode_length: Int[Array, " N"]
    """In the environment's own steps, however many of them an action lasts."""
    measures: dict[str, Float[Array, " N"]]
    """What `JaxEnv.measure` says of the state that the action led to."""

    @property
    def done(self) -> Bool[Array, " N"]:
        return self.terminated | self.truncated


class VectorEnv(NamedTuple):
    """N environments as functions of an explicit state. N is the number of keys given."""

    reset: Callable[[Key[Array, " N"], PyTree], tuple[PyTree, PyTree[Array]]]
    """`(keys, data) -> (state, observation)`."""
    draw: Callable[[Key[Array, "T N"], Key[Array, "T N"], PyTree], PyTree]
    """`(step_keys, reset_keys, data) -> luck`: T steps' randomness, drawn before the step loop."""
    step: Callable[[PyTree, Array, PyTree, PyTree], tuple[PyTree, TimeStep]]
    """`(state, action, luck[t], data) -> (state, timestep)`."""
    close: Callable[[PyTree], None]
    """`(state) -> None`: frees the simulators behind a state, if there are any."""


class Reflection(NamedTuple):
    """A vector's mirror image: entry i of it is `signs[i] * x[indices[i]]`."""

    indices: Sequence[int]
    signs: Sequence[int]

    def __call__(self, x: Any) -> Any:
        """Reflects the last axis of a JAX or NumPy array."""
        return x[..., np.asarray(self.indices)] * np.asarray(self.signs, np.float32)


class Mirror(NamedTuple):
    """A symmetry of an environment whose observations and actions are vectors."""

    observation: Reflection
    action: Reflection


class Env(abc.ABC):
    """Anything that agents can train on. To write your own, subclass `JaxEnv`."""

    observation_space: Space
    action_space: Space
    on_host: bool = False
    """Whether the simulator runs outside JAX, behind callbacks."""
    byte_observations: bool = False
    """Observations are whole numbers from 0 to 255 in any dtype: replay may keep them as uint8."""
    stacked_frames: int = 0
    """How many frames the observation stacks on its first axis, oldest first. 0: it is no stack."""
    frames_per_second: float = 30
    """Steps a second when episodes are shown."""
    mirror: Mirror | None = None
    """If it has one, PPO can learn from the mirror image of its experience."""
    outcomes: tuple[str, ...] = ()
    """Those of its measures that mean most at an episode's end, where they are reported."""

    @abc.abstractmethod
    def vectorize(self, repeat: int = 1) -> VectorEnv:
        """The batched, self-resetting form.

        A step of it takes an action `repeat` times, or until the episode ends, and sums rewards.
        """

    def for_training(self) -> "Env":
        """What agents learn in, such as a copy with shaped rewards. Evaluation never uses it."""
        return self

    def make_data(self, key: Key[Array, ""]) -> PyTree:
        """Arrays that all instances share, such as a pool of levels. They are stored once."""
        return None

    def refresh(self, key: Key[Array, ""], progress: Float[Array, ""], data: PyTree) -> PyTree:
        """Renews `data` before each iteration. `progress` runs from 0 to 1; evaluation uses 1."""
        return data
