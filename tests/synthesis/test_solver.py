import doctest
import json
from functools import cache
from pathlib import Path

import pytest

import code_problems
import jaxrl
from code_solving import enumeration
from jaxrl.synthesis import cpython, search, solver
from jaxrl_envs.codegen.problems import read_problems

REFERENCE = {x.name: x for x in read_problems(code_problems.problems("reference"))}


@cache
def guided():
    return solver.guided_by(solver.open_writer(solver.SHIPPED))


def solve(cases, find=None, budget=2000, **fields):
    (problem,) = read_problems([{"function_name": "f", "test_cases": cases} | fields])
    return solver.solve_one(problem, find or guided(), budget)


def test_the_reference_problems_are_solved_on_hidden_cases():
    for name, problem in REFERENCE.items():
        code = solver.solve_one(problem, guided(), solver.BUDGET).code
        exec(code, names := {})
        assert [names[name](*x) for x, _ in problem.hidden] == [y for _, y in problem.hidden], code


def test_hidden_cases_change_nothing():
    cases = [[[1, 2], 3], [[5, -1], 4], [[0, 7], 7]]
    found = solve(cases, hidden_cases=[[[3, 3], 77]])
    assert found.code and found == solve(cases)


def test_cases_past_the_eighth_count_too():
    cases = [[n, n] for n in range(1, 10)] + [[-4, 4]]
    exec(solve(cases).code, names := {})
    assert [names["f"](x) for x, _ in cases] == [y for _, y in cases]


@pytest.mark.parametrize(
    ("cases", "body"),
    [
        ([[1, 42], [7, 42], [12, 42]], "42"),
        ([["abc", "ABC"], ["Abc", "ABC"], ["hello", "HELLO"]], "text.upper()"),
        ([["Bob", "Hello Bob"], ["Joe", "Hello Joe"], ["Eli", "Hello Eli"]], "'Hello ' + text"),
        ([[1, 51], [-7, 43], [20, 70], [333, 383]], "n + 50"),
        ([[n, n] for n in (-(2**31), 2**31 - 1, 5, -3, 12)], "n"),
    ],
)
def test_the_plain_answer_is_found(cases, body):
    assert solve(cases).code.endswith(f"return {body}\n")


def test_a_fit_that_uses_every_argument_is_preferred_unless_one_is_a_length():
    largest = [[[a, b, c], max(b, c)] for a, b, c in [(1, 5, 3), (2, 4, 9), (-3, 7, 0), (6, 8, 11)]]
    exec(solve(largest, docstring="The largest of three.").code, names := {})
    assert names["f"](9, 1, 2) == 9
    sums = [[[xs, len(xs)], sum(xs)] for xs in ([3, 9], [4, -1, 20], [7], [5, 5, 2, 1])]
    assert solve(sums).code.endswith("return sum(numbers)\n")


def test_two_strings_may_stand_for_a_truth_value():
    code = solve([[n, "No" if n % 2 else "Yes"] for n in (1, 4, 7, 10, 12, 5, 33, 0)]).code
    exec(code, names := {})
    assert [names["f"](n) for n in (8, 9)] == ["Yes", "No"]


@pytest.mark.parametrize("find", [None, enumeration])
def test_an_unsolved_problem_spends_its_budget_exactly(find):
    cases = list(map(list, enumerate([811, -3, 90210, 17, -4444, 65, 2, 31337])))
    assert solve(cases, find, budget=300) == ("f", None, 300, None)


@pytest.mark.parametrize("budget", [1, 7, 100])
def test_a_search_may_run_out_of_actions_before_candidates(monkeypatch, budget):
    monkeypatch.setattr(search, "_ACTIONS_PER_CANDIDATE", 1)
    cases = list(map(list, enumerate([811, -3, 90210, 17, -4444])))
    solution = solve(cases, budget=budget)
    assert solution.code is None and solution.candidates <= budget


def test_the_enumerator_is_a_real_baseline():
    cases = [[[a, b], a * b + a] for a, b in [(3, 4), (7, -2), (10, 9), (-5, 6), (1, 1)]]
    exec(solve(cases, enumeration, solver.BUDGET).code, names := {})
    assert names["f"](20, 30) == 620


def test_cpython_tells_true_from_one_and_stops_an_endless_loop():
    cases = [([1], 1), ([1], True), ([0], 0)]
    assert cpython.passes("def f(x): return 1 // x", "f", cases) == [True, False, False]
    endless = "def f(x):\n while not x: pass\n return x"
    assert cpython.passes(endless, "f", [([1], 1), ([0], 0), ([1], 1)]) == [True, None, None]


def test_the_docstrings_example_holds(capsys):
    """It is marked to be skipped, as the search takes long to compile. Here that is done."""
    *_, last = examples = doctest.DocTestParser().get_examples(jaxrl.solve.__doc__)
    exec("".join(example.source for example in examples), {"jaxrl": jaxrl})
    assert capsys.readouterr().out == last.want


def test_the_command_solves_the_others_and_names_what_it_refuses(cli):
    double = {"function_name": "double", "parameters": ["x"], "test_cases": [[3, 6], [5, 10]]}
    half = {"function_name": "half", "test_cases": [[1, 0.5]]}
    Path("p.json").write_text(json.dumps([half, double]))
    result = cli("solve p.json --json --budget 500", 2)
    assert "'half': left out: case 1 has a float" in result.err
    refused, solved = json.loads(result.out)
    assert (refused["code"], solved["function_name"]) == (None, "double")
    assert solved["code"].startswith("def double(x):") and 1 <= solved["candidates"] <= 500
    assert jaxrl.solve([double], budget=500)[0]._asdict() == solved
    assert "does not write code" in cli("solve p.json --run pretrained/world-model", 2).err
    assert "budget must be at least 1" in cli("solve p.json --budget 0", 2).err
