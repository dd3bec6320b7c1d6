"""The promises that every agent keeps: our own, and the three examples."""

import pickle
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec

import jaxrl
from jaxrl.core.agent import State
from jaxrl.runs.store import arrays
from jaxrl.runs.store import config as configs
from jaxrl.runs.store.checkpoints import Checkpoint, Checkpoints
from support import assert_same

pytestmark = pytest.mark.slow
ON_POLICY = {"num_steps": 4, "num_epochs": 1, "num_minibatches": 1, "hidden_sizes": [8]}
REPLAY = {"batch_size": 4, "replay_size": 64, "warmup_steps": 0}
OFF_POLICY = REPLAY | {"num_steps": 8}
GENES = {"num_islands": 1, "num_genes": 4, "num_selected": 3, "evolve_every": 2}
DREAM = {"replay_size": 64, "warmup_steps": 0, "context_length": 2, "sequence_length": 2}
DREAM |= {"model_updates": 1, "num_dreams": 4, "dream_length": 2, "fitness_length": 2}
AGENTS = {
    "codegen": OFF_POLICY | {"network_args": {"width": 8, "slot_width": 4, "depth": 0}},
    "h1": ON_POLICY,
    "car-racing": ON_POLICY | {"sequence_length": 2, "lstm_size": 4},
    "world-model": ON_POLICY | GENES | {"sequence_length": 2, "width": 8, "depth": 1},
    "dream": ON_POLICY | DREAM | {"width": 8, "depth": 1, "genes": "bred", "evolve_every": 1},
    "iqn": OFF_POLICY | {"hidden_sizes": [8], "head_size": 8, "prioritized": True},
    "experiments.agents.sac:sac": REPLAY | {"env": "Pendulum-v1", "hidden_sizes": [8]},
    "experiments.agents.pqn:pqn": ON_POLICY,
    "experiments.agents.curiosity:curious_ppo": ON_POLICY | {"env": "MountainCar-v0"},
}
SPLIT = State(learner=None, actors=0, replay=0, env_data=None, clock=None, seed=None)


def each(function, *trees):
    return jax.tree.map(function, *trees)


def close(a, b):
    """Adam turns rounding in a tiny gradient into a whole step, so this leaves the learner out."""
    (a, a_metrics), (b, b_metrics) = a, b
    assert_same((a.actors.observation, a_metrics), (b.actors.observation, b_metrics), 2e-3)


class Built(NamedTuple):
    agent: Any
    shared: Any
    """The same, for several devices."""
    step: Any
    states: list
    """The first of two seeds."""


def every_agent(*extended):
    cases = [
        pytest.param(x, id=x.rpartition(":")[2], marks=[pytest.mark.extended] * (x in extended))
        for x in AGENTS
    ]
    return pytest.mark.parametrize("built", cases, indirect=True)


@pytest.fixture(scope="module")
def built(request):
    if (preset := request.param) == "h1":
        pytest.importorskip("mujoco")
    config = configs.merge(configs.preset_settings(preset), AGENTS[preset] | {"num_envs": 4})
    env = jaxrl.make_env(config.env, **config.env_args)
    agent, shared = (configs.make_agent(config, env, axis) for axis in (None, "devices"))
    states = [agent.init(jax.random.key(seed), 1000) for seed in range(2)]
    return Built(agent, shared, jax.jit(agent.step), states)


@every_agent()
def test_an_agent_is_pure_and_resumes_exactly(built, tmp_path, monkeypatch):
    agent, _, step, states = built
    after, metrics = step(states[0])
    assert np.isfinite(metrics["loss"])
    weights = (jax.tree.leaves(agent.policy(state).weights) for state in (states[0], after))
    assert any((a != b).any() for a, b in zip(*weights, strict=True))

    # Nothing compiles again for a later or a restored state.
    (store := Checkpoints(tmp_path)).save(Checkpoint(1, {"state": arrays.flatten(after)}, {}))
    restored = jax.device_put(arrays.unflatten(after, store.newest("state").parts["state"]))
    with monkeypatch.context() as patch:
        patch.setattr("jax._src.compiler.compile_or_get_cached", pytest.fail)
        unbroken, resumed = step(after), step(restored)
    assert_same(unbroken, resumed)

    leaves, structure = jax.tree.flatten(after)
    assert pickle.loads(pickle.dumps(structure)) == structure  # The cache of traces keeps it so.
    flat = jax.jit(lambda leaves: jax.tree.leaves(agent.step(structure.unflatten(leaves))))
    lowered = jax.export.export(flat, platforms=["cuda", "tpu"])(leaves)
    assert "callback" not in lowered.mlir_module()


@every_agent("codegen", "car-racing")  # Their agents are `iqn`'s and `h1`'s.
def test_an_agent_under_vmap_equals_separate_seeds(built, full_precision):
    agent, _, step, states = built
    mapped = jax.jit(jax.vmap(agent.step))(each(lambda *x: jnp.stack(x), *states))
    for seed, state in enumerate(states):
        close(each(lambda x, seed=seed: x[seed], mapped), step(state))


@every_agent("codegen", "h1")  # Slow to compile, and their agents are `iqn`'s and the car's.
def test_an_agent_on_two_devices_equals_one(built, four_devices, full_precision):
    _, shared, step, states = built
    after, _ = alone = step(states[0])

    whole, split = PartitionSpec(), PartitionSpec("devices")
    layout = State(whole, split, split, whole, whole, whole)
    mesh = Mesh(four_devices[:2], ("devices",))
    specs = {"in_specs": (layout,), "out_specs": (layout, whole)}
    sharded = jax.jit(jax.shard_map(shared.step, mesh=mesh, check_vma=False, **specs))(states[0])
    assert_same(sharded[0].actors.observation, after.actors.observation, 2e-3)
    if after.replay is None:  # Devices draw from replays of their own.
        close(sharded, alone)

    halves = each(lambda x: x.reshape(2, 2, *x.shape[1:]), states[0][1:3])
    pmapped = jax.pmap(shared.step, "devices", in_axes=(SPLIT,), devices=four_devices[:2])
    state, metrics = pmapped(states[0]._replace(actors=halves[0], replay=halves[1]))
    for device in range(2):
        own = each(lambda x, device=device: np.asarray(x)[device], (state.learner, metrics))
        assert_same(own, (sharded[0].learner, sharded[1]), 1e-4)
