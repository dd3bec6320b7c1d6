"""The last touches on a printed function: idioms, imports and needless brackets."""

import ast
import itertools
from typing import Any

_MODULES = ("bisect", "math", "re", "statistics")
_HOMES = dict.fromkeys(("accumulate", "combinations", "groupby", "pairwise"), "itertools")
_HOMES |= {"Counter": "collections"}
_OPPOSITES = {ast.Eq: ast.NotEq, ast.Lt: ast.GtE, ast.Gt: ast.LtE, ast.In: ast.NotIn}
_OPPOSITES |= {ast.Is: ast.IsNot}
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
        if name in _MODULES:
            imports.append(f"import {name}{alias}")
        elif name in _HOMES or alias:
            imports.append(f"from {_HOMES.get(name, 'builtins')} import {name}{alias}")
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
    if reader != "len" and (copied := _argument_of(node, "list")):
        return copied
    if not isinstance(node, ast.ListComp):
        return node
    if reader != "len":
        return ast.GeneratorExp(node.elt, node.generators)
    loop, *inner = node.generators
    words = ast.unparse(loop.iter).endswith(".split()") and not (loop.ifs or inner)
    return loop.iter if words else node


def _only_loop(node: Any) -> Any:
    """The `for` of a generator that has one."""
    single = isinstance(node, ast.GeneratorExp) and len(node.generators) == 1
    return node.generators[0] if single else None


def _alike(a: ast.AST, b: ast.AST) -> bool:
    return ast.dump(a) == ast.dump(b)


def _uses(body: list[ast.stmt], name: str) -> int:
    return sum(getattr(x, "id", None) == name for x in ast.walk(ast.Module(body, [])))


def _replaced(body: list[ast.stmt], values: dict[str, Any]) -> list[ast.stmt]:
    class Replacer(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return _as_tree(values.get(node.id, node))

    return list(map(Replacer().visit, body))


def _as_dict(pairs: Any) -> ast.DictComp | None:
    """A comprehension in place of `dict(pairs)`."""
    match pairs:
        case ast.GeneratorExp(ast.List([key, value]), loops):
            return ast.DictComp(key, value, loops)
        case ast.Call(ast.Name("zip"), [keys, ast.GeneratorExp(value, [loop])]):
            if (twin := _only_loop(keys)) and _alike(twin, loop):
                return ast.DictComp(keys.elt, value, [loop])  # pyright: ignore
            if _alike(keys, loop.iter) and not loop.ifs:
                return ast.DictComp(_as_tree(loop.target), value, [loop])
    return None


class _Idioms(ast.NodeTransformer):
    def visit_UnaryOp(self, node: Any) -> ast.AST:
        inner: Any = self.generic_visit(node).operand  # pyright: ignore[reportAttributeAccessIssue]
        if isinstance(node.op, ast.Not) and len(getattr(inner, "ops", ())) == 1:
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

    def visit_GeneratorExp(self, node: Any) -> ast.AST:
        """A loop over a dict takes only what it uses, and one that changes nothing goes."""
        (loop, *inner), listed = self.generic_visit(node).generators, type(node) is ast.ListComp  # pyright: ignore
        match loop:
            case ast.comprehension(
                ast.Tuple([key, value]), ast.Call(ast.Attribute(table, "items"))
            ):
                if _uses([node], ast.unparse(value)) == 1:
                    loop.target, loop.iter = key, table
                elif _uses([node], ast.unparse(key)) == 1:
                    loop.target, loop.iter = value, ast.Call(ast.Attribute(table, "values"), [], [])
        if inner or loop.ifs or not _alike(node.elt, loop.target):
            return node
        return ast.Call(ast.Name("list", ast.Load()), [loop.iter], []) if listed else loop.iter

    visit_ListComp = visit_GeneratorExp

    def visit_Call(self, node: Any) -> ast.AST:
        if table := _as_dict(_argument_of(node, "dict")):
            return self.generic_visit(table)
        self.generic_visit(node)
        if _is_global(node.func, "len", "max", "min", "sorted", "sum") and len(node.args) == 1:
            node.args = [_consumed(node.args[0], node.func.id)]
        if isinstance(listed := _argument_of(node, "tuple"), ast.List):
            return ast.Tuple(listed.elts)
        if isinstance(listed, ast.ListComp):
            node.args = [ast.GeneratorExp(listed.elt, listed.generators)]
        if copied := _argument_of(listed, "list"):
            node.args = [copied]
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
            (loop, *_), element = node.value.generators, node.value.elt
            digit = isinstance(_argument_of(element, "int"), ast.Name)
            if digit and _argument_of(loop.iter, "str") and not loop.ifs:
                element.args = [ast.Subscript(loop.iter, node.slice)]  # pyright: ignore
                return element
        return node

    def visit_Lambda(self, node: Any) -> ast.AST:
        """`lambda x: len(x)` is `len`."""
        call = self.generic_visit(node).body  # pyright: ignore[reportAttributeAccessIssue]
        plain = isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.keywords
        passes = plain and list(map(ast.unparse, call.args)) == [node.args.args[0].arg]
        return call.func if passes else node

    def visit_For(self, node: Any) -> ast.AST:
        """A loop over a generator becomes one over its source."""
        self.generic_visit(node)
        match node:
            case ast.For(ast.Tuple([ast.Name(a), ast.Name(b)]), ast.Call(_, [items, tests])) if (
                (loop := _only_loop(tests)) and not loop.ifs and _alike(loop.iter, items)
            ):
                values = {a: loop.target, b: tests.elt}  # pyright: ignore
            case ast.For(ast.Name(a), items) if (loop := _only_loop(items)) and (
                isinstance(items.elt, ast.Name) or _uses(node.body, a) == 1  # pyright: ignore
            ):
                values = {a: items.elt}  # pyright: ignore
            case _:
                return node
        body = _replaced(node.body, values)
        for test in loop.ifs:
            body: Any = [ast.If(test, body, [])]
        return ast.For(loop.target, loop.iter, body, [])

    def visit_comprehension(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        loop = _only_loop(tests := _argument_of(node.iter, "enumerate"))
        if (
            loop
            and not loop.ifs
            and list(map(ast.dump, node.ifs)) == [ast.dump(node.target.elts[1])]
        ):
            node.target.elts[1], node.iter.args, node.ifs = loop.target, [loop.iter], [tests.elt]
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
        bare = isinstance(node, ast.Assign | ast.Return)
        inner: Any = node.args[0] if lone else node.value if bare else None  # pyright: ignore
        several = isinstance(inner, ast.Tuple) and len(inner.elts) > 1
        if isinstance(inner, ast.GeneratorExp) if lone else several:
            places += [(inner.lineno, inner.col_offset), (inner.lineno, inner.end_col_offset - 1)]  # pyright: ignore
    for line, column in sorted(places, reverse=True):
        del lines[line - 1][column]
    return b"\n".join(lines).decode()
