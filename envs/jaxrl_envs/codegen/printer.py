"""From a draft to Python as one would write it.

Operations that go entry by entry fuse into one comprehension. A result gets a variable only if
it is needed twice or inside a loop. Nothing from a problem is pasted: it all goes through `ast`.
"""

import ast
import collections
import copy
import inspect
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from jaxrl_envs.codegen.draft import LEAVES, Draft
from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.polish import polish
from jaxrl_envs.codegen.values import Type, is_scalar

_LAZY = ("range(", "accumulate(", "dict.fromkeys(")
_ENTRIES = {Type.STR: ("c", "ch"), Type.LIST: ("x", "y", "z"), Type.MASK: ("flag",)}


class Header(NamedTuple):
    name: str
    parameters: Sequence[str]
    docstring: str = ""
    labels: Sequence[str] = ()
    """What to return in place of False and True."""


class _Stream(NamedTuple):
    """`element for ... in zip(*sources) if ...`. A source is variables and an iterable."""

    element: ast.expr
    sources: dict[str, tuple[ast.expr, ast.expr]]
    conditions: tuple[ast.expr, ...] = ()


def to_python(header: Header, draft: Draft, leaves: Sequence[Any]) -> str:
    """The function that returns the top of `draft`, given the Python value of each leaf."""
    writer = _Writer(header, draft, leaves)
    result = writer.whole(int(draft.stack[0]))
    if header.labels:
        result = ast.IfExp(result, *map(ast.Constant, header.labels[::-1]))
    return _define(header, [*writer.statements, ast.Return(result)], writer.taken)


def constant_to_python(header: Header, result: Any) -> str:
    """The function that always returns `result`."""
    return _define(header, [ast.Return(_parse(repr(result)))], set())


def _define(header: Header, body: list[ast.stmt], own_names: set[str]) -> str:
    function: Any = ast.parse("def f(): pass").body[0]
    function.name, function.args.args = header.name, list(map(ast.arg, header.parameters))
    text, *more = inspect.cleandoc(header.docstring).split("\n")
    text += "".join(f"\n    {line}".rstrip(" ") for line in more) + "\n    " * bool(more)
    docstring = [ast.Expr(ast.Constant(text))] if text else []
    function.body = [*docstring, *body]
    return polish(function, own_names)


