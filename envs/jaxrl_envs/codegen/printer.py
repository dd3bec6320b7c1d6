"""From a program to Python as one would write it.

Operations that go entry by entry fuse into one comprehension. A result gets a variable only if
it is needed twice or inside a loop. Nothing from a problem is pasted: it all goes through `ast`.
"""

import ast
import collections
import copy
import inspect
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jaxrl_envs.codegen.draft import LEAVES, Draft
from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.polish import polish
from jaxrl_envs.codegen.values import Type, is_scalar

_LAZY = ("range(", "accumulate(", "dict.fromkeys(")
_KINDS = {Type.STR: "S", Type.LIST: "[I", Type.MASK: "[B"}
_ENTRIES = {"S": ("c", "ch"), "[B": ("flag",), "[S": ("word", "part"), "[[": ("row", "group")}


class Header(NamedTuple):
    name: str
    parameters: Sequence[str]
    docstring: str = ""
    labels: Sequence[str] = ()
    """What to return in place of False and True."""
    reserved: frozenset[str] = frozenset()
    """Names that mean something else where the function will stand."""


class Step(NamedTuple):
    name: str
    python: str
    """As in `Operation`."""
    operands: Sequence[int]
    looped: Sequence[bool]
    text: bool = False
    """Whether each entry of a loop's result is joined into a string."""
    keyed: str = ""
    """A plainer form, if B is computed from each entry of A by a function `KEY`."""


class Program(NamedTuple):
    """Its values have numbers, from the arguments on. A step's is above its operands'."""

    constants: Mapping[int, Any]
    steps: Mapping[int, Step]
    kinds: Mapping[int, str]
    """`S` is a string, and `[` comes before the kind of a list's entries."""
    result: int


class _Stream(NamedTuple):
    """`element for ... in zip(*sources) if ...`. A source is variables and an iterable."""

    element: ast.expr
    sources: dict[str, tuple[ast.expr, ast.expr]]
    conditions: tuple[ast.expr, ...] = ()


def to_python(header: Header, draft: Draft, leaves: Sequence[Any]) -> str:
    """The function that returns the top of `draft`, given the Python value of each leaf."""
    types, steps, wanted = draft.types.tolist(), {}, [int(draft.stack[0])]
    for slot in wanted:
        if slot >= LEAVES and slot not in steps:
            operation = OPERATIONS[draft.operations[slot - LEAVES]]
            operands = draft.operands[slot - LEAVES, : len(operation.operands)].tolist()
            pairs = zip(operation.operands, operands, strict=True)
            looped = [code.islower() and not is_scalar(types[x]) for code, x in pairs]
            steps[slot] = Step(operation.name, operation.python, operands, looped)
            wanted += operands
    kinds = {slot: _KINDS.get(kind, "") for slot, kind in enumerate(types)}
    return write(header, Program(dict(enumerate(leaves)), steps, kinds, wanted[0]))


def write(header: Header, program: Program) -> str:
    writer = _Writer(header, program)
    result = writer.whole(program.result)
    if header.labels:
        result = ast.IfExp(result, *map(ast.Constant, header.labels[::-1]))
    return _define(header, [*writer.statements, ast.Return(result)], writer.taken)


def to_template(program: Program, arity: int) -> str:
    """The Python of an operation that runs `program` on its operands."""
    writer = _Writer(Header("f", "ABC"[:arity]), program)
    lines = ast.Module([*writer.statements, ast.Expr(writer.whole(program.result))], [])
    return ast.unparse(ast.fix_missing_locations(lines))


def concrete(python: str, text: bool) -> str:
    """A template that gives a list, or a string if `text`, where it gave any iterable."""
    *body, last = python.split("\n")
    lazy = last.startswith(_LAZY)
    generated = isinstance(_parse(last), ast.GeneratorExp)
    if text and (generated or lazy or last.startswith("sorted")):
        last = f"''.join({last})"
    elif generated or lazy:
        last = f"[{last[1:-1]}]" if generated else f"list({last})"
    return "\n".join([*body, last])


def _define(header: Header, body: list[ast.stmt], own_names: set[str]) -> str:
    function: Any = ast.parse("def f(): pass").body[0]
    function.name, function.args.args = header.name, list(map(ast.arg, header.parameters))
    text, *more = inspect.cleandoc(header.docstring).split("\n")
    text += "".join(f"\n    {line}".rstrip(" ") for line in more) + "\n    " * bool(more)
    docstring = [ast.Expr(ast.Constant(text))] if text else []
    function.body = [*docstring, *body]
    return polish(function, own_names)


