"""Signals and crashes, in real processes."""

import contextlib
import re
import signal
import subprocess
import sys
import time

import pytest

from support import TINY, assert_same_run, in_new_process, launch, rows, saved_steps, words

pytestmark = pytest.mark.slow

RUN = f"train ppo --env worlds:Drift {TINY} --lstm-size 4 --total-steps 1280 --log-every 96"

KILL_AT = """
import importlib, os, signal, sys
from jaxrl.cli import main
module, path, count, *arguments = sys.argv[1:]
*owners, name = path.split(".")
owner = importlib.import_module(module)
for attribute in owners:
    owner = getattr(owner, attribute)
original, calls = getattr(owner, name), []
def then_die(*args, **kwargs):
    result = original(*args, **kwargs)
    calls.append(1)
    if len(calls) == int(count):
        os.kill(os.getpid(), signal.SIGKILL)
    return result
setattr(owner, name, then_die)
main(arguments)
"""


def test_kill_9_at_each_stage_of_a_save_changes_nothing(cli, tmp_path):
    cli(f"{RUN} --out unbroken")
    # Each process dies just after the given call, and the next takes over from there.
    for point in [
        "jaxrl.runs.store.folder write_atomically 1",  # Before the config is written.
        "jaxrl.runs.store.folder RunFolder.create 1",  # Before the first checkpoint.
        "orbax.checkpoint Checkpointer.save 3",  # Arrays written, but not renamed.
        "jaxrl.runs.report.logs Logs.write 3",  # Rows beyond the checkpoint.
        "jaxrl.runs.store.checkpoints Checkpoints.save 1",  # The best is saved, the latest is not.
        "pathlib Path.rename 5",  # Amid deleting an old one.
        "jaxrl.runs.execute.loop Loop.run 1",  # Finished, but for the plot.
    ]:
        line = f"{point} {RUN} --out broken --resume --checkpoint-seconds 0 "
        done = subprocess.run([sys.executable, "-c", KILL_AT, *words(line)], capture_output=True)
        assert done.returncode == -signal.SIGKILL, (point, done.stderr)
    assert "finished" in cli("resume broken").out
    assert_same_run("unbroken", "broken")
    assert (tmp_path / "broken/curves.png").exists()
    assert not list(tmp_path.glob("broken/checkpoints/**/*.partial"))


@contextlib.contextmanager
def running(line, cwd, until):
    process = launch(line, cwd)
    try:
        deadline = time.monotonic() + 200
        while not until():
            assert process.poll() is None, process.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.02)
        yield process
    finally:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_says_how_to_resume(cli, tmp_path, number):
    metrics = tmp_path / "my run/metrics.jsonl"
    line = f"train ppo --env worlds:Drift {TINY} --total-steps 1e10 --log-every 3200 --out 'my run'"
    with running(line, tmp_path, lambda: metrics.exists() and metrics.stat().st_size) as process:
        for other in ("resume 'my run'", f"{line} --resume"):
            assert "another process is writing" in cli(other, 2).err
        process.send_signal(number)
        _, err = process.communicate(timeout=30)
    assert process.returncode == 128 + number
    pattern = r"jaxrl: stopped and saved at step (\d+); to continue: jaxrl (resume 'my run')"
    step, command = re.search(pattern, err).groups()
    assert saved_steps("my run")[-1] == int(step) >= rows("my run")[-1]["step"]
    cli(f"{command} --total-steps {int(step) + 64}")
    assert rows("my run")[-1]["step"] == int(step) + 64


def test_a_signal_ends_a_call_that_never_returns():
    code = """
import os, signal, jax
from jaxrl.runs.execute import signals
signals.GRACE_SECONDS = 0.5
spin = jax.jit(lambda x: jax.lax.while_loop(lambda x: x < 2, jax.numpy.sin, x)).lower(1.0).compile()
with signals.StopRequest() as stop:
    stop.advice = "resume it"
    os.kill(os.getpid(), signal.SIGTERM)
    spin(1.0).block_until_ready()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=90)
    assert done.returncode == 143
    assert "resume it" in done.stderr


def test_an_error_in_a_host_simulator_keeps_its_traceback(tmp_path):
    line = f"train ppo --env worlds:GymTarget --env-args prize=1 fail=true {TINY}"
    err = in_new_process(line, tmp_path, status=1).err
    assert re.search(r'worlds\.py", line \d+, in step', err)
    assert "ZeroDivisionError: the user's own mistake" in err
