"""`jaxrl train my_module:my_agent`, and every other command on its run."""

import dataclasses
import json
import os
import pickle
import shutil
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrl
import my_agents
from jaxrl.runs.execute.program import Program
from support import TINY, assert_same_run, rows

pytestmark = pytest.mark.slow

AGENT = "my_agents:Counting --gain 0.5 --total-steps 32 --eval-episodes 0"


def weight(path, *which):
    return np.asarray(jaxrl.load(path, *which).policy.weights)


def test_every_kind_of_field_is_a_flag_and_is_stored_as_given(cli):
    flags = "--sizes 3 4 5 --betas 0.1 0.2 --names x y --mode DOWN --order 2 --limit 9 --no-loud"
    cli(f"train {AGENT} {flags} --entropy 0.3 --unchecked 2 --num-envs 2 --out run")
    cli("resume run --total-steps 40")
    config = jaxrl.load("run").config
    expected = my_agents.Plain(0.5, 2, (3, 4, 5), (0.1, 0.2), ["x", "y"], "down", 2, 9, 0.3)
    expected.loud, expected.unchecked = False, 2.0
    for copy in (config, pickle.loads(pickle.dumps(config))):
        assert isinstance(copy, my_agents.Plain) and (copy.agent, copy.sign) == (AGENT[:18], -1)
        assert {name: getattr(copy, name) for name in vars(expected)} == vars(expected)
    np.testing.assert_allclose(weight("run") - weight("run", 32), -2)  # The gain doubles once.
    assert [row["count"] for row in rows("run")] == list(range(8, 18))


def test_help_shows_defaults_and_what_is_required(cli, capfd):
    with pytest.raises(SystemExit):
        cli("train my_agents:Counting --help")
    text = " ".join(capfd.readouterr().out.split())
    assert "--gain X (required)" in text and "--mode Up|down (Up)" in text
    assert "--squash" not in text and "--batch" not in text


def test_seeds_devices_resuming_and_the_other_commands(cli, four_devices):
    line = f"train {AGENT} --seeds 2 --devices 2 --eval-episodes 2 --eval-every 32 --keep-every 16"
    cli(f"{line} --out whole")
    shutil.copytree("whole", "cut")
    for name in ("32", "best"):
        shutil.rmtree(f"cut/checkpoints/{name}")
    cli(f"{line} --out cut --resume")
    assert_same_run("whole", "cut")
    first = [jax.random.uniform(jax.random.key(seed)) for seed in (0, 1)]
    np.testing.assert_allclose(weight("whole"), np.add(first, 4), rtol=1e-6)
    assert len(json.loads(cli("eval whole --episodes 3 --json").out)["returns"]) == 6
    cli("play whole --video a.gif --max-steps 2")
    cli(f"train {AGENT} --seeds 2 --init-from whole --out next")
    np.testing.assert_allclose(weight("next"), np.add(first, 8), rtol=1e-6)
    cli(f"train {AGENT} --out one")
    cli(f"train {AGENT} --init-from one --out two")


def test_export_of_a_factory_with_no_config(cli):
    pytest.importorskip("jax2onnx")
    cli("train my_agents:bare --total-steps 8 --eval-episodes 0 --out run")
    assert "action: int32[batch]" in cli("export run --out a.onnx").out


def test_a_replay_that_was_left_out_comes_back_as_init_makes_it(cli):
    cli(f"train {AGENT} --no-save-replay --out run")
    assert (jaxrl.load("run").state.replay["count"] == 7).all()
    cli("resume run --total-steps 48")
    assert [row["count"] for row in rows("run")] == [8, 9, 10, 11, 8, 9]


@pytest.mark.parametrize(
    ("agent", "programs", "gains"), [("Counting", 1, (4, 8)), ("branching", 2, (0, 8))]
)
def test_a_sweep_traces_floats_unless_the_agent_branches_on_them(cli, agent, programs, gains):
    line = f"sweep my_agents:{agent} --grid gain=1,2 --total-steps 16 --eval-episodes 1 --out s"
    assert f"programs to compile: {programs}" in cli(f"{line} --eval-max-steps 2").out
    found = [weight(f"s/gain={x}") - weight(f"s/gain={x}", 0) for x in (1.0, 2.0)]
    np.testing.assert_allclose(found, gains, atol=1e-5)


