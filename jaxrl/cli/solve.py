"""`jaxrl solve`."""

import ast
import dataclasses
import json
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from jaxrl.cli.flags import TRUST, Parser
from jaxrl.runs.store.files import write_atomically
from jaxrl.runs.store.trust import trusting
from jaxrl.synthesis import cpython, solver
from jaxrl.synthesis.solver import BUDGET, GUESS, MAX_BUDGET, SHIPPED, Solution
from jaxrl_envs import UsageError
from jaxrl_envs.codegen import limits, problems
from jaxrl_envs.codegen.examples import UNREADABLE
from jaxrl_envs.codegen.problems import Problem, Refusal
from jaxrl_envs.codegen.stubs import StubFile
from jaxrl_envs.support.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Options(Settings):
    run: str = setting(SHIPPED, "a dqn that was trained on codegen")
    budget: int = setting(BUDGET, "programs to try on each problem", low=1, high=MAX_BUDGET)
    examples: int | None = setting(None, "use only so many of each problem's cases", low=1)
    write: bool = setting(False, "fill in the stubs of a Python file")
    ask: bool = setting(False, "at a terminal, ask for the results that would settle a doubt")
    trust: bool = setting(False, TRUST)


def solve(arguments: list[str]) -> None:
    """Write a Python function for each stub in a Python file, or each problem in a JSON file."""
    parser = Parser("solve", solve.__doc__)
    parser.add_argument("problems", metavar="FILE", help="names, docstrings and cases")
    parser.add_settings(_Options, vars(_Options()))
    parser.add_argument("--json", action="store_true", help="print one JSON list, and no more")
    flags = parser.parse(arguments)
    path, as_json, options = flags.pop("problems"), flags.pop("json"), _Options(**flags)
    stubs = problems.read_stubs(path) if problems.is_python(path) else None
    if options.write and not stubs:
        raise UsageError(f"--write fills in the stubs of a .py file, and {path} is not one")
    if options.ask and not sys.stdin.isatty():
        raise UsageError("--ask needs a terminal; without one, each answer shows its question")
    read, solutions = problems.from_stubs(stubs) if stubs else problems.read_problems(path), []
    with trusting(options.trust):
        guide = solver.guide_of(solver.open_writer(options.run))
    bar = tqdm(total=len(read), disable=None, leave=False, bar_format="{n}/{total} |{bar}| {desc}")

    def search(problem: Problem | Refusal) -> Solution:
        def progress(spent: int) -> None:
            bar.set_description_str(f"{problem.name}: {spent:,} candidates")

        return solver.solve_one(problem, guide, options.budget, progress)

    try:
        for problem in (solver.first_cases(x, options.examples) for x in read):
            solutions.append(search(problem))
            while options.ask and (problem := _asked(problem, solutions[-1], bar.clear)):
                if not (revised := search(problem)).code:
                    print("No function fits that too; the answer stays a guess.", file=sys.stderr)
                    solutions[-1].confidence = 0.0
                    break
                solutions[-1] = revised
            if not as_json:
                bar.write(_as_text(solutions[-1]))
                sys.stdout.flush()
            bar.update()
    finally:  # Ctrl-C keeps those that were found.
        bar.close()
        if as_json:
            print(json.dumps([_as_json(x._asdict()) for x in solutions]))
        if stubs and options.write:
            sound = [x for x, whole in zip(solutions, read, strict=False) if _is_sound(x, whole)]
            _write(Path(path).expanduser().resolve(), stubs, sound)
    if refused := sum(solution.error is not None for solution in solutions):
        raise UsageError(f"{refused} of {len(solutions)} problems in {path} were not attempted")


def _asked(problem: Any, solution: Solution, clear: Callable[[], None]) -> Problem | None:
    """`problem` with one more case, if there is a doubt and the user settles it."""
    while solution.question is not None and solution.confidence < solver.SURE:
        clear()
        print(
            f"{_call(solution)} should return (Enter to skip): ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        if not (reply := sys.stdin.readline().strip()):
            return None
        try:
            cases = [*problem.cases, (solution.question, ast.literal_eval(reply))]
            limits.check(cases)
            return problem._replace(cases=cases, notes=[])
        except UsageError as error:
            print(error, file=sys.stderr)
        except UNREADABLE:
            print("Write it as in Python, such as 3, 'text', True or [1, 2].", file=sys.stderr)
    return None


def _call(solution: Solution) -> str:
    return f"{solution.function_name}({', '.join(map(repr, solution.question or ()))})"


def _as_json(x: Any) -> Any:
    """A dict's key may be a tuple, which JSON has no form for."""
    if isinstance(x, dict):
        return {str(k) if isinstance(k, tuple) else k: _as_json(y) for k, y in x.items()}
    return list(map(_as_json, x)) if isinstance(x, list | tuple) else x


def _as_text(solution: Solution) -> str:
    """Python, whatever the problem held."""
    name, code, candidates, error = solution
    if error is not None:
        return f"# {name!r}: not attempted\n\n"
    if code is None:
        return f"# {name}: no function found among {candidates:,} candidates\n\n"
    verdict = "a guess that passes its cases" if solution.confidence < GUESS else "passes its cases"
    text = f"# {name}: {verdict}; confidence {solution.confidence:.2f}"
    text += f"; found among {candidates:,} candidates\n{code}"
    if solution.question is not None and solution.confidence < solver.SURE:
        other = ast.parse(solution.alternatives[0]).body[-1]
        body = [x for x in other.body if not isinstance(x, ast.Expr)]  # pyright: ignore
        text += f"# What should {_call(solution)} return? This passes too:\n"
        text += textwrap.indent(ast.unparse(ast.Module(body, [])), "#     ") + "\n"
    return f"{text}\n"


def _is_sound(solution: Solution, whole: Any) -> bool:
    """Whether it passes the cases that `--examples` left out too. It says what the file will do."""
    name, code, *_ = solution
    if code is None or all(cpython.passes(code, name, whole.cases, exactly=True)):
        return code is not None
    if sound := all(cpython.passes(code, name, whole.cases)):
        print(f"{name}: its floats are within 0.1%, so == may fail on them", file=sys.stderr)
    else:
        print(f"{name}: not written, since it fails a case that was left out", file=sys.stderr)
    return sound


def _write(path: Path, stubs: StubFile, solutions: list[Solution]) -> None:
    found = {
        x.function_name: (
            x.code,
            f"# A guess: confidence {x.confidence:.2f}." * (x.confidence < GUESS),
        )
        for x in solutions
        if x.code
    }
    if found:
        if problems.read_stubs(path).content != stubs.content:
            raise UsageError(f"{path} has changed since it was read, so nothing is written")
        write_atomically(path, stubs.filled(found), mode=path.stat().st_mode)
    print(f"{path}: filled in {len(found)} of {len(stubs.stubs)} stubs", file=sys.stderr)
