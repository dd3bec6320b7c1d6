"""Both sides of every choice between a CPU and an accelerator, on whatever device there is."""

import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import jaxrl
import jaxrl_envs
from jaxrl.core.preprocessing import PreprocessingConfig
from jaxrl.networks.initialization import initialize
from jaxrl.networks.layers import Dense
from jaxrl.primitives.shuffle import permutations
from jaxrl_envs import device, edges
from jaxrl_envs.codegen.board import Typed
from jaxrl_envs.codegen.language import OPERATIONS
from jaxrl_envs.codegen.rejection import first_accepted
from jaxrl_envs.codegen.values import LENGTH
from jaxrl_envs.support import backend
from support import assert_same, play
from traces import equations

pytestmark = pytest.mark.slow

TARGETS = ("cpu", "accelerator")


def on_both(function):
    results = []
    for target in TARGETS:
        with backend.assume(target), jax.default_matmul_precision("highest"):
            results.append(jax.device_get(function()))
    return results


class Smudge(jaxrl_envs.JaxEnv):
    """Images of noise, too large to be drawn ahead on a CPU. Episodes end in both ways."""

    observation_space, action_space = Box(0, 255, (12, 10, 3), np.uint8), Discrete(2)

    def reset(self, key, data):
        image = jax.random.bits(key, (12, 10, 3), np.uint8)
        return (image, 0), image

    def step(self, key, state, action, data):
        image, time = jnp.roll(state[0], 1, axis=0) + action.astype(np.uint8), state[1] + 1
        return (image, time), image, action * 1.0, image[0, 0, 0] < 60, time >= 3


def test_no_other_module_chooses_by_platform():
    pattern = re.compile(r"platform_dependent|default_backend\(\) [!=]=")
    roots = (Path(package.__file__).parent for package in (jaxrl, jaxrl_envs))
    files = (path for root in roots for path in root.rglob("*.py"))
    assert [path.name for path in files if pattern.search(path.read_text())] == ["backend.py"]


@pytest.mark.parametrize(("platform", "kept"), [("cpu", "sine"), ("cuda", "tan"), ("tpu", "tan")])
def test_the_choice_follows_the_platform_that_is_compiled_for(platform, kept):
    function = jax.jit(lambda x: backend.by_platform(x, cpu=jnp.sin, default=jnp.tan))
    text = jax.export.export(function, platforms=[platform])(1.0).mlir_module()
    assert set(re.findall(r"hlo\.(sine|tan)\b", text)) == {kept}


@pytest.mark.parametrize("target", TARGETS)
def test_bounded_loops_equal_pythons(target):
    def both(n):
        halvings = backend.while_loop(lambda x: x[0] > 1, halve, (n, jnp.int32(0)), most=3)[1]
        return halvings, backend.fori_loop(n, lambda i, x: 3 * x + i, jnp.int32(1), most=9)

    def halve(x):
        return x[0] // 2, x[1] + 1

    with backend.assume(target):
        halvings, sums = jax.jit(jax.vmap(both))(jnp.arange(10))
    assert halvings.tolist() == [max(n.bit_length() - 1, 0) for n in range(10)]
    assert sums.tolist() == [3**n + sum(i * 3 ** (n - 1 - i) for i in range(n)) for n in range(10)]


@pytest.mark.parametrize(("size", "most"), [(1, 5), (7, 3), (50, 6), (50, 64)])
def test_rejection_sampling_in_a_batch_takes_each_items_first_acceptance(size, most):
    table = np.random.default_rng(size).random((size, most)) < 0.2
    sample = first_accepted(lambda n, row, offset: (row[n], n + offset), most)
    expected = [100 + next(iter(np.flatnonzero(row)), most - 1) for row in table]
    assert jax.jit(jax.vmap(sample, (0, None)))(table, 100).tolist() == expected
    assert sample(jnp.asarray(table[0]), 100) == expected[0]


