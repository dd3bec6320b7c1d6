"""The one form in which agents see every environment: a batch that resets itself."""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Space
from jaxtyping import Array, Bool, Float, Int, Key, PyTree

from jaxrl_envs.support import precision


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
    """`(step_keys, reset_keys, data) -> noise`: T steps' randomness, drawn before the step loop."""
    step: Callable[[PyTree, Array, PyTree, PyTree], tuple[PyTree, TimeStep]]
    """`(state, action, noise[t], data) -> (state, timestep)`."""
    close: Callable[[PyTree], None]
    """`(state) -> None`: frees the simulators behind a state, if there are any."""


class Reflection(NamedTuple):
    """A vector's mirror image: entry i of it is `signs[i] * x[indices[i]]`.

    Args:
        indices: [D], where each entry comes from.
        signs: [D], each 1 or -1. Reflecting twice must give the vector back.

    Example:
        >>> from jaxrl_envs import Reflection
        >>> swap_legs = Reflection(indices=[1, 0, 2], signs=[1, 1, -1])  # Left, right, roll.
        >>> print(swap_legs(np.array([0.5, 2.0, 3.0])))
        [ 2.   0.5 -3. ]
    """

    indices: Sequence[int]
    signs: Sequence[int]

    def __call__(self, x: Any) -> Any:
        """Reflects the last axis of a JAX or NumPy array."""
        return x[..., np.asarray(self.indices)] * np.asarray(self.signs, np.float32)


class Mirror(NamedTuple):
    """A symmetry of an environment whose observations and actions are vectors.

    As an environment's `mirror`, it says that the reflected action in the reflected state earns
    the same reward and leads to the reflected next state. PPO's `mirror_coef` and
    `mirror_augmentation` use it (Abdolhosseini et al. 2019, "On Learning Symmetric Locomotion").

    Args:
        observation: The reflection of an observation, or of each entry of a `Dict` of vectors.
        action: The reflection of an action.

    Example:
        >>> from jaxrl_envs import Mirror, Reflection
        >>> pendulum = Mirror(  # It observes the angle's cosine, sine and rate.
        ...     observation=Reflection([0, 1, 2], [1, -1, -1]), action=Reflection([0], [-1])
        ... )
        >>> print(pendulum.observation(np.array([0.6, 0.8, 2.0])), pendulum.action(np.ones(1)))
        [ 0.6 -0.8 -2. ] [-1.]
    """

    observation: Reflection | Mapping[str, Reflection]
    action: Reflection


class Env(abc.ABC):
    """Anything that agents can train on: what `make_env` returns.

    To write your own, subclass `JaxEnv`. Agents use only `vectorize`, which has the same form for
    environments in JAX and for simulators on the host.

    Example:
        >>> env = jaxrl.make_env("CartPole-v1")
        >>> print(env.observation_space.shape, env.action_space, env.on_host)
        (4,) Discrete(2) False
    """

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

        Args:
            repeat: A step takes its action so many times, or until the episode ends, and sums
                the rewards.

        Returns:
            The functions `reset`, `draw`, `step` and `close`. An episode that ends is reset in
            the same step: the timestep's `observation` begins the next one, and its
            `final_observation` is what the action led to.

        Example:
            >>> envs = jaxrl.make_env("CartPole-v1").vectorize(repeat=2)
            >>> keys = jax.random.split(jax.random.key(0), (3, 1, 4))  # 1 step of 4 instances.
            >>> state, observation = envs.reset(keys[0, 0], None)
            >>> noise = jax.tree.map(lambda x: x[0], envs.draw(keys[1], keys[2], None))
            >>> state, timestep = jax.jit(envs.step)(state, jnp.zeros(4, int), noise, None)
            >>> print(timestep.observation.shape, timestep.reward)
            (4, 4) [2. 2. 2. 2.]
        """

    def for_training(self) -> "Env":
        """The environment that agents learn in. Evaluation never uses it.

        Returns:
            This one, or a copy with the same spaces, such as one with shaped rewards.
        """
        return self

    def make_data(self, key: Key[Array, ""]) -> PyTree:
        """Arrays that all instances share, such as a pool of levels. It runs once, under `jit`.

        Args:
            key: For their randomness.

        Returns:
            Any pytree, or None. The training state keeps it, and `reset` and `step` get it.
        """
        return None

    def refresh(self, key: Key[Array, ""], progress: Float[Array, ""], data: PyTree) -> PyTree:
        """Renews the shared arrays before each iteration, or advances a curriculum.

        Args:
            key: For this iteration's randomness.
            progress: The share of training that is done, from 0 to 1. Evaluation uses 1.
            data: From `make_data` or the last call.

        Returns:
            The new data, in the same shapes.
        """
        return data


def is_own_world(env: Env) -> bool:
    """Whether it is one of those in this package: neither a user's nor a suite's."""
    package, *path = type(env).__module__.split(".")
    if package == "jaxrl_envs" and path == ["device"]:  # A `TimeLimit`.
        return is_own_world(vars(env)["env"])
    return package == "jaxrl_envs" and path[0] != "adapters"


def with_precision_of(env: Env, function: Callable[..., Any]) -> Callable[..., Any]:
    """Our worlds are written for 32 bits. Others follow `jax_enable_x64`."""
    return (precision.in_32_bits if is_own_world(env) else precision.as_asked)(function)
