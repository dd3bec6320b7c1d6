"""Which of the GPUs that it sees belong to a Slurm task.

JAX gives task i of a node the card numbered i. Under `--gpus-per-task=1` each task sees only
card 0, and a task with several cards would use one.
"""

import re
from collections.abc import Mapping

_OF_A_TASK = ("JOB_ID", "STEP_NODELIST", "NTASKS", "PROCID", "LOCALID")
_VISIBLE = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def is_task(environ: Mapping[str, str]) -> bool:
    """Whether `srun` started this process."""
    return all(f"SLURM_{name}" in environ for name in _OF_A_TASK)


def own_gpus(environ: Mapping[str, str]) -> list[int]:
    """This task's share of the cards that it sees, by number. Empty if they are all its own."""
    rank, tasks = int(environ["SLURM_LOCALID"]), _tasks_per_node(environ)
    asked = re.search(r"(\d+)$", environ.get("SLURM_GPUS_PER_TASK", ""))  # Such as 1 or h100:1.
    visible = next((environ[name].split(",") for name in _VISIBLE if environ.get(name)), None)
    if tasks == 1:
        return []
    if visible is None:
        return [] if asked else [rank]
    each = int(asked[1]) if asked else len(visible) // tasks
    if len(visible) < each * tasks:  # Too few for all tasks, so Slurm has shared them out.
        return []
    return list(range(rank * each, (rank + 1) * each))


def _tasks_per_node(environ: Mapping[str, str]) -> int:
    """The most on any node, from a list such as `4(x2),3`."""
    counts = environ.get("SLURM_STEP_TASKS_PER_NODE") or environ["SLURM_NTASKS"]
    return max(int(count.partition("(")[0]) for count in counts.split(","))
