"""Playing in a batch of environments, alike on any number of devices."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, Key, PyTree

from jaxrl.core.agent import State
from jaxrl.core.keys import Keys
from jaxrl.primitives import parallel
from jaxrl.primitives.random import draw
from jaxrl_envs import optional
from jaxrl_envs.protocol import Env, TimeStep, VectorEnv
from jaxrl_envs.support.errors import check_arguments
from jaxrl_envs.wrappers import Filter


class Actors(NamedTuple):
    """The N environments that an agent is playing in, with what it remembers of each.

    Args:
        env_state: the environments' own.
        observation: what the next action answers, preprocessed. Leaves lead with N.
        start: [N], true where that is an episode's first, so that the memory is to be cleared.
        memory: the agent's own. Leaves lead with N.

    Example:
        >>> collector = jaxrl.core.Collector.of(jaxrl.make_env("CartPole-v1"), num_envs=3)
        >>> actors = collector.reset(jaxrl.core.Keys.for_init(jax.random.key(0)), None)
        >>> actors.observation.shape, actors.start.tolist()
        ((3, 4), [True, True, True])
    """

    env_state: PyTree
    observation: PyTree[Array]
    start: Bool[Array, " N"]
    memory: PyTree[Array]

    @classmethod
    def reset(
        cls, envs: VectorEnv, keys: Key[Array, " N"], data: PyTree, memory: PyTree[Array]
    ) -> "Actors":
        """One new episode for each key. `data` is the state's `env_data`."""
        return cls(*envs.reset(keys, data), jnp.ones(len(keys), bool), memory)

    def step(
        self, envs: VectorEnv, action: Array, memory: PyTree[Array], noise: PyTree, data: PyTree
    ) -> tuple["Actors", TimeStep]:
        """Takes `action`, and keeps the `memory` that choosing it left.

        `noise` is one step of `Collector.env_noise`.
        """
        env_state, timestep = envs.step(self.env_state, action, noise, data)
        return Actors(env_state, timestep.observation, timestep.done, memory), timestep


class Trajectory(NamedTuple):
    """T steps of N environments. Every leaf leads with [T, N].

    Args:
        observation: what each action answered.
        start: true where that was an episode's first.
        action: as the environment took it.
        timestep: its `reward`, `terminated`, `truncated` and true `final_observation`. Where
            `diverged` is true the simulation blew up, and the step must teach nothing.
        extra: whatever else `act` returned.

    Example:
        See `Collector`.
    """

    observation: PyTree[Array]
    start: Bool[Array, "T N"]
    action: Array
    timestep: TimeStep
    extra: PyTree[Array] = None


@dataclasses.dataclass(frozen=True)
class Collector:
    """This device's share of `num_envs` environments. Make one with `Collector.of`.

    Args:
        envs: their vectorised form, which resets them as episodes end.
        num_envs: on all devices together.
        axis_name: of the `pmap` or `shard_map` that shares them.

    Example:
        >>> from jaxrl import core
        >>> collector = core.Collector.of(jaxrl.make_env("CartPole-v1"), num_envs=4)
        >>> keys = core.Keys.for_init(jax.random.key(0))
        >>> def act(actors, noise):  # Pushes towards the side that the pole is falling to.
        ...     return (actors.observation[:, 3] > 0).astype(int), (), None
        >>> state = core.State(None, collector.reset(keys, None), None, None, None, keys.seed)
        >>> actors, trajectory = collector.collect(state, keys, act, num_steps=50)
        >>> trajectory.action.shape, bool(trajectory.timestep.done.any())
        ((50, 4), False)
    """

    envs: VectorEnv
    num_envs: int
    axis_name: str | None = None

    @classmethod
    def of(
        cls,
        env: Env,
        num_envs: int,
        axis_name: str | None = None,
        *,
        preprocess: Filter | None = None,
        action_repeat: int = 1,
    ) -> "Collector":
        """For the training form of `env`, on the device or the host.

        Args:
            env: from `make_env`.
            num_envs: on all devices together.
            axis_name: of the `pmap` or `shard_map` that shares them.
            preprocess: a filter for the observations.
            action_repeat: environment steps that an action lasts.
        """
        vectorize = optional.method(env, "for_training")().vectorize
        # A user's own `vectorize` need not take `repeat`, unless actions are to be repeated.
        repeat = {"repeat": action_repeat} if action_repeat > 1 else {}
        check_arguments(vectorize, repeat, f"{type(env).__name__}.vectorize")
        envs = vectorize(**repeat)
        return cls(preprocess.wrap(envs) if preprocess else envs, num_envs, axis_name)

    @property
    def size(self) -> int:
        """N: the environments on this device."""
        return parallel.share(self.num_envs, "num_envs", self.axis_name)

    def reset(self, keys: Keys, data: PyTree, memory: PyTree[Array] = ()) -> Actors:
        """N new episodes, given the environment's shared `data` and a `memory` for N."""
        return Actors.reset(self.envs, keys.key("start", self.numbers(1)[0]), data, memory)

    def collect(
        self,
        state: State,
        keys: Keys,
        act: Callable[[Actors, Array], tuple[Array, PyTree, PyTree]],
        num_steps: int,
        noise: Array | None = None,
    ) -> tuple[Actors, Trajectory]:
        """Plays on from `state.actors`. Call it once in an iteration, since `keys` fix its noise.

        Args:
            state: for its `actors` and `env_data`.
            keys: the iteration's.
            act: `(actors, noise[t]) -> (action [N, ...], memory, extra)`.
            num_steps: T.
            noise: [T, N, ...], as from `action_noise`. By default it is a key for each step of
                each environment; numbers drawn ahead keep the serial loop shorter.
        """
        if noise is None:
            noise = keys.key("action", self.numbers(num_steps))

        def step(actors: Actors, noises: tuple[Array, PyTree]) -> tuple[Actors, Trajectory]:
            action, memory, extra = act(actors, noises[0])
            after, timestep = actors.step(self.envs, action, memory, noises[1], state.env_data)
            return after, Trajectory(actors.observation, actors.start, action, timestep, extra)

        noises = noise, self.env_noise(keys, num_steps, state.env_data)
        return jax.lax.scan(step, state.actors, noises)

    def action_noise(
        self, keys: Keys, sampler: Callable[..., Array], num_steps: int, *shape: int
    ) -> Array:
        """[T, N, *shape] from a `sampler` such as `jax.random.normal`."""
        whole = draw(sampler, keys.key("action"), (num_steps, self.num_envs, *shape))
        return parallel.part(whole, 1, self.axis_name)

    def env_noise(self, keys: Keys, num_steps: int, data: PyTree) -> PyTree:
        """The environments' own randomness for T steps, for a loop around `Actors.step`."""
        steps = self.numbers(num_steps)
        return self.envs.draw(keys.key("step", steps), keys.key("reset", steps), data)

    def numbers(self, num_steps: int) -> Int[Array, "T N"]:
        """A number for each step of each environment, which no split over devices changes."""
        envs = parallel.index(self.axis_name) * self.size + jnp.arange(self.size)
        return self.num_envs * jnp.arange(num_steps)[:, None] + envs
