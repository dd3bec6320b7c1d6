"""Cases from `>>>` examples and `assert` lines. They are parsed, never run."""

import ast
import contextlib
import doctest
import inspect
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from jaxrl_envs.support.errors import UsageError

Case = tuple[list[Any], Any]
"""The arguments, and the expected result."""

UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


class Signature(NamedTuple):
    name: str
    parameters: list[str]
    """Empty if they are not known."""
    defaults: dict[str, ast.expr]
    returns: str | None = None
    """Its annotation, if that is one name."""

    @classmethod
    def of(cls, function: ast.FunctionDef) -> "Signature":
        taken = function.args
        if taken.vararg or taken.kwarg or taken.kwonlyargs:
            raise UsageError("it has *args, **kwargs or keyword-only parameters")
        names = [x.arg for x in (*taken.posonlyargs, *taken.args)]
        defaults = dict(zip(names[::-1], taken.defaults[::-1], strict=False))
        return cls(function.name, names, defaults, getattr(function.returns, "id", None))

    def is_called_in(self, tree: ast.AST) -> bool:
        return any(map(self.is_call, ast.walk(tree)))

    def is_call(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and getattr(node.func, "id", None) == self.name

    def arguments(self, call: Any) -> list[Any]:
        """Those of `call`, in order. Raises one of `UNREADABLE` unless it is ours, on literals."""
        if not self.is_call(call):
            raise ValueError
        named, rest = {x.arg: x.value for x in call.keywords}, self.parameters[len(call.args) :]
        too_many = 0 < len(self.parameters) < len(call.args)
        if too_many or not named.keys() <= set(rest) <= {*named, *self.defaults}:
            raise ValueError
        return list(
            map(ast.literal_eval, [*call.args, *((self.defaults | named)[x] for x in rest)])
        )


def parse(source: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # Such as of an unknown escape.
        return ast.parse(source)


def doctest_cases(docstring: str, signature: Signature) -> tuple[list[Case], list[str]]:
    """The cases, and a note on each example that is not one."""
    cases, notes, examples = [], [], list(_doctests(inspect.cleandoc(docstring)))
    for source, want in examples:
        try:
            (statement,) = parse(source).body
            bare = signature.is_call(getattr(statement, "value", statement))
            if bare and not any(want for _, want in examples):
                raise ValueError  # They show how to call it, and not that it returns None.
            cases.append(_shown(statement, want, signature))
        except UNREADABLE:
            if re.search(rf"\b{signature.name}\b", source) or want:
                notes.append(ignored(f"the example {source.strip()!r:.80}", signature))
    return cases, notes


def asserted(test: ast.expr, signature: Signature) -> Case:
    """What a true `test` says of a call. Raises one of `UNREADABLE` if that is not plain."""
    match test:
        case ast.UnaryOp(ast.Not(), call):
            return signature.arguments(call), False
        case ast.Call() if signature.is_call(test):
            return signature.arguments(test), True
        case (
            ast.Compare(a, [ast.Eq() | ast.Is()], [b])
            | ast.Call(ast.Attribute(attr="isclose") | ast.Name("isclose"), [a, b])
            | ast.Compare(
                ast.Call(ast.Name("abs"), [ast.BinOp(a, ast.Sub(), b)]), [ast.Lt() | ast.LtE()]
            )
        ):
            call, result = (a, b) if signature.is_call(a) else (b, a)
            if isinstance(result, ast.Call) and ast.unparse(result.func).endswith("approx"):
                result, *_ = result.args
            return signature.arguments(call), ast.literal_eval(result)
    raise ValueError


def ignored(what: str, signature: Signature) -> str:
    return f"{what} is ignored: a case is a call of {signature.name} and its result, in literals"


def _doctests(docstring: str) -> Iterator[tuple[str, str]]:
    try:
        yield from ((x.source, x.want) for x in doctest.DocTestParser().get_examples(docstring))
    except ValueError:  # People indent results unevenly, and leave out the space after `>>>`.
        for source, want in re.findall(r">>>(.*)(?:\n(?!\s*>>>)(.*))?", docstring):
            yield source.strip(), want.strip()


def _shown(statement: ast.stmt, want: str, signature: Signature) -> Case:
    match statement:
        case ast.Assert(test):
            return asserted(test, signature)
        case ast.Expr(ast.Call(ast.Name("print"), [call])):
            result = "\n".join(line.rstrip() for line in want.splitlines())
            with contextlib.suppress(*UNREADABLE):
                x = ast.literal_eval(result)
                result = result if isinstance(x, str) or signature.returns == "str" else x
            return signature.arguments(call), result
        case ast.Expr(call) if signature.is_call(call):
            return signature.arguments(call), _result(want)
        case ast.Expr(test) if want.strip() in ("True", ""):
            return asserted(test, signature)
    raise ValueError


def _result(want: str) -> Any:
    """Prose may follow it with no blank line between."""
    with contextlib.suppress(*UNREADABLE):
        return ast.literal_eval(want.strip() or "None")
    return ast.literal_eval(want.strip().split("\n")[0])
