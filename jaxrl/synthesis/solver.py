"""From a problem to Python that has passed its visible cases, with how far to trust it."""

import contextlib
import logging
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from jaxrl.primitives.garbage import uncollected
from jaxrl.runs.store.loading import Run, locate, open_run
from jaxrl.synthesis import writing
from jaxrl.synthesis.bank import Bank, Meter, SpentError
from jaxrl.synthesis.cpython import same
from jaxrl.synthesis.kinds import UNKNOWN, kind_of
from jaxrl.synthesis.prior import Prior
from jaxrl.synthesis.probes import probes
from jaxrl.synthesis.ranking import Behaviour, Ranking
from jaxrl.synthesis.rounds import rounds
from jaxrl.synthesis.search import Guide
from jaxrl_envs import UsageError
from jaxrl_envs.codegen.encoding import essential_arguments, labels_of, shown_cases
from jaxrl_envs.codegen.limits import with_lists
from jaxrl_envs.codegen.problems import Case, Problem, Refusal, Source, read_problems, report
from jaxrl_envs.support.errors import positive_integer
from jaxrl_envs.support.precision import in_32_bits

_log = logging.getLogger(__name__)

SHIPPED, BUDGET, MAX_BUDGET = "pretrained/codegen", 100_000, 1_000_000
GUESS, SURE = 0.5, 0.9
"""Confidences: below the first an answer is a guess, and from the second it needs no question."""

_SHOWN, _COLUMNS, _PROBES = 10, 8, 40
"""The most cases that a search runs on; the fewest inputs, with probes; and those of a ranking."""

_ALTERNATIVES, _PATIENCE = 3, 12
"""The last is how many fits may fail in CPython."""


class _Fields(NamedTuple):
    function_name: str
    code: str | None
    candidates: int
    """Programs that were run on the examples."""
    error: str | None = None
    """Why the problem was not attempted."""


class Solution(_Fields):
    """It unpacks into those four fields alone."""

    confidence: float = 0.0
    alternatives: Sequence[str] = ()
    question: list[Any] | None = None

    def _asdict(self) -> dict[str, Any]:  # pyright: ignore[reportIncompatibleMethodOverride]
        more = {"confidence": self.confidence, "alternatives": list(self.alternatives)}
        return super()._asdict() | more | {"question": self.question}

    def __repr__(self) -> str:
        return f"Solution({', '.join(f'{name}={x!r}' for name, x in self._asdict().items())})"


def solve(
    problems: Source,
    run: str | os.PathLike[str] = SHIPPED,
    budget: int = BUDGET,
    examples: int | None = None,
) -> list[Solution]:
    """Writes a Python function for each problem, by a search that a DQN guides.

    The first call compiles the network.

    Args:
        problems: A Python file of stubs, a JSON file, or the list that one holds. Each problem
            has a `function_name` and `test_cases`, pairs of arguments and result, and may have
            `parameters` and a `docstring`, whose `>>>` examples are cases too.
        run: A DQN that was trained on `codegen`.
        budget: The most programs to try on each problem.
        examples: How many of each problem's cases to use, from the first; None is all.

    Returns:
        For each problem its `function_name`; its `code`, which has passed the visible cases in
        CPython, or else is None; the number of `candidates` tried; and an `error` if the problem
        was not attempted. Its `confidence` is the chance that the code is right on other inputs
        too. Up to three `alternatives` also pass, but behave differently, and the `question` is
        a list of arguments on which the first of them and the code disagree, or None.

    Example:
        >>> cases = [["abc", "ABC"], ["Abc", "ABC"], ["hello", "HELLO"]]
        >>> problems = [{"function_name": "shout", "test_cases": cases}]
        >>> print(jaxrl.solve(problems, budget=500)[0].code, end="")  # doctest: +SKIP
        def shout(text):
            return text.upper()
    """
    budget = positive_integer(budget, "budget", MAX_BUDGET)
    examples = None if examples is None else positive_integer(examples, "examples")
    parsed, guide = read_problems(problems), guide_of(open_writer(run))
    return [solve_one(first_cases(problem, examples), guide, budget) for problem in parsed]


def open_writer(path: str | os.PathLike[str]) -> Run:
    """Opens a DQN of `codegen` without its training problems, whose files may be gone."""
    config = locate(path)[0].read_outline()
    if (found := f"{config.agent} on {config.env}").lower() != "dqn on codegen":
        raise UsageError(f"{path} does not write code: it is {found}, not dqn on codegen")
    if config.seeds > 1:
        raise UsageError(f"{path} has {config.seeds} seeds, and a search takes one policy")
    any_problem = {"function_name": "f", "test_cases": [[0, 0]]}
    return open_run(path, env_args={"problems": [any_problem], "eval_problems": None})


def guide_of(run: Any) -> Guide:
    return Guide(run.policy, run.config.teacher_temperature, run.env.rules.max_steps)


