import jax
import numpy as np
import pytest
from gymnasium.spaces import Box

import jaxrl
from jaxrl.core.preprocessing import PreprocessingConfig


def filtered(images, **settings):
    preprocess = PreprocessingConfig(**settings).preprocessing(
        Box(0, 255, images.shape[1:], images.dtype)
    )
    result = jax.jit(preprocess.apply)(preprocess.initial_memory(len(images)), images, None)[1]
    assert preprocess.space.contains(np.asarray(result[0]))
    return np.asarray(result)


def noise(*shape, blur=0):
    images = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    if blur:
        images = np.array([pytest.importorskip("cv2").blur(x, (blur, blur)) for x in images])
    return images.reshape(shape)


def test_crop_and_grey():
    images = noise(3, 20, 14, 3)
    exact = images[:, 2:17, 1:9].astype(int) @ [2125, 7154, 721] // 10_000
    grey = filtered(images, crop_images=(2, 17, 1, 9), grey_images=True)
    np.testing.assert_array_equal(grey[..., 0], exact)


@pytest.mark.parametrize(("channels", "strength"), [(1, 1), (3, 2)])
def test_sharpening_is_opencvs(channels, strength):
    cv2 = pytest.importorskip("cv2")
    images = noise(3, 9, 13, channels, blur=3)
    kernel = np.diag([0, 1, 0]) + strength * np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]])
    expected = np.reshape([cv2.filter2D(x, -1, kernel) for x in images], images.shape)
    np.testing.assert_array_equal(filtered(images, sharpen_images=strength), expected)


@pytest.mark.parametrize(
    ("size", "blur", "thresholds"),
    [((80, 96), 3, (50, 250)), ((64, 17), 0, (100, 900)), ((31, 70), 5, (10, 120))],
)
def test_edges_are_opencvs(size, blur, thresholds):
    """The high thresholds leave most edges to hysteresis, which must not leak between images."""
    cv2 = pytest.importorskip("cv2")
    images = noise(6, *size, 1, blur=blur)
    expected, strong = (
        np.array([cv2.Canny(x, low, thresholds[1]) for x in images]) for low in thresholds
    )
    assert 0 < 2 * strong.sum() < expected.sum()
    np.testing.assert_array_equal(filtered(images, edge_thresholds=thresholds)[..., 0], expected)


def test_hysteresis_follows_a_chain_of_any_length():
    image = np.zeros((1, 300, 8, 1), np.uint8)
    image[:, :, 4:], image[:, :3, 4:] = 20, 200
    assert filtered(image, edge_thresholds=(50, 150))[0, 5:, 3].all()
    assert not filtered(image[:, 5:], edge_thresholds=(50, 150)).any()


@pytest.mark.parametrize(
    ("shape", "settings", "cause"),
    [
        ((8, 8, 3), {"crop_images": (0, 9, 0, 8)}, "part of the 8 x 8 image"),
        ((8, 8, 3), {"crop_images": (0, 4)}, "top, bottom, left and right"),
        ((8, 8, 3), {"edge_thresholds": (50, 150)}, "set grey_images"),
        ((8, 8, 1), {"edge_thresholds": (150, 50)}, "a low and a high"),
        ((8, 8, 1), {"grey_images": True}, "an RGB image"),
        ((1, 8, 1), {"sharpen_images": 1}, "at least 2 x 2"),
        ((8,), {"sharpen_images": 1}, "needs an image"),
    ],
)
def test_what_cannot_be_filtered_is_named(shape, settings, cause):
    with pytest.raises(jaxrl.UsageError, match=cause):
        filtered(noise(1, *shape), **settings)
