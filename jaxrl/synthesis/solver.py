"""From a problem to Python that has passed its visible cases."""

import logging
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrl.runs.store.loading import Run, locate, open_run
from jaxrl.synthesis import cpython, search
from jaxrl.synthesis.bank import Bank
from jaxrl_envs import UsageError
from jaxrl_envs.codegen.board import Board
from jaxrl_envs.codegen.draft import LEAVES, Draft
from jaxrl_envs.codegen.encoding import (
    EncodedProblem,
    constant_source,
    encode_problem,
    essential_arguments,
    shown_cases,
    source,
)
from jaxrl_envs.codegen.problems import Case, Problem, Refusal, Source, read_problems, report
from jaxrl_envs.support.errors import positive_integer
from jaxrl_envs.support.precision import in_32_bits

_log = logging.getLogger(__name__)

SHIPPED, BUDGET, MAX_BUDGET = "pretrained/codegen", 10_000, 1_000_000

_PATIENCE = 30
"""After so many fits have failed in CPython, it gets no more of those that only it can judge,
since they pass the interpreter's bounds."""

_TIMEOUT_COST = 10
"""A fit that runs out of time counts as so many more failures."""

_EXTRA_CANDIDATES = 300
"""Candidates that are tried after a fit, for a better one."""

Fits = Iterator[tuple[Draft, bool]]
"""Drafts that fit the shown cases, and whether that is certain."""

Search = Callable[[Board, Bank], Fits]

_board, _needed = jax.jit(EncodedProblem.board), jax.jit(lambda draft: draft.needed)


class Solution(NamedTuple):
    function_name: str
    code: str | None
    candidates: int
    """Programs that were run on the examples."""
    error: str | None = None
    """Why the problem was not attempted."""


def solve(
    problems: Source, run: str | os.PathLike[str] = SHIPPED, budget: int = BUDGET
) -> list[Solution]:
    """Writes a Python function for each problem, by a search that a DQN guides.

    The first call compiles the search.

    Args:
        problems: A JSON file, or the list that one holds. Each problem has a `function_name` and
            `test_cases`, pairs of arguments and result, and may have `parameters` and a
            `docstring`.
        run: A DQN that was trained on `codegen`.
        budget: The most programs to try on each problem.

    Returns:
        For each problem its `function_name`; its `code`, which has passed the visible cases in
        CPython, or else is None; the number of `candidates` tried; and an `error` if the problem
        was not attempted.

    Example:
        >>> cases = [["abc", "ABC"], ["Abc", "ABC"], ["hello", "HELLO"]]
        >>> problems = [{"function_name": "shout", "test_cases": cases}]
        >>> print(jaxrl.solve(problems, budget=500)[0].code, end="")  # doctest: +SKIP
        def shout(text):
            return text.upper()
    """
    budget = positive_integer(budget, "budget", MAX_BUDGET)
    parsed, guided = read_problems(problems), guided_by(open_writer(run))
    return [solve_one(problem, guided, budget) for problem in parsed]


def open_writer(path: str | os.PathLike[str]) -> Run:
    """Opens a DQN of `codegen` without its training problems, whose files may be gone."""
    config = locate(path)[0].read_outline()
    if (found := f"{config.agent} on {config.env}").lower() != "dqn on codegen":
        raise UsageError(f"{path} does not write code: it is {found}, not dqn on codegen")
    if config.seeds > 1:
        raise UsageError(f"{path} has {config.seeds} seeds, and a search takes one policy")
    any_problem = {"function_name": "f", "test_cases": [[0, 0]]}
    return open_run(path, env_args={"problems": [any_problem], "eval_problems": None})


def guided_by(run: Any) -> Search:
    guide = search.Guide(run.policy, run.config.teacher_temperature, run.env.rules.max_steps)
    return partial(search.fits, guide)


@in_32_bits
def solve_one(problem: Problem | Refusal, find: Search, budget: int) -> Solution:
    """Searches among at most `budget` programs.

    If a fit fails only cases that the device had no room for, it starts again with one of them.
    """
    report(problem)
    if isinstance(problem, Refusal):
        return Solution(problem.name, None, 0, problem.reason)
    if len(problem.cases) > 2 and _distinct_results(problem) == 1:
        _log.warning("%r: all its cases have the same result", problem.name)
        code = constant_source(problem, problem.cases[0][1])
        passed = all(cpython.passes(code, problem.name, problem.cases))
        return Solution(problem.name, code if passed else None, 1)
    problem, spent = problem._replace(hidden=[]), 0
    shown = shown_cases(problem)
    while spent < budget:
        board = jax.device_get(_board(encode_problem(problem, shown)))
        bank = Bank(board, budget - spent)
        judge, fits = _Judge(problem, board), find(board, bank)
        program, missed = _first_to_pass(judge, fits, shown)
        if program and not judge.is_final(program):
            bank.budget = min(bank.budget, bank.candidates + _EXTRA_CANDIDATES)
            program = _improve(judge, fits, program)
        spent += max(bank.candidates, 1)
        if not missed:
            return Solution(problem.name, program.code if program else None, spent)
        shown = [*shown[1:], missed]
    return Solution(problem.name, None, spent)


class _Program(NamedTuple):
    """A fit as Python."""

    code: str
    ignored_arguments: int
    operations: int

    @property
    def cost(self) -> tuple[int, int, int]:
        """It is best to ignore no argument, and then to be small."""
        return self.ignored_arguments, self.operations, len(self.code)


class _Judge:
    """Prints fits and runs them on all of a problem's cases, and loses patience as they fail."""

    def __init__(self, problem: Problem, board: Board) -> None:
        self.problem, self.board, self.patience = problem, board, _PATIENCE
        self.arguments = essential_arguments(problem)

    def program(self, draft: Draft) -> _Program:
        needed = np.asarray(_needed(draft))
        ignored, operations = int(np.sum(~needed[self.arguments])), int(needed[LEAVES:].sum())
        return _Program(source(self.problem, self.board, draft), ignored, operations)

    def is_final(self, program: _Program) -> bool:
        """Where few results differ, programs fit by chance, and the likeliest is the safest."""
        return not program.ignored_arguments and _distinct_results(self.problem) <= 3

    def failed_cases(self, code: str) -> list[Case]:
        name, cases = self.problem.name, self.problem.cases
        verdicts = cpython.passes(code, name, cases)
        failed = [case for case, right in zip(cases, verdicts, strict=True) if not right]
        self.patience -= bool(failed)
        if None in verdicts:
            self.patience -= _TIMEOUT_COST
            slow = verdicts.index(None) + 1
            _log.warning("%r: a fit took over %d s by case %d", name, cpython.SECONDS, slow)
        return failed


def _first_to_pass(
    judge: _Judge, fits: Fits, shown: list[Case]
) -> tuple[_Program | None, Case | None]:
    """The first fit to pass in CPython, or else a failed case that the search was not shown."""
    for draft, certain in fits:
        if certain or judge.patience > 0:
            program = judge.program(draft)
            if not (failed := judge.failed_cases(program.code)):
                return program, None
            if not any(case in shown for case in failed):
                return None, failed[0]
    return None, None


def _improve(judge: _Judge, fits: Fits, best: _Program) -> _Program:
    """The cheapest of `best` and those of the remaining fits that pass."""
    for program in (judge.program(draft) for draft, certain in fits if certain):
        if program.cost < best.cost and not judge.failed_cases(program.code):
            best = program
            if judge.is_final(best):
                break
    return best


def _distinct_results(problem: Problem) -> int:
    return len({repr(result) for _, result in problem.cases})
