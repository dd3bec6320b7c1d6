import json

import pytest

from jaxrl import UsageError
from jaxrl_envs.codegen.limits import beyond_environment
from jaxrl_envs.codegen.problems import Refusal, read_problems


def read(cases, **fields):
    return read_problems([{"function_name": "f", "test_cases": cases} | fields])[0]


@pytest.mark.parametrize(
    ("cases", "fields", "first", "parameters"),
    [
        ([[(1, 2), 3], [[4, 5], 9]], {"docstring": "Add two ints."}, [1, 2], ["a", "b"]),
        ([[[1, 2], 3], [[4], 4], [[], 0]], {}, [[1, 2]], ["numbers"]),
        ([[[1, 2], 3], [[4, 5], 9]], {"parameters": ["xs"]}, [[1, 2]], ["xs"]),
        ([[[[1, 2]], 3]], {"parameters": ["xs"]}, [[1, 2]], ["xs"]),
        ([["ab", "ba"]], {"starter_code": "def f(word):"}, ["ab"], ["word"]),
        ([[5, True]], {"starter_code": ""}, [5], ["n"]),
    ],
)
def test_the_form_of_the_arguments_is_decided_once(cases, fields, first, parameters):
    problem = read(cases, **fields)
    assert (problem.cases[0][0], problem.parameters, problem.notes) == (first, parameters, [])


@pytest.mark.parametrize(
    ("cases", "fields", "reason"),
    [
        ([[1, {2}]], {}, "case 1 has a value of type set"),
        ([[1, 2], [3, float("nan")]], {}, "case 2 has the float nan"),
        ([[1, [[[[[1]]]]]]], {}, "nested more than 4 deep"),
        ([[10**100, 1]], {}, "more than 100 digits"),
        ([["a" * 1001, 1]], {}, "the limit is 1,000"),
        ([[1, 2]], {"docstring": ">>> f(1)\n3"}, "cases 1 and 2 contradict"),
        ([[1, 2], [3, 4], [1, 5]], {}, "cases 1 and 3 contradict"),
        ([[[1, 2], 3], [4, 4]], {}, "ambiguous"),
        ([[[1, 2], 3], [[4], 4]], {"parameters": ["a", "b"]}, "ambiguous"),
        ([[1, 2, 3]], {}, "must be a pair"),
        ([[[], 42]], {}, "no arguments"),
        ([[[1, 2], 3]], {"starter_code": "def f(x, *, y):"}, "keyword-only"),
        ([], {}, "test_cases must be a list"),
        ([[1, 2]], {"function_name": "f(): pass\nimport os"}, "not a Python identifier"),
        ([[1, 2]], {"parameters": ["lambda"]}, "not a Python identifier"),
    ],
)
def test_what_the_language_cannot_hold_is_refused_with_its_reason(cases, fields, reason):
    refusal = read(cases, **fields)
    assert isinstance(refusal, Refusal) and reason in refusal.reason


@pytest.mark.parametrize(
    ("cases", "reason"),
    [
        ([[1, 2], [1.5, 3]], "case 2 has a float"),
        ([[{"a": 1}, 2]], "case 1 has a dict"),
        ([[[[[1], [2]]], 2]], "a list that holds a list"),
        ([[1, 1], [2, True]], "case 2 has a bool where case 1 has an int"),
        ([[2**31, 1]], "32 bits"),
        ([["a" * 65, 1]], "the limit is 64"),
        ([["é", 1]], "not ASCII"),
    ],
)
def test_a_search_takes_what_training_does_not(cases, reason):
    assert reason in beyond_environment(read(cases).cases)


def test_a_docstrings_examples_are_cases():
    docstring = "Swap.\n\n>>> f((1, 2), 'a')\n(2, 1)\n>>> f(range(3), 'b')\n[2, 1, 0]"
    alone = read(None, docstring=docstring)
    assert alone.cases == [([(1, 2), "a"], (2, 1))] and "range(3)" in alone.notes[0]
    beside = read([[[[3, 4], "c"], [4, 3]]], docstring=docstring)
    assert beside.cases == [([[3, 4], "c"], [4, 3]), ([[1, 2], "a"], [2, 1])]


def test_the_rest_of_a_starter_is_ignored_aloud(tmp_path):
    starter = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef g(y): ...\ndef f(x):\n    return 1"
    problem = read([[1, 2]], starter_code=starter)
    assert problem.parameters == ["x"] and "ignored" in problem.notes[0]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them(tmp_path, encoding):
    text = json.dumps([{"Function_Name": "f", "TEST_CASES": [[1, 2]]}], indent=1)
    (file := tmp_path / "p.json").write_text(text, encoding, newline="\r\n")
    assert read_problems(file) == [read([[1, 2]])]


@pytest.mark.parametrize(
    ("fields", "note"),
    [
        ({}, "read as 2 arguments"),
        ({"paramters": ["xs"]}, "did you mean 'parameters'"),
        ({"hidden_cases": [[[1, 2], 3], [[1, 2], 0.5]]}, "case 2 of hidden_cases"),
    ],
)
def test_doubts_are_noted(fields, note):
    assert note in " ".join(read([[[1, 2], 3]], **fields).notes)


def test_a_repeated_key_costs_only_its_own_problem(tmp_path):
    cases = ('[[1, {"A": 1, "a": 1}]]', '[[1, 2]], "test_cases": [[1, 3]]', "[[1, 2]]")
    entries = ",".join(f'{{"function_name": "f", "test_cases": {x}}}' for x in cases)
    (file := tmp_path / "p.json").write_text(f"[{entries}]")
    with_dict, repeated, good = read_problems(file)
    assert with_dict.cases == [([1], {"A": 1, "a": 1})]
    assert "repeated" in repeated.reason and good.cases


def test_malformed_json_names_the_line(tmp_path):
    (file := tmp_path / "p.json").write_text('[\n{"function_name": "f",\n "test_cases": [[1 2]]}]')
    with pytest.raises(UsageError, match=r"p\.json, line 3"):
        read_problems(file)
