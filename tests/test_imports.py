import subprocess
import sys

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


def test_importing_and_help_load_no_simulator_and_touch_no_device():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    usage, blank, *commands = done.stdout.splitlines()
    assert usage.startswith("usage: jaxrl") and not blank
    assert all(line.startswith("  ") for line in commands)
