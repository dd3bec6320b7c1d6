"""Scoring a policy on fresh episodes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxrl.actors import Actors, draw_luck
from jaxrl.policy import Policy
from jaxrl_envs import Env
from jaxrl_envs.episodes import select
from jaxrl_envs.errors import positive_integer

MAX_STEPS = 100_000
"""Where an episode is cut if its environment never ends it."""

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


def evaluate(
    policy: Policy, env: Env, key: Array, episodes: int = 100, *, max_steps: int = MAX_STEPS
) -> Float[Array, " episodes"]:
    """The returns of `episodes` fresh episodes, played greedily.

    `env` is any environment with the spaces that the policy was trained on; the policy brings
    its own preprocessing. An episode that outlasts `max_steps` scores what it has by then.
    Close over `env` and `episodes` to `jit`, `vmap` or `pmap` it.
    """
    return play_episodes(policy, env, key, episodes, max_steps).returns


def play_episodes(
    policy: Policy, env: Env, key: Array, episodes: int, max_steps: int = MAX_STEPS
) -> Episodes:
    """Plays each episode in an environment of its own, so that short ones are not favoured."""
    episodes = positive_integer(episodes, "episodes")
    max_steps = positive_integer(max_steps, "max_steps")
    policy.behavior.check_fits(env.observation_space, env.action_space)
    env = policy.behavior.preprocess(env)
    envs = env.vectorize()
    batches = -(-episodes // (_HOST_BATCH if env.on_host else _DEVICE_BATCH))
    size = -(-episodes // batches)
    data_key, refresh_key, play_key = jax.random.split(key, 3)
    data = env.refresh(refresh_key, jnp.float32(1), env.make_data(data_key))
    Carry = tuple[Actors, Episodes]

    def playing(scores: Episodes) -> Array:
        return ~scores.ended & (scores.lengths < max_steps)

    def step(carry: Carry, luck: PyTree) -> tuple[Carry, None]:
        actors, scores = carry
        action, memory = policy.act(actors.observation, actors.memory, start=actors.start)
        actors, t = actors.step(envs, action, memory, luck, data)
        latest = Episodes(t.episode_return, t.episode_length, t.done, t.diverged)
        return (actors, select(playing(scores), latest, scores)), None

    def block(loop: tuple[Carry, Array]) -> tuple[Carry, Array]:
        carry, key = loop
        keys = jax.random.split(key, size + 1)
        luck = draw_luck(envs, keys[1:], _BLOCK, data)
        return jax.lax.scan(step, carry, luck, _BLOCK)[0], keys[0]

    def play(key: Array) -> Episodes:
        keys = jax.random.split(key, size + 1)
        actors = Actors.reset(envs, keys[1:], data, policy.initial_memory(size))
        scores = Episodes(*(jnp.zeros(size, t) for t in (jnp.float32, jnp.int32, bool, bool)))
        (actors, scores), _ = jax.lax.while_loop(
            lambda loop: playing(loop[0][1]).any(), block, ((actors, scores), keys[0])
        )
        envs.close(actors.env_state)
        return scores

    scores = jax.lax.map(play, jax.random.split(play_key, batches))
    return jax.tree.map(lambda x: x.reshape(-1)[:episodes], scores)
