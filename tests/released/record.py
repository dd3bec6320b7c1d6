"""Records what a release does, for the tests in this folder to hold later versions to.

The data beside it came from commit 8876615. With that tree in RELEASE, from any other folder:

    PYTHONPATH=RELEASE:RELEASE/envs python record.py RELEASE [runs] [manual] [surface]

Never record over them with newer code. A later release gets files of its own.
"""

import contextlib
import importlib
import inspect
import io
import json
import math
import re
import shlex
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import jax

import jaxrl
from jaxrl.cli import main

HERE = Path(__file__).parent
MODULES = ("jaxrl", "jaxrl.genes", "jaxrl_envs", "jaxrl_envs.humanoid")

SCHEDULE = "--total-steps 128 --log-every 32 --seed 1"
EXTENDED = 224
"""The steps to which the runs are resumed."""

ON_POLICY = "--num-envs 4 --num-steps 8 --num-epochs 1 --num-minibatches 2 --hidden-sizes 8"
OFF_POLICY = "--num-envs 4 --num-steps 8 --batch-size 8 --replay-size 96 --warmup-steps 32"
NO_BEST = "--eval-episodes 0"
# The pool of random tracks would take 5 MB.
RING = [[30 * math.cos(a), 30 * math.sin(a), a] for a in (math.tau * i / 54 for i in range(54))]
TRACK = json.dumps([[round(x, 3) for x in point] for point in RING], separators=(",", ":"))
RUNS = {
    "ppo": f"ppo {ON_POLICY} --frame-stack 2 --seeds 2 --eval-episodes 3",
    "iqn": f"iqn-minatar {OFF_POLICY} --num-updates 2 --conv-channels 2 --conv-sizes 4 "
    "--conv-strides 3 --hidden-sizes 4 --head-size 4 --num-cosines 4 --noisy --prioritized "
    "--frame-stack 2 --eval-episodes 3",
    "world-model": f"world-model {ON_POLICY} --sequence-length 4 --width 8 --depth 1 "
    "--dynamics-size 8 --num-genes 4 --num-selected 3 --evolve-every 2 "
    f"--env-args max_episode_steps=12 {NO_BEST}",
    "car-racing": f"car-racing {ON_POLICY} --sequence-length 4 --lstm-size 4 --conv-channels 2 2 "
    f"--env-args max_episode_steps=60 track={TRACK} {NO_BEST}",
    "h1": f"h1 {ON_POLICY} --env-args max_episode_steps=12 {NO_BEST}",
    "codegen": f"codegen {OFF_POLICY} --network-args width=8 slot_width=4 depth=1 "
    f"--env-args reward=code_quality max_steps=4 {NO_BEST}",
}


def command(line):
    """What a command line prints."""
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        assert main(shlex.split(line)) == 0, line
    return out.getvalue()


def record_runs(release):
    """Each run after a few iterations, with its scores and the metrics of a few more."""
    (HERE / "runs").mkdir(exist_ok=True)
    for name, line in RUNS.items():
        command(f"train {line} {SCHEDULE} --out {name}")
        shutil.rmtree(f"{name}/checkpoints/0")
        Path(name, "curves.png").unlink()
        with tarfile.open(HERE / "runs" / f"{name}.tar.gz", "w:gz") as archive:
            archive.add(name)
        scores = json.loads(command(f"eval {name} --episodes 3 --seed 7 --json"))
        command(f"resume {name} --total-steps {EXTENDED}")
        rows = [row for row in jaxrl.load(name).metrics if row["step"] > scores["steps"]]
        for row in rows:
            del row["steps_per_second"], row["wall_time"]
        write(f"runs/{name}.json", {"eval": scores, "resume": rows})


def record_manual(release):
    """The Python examples of each page."""
    (HERE / "manual").mkdir(exist_ok=True)
    for page in pages(release):
        for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.S)):
            (HERE / "manual" / f"{page.stem}-{number}.txt").write_text(code)


def record_surface(release):
    """The exports with their arguments, the flags of each command, and each preset's state."""
    from jaxrl.runs import config

    exports, manual = {}, "".join(page.read_text() for page in pages(release))
    for module in map(importlib.import_module, MODULES):
        own = [k for k, x in vars(module).items() if getattr(x, "__module__", 0) == module.__name__]
        for name in getattr(module, "__all__", None) or [x for x in own if x[0] != "_"]:
            path, value = f"{module.__name__}:{name}", getattr(module, name)
            exports[path] = arguments(value)
            for member in members(value):
                if re.search(rf"[.`]{member}[(`]", manual):
                    exports[f"{path}.{member}"] = arguments(getattr(value, member))
    exports["jaxrl:Policy"] = ""  # Agents make them.

    lines = re.findall(r"^  ([\w-]+)", command("--help"), re.M)
    lines = [x for x in lines if x not in ("train", "sweep")] + ["sweep ppo"]
    lines += [f"train {name}" for name in config.preset_names()]
    flags = {line: " ".join(flags_in(command(f"{line} --help"))) for line in lines}

    states = {}
    for name in config.preset_names():
        settings = config.read(config.preset_path(name))
        agent = config.make_agent(settings, jaxrl.make_env(settings.env, **settings.env_args))
        states[name] = state_format(agent)
    write("surface.json", {"exports": exports, "flags": flags})
    write("states.json", states)


def state_format(agent):
    """The name, dtype and shape of each array that a checkpoint of `agent` holds."""
    state = jax.eval_shape(lambda: agent.init(jax.random.key(0), 1))
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): f"{x.dtype}{list(x.shape)}"
        for path, x in jax.tree.leaves_with_path(state)
        if x.size
    }


def arguments(function):
    """Their names, with `*` before those that need a keyword."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return ""
    positional = [x.name for x in parameters if x.kind <= x.POSITIONAL_OR_KEYWORD]
    keywords = [x.name for x in parameters if x.kind == x.KEYWORD_ONLY]
    return " ".join([*positional, "*", *keywords] if keywords else positional)


def members(value):
    """The public attributes that we gave a class, apart from the fields of a dataclass."""
    bases = [x for x in getattr(value, "__mro__", ()) if x.__module__.startswith("jaxrl")]
    names = {name for base in bases for name in vars(base) if name[0] != "_"}
    return sorted(names - {*getattr(value, "__dataclass_fields__", ())})


def pages(release):
    return [release / "README.md", *release.glob("docs/*.md")]


def flags_in(text):
    """The flags that a page of help lists."""
    listed = re.findall(r"^  (-.*?)(?:  |$)", text, re.M)
    return sorted({flag for line in listed for flag in re.findall(r"--[\w-]+", line)})


def write(name, data):
    (HERE / name).write_text(json.dumps(data, indent=1) + "\n")


if __name__ == "__main__":
    release, *parts = sys.argv[1:]
    release = Path(release).resolve()
    assert Path(jaxrl.__file__).is_relative_to(release), "put the release on PYTHONPATH"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in parts or ("runs", "manual", "surface"):
            globals()[f"record_{part}"](release)
