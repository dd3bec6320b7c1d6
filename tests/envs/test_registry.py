import subprocess
import sys

import pytest

import worlds
from jaxrl_envs import UsageError, make_env


@pytest.mark.parametrize(
    ("name", "on_host"),
    [("CartPole-v1", False), ("cartpole-V1", False), ("Taxi-v4", True)],
)
def test_a_bare_name_prefers_the_device(name, on_host):
    assert make_env(name).on_host == on_host


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("CartPol-v1", {}, "did you mean 'CartPole-v1'"),
        ("gymnasium/LunarLander-v2", {}, "did you mean 'LunarLander-v3'"),
        ("gymnasim/CartPole-v1", {}, "did you mean 'gymnasium'"),
        ("gymnax/Pendulum", {}, "did you mean 'Pendulum-v1'"),
        ("CartPole-v1", {"gravty": 1}, "did you mean 'gravity'"),
        ("CartPole-v1", {"gravity": "low"}, "gravity must be a number"),
        ("CartPole-v1", {"max_episode_steps": 0}, "max_episode_steps must be"),
        ("gymnasium/FrozenLake-v1", {"is_slipery": True}, "did you mean 'is_slippery'"),
        ("absent_module:make", {}, "no module 'absent_module'"),
        ("worlds.py:Drift", {}, r"leave out the \.py"),
        ("./worlds:Drift", {}, "not a module name"),
        ("worlds:Drfit", {}, "did you mean 'Drift'"),
        ("worlds:Drift", {"lenght": 3}, "did you mean 'length'"),
        ("worlds:GymTarget", {}, "missing a required argument: 'prize'"),
        (dict, {}, "returned a dict"),
        (worlds.GymCounter(), {}, "a function that builds"),
    ],
)
def test_bad_requests_are_explained(name, arguments, message):
    with pytest.raises(UsageError, match=message):
        make_env(name, **arguments)


def test_a_module_in_the_current_folder_keeps_its_own_import_errors(tmp_path, monkeypatch):
    (tmp_path / "needy.py").write_text("import absent_dependency")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModuleNotFoundError, match="absent_dependency"):
        make_env("needy:make")


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "envpool", None)
    monkeypatch.delitem(sys.modules, "jaxrl_envs.adapters.envpool", raising=False)
    with pytest.raises(UsageError, match="uv sync --extra envpool"):
        make_env("envpool/Pong-v5")


def test_importing_jaxrl_loads_no_heavy_suite():
    code = "import sys, jaxrl; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "jaxrl" in loaded
    assert not loaded & {"gymnax", "brax", "mujoco", "envpool", "matplotlib", "orbax"}
