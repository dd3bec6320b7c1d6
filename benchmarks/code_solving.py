"""How many problems `jaxrl solve` gets right on their hidden cases, and how well it knows that.

`trained` is `jaxrl solve`. `untrained` has the weights that training begins with, `unguided` no
network, and `blank` no names or docstrings. With `--seconds`, all stop at the same time.
"""

import argparse
import dataclasses
import statistics
import time
from typing import NamedTuple

import jax

import code_problems
from jaxrl.synthesis import cpython, solver
from jaxrl.synthesis.bank import SpentError
from jaxrl_envs.codegen.problems import Problem, read_problems

SEARCHES = ("trained", "untrained", "unguided", "blank")
CONFIDENT = 0.8


class Outcome(NamedTuple):
    solution: solver.Solution
    right: bool
    seconds: float


def load(which):
    return read_problems(code_problems.problems(which) if which in code_problems.SETS else which)


def is_right(code, problem):
    return bool(code) and all(cpython.passes(code, problem.name, problem.hidden))


def guide_of(search, run):
    if search == "untrained":
        run = dataclasses.replace(
            run, policy=run.agent.policy(run.agent.init(jax.random.key(0), 1))
        )
    return None if search == "unguided" else solver.guide_of(run)


def attempt(problem, guide, budget, seconds=None):
    began = time.perf_counter()

    def stop_in_time(candidates):
        if seconds and time.perf_counter() > began + seconds:
            raise SpentError

    solution = solver.solve_one(problem, guide, budget, stop_in_time)
    took = time.perf_counter() - began
    return Outcome(solution, is_right(solution.code, problem), took)


def measure(search, run, problems, options):
    guide, outcomes = guide_of(search, run), []
    attempt(problems[0], guide, 200)  # Compiles.
    for problem in problems:
        problem = solver.first_cases(problem, options.examples)
        if search == "blank":
            problem = problem._replace(name="f", docstring="")
        outcomes.append(outcome := attempt(problem, guide, options.budget, options.seconds))
        if options.show == "all" or (options.show and not outcome.right):
            (_, code, candidates, _), chance = outcome.solution, outcome.solution.confidence
            verdict = "right" if outcome.right else "wrong" if code else "not found"
            print(f"# {problem.name}: {verdict}, {chance}, {candidates}, {outcome.seconds:.1f} s")
            print(code or "", end="", flush=True)
    confident = [x.right for x in outcomes if x.solution.confidence >= CONFIDENT]
    cells = [search, sum(bool(x.solution.code) for x in outcomes), sum(x.right for x in outcomes)]
    cells += [f"{sum(confident)} of {len(confident)}"]
    cells += [
        f"{f(x.seconds for x in outcomes):.2f} s" for f in (statistics.median, statistics.mean)
    ]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", help=f"{', '.join(code_problems.SETS)}, or a file")
    parser.add_argument("--run", default=solver.SHIPPED)
    parser.add_argument("--searches", nargs="+", choices=SEARCHES, default=SEARCHES[:1])
    parser.add_argument("--budget", type=int, default=solver.BUDGET)
    parser.add_argument("--seconds", type=float, help="for each problem")
    parser.add_argument("--examples", type=int, help="so many of each problem's visible cases")
    parser.add_argument("--first", type=int, help="so many of the problems")
    parser.add_argument("--show", choices=("all", "wrong"), help="print those functions")
    options = parser.parse_args()
    problems, run = load(options.problems)[: options.first], solver.open_writer(options.run)
    accepted = [x for x in problems if isinstance(x, Problem)]
    print(f"{len(accepted)} of {len(problems)} problems accepted\n")
    print(f"| Search | Answered | Right | Right at {CONFIDENT} or more | Median time | Mean |")
    print("|---" * 6 + "|")
    for search in options.searches:
        measure(search, run, accepted, options)


if __name__ == "__main__":
    main()
