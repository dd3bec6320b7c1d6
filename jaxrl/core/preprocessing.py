"""Optional settings for what comes before an agent's heads: preprocessing and convolutions."""

import dataclasses
from typing import Literal

import jax

from jaxrl.core.config import Config, unless
from jaxrl_envs import Env, UsageError, spaces, vision, wrappers
from jaxrl_envs.support.settings import setting
from jaxrl_envs.wrappers import Filter


@dataclasses.dataclass(frozen=True, kw_only=True)
class PreprocessingConfig(Config):
    """A base for the config of an agent that wants our preprocessing. All of it is off at first.

    Give the filter to both `Collector.of` and the `Behavior`, so that the policy brings it along.

    Example:
        >>> config = jaxrl.core.PreprocessingConfig(keep_observations=[0, 2], frame_stack=3)
        >>> config.preprocessing(jaxrl.make_env("CartPole-v1").observation_space).space.shape
        (6,)
    """

    keep_observations: tuple[int, ...] = setting(
        (), "entries of a vector observation to keep, hiding the rest; none keeps all", low=0
    )
    image_layout: Literal["auto", "channels-first", "as-given"] = setting(
        "auto", "where the channels of images are; as-given takes only (height, width, channels)"
    )
    crop_images: tuple[int, ...] = setting(
        (), "top, bottom, left and right of the part to keep; none keeps all", low=0
    )
    grey_images: bool = setting(False, "one channel of brightness in place of red, green and blue")
    sharpen_images: int = setting(0, "strength of a 3 x 3 sharpening", low=0, high=100)
    edge_thresholds: tuple[int, ...] = setting(
        (), "low and high: turn a grey image into its Canny edges; none is off", low=0
    )
    shrink_images: int = setting(1, "side of the squares of pixels that are averaged", low=1)
    frame_stack: int = setting(1, "latest observations that the policy sees", low=1, high=1024)

    POLICY_FIELDS = (
        *("keep_observations", "crop_images", "grey_images", "sharpen_images"),
        *("edge_thresholds", "shrink_images", "frame_stack"),
    )

    def preprocessing(self, space: spaces.Space, convolved: bool = False) -> Filter:
        """The filter that these settings ask for, on observations of `space`.

        If images are filtered, or are to be `convolved`, they become (height, width, channels).
        """
        preprocess = self._arranged(space, convolved) or Filter.stateless(space)
        if self.keep_observations:
            preprocess = preprocess.then(wrappers.keep_observations, self.keep_observations)
        if self.crop_images:
            preprocess = preprocess.then(vision.crop_images, self.crop_images)
        if self.grey_images:
            preprocess = preprocess.then(vision.grey_images)
        if self.sharpen_images:
            preprocess = preprocess.then(vision.sharpen_images, self.sharpen_images)
        if self.edge_thresholds:
            preprocess = preprocess.then(vision.find_edges, self.edge_thresholds)
        if self.shrink_images > 1:
            preprocess = preprocess.then(vision.shrink_images, self.shrink_images)
        if self.frame_stack > 1:
            preprocess = preprocess.then(wrappers.frame_stack, self.frame_stack)
        return preprocess

    def _arranged(self, space: spaces.Space, convolved: bool) -> Filter | None:
        filters = self.crop_images, self.grey_images, self.sharpen_images, self.edge_thresholds
        filtered, first = (
            any(filters) or self.shrink_images > 1,
            self.image_layout == "channels-first",
        )
        if self.image_layout == "as-given" or not (filtered or convolved or first):
            return None
        return wrappers.as_images(space, first, planes=filtered or self._asks_for_images)

    @property
    def _asks_for_images(self) -> bool:
        return False


@dataclasses.dataclass(frozen=True, kw_only=True)
class TorsoConfig(PreprocessingConfig):
    """What the built-in agents add to that: convolutions, and the dtype of hidden layers."""

    conv_channels: tuple[int, ...] = setting(
        (), "of each convolution on an image; with none, DQN and IQN choose by its size", low=1
    )
    conv_sizes: tuple[int, ...] = setting((), "kernel side of each convolution", low=1)
    conv_strides: tuple[int, ...] = setting((), "stride of each convolution", low=1)
    conv_padding: int = setting(0, "zeros around each convolution's input", low=0, high=64)

    compute_dtype: Literal["float32", "bfloat16"] = setting(
        "float32", "of hidden layers; weights, memories, outputs and losses stay float32"
    )

    POLICY_FIELDS = (
        *PreprocessingConfig.POLICY_FIELDS,
        *("conv_channels", "conv_sizes", "conv_strides", "conv_padding"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not len(self.conv_channels) == len(self.conv_sizes) == len(self.conv_strides):
            raise UsageError("conv_channels, conv_sizes and conv_strides must be equally long")

    @property
    def convolutions(self) -> tuple[tuple[int, int, int], ...]:
        return tuple(zip(self.conv_channels, self.conv_sizes, self.conv_strides, strict=True))

    @property
    def _asks_for_images(self) -> bool:
        return bool(self.conv_channels)

    def unused(self, env: Env, own_network: bool) -> dict[str, str]:
        space = self.preprocessing(env.observation_space, convolved=True).space
        parts = jax.tree.leaves(spaces.map_space(lambda part: part, space))
        ranks = [len(part.shape) for part in parts if isinstance(part, spaces.Box)]
        layers = "conv_channels conv_sizes conv_strides conv_padding"
        return (
            unless(3 in ranks, f"{layers} image_layout", "the observation holds no image")
            | unless(ranks, "normalize_observations", "the observation holds no Box")
            | unless(not own_network, f"{layers} hidden_sizes activation", "--network replaces it")
        )
