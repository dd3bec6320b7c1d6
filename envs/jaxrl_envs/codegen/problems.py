"""Problem files: reading them, and saying why a problem is outside the language."""

import ast
import difflib
import json
import keyword
import logging
import os
import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from jaxrl_envs.codegen.board import ARGUMENTS
from jaxrl_envs.codegen.values import LENGTH, Type, type_of
from jaxrl_envs.support import json_errors
from jaxrl_envs.support.errors import UsageError
from jaxrl_envs.support.files import read_at_most

_log = logging.getLogger("jaxrl.codegen")

MAX_BYTES, MAX_CASES, MAX_TEXT = 10_000_000, 1000, 10_000

Source = str | os.PathLike[str] | list[dict[str, Any]]
"""A JSON file, or the list that one holds."""

Case = tuple[list[Any], Any]
"""The arguments, and the expected result."""

_KEYS = {"function_name", "docstring", "parameters", "starter_code", "test_cases", "hidden_cases"}
_NAMES = {Type.INT: "abcdef", Type.BOOL: "pqrsuv", Type.STR: ("text", "other")}
_NAMES |= {Type.LIST: ("numbers", "others")}
_KINDS = {Type.INT: "an int", Type.BOOL: "a bool", Type.STR: "a string", Type.LIST: "a list"}


class Problem(NamedTuple):
    name: str
    docstring: str
    parameters: list[str]
    cases: list[Case]
    hidden: list[Case]
    """For scoring alone."""
    notes: list[str]
    """What its author should know about how it was read."""


class Refusal(NamedTuple):
    name: str
    reason: str


def read_problems(source: Source) -> list[Problem | Refusal]:
    """Raises only if the `source` as a whole is unusable."""
    entries = _read(source) if isinstance(source, str | os.PathLike) else source
    if not isinstance(entries, list | dict) or not entries:
        raise UsageError(f"{_label(source)} must hold a list of one or more problems")
    return _parse([entries] if isinstance(entries, dict) else entries)


def usable_problems(source: Source) -> list[Problem]:
    """The problems that the language can hold. Warns of the others, and of all notes."""
    for problem in (problems := read_problems(source)):
        report(problem)
    if not (kept := [problem for problem in problems if isinstance(problem, Problem)]):
        raise UsageError(f"{_label(source)} has no problem that the language can hold")
    return kept


def report(problem: Problem | Refusal) -> None:
    for note in problem.notes if isinstance(problem, Problem) else [f"left out: {problem.reason}"]:
        _log.warning("%r: %s", problem.name, note)


def _label(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "problems"


def _read(path: str | os.PathLike[str]) -> Any:
    content = read_at_most(Path(path).expanduser(), MAX_BYTES, f"{MAX_BYTES // 10**6} MB")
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

    visible = _pairs(fields.get("test_cases"), "test_cases")
    hidden = _pairs(fields["hidden_cases"], "hidden_cases") if fields.get("hidden_cases") else []
    if all(given == [] for given, _ in visible) and not parameters:
        raise UsageError("it has no arguments")
    spread = _are_argument_lists([given for given, _ in visible], parameters)
    cases, hidden = (
        [(list(x) if spread and isinstance(x, list) else [x], y) for x, y in pairs]
        for pairs in (visible, hidden)
    )
    kinds = _check(cases)
    doubtful = spread and not parameters and set(kinds) == {Type.INT}
    counted = re.search(r"two|three|four", text := f"{name} {docstring}".lower())
    if doubtful and (not counted or re.search(r"list|array", text)):
        notes.append(f"each input is read as {len(kinds)} arguments; for one list, give parameters")
    types = [list(map(type, (*arguments, y))) for arguments, y in cases[:1] + hidden]
    if odd := [number for number, own in enumerate(types) if own != types[0]]:
        notes.append(f"case {odd[0]} of hidden_cases does not have the types of test_cases")
    return Problem(name, docstring, parameters or _default_names(kinds), cases, hidden, notes)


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
    if not isinstance(cases, list) or not 1 <= len(cases) <= MAX_CASES:
        raise UsageError(f"{key} must be a list of 1 to {MAX_CASES:,} cases")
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
    elif len(sizes) > 1 and (None in sizes or Type.NONE in map(type_of, inputs)):
        raise UsageError(
            "the argument list is ambiguous: the inputs are neither lists of one length "
            "nor single values of one type"
        )
    return spread


def _check(cases: list[Case]) -> list[Type]:
    """Refuses cases that are outside the language or disagree. Returns the arguments' types."""
    kinds, seen = [type_of(x) for x in (*cases[0][0], cases[0][1])], {}
    for number, (arguments, expected) in enumerate(cases, 1):
        for x, kind in zip((*arguments, expected), kinds, strict=True):
            if fault := _fault(x):
                raise UsageError(f"case {number} has {fault}")
            if type_of(x) != kind:
                raise UsageError(
                    f"case {number} has {_KINDS[type_of(x)]} where case 1 has {_KINDS[kind]}"
                )
        if cases[(twin := seen.setdefault(repr(arguments), number)) - 1][1] != expected:
            raise UsageError(f"cases {twin} and {number} contradict each other")
    return kinds[:-1]


def _fault(x: Any) -> str | None:
    if type_of(x) == Type.NONE:
        found = "null" if x is None else f"a {type(x).__name__}"
        if isinstance(x, list):
            odd = next(item for item in x if type(item) is not int)
            found = f"a list that holds {'null' if odd is None else 'a ' + type(odd).__name__}"
        return f"{found}; the language has ints, bools, strings and lists of ints"
    if isinstance(x, str | list) and len(x) > LENGTH:
        return f"{_KINDS[type_of(x)]} of length {len(x):,}; the limit is {LENGTH}"
    if isinstance(x, str):
        return None if x.isascii() else "a string that is not ASCII"
    fits = all(-(2**31) <= n < 2**31 for n in (x if isinstance(x, list) else [x]))
    return None if fits else "a number that does not fit in 32 bits"


def _default_names(kinds: list[Type]) -> list[str]:
    names = []
    for place, kind in enumerate(kinds):
        wishes = ["n"] if kind == Type.INT and kinds.count(kind) == 1 else _NAMES[kind]
        names.append(next((x for x in wishes if x not in names), f"{wishes[0]}{place + 1}"))
    return names
