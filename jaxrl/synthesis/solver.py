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
from jaxrl_envs.codegen.posing import (
    Posed,
    constant_source,
    essential_arguments,
    pose,
    shown_cases,
    source,
)
from jaxrl_envs.codegen.problems import Case, Problem, Refusal, Source, read_problems, report
from jaxrl_envs.support.errors import positive_integer

_log = logging.getLogger(__name__)

SHIPPED, BUDGET, MAX_BUDGET = "pretrained/codegen", 10_000, 1_000_000

_PATIENCE = 30
"""After so many fits have failed in CPython, it gets no more of those that only it can judge,
since they pass the interpreter's bounds."""

_TIMEOUT_COST = 10
"""A fit that runs out of time counts as so many more failures."""

_SECOND_THOUGHTS = 300
"""Candidates that are tried after a fit, for a better one."""

Fits = Iterator[tuple[Draft, bool]]
"""Drafts that fit the shown cases, and whether that is certain."""

Search = Callable[[Board, Bank], Fits]

_board, _needed = jax.jit(Posed.board), jax.jit(lambda draft: draft.needed)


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
    """Writes a Python function for each of `problems`: a JSON file, or the list that one holds.

    `run` is a DQN that was trained on `codegen`, and `budget` the most programs to try on each
    problem. A solution's `code` has passed the visible cases in CPython, or else is None.
    """
    budget = positive_integer(budget, "budget", MAX_BUDGET)
    parsed, guided = read_problems(problems), guided_by(open_writer(run))
    return [solve_one(problem, guided, budget) for problem in parsed]


def open_writer(path: str | os.PathLike[str]) -> Run:
    """Opens a DQN of `codegen` without its training problems, whose files may be gone."""
    config = locate(path)[0].read_config()
    if (found := f"{config.agent} on {config.env}").lower() != "dqn on codegen":
        raise UsageError(f"{path} does not write code: it is {found}, not dqn on codegen")
    if config.seeds > 1:
        raise UsageError(f"{path} has {config.seeds} seeds, and a search takes one policy")
    any_problem = {"function_name": "f", "test_cases": [[0, 0]]}
    return open_run(path, env_args={"problems": [any_problem], "eval_problems": None})


def guided_by(run: Any) -> Search:
    guide = search.Guide(run.policy, run.config.teacher_temperature, run.env.rules.max_steps)
    return partial(search.fits, guide)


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
        board = jax.device_get(_board(pose(problem, shown)))
        bank = Bank(board, budget - spent)
        code, missed = _choose(problem, shown, board, bank, find(board, bank))
        spent += max(bank.candidates, 1)
        if code or not missed:
            return Solution(problem.name, code, spent)
        shown = [*shown[1:], missed]
    return Solution(problem.name, None, spent)


class _Rank(NamedTuple):
    """Lower is better: it is best to ignore no argument, and then to be small."""

    ignored_arguments: int
    operations: int
    characters: int

    @classmethod
    def of(cls, draft: Draft, code: str, arguments: list[int]) -> "_Rank":
        needed = np.asarray(_needed(draft))
        return cls(int(np.sum(~needed[arguments])), int(needed[LEAVES:].sum()), len(code))


class _Checker:
    """Runs fits on all of a problem's cases in CPython, and loses patience as they fail."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.patience = problem, _PATIENCE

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


def _choose(
    problem: Problem, shown: list[Case], board: Board, bank: Bank, fits: Fits
) -> tuple[str | None, Case | None]:
    """The best of the first fits to pass in CPython, or else a failed case that was not shown."""
    checker, arguments = _Checker(problem), essential_arguments(problem)
    best, best_rank = None, None
    for draft, certain in fits:
        if not certain and (best or checker.patience <= 0):
            continue
        code = source(problem, board, draft)
        rank = _Rank.of(draft, code, arguments)
        if best_rank and rank >= best_rank:
            continue
        if failed := checker.failed_cases(code):
            if not best and not any(case in shown for case in failed):
                return None, failed[0]
            continue
        # Where few results differ, programs fit by chance, and the likeliest is the safest.
        if not rank.ignored_arguments and _distinct_results(problem) <= 3:
            return code, None
        best, best_rank = code, rank
        bank.budget = min(bank.budget, bank.candidates + _SECOND_THOUGHTS)
    return best, None


def _distinct_results(problem: Problem) -> int:
    return len({repr(result) for _, result in problem.cases})
