"""The cache of lowered programs: that it is used, and that it is never out of date."""

import importlib
import json
import math
import os
import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxrl
from jaxrl.runs.execute import traces
from jaxrl.runs.store import config as configs

SOURCE = "calls = []\ndef f(x):\n    calls.append(x)\n    return {{'y': {} * x}}\n"


@pytest.fixture
def command(tmp_path, monkeypatch):
    """As a new process would, imports a function and runs it on 1. Says if it was traced."""
    (tmp_path / "first").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "first")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(traces, "_folder", tmp_path / "traces")
    monkeypatch.setattr(traces, "_CLOCK_SLACK", -math.inf)
    (tmp_path / "scaling.py").write_text(SOURCE.format(2))
    env = jaxrl.make_env("CartPole-v1")

    def run(meanwhile=lambda: None, **settings):
        importlib.invalidate_caches()
        kept = traces.Traces(configs.merge({"agent": "ppo"}, settings), env, ())
        module = importlib.import_module("scaling")
        result = jax.jit(kept.function("f", jax.jit(module.f)))(np.float32(1))
        meanwhile()
        kept.save()
        del sys.modules["scaling"]
        return float(result["y"]), bool(module.calls)

    return run


def test_only_what_can_change_a_program_makes_it_trace_again(command, monkeypatch):
    assert [command(), command(), command(seed=3)] == [(2, True), (2, False), (2, False)]
    assert command(gamma=0.5) == command(env_args={"gravity": 1}) == (2, True)
    with jax.default_matmul_precision("highest"):
        assert command() == (2, True)
    monkeypatch.setenv("MJX_ANYTHING", "1")
    assert command() == (2, True)


def test_an_edit_is_seen_though_it_keeps_the_size_and_the_date(command, tmp_path):
    command()
    before = (file := tmp_path / "scaling.py").stat()
    file.write_text(SOURCE.format(3))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [command(), command()] == [(3, True), (3, False)]


def test_a_module_that_hides_another_is_seen(command, tmp_path):
    command()
    (tmp_path / "first" / "scaling.py").write_text(SOURCE.format(5))
    assert command() == (5, True)


def test_nothing_is_kept_if_a_file_changed_after_the_process_began(command, tmp_path, monkeypatch):
    monkeypatch.setattr(traces, "_CLOCK_SLACK", 2)
    assert command(lambda: (tmp_path / "scaling.py").write_text(SOURCE.format(7))) == (2, True)
    assert command() == (7, True)


def test_a_damaged_or_unwritable_cache_costs_only_time(command, tmp_path):
    command()
    (file,) = (folder := tmp_path / "traces").iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert [command(), command()] == [(2, True), (2, False)]
    file.unlink(), folder.rmdir(), folder.touch()
    assert command() == command() == (2, True)


def test_a_program_with_a_callback_is_traced(command, tmp_path):
    source = SOURCE.format(2).replace("    return", "    jax.debug.print('{}', x)\n    return")
    (tmp_path / "scaling.py").write_text(f"import jax\n{source}")
    assert command() == command() == (2, True)


def test_nothing_is_kept_once_another_run_of_the_process_has_named_a_module(command, tmp_path):
    command(lambda: traces.Traces(jaxrl.preset("ppo", env="mine:env"), jaxrl.make_env("trap"), ()))
    assert not (tmp_path / "traces").exists()


def test_the_least_used_go_first_and_other_files_stay(command, tmp_path, monkeypatch):
    (tmp_path / "traces").mkdir()
    (other := tmp_path / "traces" / "profile.json").write_text("{}")
    command(gamma=0.1), command(gamma=0.2), command(gamma=0.1)
    size = max(x.stat().st_size for x in (tmp_path / "traces").iterdir())
    monkeypatch.setattr(traces, "_MOST_BYTES", 2.5 * size)
    command(gamma=0.3)
    assert [command(gamma=0.1), command(gamma=0.2)] == [(2, False), (2, True)] and other.exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"env": "mine:env"},
        {"env": "brax/ant"},
        {"network": "mine:Net"},
        {"imitate": "expert"},
        {"devices": 2},
        {"env_args": {"robot": "scene.xml"}},
        {"env_args": {"files": ["problems"]}},
    ],
)
def test_what_reaches_outside_is_always_traced(command, settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "problems").touch()
    assert command(**settings) == command(**settings) == (2, True)


@pytest.mark.slow
def test_a_command_gives_the_same_run_from_the_cache(cli, tmp_path):
    line = "train ppo --num-envs 2 --num-steps 8 --total-steps 32 --hidden-sizes 4 --seeds 2"
    variables, files = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache")}, []
    for name, seed in (("cold", 0), ("warm", 5)):
        flags = *line.split(), "--seed", str(seed), "--out", name
        done = subprocess.run(
            [sys.executable, "-m", "jaxrl", *flags], env=variables, capture_output=True, check=False
        )
        assert done.returncode == 0, done.stderr
        files += [x.stat().st_ino for x in (tmp_path / "cache" / "traces").iterdir()]
    assert len(files) == 2 and files[0] == files[1]  # It would have been replaced.
    cli(f"{line} --seed 5 --out traced")

    def rows(name):
        lines = (tmp_path / name / "metrics.jsonl").read_text().splitlines()
        return [json.loads(x) | {"wall_time": 0, "steps_per_second": 0} for x in lines]

    assert rows("warm") == rows("traced") != rows("cold")
