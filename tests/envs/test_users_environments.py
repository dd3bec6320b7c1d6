"""Environments as people write them work the first time, or one line says why not."""

import json
import random
from pathlib import Path

import av
import jax
import numpy as np
import pytest

import jaxrl
import odd_worlds
from jaxrl_envs import with_workers
from support import TINY, play, rows, saved_steps

TRAIN = f"train ppo {TINY} --total-steps 64 --eval-episodes 0 --env odd_worlds"


@pytest.mark.parametrize(
    ("wrapper", "cause"),
    [
        ("NormalizeObservation", "keeps state"),
        ("Centred", "keeps state"),
        ("NormalizeReward", "changes rewards"),
        ("ClipReward", "changes rewards"),
        ("Generous", "changes rewards"),
    ],
)
def test_a_wrapper_that_spoils_the_score_is_named(wrapper, cause, caplog):
    jaxrl.make_env(odd_worlds.wrapped, by=wrapper)
    assert any(f"the wrapper {wrapper} " in line and cause in line for line in caplog.messages)


def test_harmless_wrappers_are_not(caplog):
    for wrapper in ("RecordEpisodeStatistics", "FlattenObservation"):
        jaxrl.make_env(odd_worlds.wrapped, by=wrapper)
    assert not caplog.messages


@pytest.mark.parametrize("after", ["step", "reset"])
def test_a_mask_that_comes_and_goes_is_obeyed(after, cli):
    assert not cli(f"{TRAIN}:Masked --env-args after={after}").err  # The world asserts it.
    first, steps = play(jaxrl.make_env(odd_worlds.Masked, after=after), [[0]])
    masks = first["action_mask"].tolist(), steps.observation["action_mask"][0].tolist()
    assert masks == ([[1, 1, 1]], [[1, 0, 0]])[:: 1 if after == "step" else -1]


def test_a_mask_that_comes_too_late_is_reported(cli):
    assert "illegal actions are not kept out" in cli(f"{TRAIN}:Masked --env-args after=late").err


NAMED = {
    "discrete": "3, which is outside Discrete(3)",
    "start": "4, which is outside Discrete(3, start=5)",
    "fraction": "0.75, which does not fit Discrete(3)",
    "multi": "3, which is outside MultiDiscrete([2, 4])",
    "binary": "2, which is outside MultiBinary(2)",
    "byte": "300, which does not fit Box((2,), uint8",
    "bounds": "1.5, which is outside Box((1,), low=-1, high=1)",
    "long": "1099511627776, which does not fit Box",
    "digits": "1700000000.5, which loses digits",
}


@pytest.mark.parametrize("kind", NAMED)
def test_a_value_that_its_space_does_not_allow_is_named_once(kind, caplog):
    env = jaxrl.make_env(odd_worlds.Stray, kind=kind)
    play(env, np.zeros((2, 2), int))
    assert not caplog.messages
    play(env, np.zeros((8, 2), int))
    assert sum(NAMED[kind] in line for line in caplog.messages) == 1


@pytest.mark.parametrize("kind", list(NAMED)[:-2])
def test_the_same_is_counted_on_the_device(kind):
    _, steps = play(odd_worlds.DeviceStray(kind), np.zeros((4, 1), int))
    assert steps.measures["outside_space"][:, 0].tolist() == [0, 0, 1, 0]


def test_a_run_on_the_device_names_the_value(cli):
    (line,) = cli(f"{TRAIN}:DeviceStray --env-args kind=discrete --out a").err.splitlines()
    assert NAMED["discrete"] in line and not any("outside" in name for name in rows("a")[0])


@pytest.mark.parametrize(
    ("index", "value", "cause"),
    [
        (0, None, "returned None, not numbers"),
        (0, [[1.0], [1.0, 2.0]], "not numbers"),
        (0, [1.0, 2.0], r"shape \(2,\), but its observation_space says \(1,\)"),
        (1, None, "the reward must be one number"),
        (1, [1, 2], "the reward must be one number"),
        (2, 0.5, "terminated must be true or false"),
        (3, {}, "truncated must be one number"),
        (4, None, "step must return"),
    ],
)
def test_a_step_of_the_wrong_form_is_explained(index, value, cause):
    with pytest.raises(jaxrl.UsageError, match=cause):
        simulators = jaxrl.make_env(odd_worlds.Returns, index=index, value=value).open([0])
        simulators.reset(np.arange(1))
        simulators.step(np.zeros(1, int))


def test_one_thread_builds_steps_and_closes_an_instance(cli):
    cli(f"{TRAIN}:Database --eval-episodes 2 --out a")
    cli("eval a --episodes 2")
    assert not odd_worlds.Database.opened


def test_an_environment_with_one_instance_trains_and_then_evaluates(cli):
    (line,) = cli(f"{TRAIN}:Only", 2).err.splitlines()
    assert "the port is taken" in line and "--workers" in line and not Path("runs").exists()
    cli(f"{TRAIN}:Only --num-envs 1 --out a")
    cli("resume a --total-steps 128")
    assert len(json.loads(cli("eval a --episodes 3 --json").out)["returns"]) == 3


@pytest.mark.slow
def test_workers_run_such_an_environment_one_to_a_process(cli):
    cli(f"{TRAIN}:Only --num-envs 2 --workers 1 --eval-episodes 2 --out a")
    assert rows("a")[-1]["eval_length"] == 4


@pytest.mark.slow
def test_a_seed_fixes_the_global_generators_with_any_workers_or_evaluations(cli):
    random.seed(1)
    cli(f"{TRAIN}:Global --seed 7 --out a")
    assert random.random() == random.Random(1).random()
    cli(f"{TRAIN}:Global --seed 7 --workers 3 --eval-episodes 1 --out b")
    assert rows("a") == [{k: x for k, x in row.items() if "eval" not in k} for row in rows("b")]


