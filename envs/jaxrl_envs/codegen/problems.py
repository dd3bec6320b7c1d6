"""Problem files: reading them, and saying why a problem cannot be used."""

import ast
import difflib
import json
import keyword
import logging
import operator
import os
import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from jaxrl_envs.codegen import limits
from jaxrl_envs.codegen.board import ARGUMENTS
from jaxrl_envs.codegen.examples import Case, Signature, doctest_cases
from jaxrl_envs.codegen.stubs import StubFile
from jaxrl_envs.support import json_errors
from jaxrl_envs.support.errors import UsageError
from jaxrl_envs.support.files import read_at_most

_log = logging.getLogger("jaxrl.codegen")

MAX_BYTES, MAX_TEXT = 10_000_000, 10_000

Source = str | os.PathLike[str] | list[dict[str, Any]]
"""A JSON file, the list that one holds, or a Python file of stubs."""

_KEYS = {"function_name", "docstring", "parameters", "starter_code", "test_cases", "hidden_cases"}
_NAMES = {int: "abcdef", bool: "pqrsuv", float: "xyzuvw", str: ("text", "other")}
_NAMES |= {list: ("numbers", "others"), dict: ("table", "other"), object: ("items", "others")}


class Problem(NamedTuple):
    name: str
    docstring: str
    parameters: list[str]
    cases: list[Case]
    hidden: list[Case]
    """For scoring alone."""
    notes: list[str]
    """What its author should know about how it was read."""
    reserved: frozenset[str] = frozenset()
    """The names that its file defines."""


class Refusal(NamedTuple):
    name: str
    reason: str


def read_problems(source: Source) -> list[Problem | Refusal]:
    """Raises only if the `source` as a whole is unusable."""
    if is_python(source):
        return from_stubs(read_stubs(source))
    entries = _read(source) if isinstance(source, str | os.PathLike) else source
    if not isinstance(entries, list | dict) or not entries:
        raise UsageError(f"{_label(source)} must hold a list of one or more problems")
    return _parse([entries] if isinstance(entries, dict) else entries)


def is_python(source: Source) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in (".py", ".pyi")


def read_stubs(path: str | os.PathLike[str]) -> StubFile:
    return StubFile(_content(path), str(path))


def from_stubs(file: StubFile) -> list[Problem | Refusal]:
    """One for each of its stubs, in order."""
    problems = []
    for stub in file.stubs:
        try:
            signature, docstring = Signature.of(stub), ast.get_docstring(stub) or ""
            cases, notes = doctest_cases(docstring, signature)
            cases, more = file.cases(signature, cases)
            if not cases:
                raise UsageError("; ".join(["it has no >>> example or assert", *notes, *more]))
            limits.check(cases)
            named = stub.name, docstring, signature.parameters
            problems.append(Problem(*named, cases, [], notes + more, file.names))
        except UsageError as error:
            problems.append(Refusal(stub.name, str(error)))
    return problems


def usable_problems(source: Source) -> list[Problem]:
    """The problems that the environment can hold. Warns of the others, and of all notes."""
    kept = []
    for problem in read_problems(source):
        if isinstance(problem, Problem) and (reason := limits.beyond_environment(problem.cases)):
            problem = Refusal(problem.name, reason)
        report(problem)
        kept += [problem] if isinstance(problem, Problem) else []
    if not kept:
        raise UsageError(f"{_label(source)} has no problem that the language can hold")
    return kept


def report(problem: Problem | Refusal) -> None:
    for note in problem.notes if isinstance(problem, Problem) else [f"left out: {problem.reason}"]:
        _log.warning("%r: %s", problem.name, note)


