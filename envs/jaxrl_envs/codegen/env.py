"""The environment: each action extends a program, which is run on a problem's examples."""

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, Key

from jaxrl_envs import spaces
from jaxrl_envs.codegen import rewards
from jaxrl_envs.codegen.board import Board, observation_spaces, observe, pick
from jaxrl_envs.codegen.draft import ACTIONS, RESULTS
from jaxrl_envs.codegen.encoding import EncodedProblem, encode_problem
from jaxrl_envs.codegen.generator import STEPS, generate
from jaxrl_envs.codegen.interpreter import branching
from jaxrl_envs.codegen.problems import Source, usable_problems
from jaxrl_envs.codegen.values import EXAMPLES, FAILED, FINE
from jaxrl_envs.device import JaxEnv, Step, vectorize
from jaxrl_envs.protocol import VectorEnv
from jaxrl_envs.support.errors import UsageError, choose
from jaxrl_envs.support.imports import import_factory
from jaxrl_envs.support.settings import Settings, setting

_GRACE = 2
"""Steps that a training episode has left once it strays from the generator's program."""

_NUMBER = jax.Array | np.ndarray | np.generic | int | float
_generate, _play = branching(generate), branching(Board.play)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules(Settings):
    max_steps: int = setting(50, "actions in an episode, at most", low=1)
    correctness_weight: float = setting(10.0, "in the reward code_quality")
    quality_weight: float = setting(2.0, "in the reward code_quality")
    efficiency_weight: float = setting(1.0, "in the reward code_quality")
    progress_weight: float = setting(0.5, "in the reward code_quality")


class State(NamedTuple):
    board: Board
    total: Int[Array, ""]
    progress: Float[Array, ""]
    script: Int[Array, " STEPS"]
    """The teacher's actions from here on, then -1."""
    left: Int[Array, ""]
    """Steps until the episode ends."""
    score: Float[Array, ""]
    terms: dict[str, Array]
    solved: Bool[Array, ""]


class Codegen(JaxEnv):
    """Its data is the share of training that is done.

    It samples from `problems` in place of generated ones, and `eval_problems` outside training.
    """

    outcomes = ("solved",)

    def __init__(
        self,
        rules: Rules,
        reward: str | rewards.Score = "code_quality",
        problems: Source | None = None,
        eval_problems: Source | None = None,
    ) -> None:
        self.rules, self.training, self.score = rules, False, _score(reward, rules)
        self.action_space = spaces.Discrete(ACTIONS)
        self.observation_space = spaces.Dict(observation_spaces())
        self.problems, self.eval_problems = _encode_all(problems), _encode_all(eval_problems)

    def for_training(self) -> "Codegen":
        """On generated problems it has a teacher, who knows the program behind each."""
        env = copy.copy(self)
        env.training, env.eval_problems = True, None
        return env

    def vectorize(self, repeat: int = 1) -> VectorEnv:
        """Generating problems is a loop, which an accelerator should enter once in a rollout."""
        return vectorize(self, repeat, room_for_starts=2**30)

    def make_data(self, key: Key[Array, ""]) -> Array:
        return jnp.float32(0)

    def refresh(self, key: Key[Array, ""], progress: Array, data: Array) -> Array:
        return jnp.asarray(progress, jnp.float32)

    def reset(self, key: Key[Array, ""], data: Array) -> tuple[State, dict[str, Array]]:
        if (problems := self.eval_problems or self.problems) is not None:
            encoded = pick(problems, jax.random.randint(key, (), 0, len(problems.total)))
            return self.begin(encoded.board(), encoded.total, data)
        board, script = _generate(key, data)
        return self.begin(board, EXAMPLES, data, script if self.training else -1)

    def begin(
        self, board: Board, total: ArrayLike, progress: ArrayLike, script: ArrayLike = -1
    ) -> tuple[State, dict[str, Array]]:
        """An episode on `board`, of whose examples the first `total` count."""
        total, script, left = (jnp.int32(x) for x in (total, script, self.rules.max_steps))
        numbers = total, jnp.float32(progress), jnp.broadcast_to(script, STEPS), left
        state = State._make([board, *numbers, jnp.float32(0), {}, jnp.bool(False)])
        _, terms = jax.eval_shape(lambda state: self._judge(self._report(state)), state)
        state = state._replace(terms=jax.tree.map(jnp.zeros_like, terms))
        return state, self._observe(state)

    def step(self, key: Key[Array, ""], state: State, action: Array, data: Any) -> Step:
        """An illegal action ends the episode, and is paid nothing."""
        action = jnp.asarray(action, jnp.int32)
        legal, board = state.board.draft.legal()[action], _play(state.board, action)
        strays = (state.script[0] >= 0) & (action != state.script[0])
        after = state._replace(
            board=board,
            script=jnp.where(strays, -1, jnp.append(state.script[1:], -1)),
            left=jnp.where(strays, jnp.minimum(state.left - 1, _GRACE), state.left - 1),
        )
        report = self._report(after)
        score, terms = self._judge(report)
        solved = legal & (report.passed == report.total)
        after = after._replace(score=score, terms=terms, solved=solved)
        raised = (board.values.status[board.draft.top] == FAILED).any()
        over = solved | ~legal | raised | (board.draft.size == RESULTS) | (after.left == 0)
        observation = self._observe(after)
        over |= ~observation[spaces.ACTION_MASK].any()
        return after, observation, jnp.where(legal, score - state.score, 0), over, False

    def measure(self, state: State) -> dict[str, ArrayLike]:
        return {**state.terms, "solved": state.solved}

    def _observe(self, state: State) -> dict[str, Array]:
        task, draft, _, traits = state.board
        return observe(task, draft, traits, self.rules.max_steps, state.script[0])

    def _report(self, state: State) -> rewards.Report:
        task, draft, values, _ = state.board
        value, counts = pick(values, draft.top), jnp.arange(EXAMPLES) < state.total
        passed = (task.passes(value, draft.types[draft.top]) & counts).sum()
        errors = ((value.status != FINE) & counts).sum()
        time = draft.steps, self.rules.max_steps, state.progress
        return rewards.Report._make([passed, state.total, errors, *rewards.structure(draft), *time])

    def _judge(self, report: rewards.Report) -> tuple[Array, dict[str, Array]]:
        result = self.score(report)
        terms = dict(result) if isinstance(result, Mapping) else {}
        parts = list(terms.values()) if terms else [result]
        if not all(isinstance(x, _NUMBER) and jnp.ndim(x) == 0 for x in parts):
            raise UsageError("a reward function must return a number, or a dict of numbers")
        return jnp.float32(sum(map(jnp.float32, parts))), jax.tree.map(jnp.float32, terms)


def _score(reward: str | rewards.Score, rules: Rules) -> rewards.Score:
    def code_quality(report: rewards.Report) -> dict[str, Array]:
        terms = rewards.code_quality(report).items()
        return {name: getattr(rules, f"{name}_weight") * x for name, x in terms}

    if callable(reward):
        return reward
    if ":" in str(reward):
        return import_factory(reward)
    known = {f.__name__: f for f in (code_quality, rewards.sparse, rewards.curriculum)}
    return known[choose(str(reward), known, "reward")]


def _encode_all(source: Source | None) -> EncodedProblem | None:
    if source is None:
        return None
    return jax.tree.map(lambda *xs: np.stack(xs), *map(encode_problem, usable_problems(source)))
