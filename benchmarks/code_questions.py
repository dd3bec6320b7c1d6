"""Whether the questions of `jaxrl solve` are worth more than examples, on generated problems.

The generating program answers each question. A function is right if it agrees with that program on
the generator's eight examples and on forty inputs like them. The text is the generator's few words.
"""

import argparse
import itertools

import jax
import numpy as np

from code_fidelity import printed
from code_solving import is_right
from jaxrl.synthesis import solver
from jaxrl.synthesis.probes import probes
from jaxrl_envs.codegen.board import ARGUMENT
from jaxrl_envs.codegen.docstrings import WORDS
from jaxrl_envs.codegen.generator import generate
from jaxrl_envs.codegen.problems import Problem

EXAMPLES, QUESTIONS = 5, 3


@jax.jit
def solved_board(key):
    def play(board, action):
        return jax.lax.cond(action < 0, lambda: board, lambda: board.play(action)), None

    return jax.lax.scan(play, *generate(key, 1.0))[0]


def answered(function, inputs):
    """The cases for those `inputs` on which `function` does not raise."""
    cases = []
    for arguments in inputs:
        try:
            cases.append((list(arguments), function(*arguments)))
        except (ArithmeticError, LookupError, ValueError):
            continue
    return cases


def generated(seed):
    """Problems, each with its function."""
    for number in itertools.count():
        board = jax.device_get(solved_board(jax.random.fold_in(jax.random.key(seed), number)))
        names = list("abcdef"[: np.sum(board.task.origins == ARGUMENT)])
        code, inputs = printed(names, board.draft, board.values)
        exec(code, scope := {})
        cases, others = (answered(scope["f"], x) for x in (inputs, probes(inputs[::-1], 40)))
        text = " ".join(itertools.compress(WORDS, board.task.words)).replace("_", " ")
        yield Problem("f", text, names, cases, cases + others, []), scope["f"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=100)
    parser.add_argument("--budget", type=int, default=solver.BUDGET)
    parser.add_argument("--seed", type=int, default=0)
    options, right = parser.parse_args(), np.zeros(QUESTIONS + 2, int)
    guide = solver.guide_of(solver.open_writer(solver.SHIPPED))
    for problem, function in itertools.islice(generated(options.seed), options.problems):
        asked, solution = solver.first_cases(problem, 1), None
        for turn in range(QUESTIONS + 1):
            replies = answered(
                function, [solution.question] if solution and solution.question else []
            )
            if replies or not solution:
                asked = asked._replace(cases=asked.cases + replies)
                solution = solver.solve_one(asked, guide, options.budget)
            right[turn] += is_right(solution.code, problem)
        shown = solver.solve_one(solver.first_cases(problem, EXAMPLES), guide, options.budget)
        right[-1] += is_right(shown.code, problem)
    print(f"| Of {options.problems} | Right |\n|---|---|")
    for turn, count in enumerate(right[:-1]):
        print(f"| 1 example and {turn} questions | {count} |")
    print(f"| {EXAMPLES} examples | {right[-1]} |")


if __name__ == "__main__":
    main()
