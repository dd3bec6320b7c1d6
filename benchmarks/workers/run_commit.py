"""A preset as the jaxrl in a given folder trains it, whichever commit that is of."""

import importlib
import json
import re
import sys
from pathlib import Path

import gymnax  # noqa: F401  (Imports are not timed.)
import work

CALL_SECONDS = 0.25

_KERNEL = re.compile(r" (?:fusion|copy|dot|convolution|sort|custom-call|while|conditional)\(")


def preset(name, tree, swap=None):
    assert Path(configs.__file__).is_relative_to(tree)
    if swap:
        importlib.import_module("swaps").SWAPS[swap]()
    config = configs.read(configs.preset_path(name))
    run, program = work.train_as_a_run(programs.Program, config, CALL_SECONDS)
    (compiled,) = (getattr(program, "compiled", None) or program._compiled).values()
    run.facts = {
        "kernels": len(_KERNEL.findall(compiled.as_text())),
        "flops": compiled.cost_analysis()["flops"],
        "temporary_bytes": compiled.memory_analysis().temp_size_in_bytes,
    }
    return run


def first_in_tree(*modules):
    """Imports a module that has had several names."""
    found = [x for x in modules if (tree / x.replace(".", "/")).with_suffix(".py").exists()]
    if not found:
        sys.exit(f"that commit has no {modules[0]}")
    return importlib.import_module(found[0])


tree = Path(json.loads(sys.argv[2])["tree"])
sys.path[:0] = [str(tree), str(tree / "envs")]
configs = first_in_tree("jaxrl.runs.store.config", "jaxrl.runs.config")
programs = first_in_tree("jaxrl.runs.execute.program", "jaxrl.runs.program")
work.serve(str(tree), preset=preset)