def test_an_nnx_class_is_built_by_each_seed():
    config = jaxrl.preset("ppo", network="my_agents:Net", network_args={"width": 5}, num_envs=4)
    agent, keys = jaxrl.build(config), jax.random.split(jax.random.key(0))
    params = jax.jit(jax.vmap(lambda key: agent.policy(agent.init(key, 1)).weights.params))(keys)
    kernel = params["actor_torso"]["layer"]["kernel"]
    assert kernel.shape == (2, 4, 5) and (kernel[0] != kernel[1]).all()


def test_a_partial_of_our_agent_has_its_flags(cli):
    cli(f"train my_agents:with_hook {TINY} --total-steps 32 --eval-episodes 0 --out run")
    run = jaxrl.load("run")
    assert jaxrl.ppo(run.env, run.config).steps_per_iteration == run.steps == 32


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("my_agents:Counting", "gain has no default in my_agents:Counting; give it, as --gain"),
        ("my_agents:counting", "did you mean 'Counting'"),
        ("My_agents:Counting", "no module 'My_agents'"),
        (f"{AGENT} --betas 1", "betas must have 2 values, not 1"),
        (f"{AGENT} --size large", "only presets have a large size"),
        (f"{AGENT} --network worlds:Torso", "--network needs a factory with the argument `netw"),
        (f"{AGENT} --imitate a", "argument `expert`, which my_agents:Counting lacks"),
        ("dqn --imitate a", "only ppo can imitate, not dqn"),
        ("my_agents:bare --devices 2", "--devices needs a factory with the argument `axis_name`"),
        ("my_agents:bare --num-envs 2", "unknown flag"),
        ("my_agents:branching --gain -1", "gain must be at least 0"),
        (
            "my_agents:unsplit --devices 2",
            r"actors has shape (4,) on all devices together and (2,)",
        ),
    ],
)
def test_bad_lines_get_one_line_and_write_nothing(cli, four_devices, line, message):
    [error] = cli(f"train {line}", 2).err.splitlines()
    assert message in error and not os.listdir()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ([("seed", int, 0)], "Mine.seed clashes with the run's own --seed"),
        ([("out", str, "a")], "Mine.out clashes"),
        ([("schedule", Callable)], "Mine.schedule needs a default"),
        (None, "annotate the config of"),
    ],
)
def test_configs_that_cannot_be_flags(fields, message):
    def factory(env, config: fields and dataclasses.make_dataclass("Mine", fields)): ...

    with pytest.raises(jaxrl.UsageError, match=message):
        jaxrl.preset(factory)


def stepping(change):
    return lambda agent: agent._replace(step=lambda state: change(state, *agent.step(state)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (tuple, "must return a jaxrl.Agent, not tuple"),
        (lambda a: a._replace(steps_per_iteration=0.5), "must be a positive whole number"),
        (lambda a: a._replace(init=lambda *x: {}), "init must return a jaxrl.core.State, not dict"),
        (lambda a: a._replace(policy=lambda x: x.learner), "policy must return a jaxrl.Policy"),
        (stepping(lambda old, new, m: new), "a jaxrl.core.State and a dict of metrics"),
        (stepping(lambda old, new, m: (old, m)), "must advance the clock"),
        (stepping(lambda old, new, m: (new, {})), "lack episodes, diverged, episode_return"),
        (stepping(lambda old, new, m: (new, m | {"q": new.actors})), r"but q is \(2,\)"),
        (stepping(lambda old, new, m: (new, m | {"step": 1})), "cannot be named 'step'"),
        (
            stepping(lambda old, new, m: (new._replace(actors=jnp.zeros(2, int)), m)),
            r"actors goes from float32\[2\] to int32\[2\]",
        ),
    ],
)
def test_a_faulty_agent_is_told_what_is_wrong(spoil, message):
    with pytest.raises(jaxrl.UsageError, match=message):
        Program(jaxrl.preset(lambda env: spoil(my_agents.bare(env))))


def test_devices_need_a_replay_that_leads_with_the_environments(four_devices):
    def factory(env, axis_name=None):
        agent = my_agents.bare(env)
        return agent._replace(init=lambda *x: agent.init(*x)._replace(replay={"at": jnp.int32(0)}))

    with pytest.raises(jaxrl.UsageError, match=r"first axis.* replay\.at has no axes"):
        Program(jaxrl.preset(factory, devices=2))
