"""What an agent supplies, beside its weights, to make a `Policy`."""

import dataclasses
from collections.abc import Callable
from typing import Any

import cloudpickle
import distrax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from jaxrl_envs import Env, spaces
from jaxrl_envs.wrappers import Filter


@dataclasses.dataclass(frozen=True)
class Behavior:
    """The spaces and code that give a policy's weights their meaning.

    Its functions take a batch of B observations, already preprocessed. `Behavior.memoryless`
    builds the usual kind.

    Args:
        observation_space: the environment's own, before `preprocess`.
        action_space: the environment's.
        recipe: all else that the code was built from. Policies with equal recipes share a tree
            structure, and so a compiled program.
        preprocess: from `PreprocessingConfig.preprocessing`, or `Filter.stateless(space)`.
        initial_memory: `batch_size -> memory`, whose leaves lead with B.
        act: `(weights, observation, memory, start [B], key) -> (action, memory)`. It is greedy if
            `key` is None.
        evaluation_needs_key: whether evaluation gives `act` a key.
        action_repeat: the policy looks, and chooses, once in so many steps of the environment.
        distribution: `(weights, observation, memory, start) -> distrax.Distribution`, or None.
        value: `(weights, observation, memory, start) -> [B]`, or None.
        model: anything else that a subclass of `Policy` needs for its own methods.

    Example:
        >>> import distrax
        >>> from jaxrl import core
        >>> env = jaxrl.make_env("CartPole-v1")
        >>> behavior = core.Behavior.memoryless(env, lambda w, x: distrax.Categorical(x @ w))
        >>> policy = jaxrl.Policy(jnp.eye(4, 2), behavior)
        >>> policy.act(jnp.array([[0.0, 1, 0, 0]]), policy.initial_memory(1))[0].tolist()
        [1]
    """

    observation_space: spaces.Space = dataclasses.field(hash=False)
    action_space: spaces.Space = dataclasses.field(hash=False)
    recipe: Any = dataclasses.field(hash=False)
    preprocess: Filter = dataclasses.field(compare=False)
    initial_memory: Callable[[int], PyTree] = dataclasses.field(compare=False)
    act: Callable[..., tuple[Array, PyTree]] = dataclasses.field(compare=False)
    evaluation_needs_key: bool = False
    _: dataclasses.KW_ONLY
    action_repeat: int = 1
    distribution: Callable[..., Any] | None = dataclasses.field(default=None, compare=False)
    value: Callable[..., Array] | None = dataclasses.field(default=None, compare=False)
    model: Any = dataclasses.field(default=None, compare=False)

    @classmethod
    def memoryless(
        cls,
        env: Env,
        distribution: Callable[[Any, Any], distrax.Distribution],
        value: Callable[[Any, Any], Float[Array, " B"]] | None = None,
        preprocess: Filter | None = None,
    ) -> "Behavior":
        """Takes the mode of `distribution(weights, observation)`, or with a key a sample of it.

        The distribution is over a batch of the environment's own actions. `value` has the same
        arguments, and `preprocess` comes before both.
        """
        env_actions = env.action_space  # Not `env` itself, which would be pickled with the policy.

        def act(
            weights: PyTree, observation: PyTree, memory: PyTree, start: Array, key: Array | None
        ) -> tuple[Array, PyTree]:
            choices = distribution(weights, observation)
            action = choices.mode() if key is None else choices.sample(seed=key)
            blank = spaces.zeros(env_actions, len(start))
            return jnp.asarray(action, blank.dtype).reshape(blank.shape), memory

        return cls(
            env.observation_space,
            env_actions,
            recipe=(distribution, value, preprocess),
            preprocess=preprocess or Filter.stateless(env.observation_space),
            initial_memory=lambda size: (),
            act=act,
            distribution=lambda weights, x, *_: distribution(weights, x),
            value=None if value is None else lambda weights, x, *_: value(weights, x),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Its functions are closures, and a notebook's networks have no module to be found in."""
        return _unpickle, (cloudpickle.dumps(vars(self)),)


def _unpickle(fields: bytes) -> Behavior:
    return Behavior(**cloudpickle.loads(fields))
