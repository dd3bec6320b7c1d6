"""A preset as the jaxrl in a given folder trains it, whichever commit that is of."""

import importlib
import itertools
import json
import os
import re
import sys
from pathlib import Path

import work

CALL_SECONDS = 0.25

_KERNEL = re.compile(r" (?:fusion|copy|dot|convolution|sort|custom-call|while|conditional)\(")


def preset(name, tree, swap=None, one_core=False):
    assert Path(configs.__file__).is_relative_to(tree)
    assert not one_core or len(os.sched_getaffinity(0)) == 1
    if swap:
        importlib.import_module("swaps").SWAPS[swap]()
    config = configs.read(configs.preset_path(name))
    run, program = work.train_as_a_run(programs.Program, config, CALL_SECONDS)
    (compiled,) = (getattr(program, "compiled", None) or program._compiled).values()
    if one_core:
        run = on_each_core_in_turn(run, allowed)
    run.facts = {
        "kernels": len(_KERNEL.findall(compiled.as_text())),
        "flops": compiled.cost_analysis()["flops"],
        "temporary_bytes": compiled.memory_analysis().temp_size_in_bytes,
    }
    return run


def on_each_core_in_turn(run, cores):
    """A virtual machine's cores are not equally fast, and an unconfined process meets them all."""
    turns = itertools.cycle(cores)

    def moved():
        core = next(turns)
        for thread in os.listdir("/proc/self/task"):
            os.sched_setaffinity(int(thread), [core])
        return run()

    return moved


def first_in_tree(*modules):
    """Imports a module that has had several names."""
    found = [x for x in modules if (tree / x.replace(".", "/")).with_suffix(".py").exists()]
    if not found:
        sys.exit(f"that commit has no {modules[0]}")
    return importlib.import_module(found[0])


arguments = json.loads(sys.argv[2])
if arguments.get("one_core"):
    allowed = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, allowed[:1])
importlib.import_module("gymnax")  # Imports are not timed. This one starts XLA's threads.
tree = Path(arguments["tree"])
sys.path[:0] = [str(tree), str(tree / "envs")]
configs = first_in_tree("jaxrl.runs.store.config", "jaxrl.runs.config")
programs = first_in_tree("jaxrl.runs.execute.program", "jaxrl.runs.program")
work.serve(str(tree), preset=preset)