@pytest.mark.parametrize("shape", [(3, 40), (96, 96), (200, 7)])
def test_initial_weights_are_the_same_orthogonal_matrix(shape):
    def kernel():
        layer = Dense(shape[1], gain=2.0)
        return initialize(layer, jax.random.key(0), jnp.zeros((1, shape[0])))["kernel"]

    cpu, accelerator = on_both(jax.jit(kernel))
    np.testing.assert_allclose(np.linalg.svd(accelerator, compute_uv=False), 2, rtol=1e-5)
    np.testing.assert_allclose(accelerator, cpu, atol=1e-3)


def test_a_function_of_a_last_batch_axis_acts_as_one_of_single_items():
    def norms(x, scale):
        return scale * jnp.sqrt((x**2).sum(0))

    one, x = backend.batch_last(norms), np.random.default_rng(0).normal(size=(4, 5, 3))
    lengths = np.linalg.norm(x, axis=-1)
    np.testing.assert_allclose(one(x[0, 0], 2.0), 2 * lengths[0, 0], rtol=1e-5)
    many = jax.vmap(jax.vmap(one, (0, None)), (0, None))
    np.testing.assert_allclose(many(x, 2.0), 2 * lengths, rtol=1e-5)
    slopes = jax.grad(lambda x: many(x, 1.0).sum())(x)
    np.testing.assert_allclose(slopes, x / lengths[..., None], rtol=1e-5)


def test_materializing_is_the_identity_on_each_shard(four_devices):
    mesh, split = jax.sharding.Mesh(np.array(four_devices), "i"), jax.P("i")
    mapped = jax.shard_map(backend.materialize, mesh=mesh, in_specs=split, out_specs=split)
    assert jax.jit(mapped)(jnp.arange(8)).tolist() == list(range(8))


def test_shuffles_are_the_same():
    assert_same(*on_both(lambda: permutations(jax.random.key(0), 2, 37)))


def test_an_accelerator_follows_a_weak_edge_for_the_images_height_and_width():
    image = np.zeros((1, 64, 64), np.uint8)
    image[:, 2:62, 2:6] = image[:, 58:62, 2:62] = image[:, 2:62, 58:62] = 20  # A faint U.
    image[:, 2:6, 2:6] = 200
    whole, cut = on_both(lambda: edges.canny(image, 50, 150)[0])
    assert (whole >= cut).all() and whole[10, 57:63].any() and not cut[10, 57:63].any()
    np.testing.assert_array_equal(cut[50:], whole[50:])


@pytest.mark.parametrize("start_bytes", [2048, 0], ids=["drawn ahead", "at each step"])
def test_resets_and_filters_are_the_same(monkeypatch, start_bytes):
    monkeypatch.setattr(device, "_ACCELERATOR_START", start_bytes)
    env = Smudge()
    config = PreprocessingConfig(grey_images=True, edge_thresholds=(200, 600), frame_stack=2)
    filtered = config.preprocessing(env.observation_space).wrap(env.vectorize())
    monkeypatch.setattr(env, "vectorize", lambda repeat: filtered)
    cpu, accelerator = on_both(lambda: play(env, np.ones((8, 20), np.int32)))
    assert cpu[1].terminated.any() and cpu[1].truncated.any()
    assert_same(cpu, accelerator)


def test_large_starts_are_not_held_for_a_whole_rollout():
    class Heavy(Smudge):
        def reset(self, key, data):
            state, image = super().reset(key, data)
            return (*state, jnp.zeros(1000)), image

    keys = jax.random.split(jax.random.key(0), (8, 4))
    with backend.assume("accelerator"):
        assert Heavy().vectorize().draw(keys, keys, None).start is None
        assert Smudge().vectorize().draw(keys, keys, None).start is not None


