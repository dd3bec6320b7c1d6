"""`jaxrl solve`."""

import dataclasses
import json

from jaxrl.cli.flags import TRUST, Parser
from jaxrl.runs.store.trust import trusting
from jaxrl.synthesis import solver
from jaxrl.synthesis.solver import BUDGET, MAX_BUDGET, SHIPPED, Solution
from jaxrl_envs import UsageError
from jaxrl_envs.codegen.problems import read_problems
from jaxrl_envs.support.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Options(Settings):
    run: str = setting(SHIPPED, "a dqn that was trained on codegen")
    budget: int = setting(BUDGET, "programs to try on each problem", low=1, high=MAX_BUDGET)
    trust: bool = setting(False, TRUST)


def solve(arguments: list[str]) -> None:
    """Write a Python function for each problem in a JSON file."""
    parser = Parser("solve", solve.__doc__)
    parser.add_argument("problems", metavar="PROBLEMS.json", help="names, docstrings and cases")
    parser.add_settings(_Options, vars(_Options()))
    parser.add_argument("--json", action="store_true", help="print one JSON list, and no more")
    flags = parser.parse(arguments)
    path, as_json = flags.pop("problems"), flags.pop("json")
    options, problems, solutions = _Options(**flags), read_problems(path), []
    with trusting(options.trust):
        search = solver.guided_by(solver.open_writer(options.run))
    for problem in problems:
        solutions.append(solver.solve_one(problem, search, options.budget))
        if not as_json:
            print(_as_text(solutions[-1]), flush=True)
    if as_json:
        print(json.dumps([solution._asdict() for solution in solutions]))
    if refused := sum(solution.error is not None for solution in solutions):
        raise UsageError(f"{refused} of {len(solutions)} problems in {path} were not attempted")


def _as_text(solution: Solution) -> str:
    """Python, whatever the problem held."""
    name, code, candidates, error = solution
    if error is not None:
        return f"# {name!r}: not attempted\n\n"
    verdict = "passes its cases; found" if code else "no function found"
    return f"# {name}: {verdict} among {candidates:,} candidates\n{code or ''}\n"
