import pytest

from jaxrl import UsageError
from jaxrl_envs.codegen.problems import from_stubs
from jaxrl_envs.codegen.stubs import StubFile

CODE = 'import math\n\n\ndef f(x):\n    """Doc."""\n'
CODE += '    if x:\n        return math.pi\n    return "é"\n'


def read(source):
    return from_stubs(StubFile(source.encode(), "p.py"))


@pytest.mark.parametrize(
    ("lines", "case"),
    [
        (">>> f(1, 2)\n    3", ([1, 2], 3)),
        (">>> f(1)\n    'a'\n    And some prose.", ([1, 5], "a")),
        (">>> f(y=-2, x=[1]) is None\n    True", ([[1], -2], None)),
        (">>> print(f(1, 2))  \n    a b  ", ([1, 2], "a b")),
        (">>> print(f(1, 2))\n    a b", ([1, 2], "a b")),
        (">>> f(1, 2) == (3, 4)\n    True", ([1, 2], (3, 4))),
        (">>>f(1, 2)\n  {'a': 1.5}", ([1, 2], {"a": 1.5})),
    ],
)
def test_doctests(lines, case):
    (problem,) = read(f'def f(x, y=5):\n    """Doc.\n\n    {lines}\n    """')
    assert (problem.cases, problem.notes) == ([case], [])


@pytest.mark.parametrize(
    ("line", "result"),
    [
        ("assert f(1) == [2], 'why'", [2]),
        ("assert 'a' == f(x=1)", "a"),
        ("assert f(1) is None", None),
        ("assert not f(1)", False),
        ("def test_f():\n    assert f(1)", True),
        ("if __name__ == '__main__':\n    assert math.isclose(f(1), 0.5, rel_tol=0.1)", 0.5),
        ("assert f(1) == pytest.approx(0.5)", 0.5),
        ("assert abs(f(1) - 0.5) < 1e-6", 0.5),
    ],
)
def test_asserts(line, result):
    (problem,) = read(f"def f(x):\n    raise NotImplementedError\n{line}")
    assert (problem.cases, problem.notes) == ([([1], result)], [])


@pytest.mark.parametrize(
    ("source", "results", "notes"),
    [
        ('def f(x):\n """\n >>> f(1)\n >>> f(2)\n 3\n """', [None, 3], 0),
        ('def f(x):\n """\n >>> f(1)  # 2\n """\nassert f(2) == 3', [3], 1),
        ('def f(x) -> str:\n """\n >>> print(f(5))\n 101\n """', ["101"], 0),
        ("def f(x) -> float: ...\nassert f(1) == 2", [2.0], 0),
        ("def f(x): ...\nassert not f(1)\nassert f(2) == [2]", [[2]], 1),
    ],
)
def test_a_result_is_read_in_the_light_of_the_others_and_the_annotation(source, results, notes):
    (problem,) = read(source)
    assert repr([y for _, y in problem.cases]) == repr(results) and len(problem.notes) == notes


def test_nothing_is_run_and_what_is_not_a_case_is_noted(tmp_path):
    made = f"open({str(tmp_path / 'ran')!r}, 'w')"
    source = f"{made}\ndef f(x): ...\ndef g(x): ...\nassert f({made}) == 1\nassert f(2) == 3"
    f, g = read(source)
    assert f.cases == [([2], 3)] and "line 4 is ignored" in f.notes[0]
    assert "no >>> example" in g.reason and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "cause"), [("def f(x):\n  return x", "has no stub"), ("x = 1\ndef f(x", "line 2")]
)
def test_an_unusable_file_is_refused(source, cause):
    with pytest.raises(UsageError, match=cause):
        read(source)


BODY = '{0}import math\n{0}if x:\n{0}{0}return math.pi\n{0}return "é"\n'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def f(x):\n    pass\n# End", f"def f(x):\n{BODY.format('    ')}# End"),
        ('def f(x):\n\t"""Dé."""', 'def f(x):\n\t"""Dé."""\n' + BODY.format("\t")),
        ("def f(x): ...  # Hm\ny = 1\n", f"def f(x):  # Hm\n{BODY.format('    ')}y = 1\n"),
        ("def f(x):\n  # A\n  ...  # B\n", f"def f(x):\n  # A\n{BODY.format('  ')}  # B\n"),
        ("def f(x):\n pass\nimport math", f"def f(x):\n{BODY.format(' ')}import math"),
        ("import math\ndef f(x):\n pass\n", "import math\ndef f(x):\n" + BODY.format(" ")[13:]),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_filling_in_leaves_the_rest_as_it_was(before, after, encoding, newline):
    before, after = (x.replace("\n", newline).encode(encoding) for x in (before, after))
    assert StubFile(before, "p.py").filled({"f": (CODE, "")}) == after
