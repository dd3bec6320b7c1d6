"""The API reference is complete and current, and its examples print what they say."""

import dataclasses
import doctest
import inspect
import re
import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxrl

MAKER = runpy.run_path(str(Path(__file__).parents[1] / "docs/make_reference.py"))
PUBLIC = {x: name for name, x in reversed(MAKER["public"]().items())}
DOCSTRINGS = {name: x.__doc__ for x, name in PUBLIC.items()} | {
    f"{name}.{method}": member.__doc__
    for x, name in PUBLIC.items()
    for method, member in MAKER["methods"](x)
}


def test_the_pages_are_those_of_the_docstrings():
    stored = {path.name: path.read_text("utf-8") for path in MAKER["HOME"].iterdir()}
    assert stored == MAKER["render"](), "run docs/make_reference.py"


def test_every_public_name_is_on_a_page():
    pages = "".join(MAKER["render"]().values())
    listed = {MAKER["find"](name) for name in re.findall(r"(?m)^### `([\w.]+)", pages)}
    assert [name for x, name in PUBLIC.items() if x not in listed] == []


def test_every_public_name_has_an_example_and_tells_its_arguments():
    faults = []
    for x, name in PUBLIC.items():
        text = x.__doc__ or ""
        if other := re.search(r"Example:\s+See `(\w+)`", text):
            example = next(doc for key, doc in DOCSTRINGS.items() if key.endswith(f".{other[1]}"))
        else:
            example = text
        faults += [] if ">>>" in example else [f"{name} has no example"]
        fields = dataclasses.fields(x) if dataclasses.is_dataclass(x) else ()
        settings = {field.name for field in fields if "help" in field.metadata}
        arguments = re.findall(r"[(, ]\*{0,2}([a-z]\w*)(?=[=,)])", MAKER["_signature"](x))
        bases = [base.__doc__ for base in getattr(x, "__mro__", [x]) if base in PUBLIC]
        told = " ".join((doc or "").partition("Example:")[0] for doc in bases)
        known = inspect.signature(x).parameters if arguments else ()
        faults += [
            f"{name} does not tell of {argument}"
            for argument in set(arguments) & set(known) - settings
            if not re.search(rf"\b{argument}\b", told)
        ]
    assert faults == []


@pytest.mark.parametrize("name", [name for name, doc in DOCSTRINGS.items() if ">>>" in (doc or "")])
def test_an_example(name, tmp_path, monkeypatch, full_precision):
    monkeypatch.chdir(tmp_path)
    names = {"jax": jax, "jnp": jax.numpy, "np": np, "jaxrl": jaxrl, "__name__": "__main__"}
    test = doctest.DocTestParser().get_doctest(DOCSTRINGS[name], names, name, None, None)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test).failed == 0
