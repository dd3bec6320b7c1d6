import doctest
import io
import json
import re
import sys
import types
from pathlib import Path

import pytest

import jaxrl
from jaxrl.synthesis import solver

STUBS = '''max = 3  # It hides the built-in.


def spread(xs: tuple[float, ...]) -> tuple[float, float]:
    """The largest and the smallest.

    >>> spread((1.5, 4.0, -2.0, 3.0))
    (4.0, -2.0)
    >>> spread((7.5, 0.5, 9.0, 2.0))
    (9.0, 0.5)
    """
    raise NotImplementedError


def mystery(a, b): ...


assert mystery(2, 2) == 4
'''


@pytest.fixture(autouse=True)
def open_once(guide, monkeypatch):
    monkeypatch.setattr(solver, "guide_of", lambda run: guide)


def test_it_solves_the_others_and_names_what_it_refuses(cli):
    half = {"function_name": "half", "parameters": ["x"], "test_cases": [[3, 1.5], [8, 4], [1, 9]]}
    Path("p.json").write_text(json.dumps([{"function_name": "bare"}, half]))
    result = cli("solve p.json --json --budget 500 --examples 2", 2)
    assert "'bare': left out: test_cases must be" in result.err
    refused, solved = json.loads(result.out)
    assert refused["code"] is None and refused["confidence"] == 0 and refused["question"] is None
    assert solved["code"].endswith("return x / 2\n") and 0 < solved["confidence"] < 1
    (solution,) = jaxrl.solve([half], budget=500, examples=2)
    name, _, candidates, error = solution
    assert solution._asdict() == solved and (name, candidates, error) == ("half", 500, None)
    assert "does not write code" in cli("solve p.json --run pretrained/world-model", 2).err
    assert "budget must be at least 1" in cli("solve p.json --budget 0", 2).err
    assert "is not one" in cli("solve p.json --write", 2).err
    assert "needs a terminal" in cli("solve p.json --ask", 2).err


def test_it_fills_in_stubs_that_then_pass_and_marks_a_guess(cli):
    (file := Path("stubs.py")).write_text(STUBS)
    file.chmod(0o755)
    printed = cli("solve stubs.py --write --budget 5000").out
    assert "mystery: a guess" in printed and "What should mystery(" in printed
    compile(printed, "printed", "exec")
    exec(text := file.read_text(), vars(module := types.ModuleType("stubs")))
    assert doctest.testmod(module) == (0, 2) and module.spread((1, 9, 5)) == (9, 1)
    assert text.startswith(STUBS[: STUBS.index("    raise")]) and text.count("# A guess") == 1
    assert sys.platform == "win32" or file.stat().st_mode & 0o777 == 0o755


def test_it_does_not_write_what_fails_a_case_that_was_left_out(cli):
    text = "def f(a, b): ...\nassert f(2, 3) == 5\nassert f(1, 1) == 907\n"
    (file := Path("stubs.py")).write_text(text)
    assert "not written" in cli("solve stubs.py --write --examples 1 --budget 300").err
    assert file.read_text() == text


def test_it_asks_until_it_is_sure(cli, monkeypatch, capfd):
    class Terminal(io.StringIO):
        replies = 0

        def isatty(self):
            return True

        def readline(self):
            self.replies += 1
            if self.replies == 1:
                return "no idea\n"
            a, b = map(int, re.findall(r"\((-?\d+), (-?\d+)\)", capfd.readouterr().err)[-1])
            return f"{a * b}\n"

    monkeypatch.setattr(sys, "stdin", terminal := Terminal())
    Path("stubs.py").write_text(STUBS[STUBS.index("def mystery") :])
    assert (
        "return a * b\n" in cli("solve stubs.py --ask --budget 2000").out and terminal.replies > 1
    )


def test_an_interruption_keeps_the_answers_found(cli, monkeypatch):
    def solve_one(problem, *rest, solve=solver.solve_one):
        if problem.name == "mystery":
            raise KeyboardInterrupt
        return solve(problem, *rest)

    monkeypatch.setattr(solver, "solve_one", solve_one)
    Path("stubs.py").write_text(STUBS)
    (found,) = json.loads(cli("solve stubs.py --write --json --budget 5000", 130).out)
    text = Path("stubs.py").read_text()
    assert found["code"] and "NotImplemented" not in text and "def mystery(a, b): ..." in text
