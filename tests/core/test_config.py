import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrl import PPOConfig, UsageError


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("learning_rate", "1e-4", 0.0001),
        ("learning_rate", jnp.float32(0.5), 0.5),
        ("gamma", 1, 1.0),
        ("num_envs", "1e3", 1000),
        ("num_envs", "1_024", 1024),
        ("num_envs", np.int64(8), 8),
        ("hidden_sizes", [32, 16], (32, 16)),
        ("hidden_sizes", "[32, 16]", (32, 16)),
        ("hidden_sizes", 32, (32,)),
        ("hidden_sizes", "none", ()),
        ("activation", "ReLU", "relu"),
        ("shared_network", "Yes", True),
        ("normalize_values", "off", False),
        ("sequence_length", "None", None),
    ],
)
def test_values_are_read_by_type(name, given, expected):
    value = getattr(PPOConfig(**{name: given}), name)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    "settings",
    [
        {"num_envs": 0},
        {"num_envs": 1.5},
        {"num_envs": True},
        {"num_envs": "1e999999999"},
        {"num_envs": 10**8},
        {"gamma": 1.5},
        {"gamma": "0,99"},
        {"gamma": None},
        {"learning_rate": "fast"},
        {"learning_rate": float("nan")},
        {"learning_rate": [1e-3, 1e-4]},
        {"clip_epsilon": 0},
        {"hidden_sizes": [64, 0]},
        {"activation": "tahn"},
        {"shared_network": "maybe"},
        {"num_minibatches": 7},
        {"num_minibatches": 32, "lstm_size": 8},
        {"num_minibatches": 2048, "num_envs": 16, "num_steps": 128},
        {"sequence_length": 5, "lstm_size": 8},
        {"sequence_length": 16},
    ],
)
def test_impossible_values_are_named(settings):
    with pytest.raises(UsageError, match=next(iter(settings))):
        PPOConfig(**settings)


def test_only_floats_may_be_traced():
    assert jax.jit(lambda x: PPOConfig(gamma=x).gamma)(0.5) == 0.5
    with pytest.raises(UsageError, match="num_envs shapes the program"):
        jax.jit(lambda x: PPOConfig(num_envs=x).num_envs)(4)
