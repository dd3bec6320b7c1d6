import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("av")
pytest.importorskip("pygame")

import pygame

from drawn_worlds import counts, read_video
from jaxrl.cli import main
from jaxrl.viewer.returns import CHOSEN, PLAIN
from support import TINY, words

IQN = "--total-steps 256 --num-envs 4 --warmup-steps 64 --replay-size 256 --hidden-sizes 8"


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    """Also takes back what `play` adds to the environment."""
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)


def trained(tmp_path_factory, line):
    path = tmp_path_factory.mktemp("play") / "run"
    assert main(words(f"train {line} --eval-episodes 0 --out {path}")) == 0
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return trained(tmp_path_factory, f"ppo --env drawn_worlds:lamp {TINY} --total-steps 32")


def test_a_video_has_every_state_of_every_episode(cli, run):
    out = cli(f"play {run} --video a.MP4 --episodes 2").out
    lines = [f"episode {number}  return 3.00  length 3" for number in (1, 2)]
    assert out.splitlines() == [*lines, "a.MP4"]
    frames, times = read_video("a.MP4")
    assert counts(frames[:, :135, :405]) == [0, 1, 2, 3] * 2
    np.testing.assert_allclose(np.diff(times), 1 / 20)
    assert os.listdir() == ["a.MP4"]


@pytest.mark.parametrize(
    ("flags", "shown", "line"),
    [
        ("--env-args steps=2", [0, 1, 2], "return 2.00  length 2\n"),
        ("--max-steps 1", [0, 1], "length 1  (cut at --max-steps)"),
        ("--env-args fuse=2 blow_up=true", [0, 1], "return 1.00  length 2  (ended early on NaN"),
        ("--env drawn_worlds:GymLamp --max-steps 4", [0, 1, 2, 3, 4], "return 4.00"),
    ],
)
def test_how_episodes_end(cli, run, flags, shown, line):
    assert line in cli(f"play {run} --video a.gif {flags}").out
    assert counts(read_video("a.gif")[0]) == shown


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--video a.avi", "must end in one of .mp4, .webm, .gif"),
        ("--video absent/a.mp4", "cannot write absent/a.mp4"),
        ("--video folder.mp4", "Is a directory"),
        ("--video old.mp4 --episodes 0", "episodes must be at least 1"),
        ("--video old.mp4 --member 1", "number of seeds, 1"),
        ("--video old.mp4 --risk cvar:0.5", "only an iqn policy"),
        ("--video old.mp4 --env worlds:Drift", "does not fit"),
        ("--video old.mp4 --env worlds:Counter", "Counter cannot be drawn"),
        ("--video old.mp4 --env worlds:GymCounter", "GymCounter cannot be drawn"),
        ("--video old.mp4 --env-args dtype=float32", "must return uint8"),
        ("--video old.mp4 --env-args rate=0", "frames_per_second must be"),
        pytest.param(
            "", "--video", marks=pytest.mark.skipif(sys.platform != "linux", reason="X11")
        ),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(cli, run, flags, message):
    Path("folder.mp4").mkdir()
    Path("old.mp4").write_text("precious")
    result = cli(f"play {run} {flags}", 2)
    assert message in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert sorted(os.listdir()) == ["folder.mp4", "old.mp4"]
    assert Path("old.mp4").read_text() == "precious"


def test_a_failure_half_way_keeps_the_old_video(cli, run):
    Path("old.gif").write_text("precious")
    with pytest.raises(ZeroDivisionError):
        cli(f"play {run} --video old.gif --env-args fuse=2")
    assert (os.listdir(), Path("old.gif").read_text()) == (["old.gif"], "precious")


@pytest.mark.parametrize(
    "event",
    [None, pygame.Event(pygame.QUIT), pygame.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE)],
    ids=["to the end", "closed", "escape"],
)
def test_the_window_keeps_time_until_it_is_closed(cli, run, monkeypatch, event):
    shown, times = [], []

    def flip():
        shown.append(pygame.surfarray.array3d(pygame.display.get_surface()))
        times.append(time.monotonic())
        if event and len(shown) == 2:
            pygame.event.post(event)

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(pygame.display, "flip", flip)
    cli(f"play {run} --env-args limit=5 rate=10")
    assert counts(np.array(shown)) == ([0, 1] if event else [0, 1, 2, 3, 4, 5])
    assert event or times[5] - times[2] > 0.19


def test_iqn_shows_its_distributions_beside_the_game(cli, tmp_path_factory):
    run = trained(tmp_path_factory, f"iqn {IQN} --head-size 8 --seeds 2")

    def watch(flags):
        out = cli(f"play {run} --video a.gif --risk cvar:0.25 --max-steps 3 {flags}").out
        frames, _ = read_video("a.gif")
        assert len(frames) == int(re.search(r"length (\d+)", out)[1]) + 1
        return frames[:, :, :600], frames[:, :, 600:].astype(int)

    game, panel = watch("")
    assert game.mean() > 240
    for colour in (CHOSEN, PLAIN):
        assert ((abs(panel - colour) < 12).all(-1).sum((1, 2)) > 200).all()
    same_start, other_policy = watch("--member 1")
    assert abs(same_start[0] - game[0].astype(int)).max() < 50
    assert abs(other_policy[0] - panel[0]).max() > 100
    assert abs(watch("--seed 1")[0][0] - game[0].astype(int)).max() > 100
    assert cli(f"eval {run} --risk bold", 2).err.count("\n") == 1


def test_other_commands_do_not_import_the_viewers_libraries():
    code = "import sys, jaxrl.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"av", "pygame", "mujoco"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", [f"world-model {TINY} --no-evolution --sequence-length 4", "dream --num-dreams 2"]
)
def test_a_model_of_images_shows_its_dream_beside_the_game(cli, line):
    small = (
        "--width 4 --depth 1 --dynamics-size 8 --conv-channels 2 --conv-sizes 3 --conv-strides 3"
    )
    cli(f"train {line} {small} --env Breakout-MinAtar --total-steps 32 --eval-episodes 0 --out run")
    cli("play run --imagine 2 --max-steps 4 --video a.mp4")
    frames = read_video("a.mp4")[0].astype(int)
    real, dreamt = np.split(frames[:, 20::40, 20::40], 2, axis=2)  # The middle of each cell.
    apart = abs(real - dreamt).max((1, 2, 3)) > 50
    assert apart[:4].tolist() == [False, True, True, False]  # It has learned nothing yet.
