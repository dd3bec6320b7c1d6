"""Episodes on given problems, without a search: what the agent writes at one go."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jaxrl.core.policy import Policy
from jaxrl.synthesis import cpython
from jaxrl.synthesis.search import action_values
from jaxrl_envs.codegen.encoding import EncodedProblem, encode_problem, source
from jaxrl_envs.codegen.env import Codegen, State
from jaxrl_envs.codegen.problems import Problem


class Attempt(NamedTuple):
    problem: int
    code: str
    reward: float
    length: int
    solved: bool
    """Whether `code` passes every case in CPython, the hidden ones included."""


def attempts(
    run: Any, problems: list[Problem], episodes: int, seed: int, greedy: bool
) -> Iterator[Attempt]:
    """Takes the problems in turn, each at least once.

    Unless it is `greedy`, the agent draws its actions from the softmax of their values.
    """
    play, temperature = jax.jit(partial(_play, run.env)), run.config.teacher_temperature
    encoded = list(map(encode_problem, problems))

    @cache
    def solves(code: str, number: int) -> bool:
        problem = problems[number]
        return all(cpython.passes(code, problem.name, problem.cases + problem.hidden))

    for episode in range(max(episodes, len(problems))):
        problem = problems[number := episode % len(problems)]
        key = jax.random.fold_in(jax.random.key(seed), episode)
        end = jax.device_get(play(run.policy, encoded[number], key, temperature * (not greedy)))
        code, steps = source(problem, end.board, end.board.draft), int(end.board.draft.steps)
        yield Attempt(number, code, float(end.score), steps, solves(code, number))


def _play(
    env: Codegen, policy: Policy, encoded: EncodedProblem, key: Array, temperature: float
) -> State:
    def step(loop: tuple[State, dict[str, Array], Any]) -> tuple[State, dict[str, Array], Any]:
        state, observation, _ = loop
        (values,) = action_values(policy, jax.tree.map(lambda x: x[None], observation))
        noise = jax.random.gumbel(jax.random.fold_in(key, state.left), values.shape)
        state, observation, _, over, _ = env.step(
            key, state, jnp.argmax(values + temperature * noise), None
        )
        return state, observation, over

    start = *env.begin(encoded.board(), encoded.total, progress=1), False
    return jax.lax.while_loop(lambda loop: ~loop[2], step, start)[0]
