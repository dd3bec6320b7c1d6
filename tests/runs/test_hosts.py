"""Two processes of `jax.distributed` on loopback, with two devices each."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

import jaxrl
from jaxrl.runs.store.checkpoints import Checkpoints
from support import TINY, assert_same, assert_same_run, launch, rows, saved_steps

pytestmark = pytest.mark.slow

PPO = f"train ppo --env worlds:Drift {TINY} --lstm-size 4 --num-envs 8 --total-steps 64"
DQN = (
    "train dqn --env worlds:Chain --num-envs 4 --batch-size 8 --hidden-sizes 8 --replay-size 400 "
    "--warmup-steps 8 --n-step 1 --prioritized --seeds 2 --total-steps 200 --num-updates 1 "
    "--eval-episodes 2"
)


ON_POLICY = "--num-steps 4 --num-epochs 1 --num-minibatches 1 --hidden-sizes 8"
AGENTS = {
    "iqn": "iqn --num-steps 4 --batch-size 4 --replay-size 64 --warmup-steps 0 --hidden-sizes 8 "
    "--head-size 8",
    "world-model": f"world-model {ON_POLICY} --sequence-length 2 --width 8 --depth 1 "
    "--num-islands 1 --num-genes 4 --num-selected 3 --evolve-every 2",
    "car-racing": f"car-racing {ON_POLICY} --sequence-length 2 --lstm-size 4",
    "h1": f"h1 {ON_POLICY}",
    "brax": f"ppo --env brax/inverted_pendulum {ON_POLICY}",
}

JOIN = """
import shlex, sys, jax
address, process, *arguments = sys.argv[1:]
jax.distributed.initialize(address, 2, int(process), cluster_detection_method="deactivate")
"""

IN_TURN = """
from jaxrl.cli import main
for line in arguments:
    assert main(shlex.split(line)) == 0, line
"""

OWN_MODEL = """
import jaxrl_envs, mujoco, worlds

def make():
    from mujoco import mjx
    model = mjx.put_model(mujoco.MjModel.from_xml_string("<mujoco/>"))
    print(model.body_mass.device.process_index)
    return worlds.Counter()

jaxrl_envs.make_env(make)
"""

FAULTS = """
import os, signal, time, jax
from jaxrl.cli import watch
from jaxrl.runs.store import orbax_io
from jaxrl_envs import UsageError
from worlds import Counter

watch.GRACE_SECONDS = 1

def fill_the_disk(*arguments):
    raise OSError(28, "No space left on device")

def make(fault, process):
    if jax.process_index() != process:
        time.sleep(0 if fault == "save" else 100)  # As in a long compilation.
    elif fault == "save":
        orbax_io.write = fill_the_disk
    elif fault == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    else:
        raise {"bug": KeyError, "refusal": UsageError}[fault]("no robot here")
    return Counter()
