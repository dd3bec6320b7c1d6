"""The last touches on a printed function: idioms, imports and needless brackets."""

import ast
import itertools
from typing import Any

_FROM_ITERTOOLS = ("accumulate", "combinations", "groupby", "pairwise")
_OPPOSITES = {ast.Eq: ast.NotEq, ast.Lt: ast.GtE, ast.Gt: ast.LtE, ast.In: ast.NotIn}
_OPPOSITES |= {b: a for a, b in _OPPOSITES.items()}


def polish(function: ast.FunctionDef, own_names: set[str]) -> str:
    """Its source. In `function`, names from outside are those that have the context `Load`."""
    function = _Idioms().visit(_as_tree(function))
    outside: list[Any] = [x for x in ast.walk(function) if _is_global(x)]
    imports, renamed = [], {}
    for name in sorted({node.id for node in outside}):
        options = (name + "_" * n for n in itertools.count())
        renamed[name] = next(option for option in options if option not in own_names)
        alias = f" as {renamed[name]}" if name in own_names else ""
        if name == "math":
            imports.append(f"import math{alias}")
        elif name in _FROM_ITERTOOLS or alias:
            home = "itertools" if name in _FROM_ITERTOOLS else "builtins"
            imports.append(f"from {home} import {name}{alias}")
    for node, name in [(node, node.id) for node in outside]:
        node.id = renamed[name]
    imports.sort(key=lambda line: line.startswith("from"))
    source = _unbracket(ast.unparse(ast.fix_missing_locations(function)))
    return "\n".join([*imports, "", ""] * bool(imports) + [source, ""])


def _as_tree(node: Any) -> Any:
    """A copy in which no node appears twice."""
    if isinstance(node, list):
        return list(map(_as_tree, node))
    if not isinstance(node, ast.AST):
        return node
    return type(node)(**{name: _as_tree(x) for name, x in vars(node).items()})


def _number(node: Any) -> int | None:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        inner = _number(node.operand)
        return None if inner is None else -inner
    return node.value if isinstance(node, ast.Constant) and type(node.value) is int else None


def _offset(node: Any) -> int | None:
    """The constant that `node` adds to something."""
    adds = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)
    if not adds or (number := _number(node.right)) is None:
        return None
    return number if isinstance(node.op, ast.Add) else -number


def _literal(number: int) -> ast.expr:
    return ast.parse(str(number), mode="eval").body


def _is_global(node: Any, *names: str) -> Any:
    loaded = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    return loaded and (not names or node.id in names)


def _argument_of(node: Any, name: str) -> Any:
    """The only argument, if `node` calls the built-in `name`."""
    calls = isinstance(node, ast.Call) and _is_global(node.func, name) and len(node.args) == 1
    return node.args[0] if calls else None


def _consumed(node: Any, reader: str) -> ast.expr:
    """The plainest form of an argument whose order does not matter to the built-in `reader`."""
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "dict.fromkeys":
        return ast.Call(ast.Name("set", ast.Load()), node.args, [])
    if not isinstance(node, ast.ListComp):
        return node
    if reader != "len":
        return ast.GeneratorExp(node.elt, node.generators)
    (loop,) = node.generators
    words = ast.unparse(loop.iter).endswith(".split()") and not loop.ifs
    return loop.iter if words else node


class _Idioms(ast.NodeTransformer):
    def visit_UnaryOp(self, node: Any) -> ast.AST:
        inner = self.generic_visit(node).operand  # pyright: ignore[reportAttributeAccessIssue]
        if isinstance(node.op, ast.Not) and isinstance(inner, ast.Compare):
            return ast.Compare(inner.left, [_OPPOSITES[type(inner.ops[0])]()], inner.comparators)
        if isinstance(node.op, ast.USub) and isinstance(getattr(inner, "op", None), ast.Sub):
            return ast.BinOp(inner.right, inner.op, inner.left)
        return node if (number := _number(node)) is None else _literal(number)

    def visit_BinOp(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        left, right, kind = _number(node.left), _number(node.right), type(node.op)
        if kind is ast.Add and left is not None and right is not None:
            return _literal(left + right)
        if (last := _offset(node)) is not None and (first := _offset(node.left)) is not None:
            total = ast.BinOp(node.left.left, ast.Add(), _literal(first + last))
            return self.visit(total) if first + last else node.left.left
        if kind in (ast.Add, ast.Sub) and right is not None and right < 0:
            return ast.BinOp(
                node.left, (ast.Sub if kind is ast.Add else ast.Add)(), _literal(-right)
            )
        return node

    def visit_IfExp(self, node: Any) -> ast.AST:
        if isinstance(node.test, ast.UnaryOp) and isinstance(node.test.op, ast.Not):
            node = ast.IfExp(node.test.operand, node.orelse, node.body)
        return self.generic_visit(node)

    def visit_Call(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        if _is_global(node.func, "len", "max", "min", "sorted", "sum") and len(node.args) == 1:
            node.args = [_consumed(node.args[0], node.func.id)]
        if _is_global(node.func, "min", "max") and len(node.args) > 1:  # max(max(a, b), c)
            nested = [
                x.args if isinstance(x, ast.Call) and _is_global(x.func, node.func.id) else []
                for x in node.args
            ]
            pairs = zip(node.args, nested, strict=True)
            node.args = [y for x, inner in pairs for y in (inner if len(inner) > 1 else [x])]
        return node

    def visit_Subscript(self, node: Any) -> ast.AST:
        """`[int(d) for d in str(n)][0]` is `int(str(n)[0])`."""
        self.generic_visit(node)
        if isinstance(node.value, ast.ListComp) and not isinstance(node.slice, ast.Slice):
            (loop,), element = node.value.generators, node.value.elt
            digit = isinstance(_argument_of(element, "int"), ast.Name)
            if digit and _argument_of(loop.iter, "str") and not loop.ifs:
                element.args = [ast.Subscript(loop.iter, node.slice)]  # pyright: ignore
                return element
        return node

    def visit_comprehension(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        if len(node.ifs) > 1:
            node.ifs[:] = [ast.BoolOp(ast.And(), node.ifs[:])]
        zipped = isinstance(node.iter, ast.Call) and _is_global(node.iter.func, "zip")
        if zipped and len(node.iter.args) == 2:
            for order in (1, -1):
                indices, items = node.iter.args[::order]
                counted = _argument_of(_argument_of(indices, "range"), "len")
                if counted is not None and ast.dump(counted) == ast.dump(items):
                    source = ast.Call(ast.Name("enumerate", ast.Load()), [items], [])
                    return ast.comprehension(
                        ast.Tuple(node.target.elts[::order]), source, node.ifs, 0
                    )
        return node


def _unbracket(source: str) -> str:
    """`ast.unparse` writes `sum((x for x in xs))` and `a, b = (b, a)`."""
    lines, places = [bytearray(line) for line in source.encode().split(b"\n")], []
    for node in ast.walk(ast.parse(source)):
        lone = isinstance(node, ast.Call) and len(node.args) == 1 and not node.keywords
        inner: Any = node.args[0] if lone else node.value if isinstance(node, ast.Assign) else None  # pyright: ignore
        if isinstance(inner, ast.GeneratorExp if lone else ast.Tuple):
            places += [(inner.lineno, inner.col_offset), (inner.lineno, inner.end_col_offset - 1)]  # pyright: ignore
    for line, column in sorted(places, reverse=True):
        del lines[line - 1][column]
    return b"\n".join(lines).decode()