def _label(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "problems"


def _content(path: str | os.PathLike[str]) -> bytes:
    return read_at_most(Path(path).expanduser(), MAX_BYTES, f"{MAX_BYTES // 10**6} MB")


def _read(path: str | os.PathLike[str]) -> Any:
    content = _content(path)
    try:
        return json.loads(content, object_pairs_hook=_with_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"{path}, {place}: {json_errors.cause(error)}") from None
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: {error}") from None


def _parse(entries: list[Any]) -> list[Problem | Refusal]:
    problems = []
    for number, entry in enumerate(entries, 1):
        name = None
        try:
            if not isinstance(entry, dict):
                raise UsageError("it must be an object with function_name and test_cases")
            fields = _without_repeats(list(entry.items()))
            name = fields.get("function_name")
            problems.append(_problem({k: x for k, x in fields.items() if x not in (None, "")}))
        except UsageError as error:
            label = name if name and isinstance(name, str) else f"problem {number}"
            problems.append(Refusal(label, str(error)))
    return problems


def _with_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key is kept, with a space added, so that only its own problem is refused."""
    fields = {}
    for key, value in pairs:
        fields[f"{key} " if key in fields else key] = value
    return fields


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    fields = {}
    for key, value in pairs:
        if (key := str(key).strip().lower()) in fields:
            raise UsageError(f"the key {key!r} is repeated")
        fields[key] = value
    return fields


def _problem(fields: dict[str, Any]) -> Problem:
    for key in ("docstring", "starter_code"):
        if not isinstance(text := fields.get(key, ""), str) or len(text) > MAX_TEXT:
            raise UsageError(f"{key} must be a string of at most {MAX_TEXT:,} characters")
    starter, notes = _starter(fields.get("starter_code", ""), fields.get("function_name"))
    for key in sorted(fields.keys() - _KEYS):
        for meant in difflib.get_close_matches(key, _KEYS, 1, 0.8):
            notes.append(f"the key {key!r} is ignored; did you mean {meant!r}?")
    fields = starter | fields
    if "function_name" not in fields:
        raise UsageError("it has no function_name")
    name, docstring = _identifier(fields["function_name"]), fields.get("docstring", "")
    if not isinstance(parameters := fields.get("parameters", []), list):
        raise UsageError("parameters must be a list of names")
    if len(set(map(_identifier, parameters))) < len(parameters):
        raise UsageError("two parameters have the same name")
    if parameters != starter.get("parameters", parameters):
        raise UsageError("parameters differs from the signature in starter_code")

    shown, unread = doctest_cases(docstring, Signature(name, parameters, {}))
    if shown and not fields.get("test_cases"):
        cases, spread = shown, True
    else:
        visible = _pairs(fields.get("test_cases"), "test_cases")
        if all(given == [] for given, _ in visible) and not parameters:
            raise UsageError("it has no arguments")
        known = parameters or [""] * len(shown and shown[0][0])
        cases = _cases(visible, spread := _are_argument_lists([x for x, _ in visible], known))
        cases += [case for case in map(_as_in_json, shown) if case not in cases]
    hidden = _pairs(fields["hidden_cases"], "hidden_cases") if fields.get("hidden_cases") else []
    hidden, first = _cases(hidden, spread), cases[0][0]
    limits.check(cases)
    doubtful = spread and not (parameters or shown) and set(map(type, first)) == {int}
    counted = re.search(r"two|three|four", text := f"{name} {docstring}".lower())
    if doubtful and (not counted or re.search(r"list|array", text)):
        notes.append(f"each input is read as {len(first)} arguments; for one list, give parameters")
    types = [set(map(type, x)) for x in zip(*((*x, y) for x, y in cases), strict=True)]
    for number, (arguments, y) in enumerate(hidden, 1):
        if not all(map(operator.contains, types, map(type, (*arguments, y)))):
            notes.append(f"case {number} of hidden_cases does not have the types of test_cases")
            break
    parameters = parameters or _default_names(first)
    return Problem(name, docstring, parameters, cases, hidden, notes + unread)


def _cases(pairs: list[Any], spread: bool) -> list[Case]:
    return [(list(x) if spread and isinstance(x, list) else [x], y) for x, y in pairs]


def _as_in_json(case: Case) -> Case:
    return limits.with_lists(case[0]), limits.with_lists(case[1])


def _starter(code: str, name: Any) -> tuple[dict[str, Any], list[str]]:
    """The fields from the `def` of `name`, or else the first, and any note. It is never run."""
    if not code.strip():
        return {}, []
    for ending in ("", "\n pass"):
        try:
            statements = ast.parse(code.strip() + ending).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        for node in sorted(statements, key=lambda node: getattr(node, "name", "") != name):
            if isinstance(node, ast.FunctionDef):
                if node.args.vararg or node.args.kwonlyargs:
                    raise UsageError("starter_code has *args or keyword-only parameters")
                names = [x.arg for x in (*node.args.posonlyargs, *node.args.args)]
                fields = {"function_name": node.name, "docstring": ast.get_docstring(node) or ""}
                body = {ast.unparse(x) for x in node.body[bool(fields["docstring"]) :]}
                bare = len(statements) == 1 and body <= {"pass", "..."} and not node.decorator_list
                bare &= ast.unparse(node.args) == ", ".join(names) and node.returns is None
                notes = [] if bare else ["starter_code gives the names; the rest of it is ignored"]
                return fields | ({"parameters": names} if names else {}), notes
    return {}, ["starter_code is ignored: it has no top-level def that parses"]


def _identifier(name: Any) -> str:
    plain = isinstance(name, str) and name == unicodedata.normalize("NFKC", name)
    if not plain or not name.isidentifier() or keyword.iskeyword(name) or name == "__debug__":
        raise UsageError(f"{name!r:.60} is not a Python identifier")
    return name


def _pairs(cases: Any, key: str) -> list[Any]:
    if not isinstance(cases, list) or not 1 <= len(cases) <= limits.CASES:
        raise UsageError(f"{key} must be a list of 1 to {limits.CASES:,} cases")
    for number, case in enumerate(cases, 1):
        if not isinstance(case, list | tuple) or len(case) != 2:
            raise UsageError(f"case {number} of {key} must be a pair [input, expected]")
    return [(list(x) if isinstance(x, tuple) else x, y) for x, y in cases]


def _are_argument_lists(inputs: list[Any], parameters: list[str]) -> bool:
    """They are if all have one length, which is that of the `parameters` if there are any."""
    sizes = {len(x) if isinstance(x, list) else None for x in inputs}
    size = len(parameters) or next(iter(sizes))
    if spread := bool(size) and sizes == {size}:
        if size and size > ARGUMENTS:
            advice = "" if parameters else "; if each input is one list, name it in parameters"
            raise UsageError(f"it has {size} arguments, and the limit is {ARGUMENTS}{advice}")
    elif len(parameters) > 1:
        raise UsageError(f"the argument list is ambiguous: not every input has {size} values")
    elif len(sizes) > 1 and None in sizes and not parameters:
        raise UsageError(
            "the argument list is ambiguous: the inputs are neither lists of one length "
            "nor single values of one type"
        )
    return spread


def _default_names(arguments: list[Any]) -> list[str]:
    names, kinds = [], list(map(type, arguments))
    for place, (x, kind) in enumerate(zip(arguments, kinds, strict=True)):
        if kind not in _NAMES or (kind is list and not set(map(type, x)) <= {int, float}):
            kind = object
        wishes = ["n"] if kind is int and kinds.count(int) == 1 else _NAMES[kind]
        names.append(next((x for x in wishes if x not in names), f"{wishes[0]}{place + 1}"))
    return names
