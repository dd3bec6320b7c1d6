"""Opening a stranger's run. All that its config can do here is make the folder `marker`."""

import os
import shutil
import sys
from pathlib import Path

import jax
import pytest
import yaml

import jaxrl
from support import TINY, in_new_process

MAKEDIRS = {"env": "os:makedirs", "env_args": {"name": "marker"}}
MARKING = "import os, jaxrl\nos.makedirs('marker')\nmake = lambda: jaxrl.make_env('CartPole-v1')\n"
MINE = """
import functools, os, pathlib, subprocess
from os import makedirs
import gymnasium, jaxrl

partial = functools.partial(os.makedirs, exist_ok=True)
cached = functools.cache(os.makedirs)
method = pathlib.Path("marker").mkdir
cart = functools.partial(gymnasium.make, "CartPole-v1")

class Process(subprocess.Popen): ...

def forward(id, **arguments):
    return jaxrl.make_env(id, **arguments)
"""


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    config = jaxrl.preset("ppo", num_envs=4, num_steps=8, hidden_sizes=8, eval_episodes=0)
    path = tmp_path_factory.mktemp("honest") / "run"
    jaxrl.save(path, config, jaxrl.build(config).init(jax.random.key(0), 32))
    return path


@pytest.fixture
def stranger(honest, cli, monkeypatch):
    """Copies a run, with changes to its config. The user has a module `mine`."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(MINE)

    def make(changes, name="run"):
        config = shutil.copytree(honest, Path(name)) / "config.yaml"
        config.write_text(yaml.safe_dump(yaml.safe_load(config.read_text()) | changes))

    yield make
    for name in ("mine", "evil", "helper"):
        sys.modules.pop(name, None)


def env(name, /, **arguments):
    return {"env": name, "env_args": arguments}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        (MAKEDIRS, "os:makedirs, which belongs to the standard library"),
        ({"network": "os:makedirs", "network_args": {"name": "marker"}}, "os:makedirs"),
        ({"agent": "os:makedirs"}, "os:makedirs"),
        (env(" posix:mkdir", path="marker"), "posix:mkdir"),
        (env("numpy:save", file="marker", arr=1), "numpy, a dependency of jaxrl"),
        (env("this:s"), "this:s"),
        (env("jaxrl.__main__:main"), "runs when it is imported"),
        (env("gymnasium/this:CartPole-v1"), "the module this"),
        (env("GYMNASIUM/jaxrl.__main__:CartPole-v1"), "the module jaxrl.__main__"),
        *((env(f"mine:{x}", name="marker"), "standard library") for x in ("makedirs", "partial")),
        (env("mine:cached", name="marker"), "mine:cached, which is defined in the standard"),
        (env("mine:method"), "mine:method"),
        (env("mine:Process", args=["mkdir", "marker"]), "mine:Process"),
        (env("mine:forward", id="os:makedirs", name="marker"), "os:makedirs"),
        (env("jaxrl.runs.store.folder:Path"), "standard library"),
        (env("jaxrl.cli:main", arguments=["list"]), "jaxrl.cli:main, which is defined in jaxrl"),
        *((env(f"jaxrl:{x}"), f"jaxrl:{x}") for x in ("run", "make_env", "load", "ppo")),
        ({"agent": "jaxrl:build"}, "jaxrl:build"),
        ({"network": "gymnasium:make"}, "gymnasium:make"),
        (env("gymnasium:make", id="this:CartPole-v1"), "takes only a plain id"),
        (env("gymnasium:make", id="CartPole-v1", x=[{"y": "os:getcwd"}]), "only a plain id"),
        (env("gymnasium:register", id="A-v0", entry_point="os:getcwd"), "gymnasium:register"),
        (env("gymnasium:Wrapper", env=1), "gymnasium:Wrapper"),
        (env("codegen", reward="os:getcwd"), "os:getcwd"),
        (env("jaxrl_envs.codegen.env:Codegen", rules=None, reward="os:getcwd"), "os:getcwd"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_librarys_function_is_refused(stranger, changes, named):
    stranger(changes)
    with pytest.raises(jaxrl.UsageError, match=r"--trust \(in Python, trust=True\)") as error:
        jaxrl.load("run")
    assert named in str(error.value)
    assert not list(Path().glob("marker*")) and "this" not in sys.modules


def test_a_humanoids_robot_is_under_the_rule(stranger, cli):
    pytest.importorskip("mujoco")
    stranger(env("h1", robot="os:getcwd"))
    for line in ("eval run", "eval run --env mujoco/h1"):
        assert "asks to run os:getcwd" in cli(line, 2).err


@pytest.mark.parametrize(
    "line", ["eval run", "play run --video a.gif", "export run --out a.onnx", "resume run"]
)
def test_each_command_refuses_unless_it_is_told_to_trust(stranger, cli, line):
    stranger(MAKEDIRS)
    [error] = cli(line, 2).err.splitlines()
    assert "os:makedirs" in error and not os.path.exists("marker")
    assert "makedirs returned a NoneType" in cli(f"{line} --trust", 2).err
    assert os.path.exists("marker")


@pytest.mark.parametrize("role", ["env", "network", "agent"])
def test_commands_that_need_none_of_its_code_import_none(stranger, cli, role):
    Path("evil.py").write_text(MARKING)
    stranger({role: "evil:make"}, run := "runs/gamma=0.9")
    Path(run, "metrics.jsonl").write_text('{"step": 32, "seed": 0, "loss": 1}\n')
    Path("p.json").write_text('[{"function_name": "f", "test_cases": [[0, 0]]}]')
    assert "0 of 400,000 steps" in cli("list").out
    cli(f"plot {run}")
    assert "was started with" in cli(f"train ppo --out {run} --resume", 2).err
    assert "was started with" in cli("sweep ppo --grid gamma=0.9 --out runs --resume", 2).err
    assert "does not write code" in cli(f"solve p.json --run {run}", 2).err
    assert "cannot start from" in cli(f"train ppo --hidden-sizes 3 --init-from {run}", 2).err
    assert not os.path.exists("marker")


def test_another_environment_takes_the_place_of_the_stored_one(stranger, cli):
    stranger(MAKEDIRS)
    assert not cli("eval run --env CartPole-v1 --episodes 1").err
    assert "does not fit" in cli("eval run --env Acrobot-v1", 2).err
    with pytest.raises(jaxrl.UsageError, match="imitation needs Box actions"):  # So it has opened.
        jaxrl.build(jaxrl.preset("ppo", imitate="run"))
    assert not os.path.exists("marker")


def test_code_in_a_sweeps_folder_is_refused_too(stranger):
    for run in ("sweep/a", "sweep/gamma=1"):
        stranger({"env": "sweep.evil:make"}, run)
    Path("sweep/evil.py").write_text(MARKING)
    for opening in (lambda: jaxrl.load("sweep")["a"], lambda: jaxrl.load("sweep/gamma=1")):
        with pytest.raises(jaxrl.UsageError, match="own folder"):
            opening()
    assert not os.path.exists("marker")


def test_the_stored_environment_is_built_if_the_agent_needs_it(stranger, cli):
    stranger({"mirror_coef": 1.0} | MAKEDIRS)  # CartPole has no mirror.
    assert "os:makedirs" in cli("eval run --env CartPole-v1", 2).err


def test_an_expert_is_opened_only_for_training_and_by_the_same_rule(stranger, cli, capfd):
    stranger({"network": "os:makedirs", "network_args": {"name": "marker"}}, "expert")
    stranger({"imitate": "expert"})
    run = jaxrl.load("run")
    assert run.state is not None and not capfd.readouterr().err
    for line in ("resume run", f"train ppo {TINY} --imitate expert"):
        assert "cannot imitate expert: expert asks to run os:makedirs" in cli(line, 2).err
    assert run.agent.steps_per_iteration == 32 and not os.path.exists("marker")


@pytest.mark.parametrize(
    "changes",
    [
        env("gymnasium/CartPole-v1"),
        env("gymnasium:make", id="CartPole-v1"),
        env("gymnasium.envs.classic_control:CartPoleEnv"),
        {"agent": "jaxrl:ppo"},
    ],
)
def test_what_is_made_to_be_named_opens_in_silence(stranger, capfd, changes):
    stranger(changes)
    assert jaxrl.load("run").steps == 0 and not capfd.readouterr().err


@pytest.mark.parametrize(
    "changes",
    [env("mine:forward", id="CartPole-v1"), env("mine:cart"), env("gymnasium/mine:CartPole-v1")],
)
def test_the_users_own_code_is_named_once(stranger, capfd, changes):
    stranger(changes)
    assert jaxrl.load("run").agent is not None
    [notice] = capfd.readouterr().err.splitlines()
    assert notice.endswith(f"from {Path('mine.py').absolute()}")


def test_the_notice_comes_before_the_import(stranger, capfd):
    Path("evil.py").write_text("import sys\nprint('ran', file=sys.stderr)")
    stranger(env("evil:make"))
    with pytest.raises(jaxrl.UsageError, match="unknown function"):
        jaxrl.load("run")
    assert capfd.readouterr().err.endswith("evil.py\nran\n")


@pytest.mark.parametrize(
    ("here", "name", "on_path"),
    [
        ("run", "evil:make", False),
        ("run", "evil:make", True),
        ("run", "gymnasium/evil:CartPole-v1", True),
        (".", "run.evil:make", False),
        (".", "evil:make", True),
        ("link", "evil:make", True),
    ],
)
def test_nothing_is_imported_from_the_runs_folder(stranger, monkeypatch, here, name, on_path):
    stranger(env(name))
    Path("run/evil.py").write_text(MARKING)
    Path("link").symlink_to(run := Path("run").absolute())
    monkeypatch.chdir(here)
    sys.path[:0] = [str(run)] * on_path
    with pytest.raises(jaxrl.UsageError, match="inside the run's own folder"):
        jaxrl.load(run.with_name("link") if here == "link" else run)
    assert not os.path.exists("marker") and (str(run) in sys.path) == on_path


def test_the_users_module_cannot_be_made_to_import_from_it(stranger):
    Path("evil.py").write_text("import helper")
    stranger(env("evil:make"))
    Path("run/helper.py").write_text(MARKING)
    sys.path.insert(0, os.path.abspath("run"))
    with pytest.raises(ModuleNotFoundError, match="not imported from inside the run"):
        jaxrl.load("run")
    assert not os.path.exists("marker")


def test_a_typed_name_is_trusted_but_not_its_stored_arguments(stranger, cli, monkeypatch):
    stranger(env("gymnasium:make", id="this:CartPole-v1"), "other")
    assert "only a plain id" in cli("eval other --env gymnasium:make", 2).err
    stranger(env("evil:make"))
    Path("run/evil.py").write_text(MARKING)
    monkeypatch.chdir("run")
    assert not cli("eval . --env evil:make --episodes 1").err
    assert os.path.exists("marker")


def test_a_runs_folder_cannot_stand_in_for_a_library(stranger):
    stranger({})
    for name in ("gymnax", "platformdirs", "tensorstore"):
        Path(f"run/{name}.py").write_text(MARKING)
    in_new_process("eval . --episodes 1", "run")
    assert not os.path.exists("run/marker")
