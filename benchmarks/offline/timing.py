"""Cases of the throughput suite as rows of the kit's table."""

from offline.results import FAILED, LATE, Row
from suite import cases, measuring, report


def throughput(node, chosen):
    """As many cases compile at once as the node has workers. Each is then timed alone."""
    for first in range(0, len(chosen), node.workers):
        together = chosen[first : first + node.workers]
        yield from map(_row, measuring.measure(together, 3, 1.0, node.deadline, node.peers))


def population(node, seeds, steps, within=None):
    """Whole trainings under `vmap`. Compilation is timed apart."""
    (found,) = measuring.measure([cases.population(seeds, steps)], 1, 1.0, node.deadline)
    row = _row(found)._replace(what=f"{seeds:,} agents of {steps:,} steps")
    if row.verdict:
        return row
    seconds = seeds * steps / row.data["steps_per_second"]
    row = row._replace(result=f"{seconds:.1f} s: {row.result}")
    if within:
        row = row._replace(target=f"{within} s", verdict="met" if seconds <= within else "missed")
    return row


def _row(found):
    what = "{kind} {name}, {envs:,} envs".format(**found)
    what += f", {found['seeds']} seeds" * (found["seeds"] > 1)
    what += f": {found['library']}" * (found["library"] != "jaxrl")
    if error := found.get("error"):
        return Row(what, error, verdict=LATE if error == measuring.LATE else FAILED)
    results = [f"{found['steps_per_second']:,.0f} steps/s"]
    if "ratio" in found:
        results.append(f"ours is {found['ratio']:.2f} times that")
    if found["compile_seconds"]:
        results.append(f"{found['compile_seconds']:.0f} s to compile")
    return Row(what, "; ".join([*results, report.memory(found)]), data=found)
