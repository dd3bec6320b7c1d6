"""Runs that the release stored open, score the same and train on as it would have."""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxrl
from jaxrl.runs.execute import lifecycle
from jaxrl.runs.store import config as configs
from jaxrl.runs.store import migrations
from jaxrl.runs.store.folder import RunFolder
from released.record import EXTENDED, RUNS, SCHEDULE, state_format
from support import rows

HERE = Path(__file__).parent
STATES = json.loads((HERE / "states.json").read_text())
NEEDS = {"iqn-atari": "ale_py", **dict.fromkeys(("h1", "jvrc_walk", "jvrc_step"), "mujoco")}
SLOW = ("car-racing", "codegen", "world-model", *NEEDS)

# Other CPUs and versions of XLA round differently. Another seed or shuffle is out by far more.
TOLERANCE = {"rtol": 2e-3, "atol": 1e-4}


def marked(names):
    return [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in names]


def assert_agrees(found, recorded):
    """`found` may have more keys."""
    for name, expected in recorded.items():
        if isinstance(expected, dict):
            assert_agrees(found[name], expected)
        elif isinstance(expected, str):
            assert found[name] == expected
        else:
            np.testing.assert_allclose(found[name], expected, **TOLERANCE, err_msg=name)


@pytest.mark.parametrize("name", marked(RUNS))
@pytest.mark.usefixtures("full_precision")
def test_a_released_run_opens_scores_the_same_and_trains_on(cli, name):
    pytest.importorskip(NEEDS.get(name, "jax"))
    shutil.unpack_archive(HERE / "runs" / f"{name}.tar.gz", filter="data")
    recorded, earlier = json.loads((HERE / "runs" / f"{name}.json").read_text()), rows(name)

    run = jaxrl.load(name)
    assert np.all(run.state.clock.iteration * run.agent.steps_per_iteration == run.steps)
    assert jax.tree.all(jax.tree.map(np.array_equal, run.agent.policy(run.state), run.policy))
    if run.config.eval_episodes:
        assert jaxrl.load(name, "best").steps in [row["step"] for row in earlier]

    scores = json.loads(cli(f"eval {name} --episodes 3 --seed 7 --json").out)
    assert_agrees(scores, recorded["eval"])

    assert not cli(f"resume {name} --total-steps {EXTENDED}").err
    assert rows(name)[: len(earlier)] == earlier
    for row, expected in zip(rows(name)[len(earlier) :], recorded["resume"], strict=True):
        assert_agrees(row, expected)


@pytest.mark.parametrize("name", RUNS)
def test_the_line_that_started_a_released_run_continues_it(cli, monkeypatch, name):
    shutil.unpack_archive(HERE / "runs" / f"{name}.tar.gz", filter="data")
    found = []

    def start(config, *_, **__):
        found.append(lifecycle.continued(RunFolder(name), config))

    monkeypatch.setattr(lifecycle, "start", start)
    cli(f"train {RUNS[name]} {SCHEDULE} --out {name} --resume")
    assert list(map(configs.settings_of, found)) == [
        configs.settings_of(RunFolder(name).read_config())
    ]


def test_a_flag_is_not_taken_for_the_retuned_presets_value(cli):
    shutil.unpack_archive(HERE / "runs" / "world-model.tar.gz", filter="data")
    line = f"train {RUNS['world-model']} {SCHEDULE} --model-coef 0.01 --out world-model --resume"
    assert "was started with model_coef 1.0, not 0.01" in cli(line, 2).err


@pytest.mark.parametrize("name", marked(STATES))
def test_a_presets_state_has_the_released_names_and_shapes(name):
    pytest.importorskip(NEEDS.get(name, "jax"))
    config = configs.merge(configs.preset_settings(name) | migrations.PRESETS.get(name, {}))
    agent = configs.make_agent(config, jaxrl.make_env(config.env, **config.env_args))
    assert state_format(agent) == STATES[name]