"""


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def environment(address, devices=2):
    own = {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_COORDINATOR_BIND_ADDRESS": address}
    return os.environ | own | {"JAX_PLATFORMS": "cpu"}


@contextlib.contextmanager
def ending(pair):
    try:
        yield pair
    finally:
        for process in pair:
            process.kill()
            process.communicate()


def two_hosts(*lines):
    env = environment(address := free_address())
    flags = f"--coordinator-address {address} --num-processes 2 --process-id"
    return ending([launch(f"{lines[-i]} {flags} {i}", ".", env=env) for i in range(2)])


def two_slurm_tasks(line):
    """As `srun` would start them on one node."""
    env = environment(address := free_address())
    env["SLURM_STEP_NODELIST"], env["JAX_COORDINATOR_PORT"] = address.split(":")
    env |= {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "2"}
    ranks = [{"SLURM_PROCID": i, "SLURM_LOCALID": i} for i in "01"]
    return ending([launch(f"{line} --distributed", ".", env=env | rank) for rank in ranks])


def two_scripts(script, *arguments):
    """Each has one device, and initialises `jax.distributed` itself."""
    env = environment(address := free_address(), devices=1)
    commands = [[sys.executable, "-c", JOIN + script, address, i, *arguments] for i in "01"]
    return ending([subprocess.Popen(x, env=env, stdout=-1, stderr=-1, text=True) for x in commands])


def finish(pair, status=0, seconds=240):
    outputs = [process.communicate(timeout=seconds) for process in pair]
    assert [process.returncode for process in pair] == [status] * len(pair), outputs
    return outputs


def wait_for_step(run, step, pair):
    while max(saved_steps(run), default=0) < step:
        assert all(process.poll() is None for process in pair), pair[0].communicate()
        time.sleep(0.02)


@pytest.fixture(autouse=True)
def on_cpu(four_devices):
    if four_devices[0].platform != "cpu":
        pytest.skip("compares with CPU processes")


def test_two_processes_equal_one_with_four_devices(cli):
    cli(f"{PPO} --out one --devices 4")
    with two_slurm_tasks(f"{PPO} --out 'two[1]'") as pair:
        (leader, _), (follower, _) = finish(pair)
    Path("two[1]").rename("two")
    assert "finished" in leader and "finished" not in follower
    one, two = jaxrl.load("one"), jaxrl.load("two")
    assert two.config.devices == 4
    assert_same(one.state, two.state, 1e-5)
    assert rows("two") == [pytest.approx(row, rel=1e-5, abs=1e-5) for row in rows("one")]
    assert len(list(Path("two/checkpoints/64/arrays").glob("ocdbt.process_*"))) == 2
    Path("two/checkpoints/64/arrays/manifest.ocdbt").unlink()  # As if Orbax had not merged them.
    assert_same(two.state, jaxrl.load("two", 64).state)
    cli("resume two --total-steps 128 --devices 1")


@pytest.mark.extended
def test_every_agent_trains_on_two_processes(cli):
    """PPO and DQN have tests of their own, and `codegen` has `benchmarks/two_hosts.py`."""
    needs = {"h1": "mujoco", "brax": "brax"}
    names = [name for name in AGENTS if find_spec(needs.get(name, "jax"))]
    common = "--num-envs 4 --total-steps 32 --eval-episodes 0"
    lines = [f"train {AGENTS[name]} {common} --out {name}" for name in names]
    with two_scripts(IN_TURN, *lines) as pair:
        finish(pair, seconds=900)
    for name in names:
        row = rows(name)[-1]
        assert row["step"] >= 32 and row["grad_norm"] > 0, name
        store = Checkpoints(Path(name, "checkpoints"))
        first, last = (store.read(step, "state").parts["state"] for step in (0, row["step"]))
        actors = [x for x in first if x.startswith("actors.") and first[x].shape[:1] == (4,)]
        for half in (slice(0, 2), slice(2, 4)):
            assert any((first[x][half] != last[x][half]).any() for x in actors), name


@pytest.mark.extended
def test_a_users_mjx_model_is_on_a_local_device():
    pytest.importorskip("mujoco")
    with two_scripts(OWN_MODEL) as pair:
        assert [out.splitlines()[-1] for out, _ in finish(pair)] == ["0", "1"]


@pytest.mark.parametrize(
    ("fault", "process", "status", "cause"),
    [
        ("bug", 1, 1, "process 1 failed: KeyError: 'no robot here'"),
        pytest.param(
            "refusal", 0, 2, "process 0 failed: no robot here", marks=pytest.mark.extended
        ),
        ("save", 1, 2, "0: No space left on device"),
        ("kill", 1, -signal.SIGKILL, "lost touch with process 1"),
    ],
)
def test_a_failure_on_one_host_ends_the_other_in_one_line(cli, fault, process, status, cause):
    Path("faults.py").write_text(FAULTS)
    line = f"train ppo {TINY} --out a --env faults:make --env-args fault={fault} process={process}"
    with two_hosts(line) as pair:
        ((_, own),) = finish([pair[process]], status)
        ((_, other),) = finish([pair[1 - process]], 1, seconds=10)
    assert cause in other.replace("[Errno 28] ", "") and other.count("\n") == 1, other
    assert ("Traceback" in own) == (fault == "bug") and ("jaxrl: error" in own) == (status == 2)
    assert saved_steps("a") == []


@pytest.mark.extended
def test_killing_the_leader_ends_the_other(cli):
    """JAX's own abort, which cannot be turned off, may come before our line."""
    Path("faults.py").write_text(FAULTS)
    with two_hosts("train ppo --env faults:make --env-args fault=kill process=0") as pair:
        finish(pair[:1], -signal.SIGKILL)
        _, error = pair[1].communicate(timeout=10)
    assert pair[1].returncode in (1, -signal.SIGABRT)
    assert "lost touch with process 0" in error or "another task died" in error


