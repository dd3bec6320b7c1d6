"""From a term to a Python function that has passed a problem's cases in CPython."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from jaxrl.synthesis import cpython
from jaxrl.synthesis.terms import Term
from jaxrl_envs.codegen.printer import Header, Program, Step, write
from jaxrl_envs.codegen.problems import Problem

_log = logging.getLogger(__name__)


def program_of(term: Term, arity: int, copied: Sequence[int] = ()) -> Program:
    """The `copied` arguments are made lists first."""
    numbers, constants, steps, kinds = {}, {}, {}, {}
    for number, part in enumerate(term.parts(), arity):
        if part.form is not None:
            template, looped, text = part.form
            operands = [numbers[x] for x in part.operands]
            steps[number] = Step(
                template.name, template.python, operands, looped, text, template.keyed
            )
        elif part.argument is None:
            constants[number] = part.values[0]
        elif part.argument in copied:
            deep = part.kind.startswith("[[")
            steps[number] = Step("items", "list(A)", [part.argument], [deep])
            kinds[part.argument] = part.kind
        else:
            number = part.argument
        numbers[part], kinds[number] = number, part.kind
    return Program(constants, steps, kinds, numbers[term])


def checked(term: Term, problem: Problem, labels: Sequence[str]) -> str | None:
    """Its source, unless that fails a case."""
    header = Header(problem.name, problem.parameters, problem.docstring, labels, problem.reserved)
    for program in _with_tuples(term, problem):
        verdicts = cpython.passes(code := write(header, program), problem.name, problem.cases)
        if all(verdicts):
            return code
        if None in verdicts:
            slow = verdicts.index(None) + 1
            _log.warning("%r: a fit took over %d s by case %d", problem.name, cpython.SECONDS, slow)
            break
    return None


def _with_tuples(term: Term, problem: Problem) -> Iterator[Program]:
    """The search sees tuples as lists. These are ways to put them back, from the plainest."""
    arity, results = len(problem.parameters), [y for _, y in problem.cases]
    held = [i for i in range(arity) if any(_has_tuple(x[i]) for x, _ in problem.cases)]
    outer = any(type(y) is tuple for y in results)
    inner = any(type(x) is tuple for y in results if type(y) in (list, tuple) for x in y)
    for copied in ([], held) if held else ([],):
        program = program_of(term, arity, copied)
        if held or not (outer or inner):
            yield program
        if held or outer or inner:
            if term.kind.startswith("[[") and (inner or copied):
                program = _then(program, "tuple(A)" if inner else "list(A)", looped=True)
            yield _then(program, "tuple(A)") if outer else program
            if held and not outer and term.kind[0] == "[":
                yield _then(program, "list(A)")


def _has_tuple(x: Any) -> bool:
    return type(x) is tuple or (type(x) is list and any(map(_has_tuple, x)))


def _then(program: Program, python: str, looped: bool = False) -> Program:
    last, step = max(program.kinds) + 1, Step("result", python, [program.result], [looped])
    kinds = {**program.kinds, last: program.kinds[program.result]}
    return Program(program.constants, {**program.steps, last: step}, kinds, last)
