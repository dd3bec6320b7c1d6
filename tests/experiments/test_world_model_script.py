import json
import runpy
from pathlib import Path

import pytest

from drawn_worlds import read_video
from jaxrl.cli import entry
from jaxrl.runs.store import config as configs
from jaxrl.viewer.paths import IMAGINED, REAL
from support import assert_same_run, rows, words

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "world_model.py"))
SHORT = (
    "--num-envs 8 --num-steps 4 --sequence-length 4 --num-epochs 1 --num-minibatches 1 --depth 1 "
    "--evolve-every 2 --eval-episodes 0 --log-every 32 --env-args max_episode_steps=6"
)


def test_it_trains_the_preset_unless_told_otherwise():
    assert SCRIPT["translate"]([])[0] == configs.read(configs.preset_path("world-model"))
    config, _ = SCRIPT["translate"](words("--continuous_actions --evolutionary False --depth 4"))
    assert (config.env, config.evolution, config.depth) == ("lander-continuous", False, 4)


@pytest.mark.parametrize(
    "line", ["--resume", "--continuous-actions --env lander", "--evolutionary --no-evolution"]
)
def test_contradictions_get_one_line(cli, capfd, line):
    assert entry.run(SCRIPT["main"], words(line)) == 2
    assert capfd.readouterr().err.count("\n") == 1 and not list(Path().iterdir())


def test_a_run_resumes_exactly_in_mid_generation(cli):
    line = f"{SHORT} --no-anneal-learning-rate --continuous-actions"
    for flags in ("--out a --total-steps 160 --video", "--out b --total-steps 96"):
        assert entry.run(SCRIPT["main"], words(f"{line} {flags}")) == 0
    cli("resume b --total-steps 160")
    assert_same_run("a", "b", best=False)
    assert len(read_video("a/landing.mp4")[0]) == 7


def test_it_trains_and_evolves_on_the_host(cli):
    pytest.importorskip("Box2D")
    cli(f"train world-model {SHORT} --env gymnasium/LunarLander-v3 --total-steps 128 --out run")
    assert len({row["fitness_best"] for row in rows("run")}) == 3


def test_the_shipped_policy_lands_for_real_and_plans(cli):
    pytest.importorskip("Box2D")
    line = "eval pretrained/world-model --episodes 8 --json"
    assert json.loads(cli(f"{line} --env gymnasium/LunarLander-v3").out)["return_mean"] > 200
    assert json.loads(cli(f"{line} --plan --horizon 8").out)["return_mean"] > 200
    assert "need --plan" in cli(f"{line} --horizon 8", 2).err
    assert "only a world model" in cli("eval pretrained/car-racing --plan", 2).err


def test_play_draws_both_paths(cli):
    cli("play pretrained/world-model --imagine 15 --max-steps 25 --video a.gif")
    frame = read_video("a.gif")[0][-1].astype(int)
    assert all((abs(frame - colour).max(-1) < 30).sum() > 10 for colour in (REAL, IMAGINED))
    assert (
        "only a world model" in cli("play pretrained/car-racing --imagine 5 --video b.gif", 2).err
    )
