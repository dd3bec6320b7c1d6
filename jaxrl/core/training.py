"""The training loop as one pure function."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxrl.core.agent import Agent, State, num_iterations
from jaxrl.core.metrics import Metrics, Tally

_MAX_ROWS = 200


def train(agent: Agent, key: Array, total_steps: int) -> tuple[State, Metrics]:
    """Trains from scratch for `total_steps` environment steps, rounded up to whole iterations.

    It is one pure function: close over the agent and `total_steps` to `jit`, `vmap` or `pmap` it.
    For checkpoints and logs, use `jaxrl.run`.

    Args:
        agent: any `Agent`.
        key: fixes all randomness.
        total_steps: a Python number, over which schedules run.

    Returns:
        The final state, and at most 200 rows of each metric, each summarising an equal share of
        the run. Row i ends after `metrics["iteration"][i] * agent.steps_per_iteration` steps.

    Example:
        >>> agent = jaxrl.ppo(jaxrl.make_env("CartPole-v1"), jaxrl.PPOConfig(num_steps=8))
        >>> seeds = jax.vmap(lambda key: jaxrl.train(agent, key, total_steps=1280))
        >>> states, metrics = jax.eval_shape(seeds, jax.random.split(jax.random.key(0), 3))
        >>> metrics["episode_return"].shape
        (3, 10)
    """
    iterations = num_iterations(total_steps, agent.steps_per_iteration)
    rows = min(iterations, _MAX_ROWS)
    ends = np.arange(rows + 1) * iterations // rows
    state = agent.init(key, total_steps)
    names = list(jax.eval_shape(agent.step, state)[1])

    def iterate(_: Array, carry: tuple[State, Tally]) -> tuple[State, Tally]:
        state, metrics = agent.step(carry[0])
        return state, carry[1].add(metrics)

    def row(state: State, length: Array) -> tuple[State, Tally]:
        return jax.lax.fori_loop(0, length, iterate, (state, Tally.empty(names)))

    state, tallies = jax.lax.scan(row, state, jnp.asarray(np.diff(ends)))
    return state, tallies.summary() | {"iteration": jnp.asarray(ends[1:])}