class _Writer:
    def __init__(self, header: Header, draft: Draft, leaves: Sequence[Any]) -> None:
        self.types = [Type(kind) for kind in draft.types.tolist()]
        self.taken = {header.name, *header.parameters}
        self.statements: list[ast.stmt] = []
        self.variables: dict[str, ast.expr] = {}
        self.terms: dict[int, Any] = {i: _parse(repr(x)) for i, x in enumerate(leaves)}
        self.terms |= {i: _own(name) for i, name in enumerate(header.parameters)}
        self.lazy: set[int] = set()
        self.steps, wanted = {}, [int(draft.stack[0])]
        for slot in wanted:
            if slot >= LEAVES and slot not in self.steps:
                operation = OPERATIONS[draft.operations[slot - LEAVES]]
                operands = draft.operands[slot - LEAVES, : len(operation.operands)].tolist()
                self.steps[slot] = operation, operands
                wanted += operands
        self.uses = collections.Counter(wanted)
        for slot in sorted(self.steps):
            self.terms[slot] = self._write(slot)
            if self.uses[slot] > 1 and not isinstance(self.terms[slot], _Stream):
                self.named(slot)

    def whole(self, slot: int) -> ast.expr:
        """The value itself."""
        term, text = self.terms[slot], self.types[slot] == Type.STR
        if not isinstance(term, _Stream) and slot not in self.lazy:
            return term
        iterable = self.iterable(slot)
        if isinstance(iterable, ast.GeneratorExp) and not text:
            return ast.ListComp(iterable.elt, iterable.generators)
        return _fill(_parse("''.join(A)" if text else "list(A)"), {"A": iterable})

    def iterable(self, slot: int) -> ast.expr:
        if not isinstance(term := self.terms[slot], _Stream):
            return term
        targets, sources = map(list, zip(*term.sources.values(), strict=True))
        target, source = targets[0], sources[0]
        if len(sources) > 1:
            target, source = ast.Tuple(targets), ast.Call(_parse("zip"), sources, [])
        loop = ast.comprehension(target, source, list(term.conditions), 0)
        return ast.GeneratorExp(term.element, [loop])

    def named(self, slot: int) -> ast.expr:
        """The value, as something cheap to repeat."""
        if slot >= LEAVES and sum(isinstance(x, ast.expr) for x in ast.walk(self.whole(slot))) > 3:
            name = self._fresh(self.steps[slot][0].name)
            self.statements.append(ast.Assign([name], self.whole(slot), lineno=0))
            self.terms[slot] = name
            self.lazy.discard(slot)
        return self.whole(slot)

    def _write(self, slot: int) -> Any:
        operation, operands = self.steps[slot]
        python, letters = operation.python, dict(zip("ABC", operands, strict=False))
        looped = [
            letter
            for letter, code in zip(letters, operation.operands, strict=True)
            if code.islower() and not is_scalar(self.types[letters[letter]])
        ]
        *body, last = ast.parse(python.removeprefix("if ")).body
        template = ast.Module([*body, last], [])
        names = collections.Counter(x.id for x in ast.walk(template) if isinstance(x, ast.Name))
        inner = bool(looped) or " for " in python or bool(body)
        parts = {}
        for letter, operand in letters.items():
            if names[letter] and letter not in looped:
                repeated = names[letter] > 1 or (inner and f"in {letter}." not in python)
                parts[letter] = self.named(operand) if repeated else self.whole(operand)
            parts[f"each_{letter}"] = self.iterable(operand)
        stream = None
        if looped:
            elements, stream = self._zip([letters[letter] for letter in looped])
            parts |= zip(looped, elements, strict=True)
        result: Any = last.value  # pyright: ignore[reportAttributeAccessIssue]
        if isinstance(result, ast.GeneratorExp):
            return self._adopt(result, parts)
        for node in ast.walk(template):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                parts.setdefault(node.id, None)
        parts = {name: x or self._fresh(name) for name, x in parts.items()}
        self.statements += [_fill(statement, parts) for statement in body]
        result = _fill(result, parts)
        if stream is not None and python.startswith("if "):
            return _Stream(parts["A"], stream.sources, (*stream.conditions, result))
        if stream is not None:
            return stream._replace(element=result)
        if python.startswith(_LAZY) or (python[:6] == "sorted" and self.types[slot] == Type.STR):
            self.lazy.add(slot)
        return result

    def _adopt(self, generator: ast.GeneratorExp, parts: dict[str, Any]) -> _Stream:
        """A template's own generator, with the variables that its iterable has elsewhere."""
        (loop,) = generator.generators
        source = _fill(loop.iter, parts)
        old = _names(loop.target)
        key = ast.dump(source) + (ast.dump(loop.target) if len(old) > 1 else "")
        if key not in self.variables:
            self.variables[key] = _fill(loop.target, {name: self._fresh(name) for name in old})
        target = self.variables[key]
        parts |= zip(old, map(_own, _names(target)), strict=True)
        conditions = tuple(_fill(test, parts) for test in loop.ifs)
        return _Stream(_fill(generator.elt, parts), {key: (target, source)}, conditions)

    def _zip(self, slots: list[int]) -> tuple[list[ast.expr], _Stream]:
        """An entry of each, and the loop over them all. Filtered loops merge only if alike."""
        streams = [self._stream(slot) for slot in slots]
        if len({(*x.sources, *map(ast.dump, x.conditions)) for x in streams}) > 1:
            streams = [
                self._stream(slot, afresh=bool(stream.conditions))
                for slot, stream in zip(slots, streams, strict=True)
            ]
        sources = {key: x for stream in streams for key, x in stream.sources.items()}
        return [stream.element for stream in streams], streams[0]._replace(sources=sources)

    def _stream(self, slot: int, afresh: bool = False) -> _Stream:
        if isinstance(self.terms[slot], _Stream) and not afresh:
            return self.terms[slot]
        source = self.iterable(slot)
        if (key := ast.dump(source)) not in self.variables:
            counting = ast.unparse(source).startswith("range(")
            self.variables[key] = self._fresh(*("ijk" if counting else _ENTRIES[self.types[slot]]))
        return _Stream(self.variables[key], {key: (self.variables[key], source)})

    def _fresh(self, *wishes: str) -> ast.Name:
        numbered = (f"{wishes[0]}{n}" for n in itertools.count(2))
        name = next(x for x in itertools.chain(wishes, numbered) if x not in self.taken)
        self.taken |= {name} - {"_"}
        return _own(name)


def _own(name: str) -> ast.Name:
    """A variable of the function, as opposed to a built-in or an import of the same name."""
    return ast.Name(name, ast.Store())


def _names(target: ast.expr) -> list[str]:
    return [x.id for x in ast.walk(target) if isinstance(x, ast.Name)]


def _parse(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body


def _fill(template: Any, parts: dict[str, Any]) -> Any:
    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return parts.get(node.id, node)

    return Filler().visit(copy.deepcopy(template))
