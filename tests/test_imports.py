import os
import pickle
import subprocess
import sys
from pathlib import Path

from jaxrl.synthesis import cpython

SCRIPT = """
import sys
from jax._src import xla_bridge
import jaxrl
from jaxrl.cli import main
assert main(["--help"]) == 0
heavy = "ale_py Box2D brax envpool gymnax jax2onnx matplotlib mujoco orbax.checkpoint pygame"
assert not set(heavy.split()) & set(sys.modules), set(heavy.split()) & set(sys.modules)
assert not xla_bridge.backends_are_initialized()
"""

AS_ON_WINDOWS = """
import builtins, sys

def refusing(name, importer=None, *rest, load=builtins.__import__, **options):
    # Other libraries know that this is Linux, so they get what they ask for.
    ours = (importer or {}).get("__name__", "").startswith(("jaxrl", "suite", "work", "__main__"))
    if ours and name in ("fcntl", "grp", "pty", "pwd", "resource", "syslog", "termios", "tty"):
        raise ModuleNotFoundError(f"Windows has no {name}")
    return load(name, importer, *rest, **options)

builtins.__import__ = refusing
"""

EVERY_MODULE = """
import importlib, pkgutil
import jaxrl, jaxrl_envs, throughput, workers.work

for package in (jaxrl, jaxrl_envs):
    for _, name, _ in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        try:
            if name != "jaxrl.__main__":
                print(importlib.import_module(name).__name__)
        except (jaxrl.UsageError, ModuleNotFoundError) as error:  # An extra may be missing.
            assert "Windows" not in str(error), name
"""


def python(script, *arguments, **options):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_importing_and_help_load_no_simulator_and_touch_no_device():
    done = python(SCRIPT)
    assert (done.returncode, done.stderr) == (0, "")
    usage, blank, *commands = done.stdout.splitlines()
    assert usage.startswith("usage: jaxrl") and not blank
    assert all(line.startswith("  ") for line in commands)


def test_every_module_imports_without_what_windows_lacks():
    done = python(AS_ON_WINDOWS + EVERY_MODULE, cwd=Path(__file__).parent.parent / "benchmarks")
    assert done.returncode == 0, done.stderr
    assert {"jaxrl.synthesis.cpython", "jaxrl.runs.execute.signals"} <= set(done.stdout.split())


def test_printed_code_has_a_time_limit_there_too():
    job = ["def f(x):\n while not x: pass\n return x", "f", [[[1], 1], [[0], 0]], False]
    job = pickle.dumps(job, protocol=0).decode()
    script = f"{AS_ON_WINDOWS}import runpy; runpy.run_path(sys.argv[1], run_name='__main__')"
    done = python(script, cpython.__file__, input=job, timeout=30)
    assert (done.stdout, done.returncode) == ("1", 1)


def test_a_box2d_environment_without_box2d_gets_one_line(cli, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("gymnasium.envs.box2d")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "Box2D", None)
    (line,) = cli("train ppo --env gymnasium/LunarLander-v3", 2).err.splitlines()
    assert "LunarLander-v3 needs Box2D" in line


def test_gymnax_loads_its_drawing_libraries_only_when_it_draws():
    script = """
import sys, jax, jaxrl
env = jaxrl.make_env("CartPole-v1")
assert not {"seaborn", "matplotlib.pyplot"} & set(sys.modules)
import gymnax
catch, params = gymnax.make("Catch-bsuite")
figure, _ = catch.render(catch.reset(jax.random.key(0), params)[1], params)
import matplotlib.pyplot, seaborn
assert matplotlib.pyplot.gcf() is figure and seaborn.__version__
"""
    done = python(script, env=os.environ | {"MPLBACKEND": "agg"})
    assert done.returncode == 0, done.stderr