def test_the_cars_edges_are_the_same():
    env = jaxrl.make_env("car-racing", track=circle(), max_episode_steps=70)
    config = PreprocessingConfig(grey_images=True, sharpen_images=1, edge_thresholds=(50, 150))
    filtered = config.preprocessing(env.observation_space).wrap(env.vectorize(10))
    env.vectorize = lambda repeat: filtered
    cpu, accelerator = (x[1] for x in on_both(lambda: play(env, np.full((9, 1), 3))))
    assert_same(cpu.reward, accelerator.reward, 1e-5)
    assert (cpu.observation != accelerator.observation).mean() < 1e-3 < cpu.observation.mean()


def circle():
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    return np.stack([100 * np.cos(angles), 100 * np.sin(angles), angles], axis=1).tolist()


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("product", [[[], [3], [2, -3, 4], [1] * LENGTH, [-1] * (LENGTH - 1), [9] * 20]]),
        ("divisor", [[0, 12, -12, 1_134_903_170], [5, 0, 18, 1_836_311_903]]),
        ("common_divisor", [[[], [-4], [12, 0, -18], [6] * (LENGTH - 1) + [4]]]),
        ("common_multiple", [[[], [-4], [4, 6, -10], [3, 0], [65_537, 65_539]]]),
        ("term", [[0, 1, 10, 46, 47, LENGTH, LENGTH + 1], [0], [1]]),
        ("place", [["", "abcab", "a" * LENGTH, "abc"], ["", "ab", "a" * LENGTH, "abcd"]]),
    ],
)
def test_the_interpreters_loops_give_the_same_values(name, columns):
    (operation,) = (op for op in OPERATIONS if op.name == name)
    operands = [jax.tree.map(lambda x: x[0], Typed.of([column]).value) for column in columns]
    assert_same(*on_both(lambda: jax.jit(jax.vmap(operation.run))(*operands)))


ON_POLICY = {"num_envs": 4, "num_steps": 8, "num_epochs": 1, "hidden_sizes": (8,)}
OFF_POLICY = {"num_envs": 4, "num_steps": 2, "warmup_steps": 16, "hidden_sizes": (8,)}


@pytest.mark.parametrize(
    ("factory", "config"),
    [
        (jaxrl.ppo, jaxrl.PPOConfig(**ON_POLICY)),
        (jaxrl.ppo, jaxrl.PPOConfig(**ON_POLICY, lstm_size=4, sequence_length=4)),
        (jaxrl.dqn, jaxrl.DQNConfig(**OFF_POLICY, replay_size=99, prioritized=True, n_step=3)),
    ],
    ids=["ppo", "ppo-lstm", "dqn"],
)
def test_training_is_the_same_through_truncations_and_the_warm_up(factory, config):
    env = jaxrl.make_env("CartPole-v1", max_episode_steps=5)

    def train():
        agent = factory(env, config)
        state, metrics = jaxrl.train(agent, jax.random.key(0), 3 * agent.steps_per_iteration)
        return state, metrics

    cpu, accelerator = on_both(jax.jit(train))
    assert cpu[1]["grad_norm"][-1] > 0
    assert_same(cpu, accelerator, 1e-3)


class Spring(Smudge):
    def step(self, key, state, action, data):
        state, image, _, *ends = super().step(key, state, action, data)
        return state, image, jnp.ones(3) @ image[0, 0].astype(float), *ends


@pytest.mark.parametrize("name", ["h1_step", "brax/inverted_pendulum", "a user's"])
def test_physics_asks_for_full_precision_and_networks_do_not(name):
    if name != "a user's":
        pytest.importorskip("brax" if "/" in name else "mujoco")
    with jax.default_matmul_precision(None):
        env = Spring() if name == "a user's" else jaxrl.make_env(name)
        agent = jaxrl.ppo(env, jaxrl.PPOConfig(**ON_POLICY))
        trace = jax.make_jaxpr(lambda key: agent.step(agent.init(key, 100)))(jax.random.key(0))
    products = [x for x in equations(trace.jaxpr) if x.primitive.name == "dot_general"]
    found = {
        ("ActorCritic" in str(x.source_info.name_stack), x.params["precision"]) for x in products
    }
    assert found == {(True, None), (False, (jax.lax.Precision.HIGHEST,) * 2)}