def test_a_bad_flag_on_one_host_ends_the_other(cli):
    with two_hosts(f"{PPO} --out a", f"{PPO} --out a --config missing.yaml") as pair:
        finish(pair[1:], 2)
        ((_, error),) = finish(pair[:1], 1, seconds=10)
    assert "process 1 failed: cannot read missing.yaml" in error
    assert not list(Path().iterdir())


def test_a_host_that_never_joins_ends_the_wait():
    script = """
import sys
from jaxrl.cli import cluster, main
cluster._JOIN_SECONDS = 1
main(["train", "ppo", "--coordinator-address", sys.argv[1], "--num_processes=2", "--process-id=0"])
"""
    command = [sys.executable, "-c", script, address := free_address()]
    done = subprocess.run(command, env=environment(address), capture_output=True, timeout=60)
    assert done.returncode == 1 and b"not all hosts joined within 1 s" in done.stderr


@pytest.mark.extended
def test_a_kill_and_a_signal_lose_nothing(cli):
    line = f"{DQN} --out broken --resume --checkpoint-seconds 0 --devices 2"
    with two_hosts(line) as pair:
        wait_for_step("broken", 4, pair)
        pair[1].kill()
        ((_, error),) = finish(pair[:1], 1)
        assert "lost touch with process 1; resume the run" in error
    with two_hosts(line) as pair:
        wait_for_step("broken", max(saved_steps("broken")) + 4, pair)
        pair[1].terminate()
        assert all("stopped and saved" in err for _, err in finish(pair, 128 + signal.SIGTERM))
    with two_hosts(f"{line} --checkpoint-seconds 100") as pair:
        finish(pair)
    # A sum of two numbers does not depend on who adds them, so one process agrees to the bit.
    cli(f"{DQN} --out unbroken --devices 2")
    assert_same_run("unbroken", "broken")


def test_hosts_that_disagree_are_refused(cli):
    with two_hosts(f"{PPO} --out a", f"{PPO} --out a --seed 5") as pair:
        for _, error in finish(pair, 2):
            assert "seed is 0 in process 0 but 5 in process 1" in error
    assert "must be HOST:PORT" in cli(f"{PPO} --coordinator-address here", 2).err
    assert not list(Path().iterdir())


def test_a_port_in_use_is_named(cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        monkeypatch.setenv("JAX_COORDINATOR_BIND_ADDRESS", address)
        flags = f"--coordinator-address {address} --num-processes 2 --process-id 0"
        assert "is in use" in cli(f"{PPO} {flags}", 2).err


def test_a_failure_ends_a_script_only_once_it_hangs_at_exit():
    script = """
import atexit, time, jax
from jaxrl.cli import cluster, main
atexit.register(time.sleep, 100)  # As JAX would wait for the others.
jax.distributed.is_initialized, cluster._PATIENCE = lambda: True, 0.1
main(["nonsense"])
time.sleep(1)
print("went on", flush=True)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout) == (2, b"went on\n")
