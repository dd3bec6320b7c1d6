"""A panel with the distribution of the return after each action."""

import functools
import math
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw, ImageFont

from jaxrl.agents.q_learning.policy import IQNPolicy
from jaxrl.viewer.episodes import Decision
from jaxrl.viewer.layout import BACKGROUND

TAUS = (np.arange(64, dtype=np.float32) + 0.5) / 64
"""The middles of equally likely slices, so that the quantiles there average to the mean."""

MAX_ROWS = 24
PLAIN, CHOSEN, MEAN = (72, 132, 190), (245, 166, 35), (255, 255, 255)
_TEXT, _GRID, _BAND = (176, 183, 196), (54, 59, 72), (46, 43, 40)

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 420, 56, 348, 32, 30
_LOWEST_ROW, _TALLEST_CURVE = 18, 110


class Axis(NamedTuple):
    """From `low` to `high`, which are multiples of the round number `step`."""

    low: float
    high: float
    step: float

    @classmethod
    def around(cls, low: float, high: float) -> "Axis":
        """An axis with some room beyond both, and at most six steps."""
        room = max(0.1 * (high - low), 0.02 * abs(high), 0.02 * abs(low), 1e-3)
        low, high = low - room, high + room
        unit = 10.0 ** math.floor(math.log10((high - low) / 4))
        step = next(k * unit for k in (1, 2, 5, 10) if (high - low) / (k * unit) <= 5)
        return cls(step * math.floor(low / step), step * math.ceil(high / step), step)

    def ticks(self) -> np.ndarray:
        return self.step * np.arange(round(self.low / self.step), round(self.high / self.step) + 1)

    def spell(self, value: float) -> str:
        """`value` to about a hundredth of a step, with as many decimals as any other."""
        decimals = max(2 - math.floor(math.log10(self.step)), 0)
        return f"{value:.{decimals}f}" if abs(value) < 1e6 else f"{value:.1e}"

    def pixel(self, value: Any) -> Any:
        return _LEFT + (_RIGHT - _LEFT) * (value - self.low) / (self.high - self.low)


class Chart:
    """Rows of distributions on one axis, which moves only to widen when they outgrow it."""

    def __init__(self, first_action: int = 0) -> None:
        self.first_action = first_action
        self.seen = math.inf, -math.inf
        self.axis: Axis | None = None

    def draw(self, quantiles: Float[np.ndarray, "K A"], action: int, height: int) -> Image.Image:
        """`quantiles` are at evenly spaced levels, and NaN for an illegal action."""
        quantiles, chosen = quantiles.astype(float), action - self.first_action
        legal = np.isfinite(quantiles.sum(0))
        means = np.where(legal, quantiles, -np.inf).mean(0)
        axis, shown = self._axis(quantiles[:, legal]), _best(means, chosen)
        height = max(height, _TOP + _LOWEST_ROW * len(shown) + _BOTTOM)
        pitch = (height - _TOP - _BOTTOM) // len(shown)
        tops = {index: _TOP + pitch * row for row, index in enumerate(shown)}
        bottom = _TOP + pitch * len(shown)

        image = Image.new("RGB", (_WIDTH, height), BACKGROUND)
        pen = ImageDraw.Draw(image)
        pen.rectangle((0, tops[chosen], _WIDTH, tops[chosen] + pitch - 1), _BAND)
        some = f" ({len(shown)} best of {len(means)})" if len(shown) < len(means) else ""
        _write(image, "action", 8, _TOP // 2, 0)
        _write(image, f"distribution of return{some}", (_LEFT + _RIGHT) / 2, _TOP // 2, 0.5)
        _write(image, "mean", _WIDTH - 10, _TOP // 2, 1)
        for tick in axis.ticks():
            pen.line((axis.pixel(tick), _TOP, axis.pixel(tick), bottom + 3), _GRID)
            _write(image, f"{tick:g}", axis.pixel(tick), bottom + 15, 0.5)

        rise = min(round(0.8 * pitch), _TALLEST_CURVE)
        for index, top in tops.items():
            middle, floor = top + pitch // 2, top + (pitch + rise) // 2
            fill, ink = (CHOSEN, CHOSEN) if index == chosen else (PLAIN, _TEXT)
            mean = axis.spell(means[index]) if legal[index] else "illegal"
            _write(image, str(index + self.first_action), 26, middle, 0.5, ink)
            _write(image, mean, _WIDTH - 10, middle, 1, ink)
            pen.line((_LEFT, floor, _RIGHT, floor), _GRID)
            if legal[index]:
                image.paste(
                    fill, (_LEFT, floor - rise), _hill(axis.pixel(quantiles[:, index]), rise)
                )
                x = round(axis.pixel(means[index]))
                pen.rectangle((x - 1, floor - rise, x, floor), MEAN)
        return image

    def _axis(self, values: np.ndarray) -> Axis:
        if not values.size:
            return self.axis or Axis.around(0, 1)
        low, high = self.seen = min(self.seen[0], values.min()), max(self.seen[1], values.max())
        if self.axis is None or low < self.axis.low or high > self.axis.high:
            self.axis = Axis.around(low, high)
        return self.axis


class ReturnsPanel:
    """Charts what `policy`, which must have quantiles, expects of each decision."""

    def __init__(self, policy: IQNPolicy) -> None:
        self.policy = policy
        self.chart = Chart(int(getattr(policy.behavior.action_space, "start", 0)))

    def __call__(self, decision: Decision, height: int) -> Image.Image:
        quantiles = np.asarray(_quantiles(self.policy, decision))[0]
        return self.chart.draw(quantiles, decision.action.item(), height)


@jax.jit
def _quantiles(policy: IQNPolicy, decision: Decision) -> jax.Array:
    return policy.quantiles(decision.observation, decision.memory, TAUS, start=decision.start)


def _best(means: np.ndarray, chosen: int) -> list[int]:
    """The actions that get a row, in their own order: the chosen one and the best of the rest."""
    rank = np.argsort(np.where(np.arange(len(means)) == chosen, -np.inf, -means), kind="stable")
    return sorted(rank[:MAX_ROWS].tolist())


def _hill(pixels: Float[np.ndarray, " K"], rise: int) -> Image.Image:
    """A mask of the area under a kernel density estimate, whose peak is `rise` pixels high."""
    bandwidth = max(0.15 * pixels.std(), 2)
    distances = (np.arange(_LEFT, _RIGHT) + 0.5 - pixels[:, None]) / bandwidth
    density = np.exp(-0.5 * np.minimum(distances**2, 50)).sum(0)
    cover = rise * density / density.max() - np.arange(rise)[::-1, None]
    return Image.fromarray((255 * cover.clip(0, 1)).astype(np.uint8))


def _write(
    image: Image.Image, text: str, x: float, y: int, align: float, ink: tuple[int, ...] = _TEXT
) -> None:
    """Writes `text` with the share `align` of its width left of `x`, and its middle at `y`."""
    mask = _lettering(text)
    image.paste(ink, (round(x - align * mask.width), y - mask.height // 2), mask)


@functools.lru_cache(maxsize=1024)
def _lettering(text: str) -> Image.Image:
    mask = Image.new("L", (math.ceil(_font().getlength(text)) + 1, 16))
    ImageDraw.Draw(mask).text((0, 0), text, 255, _font())
    return mask


@functools.cache
def _font() -> Any:
    return ImageFont.load_default(13)
