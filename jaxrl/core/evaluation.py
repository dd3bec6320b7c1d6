"""Scoring a policy on fresh episodes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxrl.core.actors import Actors, draw_luck, first_data, numbers
from jaxrl.core.keys import Keys, Use, evaluation_seed
from jaxrl.core.policy import Policy, check_fit, describe_spaces
from jaxrl_envs import Env
from jaxrl_envs.episodes import select
from jaxrl_envs.support.errors import positive_integer

MAX_STEPS = 100_000
"""Where an episode is cut if its environment never ends it."""

MAX_EPISODES = 1_000_000

_HOST_BATCH, _DEVICE_BATCH = 32, 1024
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

    `env` is any environment with the spaces that the policy was trained on; the policy brings
    its own preprocessing. An episode that outlasts `max_steps` scores what it has by then.
    Close over `env` and `episodes` to `jit`, `vmap` or `pmap` it.
    """
    return play_episodes(policy, env, key, episodes, max_steps).returns


def play_episodes(
    policy: Policy, env: Env, key: Array, episodes: int, max_steps: int = MAX_STEPS
) -> Episodes:
    """Plays each episode in an environment of its own, so that short ones are not favoured."""
    episodes = positive_integer(episodes, "episodes", MAX_EPISODES)
    max_steps = positive_integer(max_steps, "max_steps")
    check_fit(describe_spaces(policy.behavior), env)
    envs = env.vectorize()
    batches = -(-episodes // (_HOST_BATCH if env.on_host else _DEVICE_BATCH))
    size = -(-episodes // batches)
    seed = evaluation_seed(key)
    keys = Keys(seed, 0)
    data = first_data(env, keys, jnp.float32(1))

    def playing(scores: Episodes) -> Array:
        return ~scores.ended & (scores.lengths < max_steps)

    def step(carry: _Carry, chance: PyTree) -> tuple[_Carry, None]:
        (actors, scores), (key, luck) = carry, chance
        key = key if policy.behavior.evaluation_needs_key else None
        action, memory = policy.act(actors.observation, actors.memory, start=actors.start, key=key)
        actors, t = actors.step(envs, action, memory, luck, data)
        outcomes = {name: t.measures[name] for name in env.outcomes}
        latest = Episodes(t.episode_return, t.episode_length, t.done, t.diverged, outcomes)
        return (actors, select(playing(scores), latest, scores)), None

    def play(steps: Int[Array, "T N"]) -> Episodes:
        def block(loop: tuple[_Carry, Array]) -> tuple[_Carry, Array]:
            carry, count = loop
            keys = Keys(seed, count)
            chances = keys.key(Use.ACTION, steps[:, 0]), draw_luck(envs, keys, steps, data)
            return jax.lax.scan(step, carry, chances)[0], count + 1

        memory = policy.initial_memory(size)
        actors = Actors.reset(envs, keys.key(Use.START, steps[0]), data, memory)
        zeros, lengths, no = (jnp.zeros(size, t) for t in (jnp.float32, jnp.int32, bool))
        scores = Episodes(zeros, lengths, no, no, dict.fromkeys(env.outcomes, zeros))
        (actors, scores), _ = jax.lax.while_loop(
            lambda loop: playing(loop[0][1]).any(), block, ((actors, scores), jnp.int32(0))
        )
        envs.close(actors.env_state)
        return scores

    scores = jax.lax.map(play, numbers(size, batches * _BLOCK).reshape(batches, _BLOCK, size))
    return jax.tree.map(lambda x: x.reshape(-1)[:episodes], scores)
