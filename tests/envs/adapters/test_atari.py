import dataclasses
import importlib.util
import os
import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest

pytest.importorskip("ale_py")

import ale_py
from ale_py import roms

from jaxrl_envs import UsageError, make_env, spaces
from jaxrl_envs.adapters import atari
from support import play

needs_envpool = pytest.mark.skipif(not importlib.util.find_spec("envpool"), reason="no envpool")
on_each_backend = pytest.mark.parametrize(
    "backend", ["ale", pytest.param("envpool", marks=needs_envpool)]
)
FIRST = np.arange(1)


class Console:
    """The protocol written out on the bare emulator."""

    def __init__(self, rom, size=84):
        self.ale = ale_py.ALEInterface()
        self.ale.setFloat("repeat_action_probability", 0.0)
        self.ale.loadROM(str(roms.get_rom_path(rom)))
        self.ale.reset_game()
        self.rows, self.columns = (
            np.eye(n).repeat(size, 0).reshape(size, n, n).mean(1) for n in self.ale.getScreenDims()
        )

    def idle(self):
        self.ale.act(ale_py.Action.NOOP)
        return self.shrink(self.ale.getScreenGrayscale())

    def step(self, action):
        reward, screens = 0, []
        for _ in range(4):
            reward += self.ale.act(self.ale.getMinimalActionSet()[action])
            screens.append(self.ale.getScreenGrayscale())
        return np.maximum(*screens[-2:]), reward

    def see(self, action):
        return self.shrink(self.step(action)[0])

    def shrink(self, screen):
        """Each pixel is the mean of the area that it covers."""
        return (self.rows @ screen @ self.columns.T)[..., None]


def make(game, backend, **arguments):
    env = make_env(f"atari/{game}", backend=backend, **{"sticky": 0} | arguments)
    assert isinstance(env, atari.AtariEnv)
    return env


def frames_of(env, seeds, actions):
    """What each simulator shows after each of `actions`: `[N, T, H, W, 1]`."""
    with closing(env.open(seeds)) as pool:
        pool.reset(np.arange(len(seeds)))
        return np.stack([pool.step(np.full(len(seeds), a))[0] for a in actions], 1)


@on_each_backend
def test_a_whole_game_matches_the_bare_emulator(backend):
    console, random = Console("space_invaders"), np.random.default_rng(0)
    rewards, lives = [], set()
    with closing(make("SpaceInvaders", backend).open([0])) as pool:
        np.testing.assert_allclose(pool.reset(FIRST)[0], console.idle(), atol=0.51)
        while not console.ale.game_over():
            lives.add(console.ale.lives())
            action = random.integers(6, size=1)
            frame, reward, terminated, truncated = pool.step(action)
            screen, points = console.step(action[0])
            assert (reward[0], terminated[0]) == (points, console.ale.game_over())
            assert not truncated[0]
            if points and not terminated[0]:
                np.testing.assert_allclose(frame[0], console.shrink(screen), atol=0.51)
            rewards.append(points)
    assert lives == {1, 2, 3}
    assert max(rewards) > 1


@on_each_backend
def test_truncation_keeps_the_final_frame_and_starts_afresh(backend):
    env = make("Breakout", backend, size=42, max_episode_steps=5)
    first, steps = play(env, np.full((10, 1), 2))
    assert env.observation_space == spaces.Box(0, 255, (42, 42, 1), np.uint8)
    assert first[0] in env.observation_space
    assert np.flatnonzero(steps.truncated).tolist() == [4, 9]
    assert not steps.terminated.any()
    console = Console("breakout", size=42)
    console.idle()
    expected = [console.see(2) for _ in range(5)]
    np.testing.assert_allclose(steps.final_observation[:5, 0], expected, atol=0.51)
    np.testing.assert_array_equal(steps.observation[4], first)
    assert (steps.final_observation[4] != first).any()


