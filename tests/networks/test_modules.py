"""Every public network outside our loop: under a plain `.init`, and inside others' modules."""

import pickle

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx, traverse_util

from jaxrl import UsageError, networks
from jaxrl.networks.initialization import initialize

pytestmark = pytest.mark.usefixtures("full_precision")
KEY, STARTS = jax.random.key(0), np.zeros((3, 2), bool)
VECTORS, IMAGES, SEQUENCES = (np.ones(x, "f") for x in [(2, 4), (2, 5, 5, 1), (3, 2, 4)])
TORSO, TRANSFORMER = networks.MLP((4,)), networks.Transformer(4, 1, 2, 3)
RECURRENT = networks.LSTM(3), TRANSFORMER, networks.ActorCritic(TORSO, TRANSFORMER, 2)
CASES = [
    *((module, (VECTORS,)) for module in (networks.Dense(3), networks.NoisyDense(3), TORSO)),
    *((module, (IMAGES,)) for module in (networks.Conv(2, 3), networks.ConvMLP((), (4,)))),
    *((module, (module.initial_memory(2), SEQUENCES, STARTS)) for module in RECURRENT),
    (networks.QNetwork(TORSO, 2, 4, True, True, 3), (VECTORS, None, np.ones((1, 2), "f"))),
]


@pytest.mark.parametrize(("module", "inputs"), CASES, ids=[type(x).__name__ for x, _ in CASES])
def test_a_plain_init_gives_orthogonal_kernels_and_only_params(module, inputs):
    variables = jax.jit(module.init)(KEY, *inputs)
    assert list(variables) == ["params"]
    flat = traverse_util.flatten_dict(variables["params"])
    kernels = [x for path, x in flat.items() if path[-1] in ("kernel", "recurrent")]
    assert kernels
    for kernel in kernels:
        gains = np.linalg.svd(kernel).S
        assert gains[0] > 0.005 and gains[-1] == pytest.approx(gains[0], rel=1e-4)


def test_our_layers_get_weights_inside_a_lifted_transform():
    twins = nn.vmap(networks.Dense, {"params": 0}, {"params": True}, None, axis_size=2)(3)
    first, second = initialize(twins, KEY, VECTORS)["kernel"]
    assert abs(first).min() > 0 and (first != second).all()


class Stacked(nnx.Module):
    def __init__(self, rngs):
        self.layers = nnx.List([nnx.Linear(4, 3, rngs=rngs), nnx.Linear(3, 1, rngs=rngs)])
        self.dropout = nnx.Dropout(0.5, rngs=rngs)

    def __call__(self, x):
        return self.layers[1](self.dropout(jnp.tanh(self.layers[0](x))))


def test_an_nnx_module_keeps_its_outputs_and_gradients():
    (module := Stacked(nnx.Rngs(0))).eval()
    linen = pickle.loads(pickle.dumps(networks.as_linen(networks.as_linen(module))))
    variables = jax.jit(linen.init)(KEY, VECTORS)
    ours = jax.jit(jax.value_and_grad(lambda v: linen.apply(v, VECTORS).sum()))(variables)
    theirs = nnx.value_and_grad(lambda m: m(VECTORS).sum())(module)
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: networks.as_linen(Stacked(nnx.Rngs(0))), "its Dropout changes"),
        (lambda: networks.as_linen(nnx.BatchNorm(2, rngs=nnx.Rngs(0))), "its BatchNorm changes"),
        (lambda: networks.as_linen(nn.Dense), "not the class Dense"),
        (lambda: networks.Conv(2, 3).init(KEY, VECTORS), r"Conv needs x of shape \[any, any, "),
        (lambda: networks.MLP((2,), "rellu").init(KEY, VECTORS), "not 'rellu'"),
        (lambda: networks.LSTM(3).init(KEY, (), SEQUENCES, STARTS.T), r"inputs of shape \[2, 3"),
        (lambda: networks.QNetwork(TORSO, 2, num_cosines=2).init(KEY, VECTORS), "takes taus"),
    ],
)
def test_what_does_not_fit_is_named(call, cause):
    with pytest.raises(UsageError, match=cause):
        call()
