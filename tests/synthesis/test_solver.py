import doctest

import pytest

import code_problems
import jaxrl
from jaxrl.synthesis import cpython, rounds, solver
from jaxrl_envs.codegen.problems import read_problems

OWN = {x.name: x for x in read_problems(code_problems.problems("own"))}


@pytest.fixture
def solve(guide):
    def solve(cases, budget=3000, guide=guide, **fields):
        (problem,) = read_problems([{"function_name": "f", "test_cases": cases} | fields])
        return solver.solve_one(problem, guide, budget)

    return solve


def function(code, name="f"):
    exec(code, names := {})
    return names[name]


@pytest.mark.parametrize(
    "name",
    [
        *code_problems.REFERENCE,
        *("to_fahrenheit", "washer", "orderings", "bounds", "first_debt", "drop_gaps", "by_ending"),
        *("scaled_grid", "plentiful", "by_initial", "skip_neighbours", "dry_spell", "hailstones"),
    ],
)
def test_problems_of_each_type_and_form_are_solved_on_hidden_cases(guide, name):
    code = solver.solve_one(problem := OWN[name], guide, 20_000).code
    for arguments, expected in problem.hidden:
        found = function(code, name)(*arguments)
        assert found == (pytest.approx(expected) if type(expected) is float else expected), code


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("first_debt", "for x in few_negative:\n        if x < 0:\n            return x\n"),
        ("by_ending", "sorted(words, key=lambda word: word[-1])"),
        ("scaled_grid", "[[x * small for x in row] for row in grid]"),
        ("plentiful", "{key: value for key, value in stock.items() if value > small}"),
    ],
)
def test_loops_are_printed_as_a_person_would(guide, name, lines):
    assert lines in solver.solve_one(OWN[name], guide, 20_000).code


def test_hidden_cases_change_nothing(solve):
    cases = [[[1, 2], 3], [[5, -1], 4], [[0, 7], 7]]
    found = solve(cases, hidden_cases=[[[3, 3], 77]])
    assert found.code and found._asdict() == solve(cases)._asdict()


def test_cases_past_those_that_the_search_runs_on_count_too(solve):
    cases = [[n, n] for n in range(1, 20)] + [[-4, 4]]
    assert [function(solve(cases).code)(x) for x, _ in cases] == [y for _, y in cases]


@pytest.mark.parametrize(
    ("cases", "body"),
    [
        ([[1, 42], [7, 42], [12, 42]], "42"),
        ([["abc", "ABC"], ["Abc", "ABC"], ["hello", "HELLO"]], "text.upper()"),
        ([["Bob", "Hello Bob"], ["Joe", "Hello Joe"], ["Eli", "Hello Eli"]], "'Hello ' + text"),
        ([[1, 51], [-7, 43], [20, 70], [333, 383]], "n + 50"),
        ([[n, n] for n in (-(2**31), 2**70, 5, -3, 12)], "n"),
    ],
)
def test_the_plain_answer_is_found(solve, cases, body):
    assert solve(cases).code.endswith(f"return {body}\n")


@pytest.mark.parametrize(
    ("text", "cases", "argument", "result"),
    [
        ("Count the vowels.", [["hello", 2], ["apple", 2], ["water", 2]], ["audio"], 4),
        ("The sum.", [[[[1, 2], None], 3], [[[5, 4, 2], None], 11]], [[4, 4, 1], None], 9),
        ("Add a fee.", [[1000.0, 1000.5], [2000.0, 2000.5], [7000.0, 7000.5]], [1.0], 1.5),
        ("In km.", [[1, 1.609344], [2, 3.218688], [5, 8.04672]], [8], 8 * 1.609344),
        ("The first.", [[[["a", "b"]], "a"], [[["b", "c"]], "b"], [[["a"]], "a"]], [["z"]], "z"),
    ],
)
def test_a_coincidence_does_not_hide_the_answer(solve, text, cases, argument, result):
    assert function(solve(cases, 6000, guide=None, docstring=text).code)(*argument) == result


def test_a_line_through_three_large_results_is_not_trusted(solve):
    cases = [[20000, 1500], [45000, 6500], [90000, 21500]]
    assert solve(cases, 6000, guide=None, docstring="Income tax by bracket.").confidence < 0.5


def test_a_fit_that_uses_every_argument_is_preferred_unless_one_is_a_length(solve):
    largest = [[[a, b, c], max(b, c)] for a, b, c in [(1, 5, 3), (2, 4, 9), (-3, 7, 0), (6, 8, 11)]]
    assert function(solve(largest, 10_000, docstring="The largest of three.").code)(9, 1, 2) == 9
    sums = [[[xs, len(xs)], sum(xs)] for xs in ([3, 9], [4, -1, 20], [7], [5, 5, 2, 1])]
    assert solve(sums).code.endswith("return sum(numbers)\n")


def test_two_strings_may_stand_for_a_truth_value(solve):
    code = solve([[n, "No" if n % 2 else "Yes"] for n in (1, 4, 7, 10, 12, 5, 33, 0)]).code
    assert [function(code)(n) for n in (8, 9)] == ["Yes", "No"]


def test_the_sentence_decides_between_fits(solve):
    cases = [[7, True], [4, False], [13, True]]
    prime, odd, unsaid, other = (
        solve(cases, docstring=f"Check if a number is {x}.") for x in ("prime", "odd", "", "lucky")
    )
    assert [function(x.code)(9) for x in (prime, odd)] == [False, True]
    assert max(unsaid.confidence, other.confidence) < min(prime.confidence, odd.confidence)
    one = [[[[3, 1, 9]], 9]]
    biggest, last = (solve(one, docstring=f"The {x} entry.").code for x in ("biggest", "last"))
    assert [function(code)([1, 8, 2]) for code in (biggest, last)] == [8, 2]


def test_alternatives_pass_and_disagree_on_the_question_whose_answer_settles_it(solve):
    doubtful = solve([[[2, 2], 4]], parameters=["a", "b"])
    first, *others = map(function, [doubtful.code, *doubtful.alternatives])
    assert doubtful.confidence < solver.GUESS and len(others) == 3
    assert {f(2, 2) for f in (first, *others)} == {4}
    assert first(*doubtful.question) != others[0](*doubtful.question)
    a, b = doubtful.question
    settled = solve([[[2, 2], 4], [[a, b], a * b]], parameters=["a", "b"])
    assert function(settled.code)(7, 9) == 63 and settled.confidence > doubtful.confidence


def test_an_unsolved_problem_spends_its_budget_exactly(solve):
    cases = list(map(list, enumerate([811, -3, 90210, 17, -4444, 65, 2, 31337])))
    for budget in (1, 7, 300):
        assert solve(cases, budget) == ("f", None, budget, None)


def test_the_network_finds_more_than_enumeration_alone(guide, monkeypatch):
    blank = [
        OWN[name]._replace(name="f", docstring="") for name in list(code_problems.TUNING)[32::2]
    ]
    found = [
        sum(bool(solver.solve_one(problem, x, 600).code) for problem in blank)
        for x in (guide, None)
    ]
    assert found[0] > 1.3 * found[1]
    monkeypatch.setattr(rounds, "_ACTIONS_PER_CANDIDATE", 1)  # It may run out of actions.
    assert solver.solve_one(OWN["rain"], guide, 3000).candidates == 3000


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
