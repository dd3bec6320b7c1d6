"""SAC, PQN and the curiosity bonus. `test_agents.py` puts them through the transformations."""

import ast
import json
import runpy
import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxrl
from jaxrl_envs import JaxEnv
from support import assert_same_run

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
HOME, KEY = ROOT / "experiments/agents", jax.random.key(0)
MOST_LINES = {"sac.py": 150, "pqn.py": 120, "curiosity.py": 40}
REFERENCE = runpy.run_path(str(ROOT / "docs/make_reference.py"))


def private_names(source):
    """What `source` takes from our packages, by import or by attribute, that they do not export."""
    allowed = {*REFERENCE["public"](), *REFERENCE["PUBLIC_MODULES"]}
    tree, bound, used = ast.parse(source), {}, []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
                bound[alias.asname or alias.name] = name
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            owner, _, rest = ast.unparse(node).partition(".")
            name = f"{bound.get(owner)}.{rest}"
            used += [name] * (name.rpartition(".")[0] in REFERENCE["PUBLIC_MODULES"])
    ours = (name for name in [*bound.values(), *used] if name.startswith("jaxrl"))
    return sorted(set(ours) - allowed)


@pytest.mark.parametrize("path", sorted(HOME.glob("*.py")), ids=lambda path: path.name)
def test_each_is_short_and_uses_only_public_names(path):
    assert private_names(path.read_text()) == []
    assert len(path.read_text().splitlines()) <= MOST_LINES[path.name]


def test_private_names_are_found():
    source = "import jaxrl\nfrom jaxrl import core\nfrom jaxrl.core.hooks import as_bonus\n"
    found = private_names(source + "jaxrl.runs, core.keys.MAX_KEYS, core.Keys.for_init")
    assert found == ["jaxrl.core.hooks.as_bonus", "jaxrl.core.keys", "jaxrl.runs"]


class Steady(JaxEnv):
    """Each step earns up to 1 and is truncated: a value of 1 / (1 - gamma) bootstraps."""

    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, action_space):
        self.action_space = action_space

    def reset(self, key, data):
        return jnp.zeros(()), jnp.ones(1)

    def step(self, key, state, action, data):
        return state, jnp.ones(1), 1.0 - jnp.sum((action - 3) ** 2), False, True


@pytest.mark.parametrize(
    ("name", "space", "settings"),
    [
        ("sac", spaces.Box(0, 4, (1,)), {"batch_size": 32, "num_updates": 2, "target_rate": 0.1}),
        ("pqn", spaces.Discrete(5), {"num_steps": 4, "num_epochs": 1, "num_minibatches": 1}),
    ],
)
def test_each_finds_the_best_action_and_its_value(name, space, settings):
    example = runpy.run_path(str(HOME / f"{name}.py"))
    common = {"num_envs": 8, "hidden_sizes": [32], "gamma": 0.5, "learning_rate": 0.02}
    agent = example[name](Steady(space), example[f"{name.upper()}Config"](**common | settings))
    state, _ = jax.jit(lambda key: jaxrl.train(agent, key, 600 * agent.steps_per_iteration))(KEY)
    policy, seen = agent.policy(state), jnp.ones((1, 1))
    np.testing.assert_allclose(policy.act(seen, policy.initial_memory(1))[0], 3, atol=0.15)
    np.testing.assert_allclose(policy.value(seen), 2, atol=0.2)


@pytest.mark.parametrize(
    "agent",
    [
        "sac:sac --env Pendulum-v1 --batch-size 4 --warmup-steps 8 --replay-size 64",
        "pqn:pqn --num-steps 4 --num-epochs 1 --num-minibatches 2",
        "curiosity:curious_ppo --num-steps 4 --num-epochs 1 --num-minibatches 2",
    ],
    ids=lambda agent: agent.partition(":")[0],
)
def test_each_sweeps_resumes_exactly_and_exports(agent, cli, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    tiny = "--num-envs 4 --hidden-sizes 8 --total-steps 128 --eval-episodes 2 --keep-every 64"
    line = f"sweep experiments.agents.{agent} {tiny} --grid learning_rate=0,0.01 --out sweep"
    assert "programs to compile: 1" in cli(line).out
    still, moved = (jaxrl.load(f"sweep/learning_rate={rate}") for rate in ("0.0", "0.01"))
    assert still.metrics[-1]["loss"] != moved.metrics[-1]["loss"]

    shutil.copytree("sweep", "whole")
    shutil.rmtree("sweep/learning_rate=0.01/checkpoints/128")
    assert "resuming from step 64" in cli(f"{line} --resume").out
    assert_same_run("sweep/learning_rate=0.01", "whole/learning_rate=0.01", best=False)
    assert (
        len(json.loads(cli("eval sweep/learning_rate=0.01 --episodes 2 --json").out)["returns"])
        == 2
    )

    pytest.importorskip("jax2onnx")  # Exporting checks ONNX Runtime's actions against JAX's.
    assert "output  action" in cli("export sweep/learning_rate=0.01 --out policy.onnx").out