@on_each_backend
def test_games_open_with_one_to_so_many_noops_which_are_not_steps(backend):
    console = Console("freeway")
    openings = np.array([console.idle() for _ in range(8)])
    with closing(make("Freeway", backend, noops=3, max_episode_steps=2).open([0])) as pool:
        starts = [pool.reset(FIRST) for _ in range(16)]
        assert [pool.step(FIRST)[3][0] for _ in range(2)] == [False, True]
    assert {1 + np.abs(openings - x).sum((1, 2, 3)).argmin() for x in starts} == {1, 2, 3}


@on_each_backend
def test_a_reset_leaves_the_other_games_and_earlier_frames_alone(backend):
    with closing(make("Freeway", backend).open([0, 1])) as pool:
        first = pool.reset(np.arange(2))
        kept, up = first.copy(), np.ones(2, np.int32)
        seen = [pool.step(up)[0] for _ in range(3)]
        assert pool.reset(np.array([1])).shape == (1, 84, 84, 1)
        after = pool.step(up)[0]
    np.testing.assert_array_equal(first, kept)
    assert (after[1] == seen[0][1]).all()
    assert all((after[0] != frames[0]).any() for frames in seen)


@on_each_backend
def test_sticky_actions_follow_each_simulators_own_seed(backend):
    a, b, c = frames_of(make("Breakout", backend, sticky=0.25), [0, 1, 0], [2, 3] * 15)
    assert (a == c).all()
    assert (a != b).any()


@needs_envpool
def test_the_backends_show_the_same_frames_for_all_eighteen_actions():
    ours, theirs = (make("Seaquest", b, full_action_space=True) for b in ("ale", "envpool"))
    assert ours.action_space == theirs.action_space == spaces.Discrete(18)
    actions = np.arange(90) % 18
    np.testing.assert_array_equal(frames_of(ours, [0], actions), frames_of(theirs, [1], actions))


def test_a_tall_screen_is_seen_and_drawn_whole():
    env, console = make("AirRaid", None), Console("air_raid")
    console.idle()
    np.testing.assert_allclose(frames_of(env, [0], [0])[0, 0], console.see(0), atol=0.51)
    with closing(env.open_drawn(0)) as pool:
        pool.reset(FIRST)
        assert pool.render().shape == (250, 160, 3)


@needs_envpool
def test_envpool_plays_the_game_that_it_spells_differently():
    assert frames_of(make("TicTacToe3D", "envpool"), [0], [0] * 30).any()


def test_a_drawn_game_shows_its_colour_screen():
    console = Console("breakout")
    console.idle()
    with closing(make("Breakout", "ale").open_drawn(0)) as pool:
        pool.reset(FIRST)
        np.testing.assert_array_equal(pool.render(), console.ale.getScreenRGB(), strict=True)
        for action in (1, 2, 2, 3):
            frame, *_ = pool.step(np.array([action]))
            np.testing.assert_allclose(frame[0], console.see(action), atol=0.51)
            np.testing.assert_array_equal(pool.render(), console.ale.getScreenRGB())


def test_the_screen_keeps_up_with_sticky_actions_and_noops():
    shrink = Console("breakout").shrink
    with closing(make("Breakout", "ale", sticky=0.5, noops=30).open_drawn(3)) as pool:
        pool.reset(FIRST)
        for action in [2, 3] * 10:
            pool.step(np.array([action]))
        frame, *_ = [pool.step(FIRST) for _ in range(8)][-1]  # The paddle comes to rest.
        grey = pool.render() @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(frame[0], shrink(grey), atol=2)


