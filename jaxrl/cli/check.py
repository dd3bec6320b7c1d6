"""`jaxrl check`."""

import contextlib
import logging
import traceback
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jaxrl.cli.flags import KeyValues, Parser
from jaxrl.cli.play import prepare_offscreen
from jaxrl.distributions import action_model
from jaxrl.viewer.episodes import check_picture
from jaxrl_envs import UsageError, findings, make_env, spaces
from jaxrl_envs.checking import Checker, Summary
from jaxrl_envs.findings import Finding, Reporter

_SLOW_SECONDS = 5e-4
"""Of a step, from which workers pay."""


def check(arguments: list[str]) -> None:
    """Try an environment out, and report whether it is fit to train on."""
    parser = Parser("check", check.__doc__)
    parser.add_argument("env", metavar="ENV", help="an environment id, or my_module:factory")
    parser.add_argument(
        "--env-args", nargs="+", action=KeyValues, default={}, metavar="KEY=VALUE", help="its own"
    )
    flags = parser.parse(arguments)
    name = flags["env"]
    prepare_offscreen()
    with _gathering() as found:
        try:
            _examine(name, flags["env_args"])
        except UsageError as error:
            Finding("usage", str(error), serious=True).report()
        except Exception as error:
            Finding("error", f"it raises {_with_place(error)}", serious=True).report()
    if faults := [finding.text for finding in found if finding.serious]:
        more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
        raise UsageError(f"not fit to train on: {faults[0]}{more}")
    print(f"{name} is fit to train on" + (f"; see the {len(found)} warning(s)" if found else ""))


def _examine(name: str, arguments: dict[str, object]) -> None:
    env = make_env(name, **arguments)
    _say("observations", spaces.describe(env.observation_space))
    _say("actions", spaces.describe(env.action_space, bounds=True))
    action_model(env.action_space, env.observation_space)
    checker = Checker(env, report := Reporter(name))
    summary = checker.play()
    _describe_play(summary, report)

    if checker.repeats(summary.steps):
        _say("seeding", "one seed gives the same episodes twice")
    else:
        report(Finding("seed", "one seed and the same actions give different episodes"))
    if env.on_host:
        each = summary.seconds / max(summary.steps - 1, 1)
        advice = "; --workers would speed it up" if each > _SLOW_SECONDS else ""
        _say("speed", f"{1000 * each:.3g} ms a step, on the host{advice}")
    else:
        rate = (summary.steps - 1) / summary.seconds
        _say("speed", f"{rate:,.0f} steps/s one at a time; training batches it on the device")
    if getattr(env, "most_open", None):
        _say("instances", "one at a time in a process, so train with --workers")
    _try_drawing(checker, report)


def _describe_play(summary: Summary, report: Reporter) -> None:
    if count := len(summary.returns):
        ends = f"{count:,} episodes, of which {summary.truncations:,} were truncated"
        score = f"a random policy scores {np.mean(summary.returns):.4g}"
        _say("steps", f"{summary.steps:,} made {ends}; {score}")
    else:
        text = f"no episode ended in {summary.steps:,} random steps; it may need a time limit"
        report(Finding("endless", text))
    if count > 1:
        _say("resets", "starts differ" if len(summary.starts) > 1 else "every start looks the same")
    if summary.rewards == {0}:
        report(Finding("reward", f"every reward was 0 in {summary.steps:,} random steps"))
    if not summary.changes and len(summary.starts) == 1:
        report(Finding("still", "its observation never changed"))


def _try_drawing(checker: Checker, report: Reporter) -> None:
    """Training needs no pictures, so nothing here is serious."""
    try:
        picture = checker.picture()
    except UsageError as error:
        return _say("rendering", f"none: {error}")
    except Exception as error:
        return report(Finding("render", f"render raises {_with_place(error)}"))
    try:
        check_picture(picture)
    except UsageError as error:
        return report(Finding("render", str(error)))
    _say("rendering", f"{picture.shape[1]} x {picture.shape[0]} pixels")
    if not picture.any():
        report(Finding("render", "its first picture is all black"))


def _with_place(error: Exception) -> str:
    """The innermost place outside the installed libraries, if there is one."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = {"site-packages", "jaxrl", "jaxrl_envs", "concurrent", "contextlib.py"}
    frame = [frames[-1], *(x for x in frames if not ours & set(Path(x.filename).parts))][-1]
    message = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {message} ({frame.filename}, line {frame.lineno})"


def _say(topic: str, text: str) -> None:
    print(f"{topic:14}{text:.500}", flush=True)


@contextlib.contextmanager
def _gathering() -> Iterator[list[Finding]]:
    """Findings become lines of the report, in place of warnings."""
    found: list[Finding] = []

    def take(record: logging.LogRecord) -> bool:
        finding = vars(record)["finding"]
        if all(finding.topic != other.topic for other in found):
            found.append(finding)
            _say("FAULT" if finding.serious else "warning", finding.text)
        return False

    findings.LOG.addFilter(take)
    try:
        yield found
    finally:
        findings.LOG.removeFilter(take)
