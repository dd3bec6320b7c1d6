"""Cases of the throughput suite as rows of the kit's table. Peers need a network."""

from offline.results import FAILED, LATE, Row
from suite import cases, measuring, report


def throughput(node, chosen):
    for case in chosen:
        yield _measure(node, case, repeats=3)


def population(node, seeds, steps, within=None):
    """Whole trainings under `vmap`. Compilation is timed apart."""
    row = _measure(node, cases.population(seeds, steps), repeats=1)
    row = row._replace(what=f"{seeds:,} agents of {steps:,} steps")
    if row.verdict:
        return row
    seconds = seeds * steps / row.data["steps_per_second"]
    row = row._replace(result=f"{seconds:.1f} s: {row.result}")
    if within:
        row = row._replace(target=f"{within} s", verdict="met" if seconds <= within else "missed")
    return row


def _measure(node, case, repeats):
    what = f"{case.kind} {case.name}, {case.envs:,} envs"
    what += f", {case.seeds} seeds" * (case.seeds > 1)
    (found,) = measuring.measure([case], repeats, 1.0, node.deadline)
    if error := found.get("error"):
        return Row(what, error, verdict=LATE if error == measuring.LATE else FAILED)
    result = (
        f"{found['steps_per_second']:,.0f} steps/s; {found['compile_seconds']:.0f} s to compile"
    )
    return Row(what, f"{result}; {report.memory(found)}", data=found)
