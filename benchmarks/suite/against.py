"""Racing this tree's presets with those of another commit, under one interpreter.

The two sides compile once, at the same time, so compilation is always in CPU time. Then they
alternate short slices of training, and the ratio is the median over pairs of slices. A machine's
noise can exceed the tolerance, so the compiled programs' counts are compared too: those are exact.
"""

import contextlib
import io
import json
import subprocess
import tarfile
import tempfile
from pathlib import Path
from statistics import median

from suite import measuring, report
from suite.cases import Job

ROOT = Path(__file__).resolve().parents[2]
TOLERANCE, REPEATS, SLICE_SECONDS = 0.03, 11, 0.4
COUNTS = ("kernels", "flops", "temporary_bytes")
"""Of the optimised program. The body of a loop counts once."""

HEADER = (
    "| Preset | Steps/s before | After | Ratio (quartiles) | Compile before | After | Ratio "
    "| Kernels | FLOPs | Temporary bytes |\n|---|---|---|---|---|---|---|---|---|---|"
)


def resolve(name):
    """The short hash of a commit, or None."""
    done = _git("rev-parse", "--short", "--verify", "--end-of-options", f"{name}^{{commit}}")
    return None if done.returncode else done.stdout.decode().strip()


def has_preset(commit, name):
    return not _git("cat-file", "-e", f"{commit}:jaxrl/presets/{name}.yaml").returncode


def run(commit, names, repeats, clock, out):
    """Prints and writes the table, and returns the exit status."""
    hardware, rows = measuring.hardware(), []
    unit = "CPU time" if clock == "cpu_seconds" else "wall time"
    title = f"{report.describe(hardware)}. Before is {commit}; steps/s are in {unit}."
    print(f"{title}\n\n{HEADER}", flush=True)
    out.mkdir(parents=True, exist_ok=True)
    with _checkout(commit) as before:
        for name in names:
            sides = {"before": {"tree": before}, "after": {"tree": str(ROOT)}}
            rows.append(race(name, sides, repeats, clock))
            print(_line(rows[-1]), flush=True)
            content = {"hardware": hardware, "commit": commit, "clock": clock, "rows": rows}
            content["findings"] = findings(rows)
            (out / "against.json").write_text(json.dumps(content, indent=1) + "\n")
            table = [title, "", HEADER, *map(_line, rows), "", _verdict(rows), ""]
            (out / "against.md").write_text("\n".join(table))
    print(f"\n{_verdict(rows)}\n\nwritten to {out}")
    return int(bool(findings(rows)))


def findings(rows):
    """What failed, or got slower by more than the tolerance."""
    found = []
    for row in rows:
        if "error" in row:
            found.append(f"{row['name']} failed: {row['error']}")
            continue
        if (loss := 1 - row["ratio"]) > TOLERANCE:
            found.append(f"{row['name']} makes {loss:.1%} fewer steps/s")
        if (delay := _compile_ratio(row) - 1) > TOLERANCE:
            found.append(f"{row['name']} takes {delay:.1%} longer to compile")
    return found


@contextlib.contextmanager
def _checkout(commit):
    archive = _git("archive", commit, "jaxrl", "envs", check=True).stdout
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        yield folder


def race(name, sides, repeats, clock):
    """A row for a preset. `sides` has the worker's arguments for "before" and for "after"."""
    with contextlib.ExitStack() as stack:
        workers = {}
        for side, arguments in sides.items():
            job = Job("commit", "preset", {"name": name} | arguments)
            workers[side] = stack.enter_context(contextlib.closing(measuring.Worker(job)))
        order = list(workers.values())
        for worker in order:
            worker.listen()
        for _ in range(1 + repeats):
            for worker in order:
                worker.time_slice(SLICE_SECONDS)
            order.reverse()  # A steady drift then favours neither.

    row, rates = {"name": name}, {side: x.steps_per(clock) for side, x in workers.items()}
    for side, worker in workers.items():
        if worker.failure:
            return {"name": name, "error": f"{side}: {worker.failure[:200]}"}
        first = worker.answers[0]
        row[side] = {key: first[key] for key in COUNTS}
        row[side]["steps_per_second"] = median(rates[side])
        row[side]["compile_seconds"] = first["cpu_seconds"]
    ratios = sorted(a / b for a, b in zip(rates["after"], rates["before"], strict=True))
    quarter = len(ratios) // 4
    return row | {"ratio": median(ratios), "quartiles": [ratios[quarter], ratios[-1 - quarter]]}


def _line(row):
    if "error" in row:
        return f"| `{row['name']}` | not measured: {row['error'].replace('|', '/')} |{' |' * 8}"
    sides = before, after = row["before"], row["after"]
    cells = [f"`{row['name']}`", *(f"{side['steps_per_second']:,.0f}" for side in sides)]
    cells.append("{:.3f} ({:.3f}-{:.3f})".format(row["ratio"], *row["quartiles"]))
    cells += [*(f"{side['compile_seconds']:.1f} s" for side in sides), f"{_compile_ratio(row):.3f}"]
    for name in COUNTS:
        change = after[name] / max(before[name], 1) - 1
        cells.append("same" if after[name] == before[name] else f"{100 * change:+.3g}%")
    return f"| {' | '.join(cells)} |"


def _verdict(rows):
    if found := findings(rows):
        return "\n".join(f"- {finding}" for finding in found)
    return f"Nothing is slower by more than {TOLERANCE:.0%}."


def _compile_ratio(row):
    return row["after"]["compile_seconds"] / row["before"]["compile_seconds"]


def _git(*arguments, check=False):
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=check)
