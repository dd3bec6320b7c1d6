"""`train` and `evaluate` under JAX's transformations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec

import jaxrl
from support import assert_same
from worlds import Counter, Drift

SMALL = {"num_envs": 8, "num_steps": 8, "num_epochs": 2, "hidden_sizes": (8,)}
KEY = jax.random.key(0)


def score(key, axis_name=None, **settings):
    env = Drift(length=5)
    agent = jaxrl.ppo(env, jaxrl.PPOConfig(**SMALL | settings), axis_name=axis_name)
    state, metrics = jaxrl.train(agent, key, total_steps=192)
    return state.learner, metrics, jaxrl.evaluate(agent.policy(state), env, key, episodes=3)


def member(tree, index):
    return jax.tree.map(lambda x: np.asarray(x)[index], tree)


@pytest.mark.parametrize("lstm_size", [0, 4])
@pytest.mark.usefixtures("full_precision")
def test_vmap_over_seeds_and_every_float_equals_separate_runs(lstm_size):
    defaults = {k: v for k, v in vars(jaxrl.PPOConfig()).items() if isinstance(v, float)}
    floats = {name: jnp.array([value, 0.5 * value]) for name, value in defaults.items()}
    keys = jax.random.split(KEY)
    run = jax.jit(lambda key, floats: score(key, lstm_size=lstm_size, **floats))
    together = jax.vmap(run)(keys, floats)
    for i in range(2):
        assert_same(member(together, i), run(keys[i], member(floats, i)), 1e-4)
    for name in floats.keys() - {"mirror_coef", "imitation_coef"}:  # See test_symmetry.py.
        changed = run(keys[0], member(floats, 0) | {name: floats[name][1] / 1000})
        assert (changed[1]["loss"] != run(keys[0], member(floats, 0))[1]["loss"]).any(), name


@pytest.mark.parametrize(("transform", "lstm_size"), [("pmap", 0), ("shard_map", 4)])
@pytest.mark.usefixtures("full_precision")
def test_four_devices_equal_one(four_devices, transform, lstm_size):
    # With one minibatch, both see the same batch. With no clipping, Adam's first moment is a
    # plain average of the gradients, and would show a wrong factor.
    settings = {"num_minibatches": 1, "max_grad_norm": 1e9, "lstm_size": lstm_size}
    one = jax.jit(lambda key: score(key, **settings))(KEY)

    def spread(key):
        return score(key, "devices", **settings)

    if transform == "pmap":
        # Devices that are given different keys still learn as one.
        keys = jnp.stack([KEY, *jax.random.split(KEY, 3)])
        four = jax.pmap(spread, "devices")(keys)
        assert_same(member(four[0], 0), member(four[0], 3))
        four = member(four, 0)
    else:
        mesh, whole = Mesh(four_devices, ("devices",)), PartitionSpec()
        mapped = jax.shard_map(spread, mesh=mesh, in_specs=whole, out_specs=whole, check_vma=False)
        four = jax.jit(mapped)(KEY)
    assert_same(one, four, 1e-4)


def test_rows_are_bounded_and_cover_the_whole_run():
    agent = jaxrl.ppo(Counter(limit=20), jaxrl.PPOConfig(**SMALL))
    state, metrics = jaxrl.train(agent, jax.random.PRNGKey(0), total_steps=64 * 450 - 1)
    assert state.clock.iteration == metrics["iteration"][-1] == 450
    assert {value.shape for value in metrics.values()} == {(200,)}
    assert metrics["episodes"].sum() == 8 * (8 * 450 // 20)
    expected = np.where(metrics["episodes"] > 0, 20, np.nan)
    np.testing.assert_allclose(metrics["episode_return"], expected)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_training_lowers_for_accelerators_without_callbacks(platform):
    assert jax.export.export(jax.jit(score), platforms=[platform])(KEY).platforms == (platform,)
    assert "callback" not in str(jax.make_jaxpr(score)(KEY))


def test_misuse_of_transformations_is_named():
    with pytest.raises(jaxrl.UsageError, match="must run under a pmap"):
        score(KEY, "devices")
    with pytest.raises(jaxrl.UsageError, match="total_steps cannot be traced"):
        jax.jit(lambda steps: jaxrl.train(jaxrl.ppo(Drift()), KEY, steps))(100)