def first_cases(problem: Any, count: int | None) -> Problem | Refusal:
    return (
        problem if isinstance(problem, Refusal) else problem._replace(cases=problem.cases[:count])
    )


def solve_one(
    problem: Problem | Refusal,
    guide: Guide | None,
    budget: int,
    progress: Callable[[int], Any] = lambda candidates: None,
) -> Solution:
    """Searches among at most `budget` programs."""
    report(problem)
    if isinstance(problem, Refusal):
        return Solution(problem.name, None, 0, problem.reason)
    if len(problem.cases) > 2 and len({repr(y) for _, y in problem.cases}) == 1:
        _log.warning("%r: all its cases have the same result", problem.name)
    with uncollected():
        return answer(problem, search(problem, guide, budget, progress))


@in_32_bits
def search(
    problem: Problem, guide: Guide | None, budget: int, progress: Callable[[int], Any]
) -> Ranking:
    """If all likely fits fail a case that it had no room for, it starts again with that one."""
    labels, meter = labels_of(problem.cases), Meter(budget)
    cases = [(with_lists(x), y == labels[1] if labels else with_lists(y)) for x, y in problem.cases]
    inputs, results = zip(*cases, strict=True)
    kinds = "".join(map(kind_of, [*zip(*inputs, strict=True), results]))
    prior, others = Prior(f"{problem.name} {problem.docstring}", kinds), probes(inputs, _PROBES)
    shown = shown_cases(problem._replace(cases=cases), _SHOWN)
    while True:
        inputs, results = zip(*shown, strict=True)
        bank = Bank([*inputs, *others[: max(_COLUMNS - len(shown), 2)]], results, prior, meter)
        ranking, missed = Ranking(bank, others, essential_arguments(problem)), None
        alike = len(cases) > 2 and results.count(results[0]) == len(results) and bank.kind != "B"
        if alike and not prior.words:
            bank.fits[:] = [bank.constant(results[0])]
            return ranking
        unseen = [case for case in cases if case not in shown]
        with contextlib.suppress(SpentError):
            for covered in rounds(bank, guide):
                progress(meter.spent)
                if (missed := _refute(ranking, unseen)) or _is_settled(ranking, covered):
                    break
        if not missed:
            _refute(ranking, unseen)
            return ranking
        shown = [*shown[1:], missed]


def _refute(ranking: Ranking, cases: list[Case]) -> Case | None:
    """Marks the fits that fail one of `cases`. Returns such a case if all the likely ones do."""
    missed, inputs, known = [], [x for x, _ in cases], {}
    for fit in (fits := ranking.fits() if cases else []):
        pairs = zip(fit.term.on(inputs, known), cases, strict=True)
        if failed := [case for y, case in pairs if y is not UNKNOWN and not same(y, case[1])]:
            ranking.refuted.add(fit.term)
            missed.append(failed[0])
    return missed[0] if missed and len(missed) == len(fits) else None


def _is_settled(ranking: Ranking, covered: float) -> bool:
    """Whether the best fit is sure, or all that is left to try costs much more."""
    if not (behaviours := ranking.behaviours()):
        return False
    (fits, chance), spent = behaviours[0], ranking.bank.meter.spent
    exhausted = covered > fits[0].term.cost + 4
    sure = chance > SURE and not ranking.ignored(fits[0].term)
    return (spent > 4000 and sure) or (spent > 20_000 and (exhausted or chance > 0.7))


def answer(problem: Problem, ranking: Ranking) -> Solution:
    """The likeliest behaviours that pass in CPython."""
    labels, codes, passed, failures = labels_of(problem.cases), [], list[Behaviour](), 0
    for behaviour in (behaviours := ranking.behaviours()):
        if len(codes) > _ALTERNATIVES or failures > _PATIENCE:
            break
        if codes and behaviour.chance < 1e-4 * passed[0].chance:
            break
        if codes and UNKNOWN in behaviour.fits[0].term.values[: ranking.bank.size]:
            continue  # Only CPython could judge it, and that may take seconds.
        for term in dict.fromkeys([*ranking.plainest(behaviour)[:2], behaviour.fits[0].term]):
            if code := writing.checked(term, problem, labels):
                codes.append(code)
                passed.append(behaviour)
                break
            failures += 1
    solution = Solution(problem.name, codes[0] if codes else None, max(ranking.bank.meter.spent, 1))
    if codes:
        solution.confidence, solution.alternatives = round(passed[0].chance, 3), codes[1:]
    if codes[1:]:
        rest = behaviours[behaviours.index(passed[-1]) + 1 :]
        if (probe := ranking.question(passed + rest)) is not None:
            solution.question = list(map(_shaped, ranking.probes[probe], problem.cases[0][0]))
    return solution


def _shaped(x: Any, example: Any) -> Any:
    """`x` with tuples where `example` has them."""
    if type(x) is list and type(example) in (list, tuple):
        return type(example)(_shaped(y, example[0] if example else None) for y in x)
    return x
