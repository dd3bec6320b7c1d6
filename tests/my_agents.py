"""Agents as a user might write them, with no help from the core, and quick to compile."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, Optional

import distrax
import jax
import jax.numpy as jnp
from flax import nnx

import jaxrl
from jaxrl import core

if TYPE_CHECKING:
    from numbers import Real


@dataclasses.dataclass
class Plain:
    gain: float
    num_envs: int = 4
    sizes: tuple[int, ...] = (1, 2)
    betas: tuple[float, float] = (0.9, 0.99)
    names: list[str] = dataclasses.field(default_factory=lambda: ["a"])
    mode: Literal["Up", "down"] = "Up"
    order: Literal[1, 2] = 1
    limit: Optional[int] = None  # noqa: UP045
    entropy: float | str = "auto"
    clip: float = float("inf")
    loud: bool = True
    unchecked: Real = 0.5
    squash: Callable = jnp.tanh
    batch: int = dataclasses.field(init=False)

    def __post_init__(self):
        self.gain *= 2
        self.batch = 2 * self.num_envs

    @property
    def sign(self):
        return 1 if self.mode == "Up" else -1


def Counting(env, config: Plain | None = None, axis_name=None):
    """Its weight grows by the gain in each iteration, and its replay counts them from 7."""
    behavior = core.Behavior.memoryless(env, lambda w, x: distrax.Greedy(w * x[:, 2:]))

    def init(key, total_steps):
        local = core.parallel.share(config.num_envs, "num_envs", axis_name)
        clock = core.Clock.start(-(-total_steps // config.batch))
        learner = {"weight": jax.random.uniform(key), "target": jnp.asarray(0.0), "key": key}
        replay = {"count": jnp.full((local, 3), 7)}
        return core.State(learner, jnp.zeros(local), replay, None, clock, jnp.zeros(2, jnp.uint32))

    def step(state):
        weight = state.learner["weight"] + config.sign * config.gain
        state = state._replace(
            learner=state.learner
            | {"weight": weight, "key": jax.random.split(state.learner["key"])[0]},
            replay={"count": state.replay["count"] + 1},
            clock=state.clock.tick(),
        )
        episodes = {"episodes": 1, "diverged": 0, "episode_return": weight, "episode_length": 2}
        return state, episodes | {"count": state.replay["count"][0, 0], "warm": weight > 0}

    def policy(state):
        return jaxrl.Policy(state.learner["weight"], behavior)

    def with_policy(state, policy):
        weights = dict.fromkeys(("weight", "target"), jnp.asarray(policy.weights))
        return state._replace(learner=state.learner | weights)

    return jaxrl.Agent(init, step, policy, with_policy, config.batch)


def bare(env, num_envs=2):
    return Counting(env, Plain(0.5, num_envs))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Checked(core.Config):
    gain: float = core.setting(1.0, "how fast it counts", low=0)
    depth: int = 3


def branching(env, config: Checked, network, axis_name):
    return Counting(env, Plain(config.gain if config.gain > 1 else 0.0))


def unsplit(env, axis_name=None):
    return bare(env)


with_hook = functools.partial(jaxrl.ppo, extra_loss=lambda batch: 0.0)


class Net(nnx.Module):
    def __init__(self, width, rngs):
        self.layer = nnx.Linear(4, width, rngs=rngs)

    def __call__(self, x):
        return self.layer(x)
