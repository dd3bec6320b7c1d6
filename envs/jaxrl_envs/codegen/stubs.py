"""A Python file of functions that have no body yet: their asserts, and filling them in."""

import ast
import collections
import contextlib
import io
import re
import tokenize
from collections.abc import Mapping

from jaxrl_envs.codegen.examples import UNREADABLE, Case, Signature, asserted, ignored, parse
from jaxrl_envs.support.errors import UsageError


class StubFile:
    """It is parsed, never run."""

    def __init__(self, content: bytes, label: str) -> None:
        try:
            self.encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
            self.content, self.text = content, content.decode(self.encoding)
            self.tree = parse(self.text)
        except UNREADABLE as error:
            if isinstance(error, SyntaxError) and error.lineno:
                raise UsageError(f"{label}, line {error.lineno}: {error.msg}") from None
            raise UsageError(f"{label} is not Python source in UTF-8: {error}") from None
        functions = [x for x in self.tree.body if isinstance(x, ast.FunctionDef)]
        self.stubs = list(filter(_is_stub, {x.name: x for x in functions}.values()))
        if not self.stubs:
            raise UsageError(
                f"{label} has no stub: a top-level def whose body is only a docstring, "
                "pass, ... or raise NotImplementedError"
            )
        self.names = frozenset(name for x in self.tree.body for name in _defined(x))
        asserts = (x for x in ast.walk(self.tree) if isinstance(x, ast.Assert))
        self._tests = collections.defaultdict(list[ast.expr])
        """By the name of each function that they call."""
        for statement in sorted(asserts, key=lambda x: x.lineno):
            joined = isinstance(statement.test, ast.BoolOp) and type(statement.test.op) is ast.And
            for test in statement.test.values if joined else [statement.test]:  # pyright: ignore
                calls = (x for x in ast.walk(test) if isinstance(x, ast.Call))
                for name in {getattr(x.func, "id", None) for x in calls}:
                    self._tests[name].append(test)

    def cases(self, signature: Signature, shown: list[Case]) -> tuple[list[Case], list[str]]:
        """Those `shown` in its docstring and those asserted, and a note on each other `assert`."""
        found: dict[ast.expr, Case] = {}
        for test in (tests := self._tests[signature.name]):
            with contextlib.suppress(*UNREADABLE):
                found[test] = asserted(test, signature)
        if any(type(y) is not bool for _, y in (*shown, *found.values())):
            # `assert not f(x)` then says only that the result is empty.
            bare = (x for x in tests if isinstance(x, ast.UnaryOp) or signature.is_call(x))
            found = {test: found[test] for test in found.keys() - bare}
        cases = [*shown, *(found[x] for x in tests if x in found and found[x] not in shown)]
        if signature.returns == "float":
            cases = [(x, float(y) if type(y) is int and abs(y) < 2**53 else y) for x, y in cases]
        lines = [test.lineno for test in tests if test not in found]
        return cases, [ignored(f"the assert on line {line}", signature) for line in lines]

    def filled(self, functions: Mapping[str, tuple[str, str]]) -> bytes:
        """The file with bodies for the named stubs. Each has its whole code, and any comment."""
        lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", self.text)
        newline = "".join(re.findall(r"\r\n?|\n", self.text)[:1]) or "\n"
        imports = [x for x in self.tree.body if isinstance(x, ast.Import)]
        for stub in sorted(self.stubs, key=lambda x: -x.lineno):
            if stub.name in functions:
                code, comment = functions[stub.name]
                imported = {ast.unparse(x) for x in imports if x.lineno < stub.lineno}
                body = [comment] * bool(comment) + [x for x in _body(code) if x not in imported]
                _fill(lines, stub, body, newline)
        try:
            parse("".join(lines))
        except SyntaxError as error:
            raise UsageError(f"line {error.lineno} cannot be filled in; indent its body") from None
        return "".join(lines).encode(self.encoding, "backslashreplace")


def _statements(function: ast.FunctionDef) -> list[ast.stmt]:
    return function.body[ast.get_docstring(function) is not None :]


def _is_placeholder(statement: ast.stmt) -> bool:
    match statement:
        case ast.Raise(ast.Name(name) | ast.Call(ast.Name(name))) | ast.Return(ast.Name(name)):
            return name.startswith("NotImplemented")
        case ast.Expr(ast.Constant(value)):
            return value is ...
    return isinstance(statement, ast.Pass)


def _is_stub(function: ast.FunctionDef) -> bool:
    """Its own asserts may stand in it. One that asserts anything else is a test."""
    itself = Signature(function.name, [], {})
    return not any("overload" in ast.unparse(x) for x in function.decorator_list) and all(
        _is_placeholder(x) or (isinstance(x, ast.Assert) and itself.is_called_in(x))
        for x in _statements(function)
    )


def _defined(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.ImportFrom(names=names):
            return [x.asname or x.name for x in names]
        case ast.Import(names):
            return [x.asname for x in names if x.asname]
    stored = (x for x in ast.walk(statement) if isinstance(x, ast.Name))
    return [x.id for x in stored if isinstance(x.ctx, ast.Store)]


def _body(code: str) -> list[str]:
    """The lines of a printed function's statements, after its imports, unindented."""
    *imports, function = parse(code).body
    assert isinstance(function, ast.FunctionDef)
    lines = code.rstrip("\n").split("\n")[_statements(function)[0].lineno - 1 :]
    return [*map(ast.unparse, imports), *(line[4:] for line in lines)]


def _fill(lines: list[str], stub: ast.FunctionDef, body: list[str], newline: str) -> None:
    """Puts `body` in place of the placeholders. Comments stay."""

    def cut(row: int, column: int | None) -> tuple[str, str]:
        line = lines[row - 1].encode()
        return line[:column].decode(), line[column:].decode()

    first, rest = stub.body[0], _statements(stub)
    indent, _ = cut(first.lineno, first.col_offset)
    if indent.strip():  # All is on the line of the `def`.
        _, after = cut(last_row := stub.end_lineno or 0, stub.end_col_offset)
        kept = [ast.unparse(ast.Module([x], [])) for x in stub.body if not _is_placeholder(x)]
        body = [*kept[: len(stub.body) - len(rest)], *body, *kept[len(stub.body) - len(rest) :]]
        lines[first.lineno - 1 : last_row] = [indent.rstrip() + after.rstrip("\r\n") + newline]
        place, indent = first.lineno, "    "
    else:
        place = rest[0].lineno - 1 if rest else first.end_lineno or 0
        for x in filter(_is_placeholder, reversed(rest)):
            before, after = (
                cut(x.lineno, x.col_offset)[0],
                cut(x.end_lineno or 0, x.end_col_offset)[1],
            )
            left = (before + after.lstrip("; \t")) if (before + after).strip() else ""
            lines[x.lineno - 1 : x.end_lineno] = [left]
            place += bool(before.strip()) and x is rest[0]
        if not lines[place - 1].endswith(("\r", "\n")):
            lines[place - 1] += newline
    deeper = (re.sub("^ +", lambda spaces: indent * (len(spaces[0]) // 4), x) for x in body)
    lines[place:place] = [(indent + x if x else "") + newline for x in deeper]
