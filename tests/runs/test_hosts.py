"""Two processes of `jax.distributed` on loopback, with two devices each."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import jaxrl
from support import TINY, assert_same, assert_same_run, launch, rows, saved_steps

PPO = f"train ppo --env worlds:Drift {TINY} --lstm-size 4 --num-envs 8 --total-steps 64"
DQN = (
    "train dqn --env worlds:Chain --num-envs 4 --batch-size 8 --hidden-sizes 8 --replay-size 400 "
    "--warmup-steps 8 --n-step 1 --prioritized --seeds 2 --total-steps 200 --num-updates 1 "
    "--eval-episodes 2"
)


@contextlib.contextmanager
def two_hosts(*lines):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    env = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_COORDINATOR_BIND_ADDRESS": address}
    flags = f"--coordinator-address {address} --num-processes 2 --process-id"
    env["JAX_PLATFORMS"] = "cpu"
    pair = [launch(f"{lines[-i]} {flags} {i}", ".", env=env) for i in range(2)]
    try:
        yield pair
    finally:
        for process in pair:
            process.kill()
            process.communicate()


def finish(pair, status=0):
    outputs = [process.communicate(timeout=240) for process in pair]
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
    with two_hosts(f"{PPO} --out two") as pair:
        (leader, _), (follower, _) = finish(pair)
    assert "finished" in leader and "finished" not in follower
    one, two = jaxrl.load("one"), jaxrl.load("two")
    assert two.config.devices == 4
    assert_same(one.state, two.state, 1e-5)
    assert rows("two") == [pytest.approx(row, rel=1e-5, abs=1e-5) for row in rows("one")]
    assert len(list(Path("two/checkpoints/64/arrays").glob("ocdbt.process_*"))) == 2
    cli("resume two --total-steps 128 --devices 1")


def test_a_kill_and_a_signal_lose_nothing(cli):
    line = f"{DQN} --out broken --resume --checkpoint-seconds 0 --devices 2"
    with two_hosts(line) as pair:
        wait_for_step("broken", 4, pair)
        pair[1].kill()
        ((_, error),) = finish(pair[:1], 1)
        assert "lost touch with another host; to continue: jaxrl resume broken" in error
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