@pytest.mark.parametrize(
    ("name", "sticky", "noops"),
    [
        ("atari/Pong", 0.25, 0),
        ("Pong-v5", 0.25, 0),
        ("ale/pong-v5", 0.25, 0),
        ("Pong-v4", 0, 30),
        ("PongNoFrameskip-v4", 0, 30),
        ("atari/PongNoFrameskip-v4", 0, 30),
        ("pongdeterministic-v4", 0, 30),
        ("PongNoFrameskip-v0", 0.25, 30),
    ],
)
def test_the_id_picks_the_protocol_though_gymnasium_knows_it_too(name, sticky, noops):
    env = make_env(name, backend="ale")
    assert isinstance(env, atari.AtariEnv)
    assert (env.name, env.game.sticky, env.game.noops) == ("atari/Pong", sticky, noops)
    assert env.game.max_episode_steps == 27_000
    assert env.action_space == spaces.Discrete(6)


def test_only_plain_names_of_single_player_games_are_listed():
    assert {"Pong", "MsPacman", "UpNDown"} < set(atari.names())
    assert all(name.isalnum() and name != "Warlords" for name in atari.names())


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("atari/Pnog", {}, "did you mean 'Pong'"),
        ("PongNoFramskip-v4", {}, "did you mean 'PongNoFrameskip-v4'"),
        ("ALE/Brekout-v5", {}, "did you mean 'ALE/Breakout-v5'"),
        ("atri/Pong", {}, "did you mean 'atari'"),
        ("atari/Pong", {"stiky": 0}, "did you mean 'sticky'"),
        ("atari/Pong", {"sticky": 1}, "sticky must be"),
        ("atari/Pong", {"sticky": "some"}, "sticky must be"),
        ("atari/Pong", {"noops": -1}, "noops must be"),
        ("atari/Pong", {"noops": 1.5}, "noops must be"),
        ("atari/Pong", {"size": 0}, "size must be"),
        ("atari/Pong", {"max_episode_steps": 0}, "max_episode_steps must be"),
        ("atari/Pong", {"full_action_space": "yes"}, "full_action_space must be"),
        ("atari/AirRaid", {"backend": "envpool"}, "use backend=ale"),
        ("atari/Pong", {"backend": "stella"}, "choose from envpool, ale"),
    ],
)
def test_bad_requests_are_explained(name, arguments, message):
    with pytest.raises(UsageError, match=message):
        make_env(name, **arguments)


@needs_envpool
@pytest.mark.skipif(sys.platform != "linux", reason="no CPU affinity")
def test_envpool_is_the_default_with_a_thread_for_each_allowed_core(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {5})
    with closing(make("Pong", None).open([0, 1])) as simulators:
        assert simulators.pool.pool.config["num_threads"] == 1  # pyright: ignore


def test_without_envpool_ale_plays_and_envpool_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "envpool", None)
    monkeypatch.delitem(sys.modules, "jaxrl_envs.adapters.envpool", raising=False)
    assert frames_of(make("Pong", None), [0], [0]).shape == (1, 1, 84, 84, 1)
    with pytest.raises(UsageError, match="uv sync --extra envpool"):
        make("Pong", "envpool")


def test_atari_is_imported_only_when_named_and_prints_nothing():
    code = """
import sys
from jaxrl_envs import make_env
make_env("Taxi-v4")
assert "ale_py" not in sys.modules
make_env("PongNoFrameskip-v4", backend="ale").open([0]).close()
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert "A.L.E" not in result.stderr


def test_a_ram_id_shows_the_consoles_memory():
    env = make_env("pong-ram-v4")
    console = Console("pong")
    with closing(env.open([0])) as pool:
        pool.reset(FIRST)
        for action in (2, 2, 3, 0):
            memory, *_ = pool.step(np.array([action]))
            console.step(action)
    assert spaces.describe(env.observation_space) == "Box((128,), uint8)"
    np.testing.assert_array_equal(memory[0], console.ale.getRAM())


def test_a_users_gymnasium_id_is_never_taken_for_a_game(monkeypatch):
    spec = dataclasses.replace(gymnasium.spec("FrozenLake-v1"), id="Tetris-v0")
    monkeypatch.setitem(gymnasium.registry, "Tetris-v0", spec)
    assert make_env("Tetris-v0").observation_space == spaces.Discrete(16)
