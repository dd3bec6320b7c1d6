"""`jaxrl.preset`, `build`, `run` and `save`."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrl
import my_agents
import worlds
from jaxrl.runs.execute import signals
from support import assert_same, assert_same_run, rows

pytestmark = pytest.mark.usefixtures("cli")  # For its empty folder.


def counting(**settings):
    usual = {"gain": 0.5, "total_steps": 32, "eval_episodes": 0}
    return jaxrl.preset(my_agents.Counting, **usual | settings)


def test_python_and_the_command_line_make_the_same_run(cli):
    cli("train my_agents:Counting --gain 0.5 --total-steps 32 --eval-episodes 0 --seeds 2 --out a")
    seen = []
    run = jaxrl.run(counting(seeds=2), Path("b"), lambda row: seen.append(row) or "not True")
    assert_same_run("a", "b", best=False)
    assert Path("a/config.yaml").read_text() == Path("b/config.yaml").read_text()
    assert seen == run.metrics and len(seen) == 8 and run.path == Path("b")


def test_presets_take_sizes_and_functions():
    assert jaxrl.preset("ppo", size="large").num_envs > jaxrl.preset("PPO").num_envs
    assert jaxrl.preset("ppo", size="large", num_envs=8).num_envs == 8
    config = jaxrl.preset(jaxrl.dqn, env=worlds.Chain, network=worlds.Torso)
    assert (config.agent, config.env, config.network) == ("dqn", "worlds:Chain", "worlds:Torso")


def test_closures_of_one_name_stay_apart():
    def closure(num_envs):
        return lambda env: my_agents.bare(env, num_envs)

    configs = [jaxrl.preset(closure(n), total_steps=1, eval_episodes=0) for n in (1, 3)]
    assert [jaxrl.run(config).agent.steps_per_iteration for config in configs] == [2, 6]


def test_a_function_of_another_script_gets_one_line(cli):
    jaxrl.run(counting(), "a")
    config = Path("a/config.yaml")
    config.write_text(config.read_text().replace("my_agents:", "__main__:"))
    assert "defined in a script or a notebook" in cli("eval a", 2).err


def interrupt(row):
    if row["step"] == 16:
        os.kill(os.getpid(), signal.SIGINT)


def prune(row):
    if row["step"] == 16:
        raise LookupError("pruned")


@pytest.mark.parametrize(
    ("callback", "error"),
    [
        (lambda row: np.int32(row["step"]) >= 16, None),
        (prune, LookupError),
        (interrupt, KeyboardInterrupt),
    ],
)
def test_a_run_that_ends_early_is_saved_and_resumes(callback, error, monkeypatch):
    monkeypatch.setattr(signals, "socket", None)  # Nothing may watch this process, to end it.
    handler = signal.getsignal(signal.SIGINT)
    if error is None:
        jaxrl.run(counting(), "cut", callback)
    else:
        with pytest.raises(error):
            jaxrl.run(counting(), "cut", callback)
    assert jaxrl.load("cut").steps == 16 and signal.getsignal(signal.SIGINT) is handler
    jaxrl.run(counting(), "cut", resume=True)
    jaxrl.run(counting(), "whole", resume=True)
    assert_same_run("cut", "whole", best=False)


def test_several_threads_train_at_once():
    def train(gain):
        return jaxrl.run(counting(gain=gain, checkpoint_seconds=0))

    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(train, (1, 2, 3)))
    first = jax.random.uniform(jax.random.key(0))
    np.testing.assert_allclose([run.policy.weights - first for run in runs], [8, 16, 24], 1e-5)
    assert len({run.path for run in runs}) == 3


@pytest.mark.parametrize("seeds", [None, 1, 2])
def test_a_state_that_was_trained_by_hand_becomes_a_run(cli, seeds):
    config = counting(total_steps=8)
    agent = jaxrl.build(config)

    def train(seed):
        return jaxrl.train(agent, jax.random.key(seed), 16)[0]

    state = jax.vmap(train)(jnp.arange(seeds)) if seeds else train(0)
    jaxrl.save("a", config, state)
    run = jaxrl.load("a")
    assert (run.steps, run.config.total_steps, run.config.seeds) == (16, 16, seeds or 1)
    assert_same(run.state, train(0) if seeds == 1 else state)
    assert json.loads(cli("eval a --episodes 1 --json").out)["steps"] == 16
    cli("resume a --total-steps 32")
    jaxrl.run(counting(seeds=seeds or 1), "b")
    assert_same(jaxrl.load("a").state, jaxrl.load("b").state)
    assert rows("a") == rows("b")[-len(rows("a")) :]
    with pytest.raises(jaxrl.UsageError, match="already holds a run"):
        jaxrl.save("a", config, state)


def test_bad_calls_get_one_line_and_write_nothing():
    config = counting()
    state = jaxrl.build(config).init(jax.random.key(0), 32)
    spoilt = state._replace(learner=state.learner | {"weight": jnp.float32(np.nan)})
    for call, message in [
        (lambda: jaxrl.save("a", counting(num_envs=2), state), "does not fit the config: actors"),
        (lambda: jaxrl.save("a", counting(seeds=2), state), "has 2 seeds and the state has 1"),
        (lambda: jaxrl.save("a", config, (state, {})), "must be an agent's State, not tuple"),
        (lambda: jaxrl.save("a", config, spoilt), "not finite"),
        (lambda: jaxrl.run(jaxrl.PPOConfig()), "must come from jaxrl.preset"),
        (lambda: jaxrl.run(config, resume=True), "resume needs out"),
        (lambda: jaxrl.run(counting(env_args={"x": object()})), "only plain data"),
        (lambda: jaxrl.preset("ppo", lerning_rate=1), "did you mean 'learning_rate'"),
        (lambda: counting(squash=jnp.sin), "squash is not a setting"),
    ]:
        with pytest.raises(jaxrl.UsageError, match=message):
            call()
    assert not os.listdir()
