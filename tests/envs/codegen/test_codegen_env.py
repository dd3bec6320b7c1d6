"""Episodes, rewards, and the code that they print."""

import inspect
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrl
from code_fidelity import printed
from jaxrl_envs.codegen import rewards
from jaxrl_envs.codegen.board import ARGUMENT
from jaxrl_envs.codegen.draft import MOVES, PUSH, action_of
from jaxrl_envs.codegen.encoding import encode_problem, source
from jaxrl_envs.codegen.generator import STEPS
from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.problems import read_problems
from jaxrl_envs.codegen.values import decode

KEY, ENV = jax.random.key(0), jaxrl.make_env("codegen")
NUMBERS = {operation.name: n for n, operation in enumerate(OPERATIONS)} | {"push": PUSH}
ADD = [[[1, 2], 3], [[5, -1], 4], [[0, 7], 7], [[2, 2], 4]]


@cache
def compiled():
    begin = jax.jit(lambda encoded: ENV.begin(encoded.board(), encoded.total, 1))
    return begin, jax.jit(lambda state, action: ENV.step(KEY, state, action, None))


def write(cases, moves, **fields):
    """Plays `moves` such as `plus 1`, of an operation and a slot. `~` takes its flipped form."""
    (problem,) = read_problems([{"function_name": "f", "test_cases": cases} | fields])
    (begin, step), paid = compiled(), []
    state, _ = begin(encode_problem(problem))
    for move in moves.split(","):
        name, slot, *_ = *move.split(), 0
        number = np.flatnonzero(NUMBERS[name.strip("~")] == MOVES)[-(name[0] == "~")]
        state, _, reward, over, _ = step(state, np.int32(action_of(number, int(slot))))
        paid.append(float(reward))
    board = jax.device_get(state.board)
    return source(problem, board, board.draft), state, paid, bool(over)


def test_the_reference_check_value():
    code, state, paid, over = write(ADD, "plus 1")
    assert code == "def f(a, b):\n    return a + b\n" and over
    terms = {"correctness": 30, "quality": 2, "efficiency": -0.002, "progress": 0.175}
    assert state.terms == pytest.approx(terms) and paid == pytest.approx([32.173])


def test_stalling_never_beats_finishing():
    *_, slow, over = write(ADD, "negated, negated, plus 1")
    *_, partial, going = write(ADD, "times 1, size")
    assert over and not going and sum(slow) == pytest.approx(32.173 - 2 * 0.002)
    assert sum(partial) == pytest.approx(10 * (1 / 4 - 0.3) + 2 - 0.004 + 0.175)


def test_an_illegal_action_ends_the_episode_unpaid():
    *_, paid, over = write(ADD, "backwards")
    assert (paid, over) == ([0], True)


@pytest.mark.parametrize(
    ("progress", "passed", "errors", "score"),
    [(0.1, 0, 0, 1), (0.1, 3, 1, 0), (0.5, 3, 1, 3), (0.8, 3, 0, 0), (0.8, 4, 0, 10)],
)
def test_the_curriculum_has_three_stages(progress, passed, errors, score):
    report = rewards.Report(*jnp.array([passed, 4, errors, 1, 2, 0, 0, 0, 1]), 50, progress)
    assert rewards.curriculum(report) == score


@pytest.mark.parametrize(
    ("moves", "body"),
    [
        ("even, ~kept 0, square, total", "return sum(x ** 2 for x in xs if x % 2 == 0)"),
        ("indices, times 0", "return [i * x for i, x in enumerate(xs)]"),
        ("largest, push 0, smallest, ~minus 16", "return max(xs) - min(xs)"),
        ("largest, push 0, smallest, minus 16, negated", "return max(xs) - min(xs)"),
        ("length, plus 3, plus 4, minus 6", "return len(xs)\n"),
        ("sums, first, push 16, last, plus 17", "sums = list(accumulate(xs))\n"),
    ],
)
def test_code_reads_as_people_write_it(moves, body):
    assert body in write([[[3, 2, 4], 99], [[1, 6], 98]], moves, parameters=["xs"])[0]


def test_names_may_shadow_built_ins_and_text_stays_text():
    docstring = '"""\nraise SystemExit\n\\'
    code, *_ = write([[[1, 2], 3]], "total", parameters=["sum"], docstring=docstring)
    exec(code, names := {})
    assert (names["f"]([4, 5]), inspect.getdoc(names["f"])) == (9, docstring)
    assert "\n    raise" in code


def test_the_teacher_solves_generated_problems_with_legal_actions():
    env = ENV.for_training()
    reset, step = jax.jit(env.reset), compiled()[1]
    sizes = {0.0: [], 1.0: []}
    for seed in range(120):
        state, seen = reset(jax.random.key(seed), np.float32(progress := float(seed > 30)))
        for _ in range(STEPS):
            assert seen["action_mask"][seen["teacher_action"]]
            state, seen, _, over, _ = step(state, seen["teacher_action"])
            if over:
                break
        task, draft, values, _ = jax.device_get(state.board)
        code, inputs = printed("abcd"[: (task.origins == ARGUMENT).sum()], draft, values)
        exec(code, names := {})
        assert state.solved and [names["f"](*x) for x in inputs] == decode(*task.expected)
        sizes[progress].append(draft.size)
    assert np.mean(sizes[0]) + 0.5 < np.mean(sizes[1])


def test_a_users_reward_names_its_terms():
    problems = [{"function_name": "f", "test_cases": ADD}]
    env = jaxrl.make_env("codegen", problems=problems, reward=lambda r: {"mine": 2.0 * r.passed})
    state, _ = jax.eval_shape(env.reset, KEY, 0.0)
    assert env.measure(state).keys() == {"mine", "solved"}
    with pytest.raises(jaxrl.UsageError, match="must return a number"):
        env = jaxrl.make_env("codegen", problems=problems, reward=lambda r: "good")
        jax.eval_shape(env.reset, KEY, 0.0)
