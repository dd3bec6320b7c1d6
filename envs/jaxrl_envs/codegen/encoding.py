"""From a user's problem to arrays: which examples are shown, and which constants are offered."""

import collections
import itertools
import re
from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Int

from jaxrl_envs.codegen.board import ARGUMENTS, HINTS, Board, Typed, lay_out, pick
from jaxrl_envs.codegen.docstrings import constants_in, words_in
from jaxrl_envs.codegen.draft import LEAVES, Draft
from jaxrl_envs.codegen.printer import Header, to_python
from jaxrl_envs.codegen.problems import Case, Problem
from jaxrl_envs.codegen.values import EXAMPLES, decode

_DENIAL = re.compile(r"\b(no|not|non|false|invalid)\b", re.IGNORECASE)


class EncodedProblem(NamedTuple):
    arguments: Typed
    hints: Typed
    expected: Typed
    words: Bool[Array, " words"]
    total: Int[Array, ""]
    """How many of the examples are distinct cases. The rest repeat them."""

    def board(self) -> Board:
        return Board.start(*lay_out(self.arguments, self.hints), self.expected, self.words)


def shown_cases(problem: Problem, most: int = EXAMPLES) -> list[Case]:
    """All if they fit, and else some with results that differ as far as they can."""
    seen, repeats = collections.Counter(), []
    for _, expected in problem.cases:
        repeats.append(seen[repr(expected)])
        seen[repr(expected)] += 1
    return [problem.cases[i] for i in sorted(np.argsort(repeats, kind="stable")[:most])]


def essential_arguments(problem: Problem) -> list[int]:
    """The places of all that are not just another's length."""
    columns = list(zip(*(arguments for arguments, _ in problem.cases), strict=True))
    lengths = [tuple(map(len, x)) for x in columns if all(isinstance(y, Sized) for y in x)]
    return [place for place, column in enumerate(columns) if column not in lengths]


def encode_problem(problem: Problem, cases: list[Case] | None = None) -> EncodedProblem:
    cases, labels = cases or shown_cases(problem), labels_of(problem.cases)
    results = [y == labels[1] if labels else y for _, y in cases]
    columns = [list(column) for column in zip(*(x for x, _ in cases), strict=True)]
    text = f"{problem.name} {problem.docstring}"
    hints = constants_in(text) + ([] if labels else constants_of(problem.cases))
    if not any(isinstance(x, str) for x in (*cases[0][0], results[0])):
        hints = [x for x in hints if not isinstance(x, str)]
    hints = Typed.of([[x] for x in dict.fromkeys(hints)][:HINTS], HINTS)
    expected = pick(Typed.of([results]), 0, np)
    parts = Typed.of(columns, ARGUMENTS), hints, expected, words_in(text), np.int32(len(cases))
    return EncodedProblem._make(parts)


def source(problem: Problem, board: Board, draft: Draft) -> str:
    """The Python of a `draft` that was written on the problem's `board`. Both are NumPy arrays."""
    firsts = [pick(board.values, np.s_[slot, :1], np) for slot in range(LEAVES)]
    leaves = [decode(x, kind)[0] for x, kind in zip(firsts, draft.types, strict=False)]
    header = Header(problem.name, problem.parameters, problem.docstring, labels_of(problem.cases))
    return to_python(header, draft, leaves)


def labels_of(cases: list[Case]) -> list[str]:
    """The strings that stand for False and True, if the results are just two such."""
    if not all(isinstance(y, str) for _, y in cases) or len(cases) < 3:
        return []
    counts = collections.Counter(y for _, y in cases)
    copied = all(
        any(set(y.lower()) <= set(x.lower()) if type(x) is str else repr(y) in repr(x) for x in xs)
        for xs, y in cases
    )
    if len(counts) != 2 or copied:
        return []
    return sorted(counts, key=lambda y: (not _DENIAL.search(y), -counts[y]))


def constants_of(cases: list[Case]) -> list[Any]:
    """Results that recur, a steady offset or factor, text that is added, and marks that go."""
    results = [y for _, y in cases]
    if set(map(type, results)) not in ({int}, {str}):
        return []
    counts = collections.Counter(results)
    found = [
        y for y, n in counts.most_common(3) if n > len(cases) / 3 or len(counts) <= 3 < len(cases)
    ]
    if all(type(y) is type(x) is int for (x, *_), y in cases):
        offsets = {abs(y - x) for (x, *_), y in cases}
        factors = {y / x for (x, *_), y in cases if x}
        steady = [k for own in (offsets, factors) if len(own) == 1 < len(cases) for k in own]
        found += [int(k) for k in steady if k == int(k) and 1 < abs(k) < 2**31]
    if isinstance(results[0], str):
        ends = (_shared_start([y[::way] for y in results])[::way] for way in (1, -1))
        found += [end for end in ends if end and len(counts) > 1]
        added, dropped = collections.Counter(), collections.Counter()
        surviving = set("".join(results) + "".join(results).swapcase())
        for arguments, y in cases:
            given = "".join(x for x in arguments if isinstance(x, str))
            known = re.escape(given + given.swapcase() + "\n")
            added.update(dict.fromkeys(re.findall(f"[^{known}]+", y), 1))
            dropped.update(sorted(set(given) - surviving))
        found += [
            x for x, n in added.most_common(1) + dropped.most_common(1) if 2 * n >= len(cases) > 1
        ]
    return found


def _shared_start(texts: list[str]) -> str:
    columns = itertools.takewhile(lambda cs: len(set(cs)) == 1, zip(*texts, strict=False))
    return "".join(column[0] for column in columns)
