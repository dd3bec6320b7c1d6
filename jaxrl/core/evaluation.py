"""Scoring a policy on fresh episodes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxrl.core.assembly import first_data
from jaxrl.core.collecting import Actors, Collector
from jaxrl.core.keys import Keys, evaluation_seed
from jaxrl.core.policy import Policy, check_fit, describe_spaces
from jaxrl_envs import Env, optional
from jaxrl_envs.episodes import select
from jaxrl_envs.host import HostEnv, vectorize_for_scoring
from jaxrl_envs.support.errors import positive_integer
from jaxrl_envs.support.precision import in_32_bits

MAX_STEPS = 100_000
"""Where an episode is cut if its environment never ends it."""

MAX_EPISODES = 1_000_000

_DEVICE_BATCH = 1024
"""The most episodes that are played side by side."""

_BLOCK = 16
"""Steps between two checks for unfinished episodes."""


class Episodes(NamedTuple):
    returns: Float[Array, " E"]
    lengths: Int[Array, " E"]
    ended: Bool[Array, " E"]
    """False where the episode was cut at `max_steps`."""
    diverged: Bool[Array, " E"]
    outcomes: dict[str, Float[Array, " E"]]
    """The environment's own account of each, such as the distance covered."""


_Carry = tuple[Actors, Episodes]


def evaluate(
    policy: Policy, env: Env, key: Array, episodes: int = 100, *, max_steps: int = MAX_STEPS
) -> Float[Array, " episodes"]:
    """The returns of `episodes` fresh episodes, played greedily (but for `eval_epsilon`).

    Close over `env` and `episodes` to `jit`, `vmap` or `pmap` it.

    Args:
        policy: it brings its own preprocessing.
        env: any environment with the spaces that the policy was trained on.
        key: fixes the episodes. They differ from those of training with the same key.
        episodes: how many, each in an environment of its own.
        max_steps: an episode that outlasts it scores what it has by then.

    Returns:
        The undiscounted return of each, [episodes].

    Example:
        >>> import distrax
        >>> env = jaxrl.make_env("CartPole-v1")
        >>> linear = jaxrl.core.Behavior.memoryless(env, lambda w, x: distrax.Categorical(x @ w))
        >>> balancer = jaxrl.Policy(jnp.outer(jnp.array([0.1, 0.5, 10, 2]), jnp.arange(2)), linear)
        >>> jaxrl.evaluate(balancer, env, jax.random.key(0), episodes=3).tolist()
        [500.0, 500.0, 500.0]
    """
    return play_episodes(policy, env, key, episodes, max_steps).returns


@in_32_bits
def play_episodes(
    policy: Policy, env: Env, key: Array, episodes: int, max_steps: int = MAX_STEPS
) -> Episodes:
    """Plays each episode in an environment of its own, so that short ones are not favoured."""
    episodes = positive_integer(episodes, "episodes", MAX_EPISODES)
    max_steps = positive_integer(max_steps, "max_steps")
    check_fit(describe_spaces(policy.behavior), env)
    envs, names = vectorize_for_scoring(env), optional.outcomes(env)
    batches = -(-episodes // (env.batch_size if isinstance(env, HostEnv) else _DEVICE_BATCH))
    size = -(-episodes // batches)
    seed = evaluation_seed(key)
    keys = Keys(seed, 0)
    data = first_data(env, keys, jnp.float32(1))

    def playing(scores: Episodes) -> Array:
        return ~scores.ended & (scores.lengths < max_steps)

    def step(carry: _Carry, noise: PyTree) -> tuple[_Carry, None]:
        (actors, scores), (key, env_noise) = carry, noise
        key = key if policy.behavior.evaluation_needs_key else None
        action, memory = policy.act(actors.observation, actors.memory, start=actors.start, key=key)
        actors, t = actors.step(envs, action, memory, env_noise, data)
        outcomes = {name: t.measures[name] for name in names}
        latest = Episodes(t.episode_return, t.episode_length, t.done, t.diverged, outcomes)
        return (actors, select(playing(scores), latest, scores)), None

    def play(steps: Int[Array, "T N"]) -> Episodes:
        def block(loop: tuple[_Carry, Array]) -> tuple[_Carry, Array]:
            carry, count = loop
            keys = Keys(seed, count)
            env_noise = envs.draw(keys.key("step", steps), keys.key("reset", steps), data)
            return jax.lax.scan(step, carry, (keys.key("action", steps[:, 0]), env_noise))[
                0
            ], count + 1

        memory = policy.initial_memory(size)
        actors = Actors.reset(envs, keys.key("start", steps[0]), data, memory)
        zeros, lengths, no = (jnp.zeros(size, t) for t in (jnp.float32, jnp.int32, bool))
        scores = Episodes(zeros, lengths, no, no, dict.fromkeys(names, zeros))
        (actors, scores), _ = jax.lax.while_loop(
            lambda loop: playing(loop[0][1]).any(), block, ((actors, scores), jnp.int32(0))
        )
        envs.close(actors.env_state)
        return scores

    scores = jax.lax.map(
        play, Collector(envs, size).numbers(batches * _BLOCK).reshape(batches, _BLOCK, size)
    )
    return jax.tree.map(lambda x: x.reshape(-1)[:episodes], scores)