@pytest.mark.parametrize("factory", [odd_worlds.SeedsItself, odd_worlds.noisy])
def test_instances_differ_by_their_seeds_alone(factory):
    starts = jaxrl.make_env(factory).open([1, 2, 1]).reset(np.arange(3))
    assert (starts[0] == starts[2]).all() and (starts[0] != starts[1]).all()


def test_a_wrapper_may_give_a_step_its_form():
    assert play(jaxrl.make_env(odd_worlds.scalarised), [[0]])[1].reward == 3


def test_an_evaluation_that_raised_is_made_on_resuming(cli):
    Path("broken").touch()
    short = "--num-steps 2 --total-steps 8"
    with pytest.raises(ZeroDivisionError):  # Training takes 2 steps of each, and evaluation 4.
        cli(f"{TRAIN}:Fails --env-args at=3 {short} --eval-episodes 1 --out a")
    Path("broken").unlink()
    cli("resume a")
    cli("resume a")
    assert [(row["step"], row["eval_length"]) for row in rows("a")] == [(8, 4)]
    assert jaxrl.load("a", "best").steps == 8


def test_a_workers_simulator_may_start_programs():
    env = with_workers(jaxrl.make_env(odd_worlds.Parent), 1, timeout=10)
    assert play(env, [[0, 0]])[1].episode_length.tolist() == [[1, 1]]


def test_an_environment_that_ignores_its_seed_is_reported(caplog):
    jaxrl.make_env(odd_worlds.Unseeded)
    assert "runs will not repeat" in caplog.text


@pytest.mark.parametrize(("seeds", "saved"), [(1, 96), (2, 0)])
def test_an_error_in_a_step_leaves_the_last_finished_iteration(cli, seeds, saved):
    """With several seeds, that is the last one that all are known to have finished."""
    Path("broken").touch()
    line = f"{TRAIN}:Fails --env-args at=28 --total-steps 320 --log-every 320 --seeds {seeds}"
    with pytest.raises(ZeroDivisionError) as raised:
        cli(f"{line} --out a")
    step = saved_steps("a")[-1]
    assert raised.traceback[-1].name == "step" and saved <= step <= 96
    assert raised.value.__notes__ == [f"jaxrl: saved at step {step}; to continue: jaxrl resume a"]
    Path("broken").unlink()
    if seeds == 1:
        agent = jaxrl.build(jaxrl.load("a").config)
        state = agent.init(jax.random.key(0), 320)
        for _ in range(3):
            state, _ = agent.step(state)
        ours, theirs = map(jax.tree.leaves, (jaxrl.load("a").policy, agent.policy(state)))
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), ours, theirs)
    assert "finished 320" in cli("resume a").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "cause"), [("exit", "died in step (exit status 7)"), ("hang", "hung in step for 4 s")]
)
def test_a_worker_that_dies_or_hangs_is_named(cli, how, cause):
    Path("broken").touch()
    line = f"{TRAIN}:Fails --env-args at=12 how={how} --workers 1 --worker-timeout 4 --out a"
    (line,) = cli(line, 2).err.splitlines()
    assert "worker 1 (process " in line and cause in line and line.endswith("jaxrl resume a")
    assert saved_steps("a")[-1] == 32


@pytest.mark.slow
def test_an_error_in_a_worker_shows_the_users_traceback(cli):
    Path("broken").touch()
    with pytest.raises(Exception, match=r"(?s)worker 1.*odd_worlds.py.*the user's own mistake"):
        cli(f"{TRAIN}:Fails --env-args at=12 --workers 1")


def test_workers_are_refused_on_the_device(cli):
    assert "runs on the device" in cli("train ppo --workers 2", 2).err


def test_a_video_of_a_pygame_environment_is_not_black(cli, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    cli(f"{TRAIN}:Canvas --out a")
    cli("play a --video a.mp4")
    with av.open("a.mp4") as video:
        assert next(video.decode()).to_ndarray(format="rgb24").mean() == pytest.approx(200, abs=3)


@pytest.mark.parametrize("name", ["Quantum", "Casino", "Surveyor"])
@pytest.mark.parametrize("agent", [jaxrl.ppo, jaxrl.dqn])
def test_an_environments_own_members_do_not_collide_with_ours(name, agent):
    def train_and_score(env, key):
        state, metrics = jaxrl.train(made := agent(env), key, 1)
        return metrics, jaxrl.evaluate(made.policy(state), env, key, 2)

    for env in (getattr(odd_worlds, name)(), odd_worlds.limited(name)):
        metrics, _ = jax.eval_shape(
            lambda key, env=env: train_and_score(env, key), jax.random.key(0)
        )
        assert not [name for name in metrics if "/" in name]


def test_a_brax_environment_may_nest_its_observations():
    envs = pytest.importorskip("brax.envs")

    class Nested(type(envs.get_environment("fast"))):
        def reset(self, rng):
            x = super().reset(rng)
            return x.replace(obs={"body": {"position": x.obs, "speed": x.obs}, "goal": x.obs[0]})

        def step(self, state, action):
            return state.replace(obs=jax.tree.map(lambda x: x + 1, state.obs))

    _, steps = play(env := jaxrl.make_env(Nested), np.zeros((2, 1, 1)))
    assert steps.observation["body"]["speed"][1].tolist() == [[2, 2]]
    jax.eval_shape(lambda key: jaxrl.train(jaxrl.ppo(env), key, 1), jax.random.key(0))
