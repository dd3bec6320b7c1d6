"""How many problems a search solves, on their hidden cases, within each number of candidates.

`trained` is `jaxrl solve`. `untrained` is that search with the weights that training begins with.
`enumeration` tries the programs of the same language by size, and merges equal values.
"""

import argparse
import collections
import dataclasses
import itertools
import statistics
import time

import jax
import numpy as np

import code_problems
from jaxrl.synthesis import cpython, solver
from jaxrl.synthesis.bank import BATCH, USELESS
from jaxrl_envs.codegen.draft import LEAVES, RESULTS
from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.problems import Problem, read_problems

SEARCHES = ("trained", "untrained", "enumeration")
COMMUTE = {
    "plus",
    "times",
    "smaller",
    "larger",
    "distance",
    "common",
    "either",
    "toggled",
    "divisor",
}
COMMUTE |= {"multiple", "same", "different", "both", "one_of", "equal", "agree", "differ"}
TYPINGS = [(n, *typing) for n, op in enumerate(OPERATIONS) for typing in op.typings().items()]


def enumeration(board, bank):
    """A `solver.Search`. Like the guided one, it skips operations on constants alone."""
    pools, recipes = collections.defaultdict(list), dict.fromkeys(range(LEAVES))
    for slot in range(LEAVES):
        pools[0, board.draft.types[slot]].append(slot)
    constants = set(np.flatnonzero(board.draft.constant).tolist())

    def programs(size):
        for operation, kinds, result in TYPINGS:
            for sizes in itertools.product(range(size), repeat=len(kinds)):
                if sum(sizes) == size - 1:
                    choices = (pools[key] for key in zip(sizes, kinds, strict=True))
                    for operands in itertools.product(*choices):
                        mirrored = (
                            OPERATIONS[operation].name in COMMUTE and operands[0] > operands[1]
                        )
                        if not mirrored and not constants.issuperset(operands):
                            yield operation, result, *(operands + operands[-1:] * 2)[:3]

    def write(number):
        draft, slots = jax.tree.map(np.copy, board.draft), {}

        def place(number):
            if number >= LEAVES and number not in slots:
                operation, kind, *operands = recipes[number]
                operands, row = list(map(place, operands)), len(slots)
                draft.operations[row], draft.operands[row] = operation, operands
                draft.types[slots.setdefault(number, LEAVES + row)] = kind
            return slots.get(number, number)

        draft.stack[0] = place(number)
        return draft

    for size in range(1, RESULTS + 1):
        waiting = programs(size)
        while batch := list(itertools.islice(waiting, min(BATCH, bank.budget - bank.candidates))):
            rows = np.int32(batch)
            numbers = bank.compute(rows[:, 0], rows[:, 2:], rows[:, 1]).tolist()
            for recipe, number in zip(batch, numbers, strict=True):
                if number != USELESS and number not in recipes:
                    recipes[number] = recipe
                    pools[size, recipe[1]].append(number)
                    if bank.fits[number]:
                        yield write(number), bank.is_certain(number)


def searcher(name, run):
    if name == "untrained":
        fresh = run.agent.policy(run.agent.init(jax.random.key(0), 1))
        run = dataclasses.replace(run, policy=fresh)
    return enumeration if name == "enumeration" else solver.guided_by(run)


def measure(name, search, problems, budget, show):
    solver.solve_one(problems[0], search, BATCH)  # Compiles.
    solved, fits, seconds, candidates = [], 0, [], 0
    for problem in problems:
        began = time.perf_counter()
        solution = solver.solve_one(problem, search, budget)
        seconds.append(time.perf_counter() - began)
        fits, candidates = fits + bool(solution.code), candidates + solution.candidates
        right = solution.code and all(cpython.passes(solution.code, problem.name, problem.hidden))
        solved += [solution.candidates] * bool(right)
        if show:
            verdict = {None: "not found", False: "fails hidden cases", True: "solved"}[right]
            print(f"# {problem.name}: {verdict}, {solution.candidates}\n{solution.code or ''}")
    within = [sum(n <= 10**i for n in solved) if 10**i <= budget else "" for i in (3, 4, 5)]
    cells = name, *within, fits, f"{statistics.median(seconds):.2f} s"
    print(f"| {' | '.join(map(str, cells))} | {candidates / sum(seconds):,.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", help="reference, tuning, or a file with hidden cases")
    parser.add_argument("--run", default=solver.SHIPPED)
    parser.add_argument("--searches", nargs="+", choices=SEARCHES, default=SEARCHES[:1])
    parser.add_argument("--budget", type=int, default=solver.BUDGET)
    parser.add_argument("--first", type=int, help="so many of the problems")
    parser.add_argument("--show", action="store_true", help="print the functions")
    options = parser.parse_args()
    own = options.problems in code_problems.SETS
    source = code_problems.problems(options.problems) if own else options.problems
    problems, run = read_problems(source)[: options.first], solver.open_writer(options.run)
    print(
        f"{len(problems)} problems; {sum(not isinstance(p, Problem) for p in problems)} refused\n"
    )
    print("| Search | 1,000 | 10,000 | 100,000 | Fits | Median time | Candidates/s |")
    print("|---" * 7 + "|")
    for name in options.searches:
        measure(name, searcher(name, run), problems, options.budget, options.show)


if __name__ == "__main__":
    main()
