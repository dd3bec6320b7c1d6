"""Our own templates as functions that give up early on what would take long."""

import ast
import bisect
import collections
import functools
import itertools
import math
import re
import statistics
import textwrap
import types
from collections.abc import Callable, Iterator
from typing import Any

LONGEST = 400
"""Of a range, of a list of combinations, and of a `while` loop."""

_BITS, _OUTER = 512, 40
"""Of a power, and the passes of the outer loop of two."""


class TooLargeError(Exception):
    """Python would go on, so the result is unknown."""


def _at_most(size: float, most: int = LONGEST) -> bool:
    if size > most:
        raise TooLargeError
    return True


def _range(*bounds: int) -> range:
    _at_most(len((numbers := range(*bounds))[: LONGEST + 1]))
    return numbers


def _combinations(items: Any, size: int) -> Iterator[tuple[Any, ...]]:
    _at_most(math.comb(len(items := list(items)), size))
    return itertools.combinations(items, size)


def _power(a: Any, b: Any) -> Any:
    _at_most(b * math.log2(abs(a) or 1), _BITS)
    return a**b


def _shift(a: int, b: int) -> int:
    return _at_most(b, _BITS) and a << b


def _repeat(a: Any, b: Any) -> Any:
    return _at_most(len(a) * b if type(a) in (str, list) else 0) and a * b


def _limited(function: Callable[..., int]) -> Callable[..., int]:
    return lambda *numbers: _at_most(numbers[-1], 100) and function(*numbers)


_MATH = vars(math) | {x: _limited(getattr(math, x)) for x in ("comb", "factorial", "perm")}
_GLOBALS = {
    **{"math": types.SimpleNamespace(**_MATH), "re": re, "statistics": statistics},
    **{"bisect": bisect, "Counter": collections.Counter, "range": _range, "_at_most": _at_most},
    **{name: getattr(itertools, name) for name in ("accumulate", "groupby", "pairwise")},
    **{"combinations": _combinations, "_power": _power, "_shift": _shift, "_repeat": _repeat},
}


def _checked(python: str, value: ast.expr) -> ast.expr:
    return ast.parse(python.format(f"({ast.unparse(value)})"), mode="eval").body


class _Limits(ast.NodeTransformer):
    def __init__(self, repeats: bool) -> None:
        self.calls = {ast.Pow: "_power", ast.LShift: "_shift"}
        self.calls |= {ast.Mult: "_repeat"} if repeats else {}

    def visit_BinOp(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        if type(node.op) not in self.calls or isinstance(node.right, ast.Constant):
            return node
        name = ast.Name(self.calls[type(node.op)], ast.Load())
        return ast.Call(name, [node.left, node.right], [])

    def visit_Call(self, node: Any) -> ast.AST:
        """The last argument of these is a number of digits."""
        self.generic_visit(node)
        if (ast.unparse(node.func).split(".")[-1], len(node.args)) in (("zfill", 1), ("round", 2)):
            node.args[-1] = _checked("_at_most(abs({0})) and {0}", node.args[-1])
        return node

    def visit_ListComp(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        if len(loops := node.generators) > 1:
            loops[0].iter = _checked(f"_at_most(len({{0}}), {_OUTER}) and {{0}}", loops[0].iter)
        return node

    def visit_For(self, node: Any) -> ast.AST:
        nested = any(
            isinstance(x, ast.For | ast.GeneratorExp) for part in node.body for x in ast.walk(part)
        )
        self.generic_visit(node)
        if nested and isinstance(node.iter, ast.Name):
            node.iter = _checked(f"_at_most(len({{0}}), {_OUTER}) and {{0}}", node.iter)
        return node

    def visit_AugAssign(self, node: Any) -> Any:
        grows = isinstance(node.op, ast.BitOr)
        check = ast.parse(f"_at_most(len({ast.unparse(node.target)}))").body * grows
        return [self.generic_visit(node), *check]

    def visit_While(self, node: Any) -> Any:
        node.body.insert(0, ast.parse("_at_most(_passes := _passes + 1)").body[0])
        return [ast.parse("_passes = 0").body[0], self.generic_visit(node)]


@functools.lru_cache(maxsize=2**13)
def function(python: str, looped: tuple[bool, ...], repeats: bool) -> Callable[..., Any]:
    """Of A, B and C, and entry by entry over those that are `looped`.

    `repeats` says that a `*` in `python` may copy a sequence.
    """
    *body, last = python.replace("each_", "").split("\n")
    names = ", ".join("ABC"[: len(looped)])
    lines = [f"def one({names}):", textwrap.indent("\n".join([*body, f"return {last}"]), " ")]
    if over := [name for name, each in zip("ABC", looped, strict=False) if each]:
        source = over[0] if len(over) == 1 else f"zip({', '.join(over)})"
        entry = f"one({names})" if body else f"({last})"
        lines.append(f"def each({names}): return [{entry} for {', '.join(over)} in {source}]")
    tree = _Limits(repeats).visit(ast.parse("\n".join(lines)))
    exec(ast.unparse(tree), scope := dict(_GLOBALS))
    return scope["each" if over else "one"]
