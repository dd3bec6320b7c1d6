"""Fits the weights by which `jaxrl solve` ranks its fits, and gives its confidence.

It searches each of our own problems with few examples and with many, and with its text or without.
A fit is right if it has the results of the hidden cases. The weights make that likeliest. The table
is cross-validated over problems.
"""

import argparse
import itertools
import json
import pickle
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.optimize

from code_solving import load
from jaxrl.synthesis import ranking, solver
from jaxrl.synthesis.cpython import same
from jaxrl.synthesis.kinds import UNKNOWN
from jaxrl_envs.codegen.encoding import labels_of
from jaxrl_envs.codegen.limits import with_lists

EXAMPLES, HIDDEN, FOLDS = (1, 2, 3, 3, 4, 5, 8), 24, 5
BINS = (0, 0.2, 0.5, 0.8, 0.9, 1)


class Search(NamedTuple):
    name: str
    problem: np.ndarray
    fits: np.ndarray
    right: np.ndarray
    behaviours: np.ndarray


def searched(problem, guide, budget):
    found, labels = solver.search(problem, guide, budget, lambda _: None), labels_of(problem.cases)
    inputs, results = zip(*map(with_lists, problem.hidden[:HIDDEN]), strict=True)
    results = [labels.index(y) == 1 if y in labels else y for y in results]
    rows = [(n, fit) for n, x in enumerate(found.behaviours()) for fit in x.fits]
    known = {}
    right = [
        all(
            x is UNKNOWN or same(x, y)
            for x, y in zip(fit.term.on(inputs, known), results, strict=True)
        )
        for _, fit in rows
    ]
    columns = found.features, [fit.features for _, fit in rows], right, [n for n, _ in rows]
    return Search(problem.name, *map(np.array, columns))


def collect(passes, budget, file):
    """Goes on from what `file` holds."""
    searches = pickle.loads(file.read_bytes()) if file.exists() else []
    guide, problems = solver.guide_of(solver.open_writer(solver.SHIPPED)), load("own")
    for number in range(len(searches), passes * len(problems)):
        problem, chance = problems[number % len(problems)], random.Random(number)
        cases = chance.sample(problem.cases, chance.choice(EXAMPLES))
        docstring = problem.docstring if chance.random() < 0.85 else ""
        searches.append(searched(problem._replace(cases=cases, docstring=docstring), guide, budget))
        file.write_bytes(pickle.dumps(searches))
    return [x for x in searches if len(x.fits)]


def unpack(x):
    size = len(ranking.OF_A_FIT)
    return x[:size], x[size:-1], 1 / (1 + np.exp(-x[-1]))


def fit(searches):
    def loss(x):
        total = 0.05 * x[: len(ranking.OF_A_FIT)] @ x[: len(ranking.OF_A_FIT)]
        for search in searches:
            chances = ranking.chances(*unpack(x), search.fits, search.problem)
            total -= np.log(
                1e-6 + (chances @ search.right if search.right.any() else 1 - chances.sum())
            )
        return total

    of_a_fit, of_none, _ = ranking.weights()
    return scipy.optimize.minimize(loss, [*of_a_fit, *of_none, 3], method="L-BFGS-B").x


def answer(x, search):
    """The confidence of the likeliest behaviour, and whether it is right."""
    chances = ranking.chances(*unpack(x), search.fits, search.problem)
    totals = np.bincount(search.behaviours, chances)
    return totals.max(), search.right[(chances * (search.behaviours == totals.argmax())).argmax()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="keeps the searches, to go on from")
    parser.add_argument("--passes", type=int, default=2, help="over the problems")
    parser.add_argument("--budget", type=int, default=25_000)
    parser.add_argument("--write", action="store_true", help=f"replace {ranking.WEIGHTS.name}")
    options = parser.parse_args()
    searches, answers = collect(options.passes, options.budget, options.file), []
    folds = [random.Random(x.name).randrange(FOLDS) for x in searches]
    for fold in range(FOLDS):
        x = fit([search for search, own in zip(searches, folds, strict=True) if own != fold])
        answers += [
            answer(x, search) for search, own in zip(searches, folds, strict=True) if own == fold
        ]
    confidence, right = np.array(answers).T
    print(f"{right.sum():.0f} of {len(right)} answers are right.\n")
    print("| Confidence | Answers | Mean | Right |\n|---|---|---|---|")
    for low, high in itertools.pairwise(BINS):
        if (own := (low <= confidence) & (confidence < high)).any():
            means = f"{confidence[own].mean():.2f} | {right[own].mean():.2f}"
            print(f"| {low} to {high} | {own.sum()} | {means} |")
    if options.write:
        *parts, ceiling = unpack(fit(searches))
        of_a_fit, of_none = (
            dict(zip(names, x.round(3).tolist(), strict=True))
            for names, x in zip((ranking.OF_A_FIT, ranking.OF_NONE), parts, strict=True)
        )
        weights = {"fit": of_a_fit, "none": of_none, "ceiling": round(float(ceiling), 3)}
        ranking.WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
