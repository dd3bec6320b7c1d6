"""Runs in awkward places: odd names, URLs, and file systems without locks."""

import errno
import os
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import jaxrl
from jaxrl.cli import entry
from jaxrl.runs.store import locks
from jaxrl_envs.support.files import local_path
from support import TINY, assert_same, assert_same_run, in_new_process, saved_steps, words

RUN = f"ppo --env worlds:Counter {TINY} --total-steps 64 --eval-episodes 1"
EXPERIMENTS = Path(__file__).parents[2] / "experiments"


def test_a_sweep_works_in_and_moves_between_odd_folders(cli, monkeypatch):
    (here := Path("a\\b [1]").absolute()).mkdir()
    monkeypatch.chdir(here)
    cli(f"sweep {RUN} --grid learning_rate=0.1 --out 's[2]*'")
    run = Path("s[2]*/learning_rate=0.1")
    assert (jaxrl.load(run).steps, jaxrl.load(run, "best").steps) == (64, 64)
    assert os.listdir(here.parent) == [here.name]

    moved = run.rename(here.parent / "**%41#?")
    cli(f"resume {shlex.quote(str(moved))} --total-steps 96")
    assert jaxrl.load(moved / "checkpoints/96").state.clock.iteration == 3
    [events] = (moved / "tensorboard/seed_0").iterdir()
    assert events.read_bytes().count(b"grad_norm") == 3


@pytest.fixture
def unmerged(cli):
    """One line trained three times by jaxrl 0.1.0: `sound`, `run[1]` and `back\\slash`."""
    shutil.unpack_archive(Path(__file__).with_name("format_1_unmerged.tar.gz"), filter="data")
    return Path("unmerged")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", ["run[1]", "back\\slash"])
def test_an_unmerged_run_opens_without_being_written_to(unmerged, name):
    before = contents(unmerged)
    assert_same(jaxrl.load(unmerged / name).state, jaxrl.load(unmerged / "sound").state)
    best = [jaxrl.load(unmerged / run, "best").policy for run in (name, "sound")]
    assert_same(*best)
    assert contents(unmerged) == before


def test_unmerged_runs_continue_exactly(unmerged, cli):
    (unmerged / "run[1]").rename("moved")
    for run in ("unmerged/sound", "moved", "unmerged/back\\slash"):
        cli(f"resume '{run}' --total-steps 96")
    (unmerged / "back\\slash").rename("adopted")
    for run in ("moved", "adopted"):
        assert_same_run("unmerged/sound", run)
        assert_same(jaxrl.load(run, 64).state, jaxrl.load("unmerged/sound", 64).state)


def test_a_run_parted_from_its_arrays_is_refused_and_left_whole(unmerged, cli):
    (unmerged / "back\\slash").rename("moved")
    assert "it has no ocdbt.process_*" in cli("resume moved", 2).err
    assert saved_steps("moved") == [0, 64]


@pytest.mark.parametrize(
    "line",
    [
        "train ppo --out URL",
        "train ppo --out URL --resume",
        "train ppo --config URL",
        f"train {RUN} --init-from URL",
        f"train {RUN} --imitate URL",
        "train codegen --env-args problems=URL",
        "sweep ppo --grid gamma=0.9 --out URL",
        "resume URL",
        "eval URL",
        "play URL",
        "play pretrained/h1 --video URL.mp4",
        "plot URL",
        "plot run --out URL.png",
        "export URL --out a.onnx",
        "export pretrained/h1 --out URL.onnx",
        "solve URL",
        "fit-motors URL --out a.npz",
        "fit-motors log.csv --out URL",
        "humanoid.py train --env h1 --logdir URL",
        "humanoid.py eval --out-dir URL",
        "car_racing.py train --checkpoint-dir URL",
        "world_model.py --out URL",
        "codegen.py evaluate --model m --problems p.json --output URL",
    ],
)
def test_a_url_is_refused_by_name(cli, capfd, line):
    first, *rest = arguments = words(line.replace("URL", "gs://bucket/run"))
    if first.endswith(".py"):
        assert entry.run(runpy.run_path(str(EXPERIMENTS / first))["main"], rest) == 2
    else:
        assert entry.main(arguments) == 2
    error = capfd.readouterr().err
    assert "gs://bucket/run" in error and "gs:// is not supported" in error
    assert error.count("\n") == 1 and not os.listdir()


@pytest.mark.parametrize("url", ["s3://b/run", Path("s3://b/run"), "HDFS://b/run", "file:///run"])
def test_load_refuses_a_url(cli, url):
    with pytest.raises(jaxrl.UsageError, match=r"://.*run is a URL"):
        jaxrl.load(url)


def test_a_colon_alone_makes_no_url(cli):
    Path("gs:").mkdir()
    for name in ("gs:/bucket", "12:30/run", "a:b", "runs/gs://b"):
        assert local_path(name) == Path(name)
    with pytest.raises(jaxrl.UsageError, match="is a URL"):
        local_path("gs://bucket")


def without_flock(monkeypatch, number):
    def refuse(*arguments):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refuse)
    locks._warn_once.cache_clear()


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_gets_one_warning(cli, monkeypatch, caplog, number):
    without_flock(monkeypatch, number)
    monkeypatch.setattr(locks._log, "handlers", [caplog.handler])
    monkeypatch.setattr(locks._log, "propagate", False)
    for _ in range(2):
        with locks.holding(Path(".lock"), Path()):
            assert os.listdir() == [".lock"]
    assert [record.getMessage().count("no locks") for record in caplog.records] == [1]


def test_training_and_the_compilation_cache_work_without_locks(tmp_path):
    Path(tmp_path, "sitecustomize.py").write_text(
        "import errno, fcntl\n"
        "def flock(*arguments): raise OSError(errno.ENOLCK, 'No locks available')\n"
        "fcntl.flock = flock\n"
    )
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    env["PYTHONPATH"] += os.pathsep + str(tmp_path)
    del env["JAX_COMPILATION_CACHE_DIR"]
    result = in_new_process(f"train {RUN} --out a --eval-episodes 0", tmp_path, env=env)
    assert "has no locks" in result.err and result.err.count("\n") == 1
    assert saved_steps(tmp_path / "a")[-1] == 64
    assert list(tmp_path.glob("cache/jaxrl/unlimited/*-cache"))
