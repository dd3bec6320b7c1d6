import jax
import numpy as np
import pytest

from jaxrl import UsageError
from jaxrl.networks import convolution
from jaxrl.networks.convolution import Conv

pytestmark = pytest.mark.usefixtures("full_precision")


@pytest.mark.parametrize("form", ["_by_patches", "_in_pieces", "_native"])
@pytest.mark.parametrize(("batch", "size", "stride"), [(2, 3, 1), (2, 4, 2), (2, 2, 3), (20, 3, 1)])
def test_all_forms_and_their_gradients_match_a_plain_loop(monkeypatch, form, batch, size, stride):
    monkeypatch.setattr(convolution, "_MOST_BYTES", 0)
    monkeypatch.setattr(convolution, "_PIECE_BYTES", 30_000 if batch > 2 else 500)
    rng = np.random.default_rng(0)
    x, kernel = rng.normal(size=(batch, 9, 12, 3)), rng.normal(size=(size * size * 3, 5))
    convolve, inputs = getattr(Conv(5, size, stride), form), (x.astype("f"), kernel.astype("f"))
    assert ("scan" in str(jax.make_jaxpr(convolve)(*inputs))) == (form == "_in_pieces")
    y, pull_back = jax.vjp(convolve, *inputs)
    assert y.shape == (batch, (9 - size) // stride + 1, (12 - size) // stride + 1, 5)
    g = rng.normal(size=y.shape).astype("f")

    expected, dx, dkernel = np.zeros(y.shape), np.zeros_like(x), np.zeros_like(kernel)
    for b, i, j in np.ndindex(y.shape[:3]):
        patch = np.s_[b, i * stride : i * stride + size, j * stride : j * stride + size]
        expected[b, i, j] = x[patch].ravel() @ kernel
        dx[patch] += (kernel @ g[b, i, j]).reshape(size, size, 3)
        dkernel += np.outer(x[patch], g[b, i, j])
    for found, wanted in zip((y, *pull_back(g)), (expected, dx, dkernel), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-3)


def test_a_kernel_larger_than_its_image_is_refused():
    with pytest.raises(UsageError, match="size 8 does not fit its 3x84 input"):
        Conv(4, 8).init(jax.random.key(0), np.ones((1, 3, 84, 84)))


def test_padding_is_zeros_on_every_side():
    x, layer = np.random.default_rng(0).normal(size=(2, 5, 6, 3)).astype("f"), Conv(4, 3, 2, 1)
    variables = layer.init(jax.random.key(0), x)
    kernel = variables["params"]["kernel"].reshape(3, 3, 3, 4)
    layout = {"dimension_numbers": ("NHWC", "HWIO", "NHWC")}
    expected = jax.lax.conv_general_dilated(x, kernel, (2, 2), [(1, 1), (1, 1)], **layout)
    assert abs(expected).min() > 0
    np.testing.assert_allclose(layer.apply(variables, x), expected, atol=1e-5)