class _Writer:
    def __init__(self, header: Header, program: Program) -> None:
        self.kinds, self.steps = program.kinds, program.steps
        self.last = None if header.labels else program.result
        self.taken = {header.name, *header.parameters, *header.reserved}
        self.statements: list[ast.stmt] = []
        self.variables: dict[str, ast.expr] = {}
        self.terms: dict[int, Any] = {i: _parse(repr(x)) for i, x in program.constants.items()}
        self.terms |= {i: _own(name) for i, name in enumerate(header.parameters)}
        self.lazy: set[int] = set()
        uses = collections.Counter(x for step in self.steps.values() for x in step.operands)
        keyed = {step.operands[0] for step in self.steps.values() if step.keyed}
        for slot in sorted(self.steps):
            self.terms[slot] = self._write(slot)
            if slot in keyed or (uses[slot] > 1 and not isinstance(self.terms[slot], _Stream)):
                self.named(slot)

    def whole(self, slot: int) -> ast.expr:
        """The value itself."""
        term, text = self.terms[slot], self.kinds[slot] == "S"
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
        size = sum(isinstance(x, ast.expr) for x in ast.walk(self.whole(slot)))
        if slot in self.steps and size > 3:
            name = self._fresh(self.steps[slot].name)
            self.statements.append(ast.Assign([name], self.whole(slot), lineno=0))
            self.terms[slot] = name
            self.lazy.discard(slot)
        return self.whole(slot)

    def _write(self, slot: int) -> Any:
        step = self.steps[slot]
        if step.keyed and (keyed := self._keyed(step)):
            return keyed
        filters, python = step.python.startswith("if "), step.python.removeprefix("if ")
        python = concrete(python, step.text) if any(step.looped) else python
        leaves_early = "return " in python and slot != self.last
        if leaves_early or (any(step.looped) and "\n" in python):
            python, helper = f"HELPER({', '.join('ABC'[: len(step.operands)])})", python
            parts, stream = self._operands(step, python)
            parts["HELPER"] = self._helper(step, helper)
        else:
            parts, stream = self._operands(step, python)
        *body, last = (template := ast.parse(python)).body
        result: Any = last.value  # pyright: ignore[reportAttributeAccessIssue]
        if isinstance(result, ast.GeneratorExp) and len(result.generators) == 1:
            return self._adopt(result, parts)
        parts |= {name: self._fresh(name) for name in _locals(template)}
        self.statements += [_fill(statement, parts) for statement in body]
        result = _fill(result, parts)
        if stream is not None and filters:
            return _Stream(parts["A"], stream.sources, (*stream.conditions, result))
        if stream is not None:
            return stream._replace(element=result)
        sorts_text = python.startswith("sorted") and self.kinds[slot] == "S"
        if python.startswith(_LAZY) or sorts_text or isinstance(result, ast.GeneratorExp):
            self.lazy.add(slot)
        return result

    def _operands(self, step: Step, python: str) -> tuple[dict[str, Any], _Stream | None]:
        """What stands for each letter in `python`, and the loop around it if there is one."""
        letters = dict(zip("ABC", step.operands, strict=False))
        looped = list(itertools.compress(letters, step.looped))
        names = collections.Counter(_names(ast.parse(python)))
        inner, parts = bool(looped) or " for " in python or "\n" in python, {}
        for letter, operand in letters.items():
            if names[letter] and letter not in looped:
                repeated = names[letter] > 1 or (inner and f"in {letter}." not in python)
                parts[letter] = self.named(operand) if repeated else self.whole(operand)
            if looped and names[f"each_{letter}"] and letter not in looped:
                self.named(operand)
            parts[f"each_{letter}"] = self.iterable(operand)
        if not looped:
            return parts, None
        elements, stream = self._zip([letters[letter] for letter in looped])
        for letter, element in zip(looped, elements, strict=True):
            parts[letter] = parts[f"each_{letter}"] = element
        return parts, stream

    def _helper(self, step: Step, python: str) -> ast.Name:
        """Defines an operation as a function, for a loop to call or because it returns early."""
        template, name, parts = ast.parse(python), self._fresh(step.name), {}
        for letter, operand, looped in zip("ABC", step.operands, step.looped, strict=False):
            kind = self.kinds[operand][1:] if looped else self.kinds[operand]
            wish = {"S": "string", "[": "items"}.get(kind[:1], "value")
            parts[letter] = parts[f"each_{letter}"] = self._fresh(wish)
        function: Any = ast.parse(f"def {name.id}(): pass").body[0]
        function.args.args = [ast.arg(parts[x].id) for x in "ABC" if x in parts]
        parts |= {local: self._fresh(local) for local in _locals(template)}
        *body, last = _fill(template, parts).body
        function.body = [*body, ast.Return(last.value)]
        self.statements.append(function)
        return name

    def _keyed(self, step: Step) -> ast.expr | None:
        items, keys = self.iterable(step.operands[0]), self.terms[step.operands[1]]
        if not isinstance(keys, _Stream) or keys.conditions:
            return None
        (variable, source), *others = keys.sources.values()
        if others or not isinstance(variable, ast.Name) or ast.dump(source) != ast.dump(items):
            return None
        key: Any = _parse(f"lambda {variable.id}: 0")
        key.body = keys.element
        return _fill(_parse(step.keyed), {"each_A": items, "KEY": key})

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
        parts |= {name: self._fresh(name) for name in _locals(generator) if name not in old}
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
            wishes = "ijk" if counting else _ENTRIES.get(self.kinds[slot][:2], "xyz")
            self.variables[key] = self._fresh(*wishes)
        return _Stream(self.variables[key], {key: (self.variables[key], source)})

    def _fresh(self, *wishes: str) -> ast.Name:
        numbered = (f"{wishes[0]}{n}" for n in itertools.count(2))
        name = next(x for x in itertools.chain(wishes, numbered) if x not in self.taken)
        self.taken |= {name} - {"_"}
        return _own(name)


def _own(name: str) -> ast.Name:
    """A variable of the function, as opposed to a built-in or an import of the same name."""
    return ast.Name(name, ast.Store())


def _names(tree: ast.AST) -> list[str]:
    return [x.id for x in ast.walk(tree) if isinstance(x, ast.Name)]


def _locals(template: ast.AST) -> list[str]:
    """The names that it binds."""
    found = {}
    for node in ast.walk(template):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name):
                found[name] = None
    return list(found)


def _parse(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body


def _fill(template: Any, parts: dict[str, Any]) -> Any:
    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return parts.get(node.id, node)

        def visit_arg(self, node: ast.arg) -> ast.AST:
            return ast.arg(parts[node.arg].id)

        def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
            node.name = parts[node.name].id
            return self.generic_visit(node)

    return Filler().visit(copy.deepcopy(template))
