"""The points of a sweep: a config and a name for each combination of values."""

import itertools
import math
import re
import typing
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from jaxrl.runs.execute import sampling
from jaxrl.runs.execute.sampling import Range
from jaxrl.runs.store import config as configs
from jaxrl.runs.store import yaml_io
from jaxrl.runs.store.config import RunConfig
from jaxrl_envs import UsageError
from jaxrl_envs.support.settings import read, readable_fields

MAX_POINTS = 1000
_MAX_NAME = 120

Axes = list[tuple[str, list[Any] | Range]]
"""Each setting, `preset`, `env_args.KEY` or `network_args.KEY`, with its values."""

_PRESET = ("preset", "agent")


class Point(NamedTuple):
    config: RunConfig
    values: dict[str, str]
    """Its place on each axis, spelled as in `config.yaml`."""
    preset: dict[str, Any]

    @property
    def method(self) -> str:
        """What it has in common with its like on other tasks."""
        own = (f"{axis}={value}" for axis, value in self.values.items() if not _is_task(axis))
        return ",".join(own) or self.config.agent

    @property
    def name(self) -> str:
        """For its folder. Where characters are lost, a checksum keeps names apart."""
        full = ",".join(f"{axis}={value}" for axis, value in self.values.items())
        safe = re.sub(r"[^\w.+=,-]+", "_", full, flags=re.ASCII)[:_MAX_NAME]
        return full if safe == full else f"{safe.rstrip('_')}-{zlib.crc32(full.encode()):08x}"


def points(
    layers: list[dict[str, Any]], axes: Axes, sample: int | None = None, size: str = "default"
) -> list[Point]:
    """The grid over the settings in `layers`, or a random `sample`. The last axis varies fastest.

    Each draw of a sample is tried with every preset and on every task that is listed.
    """
    if not axes:
        raise UsageError("a sweep needs a --grid, such as --grid learning_rate=3e-4,1e-3")
    chosen = next((x for name, x in axes if name.lower() in _PRESET), None)
    if isinstance(chosen, Range):
        raise UsageError("presets are listed, as in preset=ppo,dqn")
    presets = [configs.preset_settings(name, size) for name in chosen or ()] or layers[:1]
    names = [_canonical(name, presets) for name, _ in axes]
    for name in names:
        within = any(other.startswith(f"{name}.") for other in names)
        if names.count(name) > 1 or within or name in layers[-1] or set(_PRESET) <= set(names):
            raise UsageError(f"{name} is given twice")
    values = {name: _typed(name, x, presets[0]) for name, (_, x) in zip(names, axes, strict=True)}
    found: dict[str, Point] = {}
    for place in _places(values, sample, layers):
        point = _point(layers, {name: place[name] for name in names}, size)
        if found.setdefault(point.name.lower(), point) is not point:
            raise UsageError(f"the grid has {point.name} twice")
    return list(found.values())


def _is_task(axis: str) -> bool:
    return axis.partition(".")[0] in ("env", "env_args")


def _places(
    axes: dict[str, Any], sample: int | None, layers: list[dict[str, Any]]
) -> Iterator[dict[str, Any]]:
    ranges = [name for name, x in axes.items() if isinstance(x, Range)]
    if ranges and not sample:
        raise UsageError(f"{ranges[0]} is a range; say how many points to draw, with --sample N")
    crossed = {
        name: x
        for name, x in axes.items()
        if not sample or (name not in ranges and (name in _PRESET or _is_task(name)))
    }
    if (count := math.prod(map(len, crossed.values())) * (sample or 1)) > MAX_POINTS:
        raise UsageError(f"the grid has {count:,} points; the limit is {MAX_POINTS:,}")
    drawn = {name: x for name, x in axes.items() if name not in crossed}
    seed = configs.merge(*layers).seed if sample else 0
    for own in sampling.draws(drawn, sample or 1, seed):
        for values in itertools.product(*crossed.values()):
            yield own | dict(zip(crossed, values, strict=True))


def _canonical(axis: str, presets: list[dict[str, Any]]) -> str:
    if axis.lower() in _PRESET:
        return axis.lower()
    name, dot, key = axis.partition(".")
    known = [readable_fields(configs.config_class(preset["agent"])) for preset in presets]
    name = configs.canonical_key(name, [x for fields in known for x in fields])
    for preset, fields in zip(presets, known, strict=True):
        if name not in fields:
            raise UsageError(f"{name} cannot be an axis, since {preset['agent']} does not have it")
    if name in ("seed", "seeds"):
        raise UsageError(f"{name} cannot be an axis: each point trains --seeds of them")
    if dot and not (name.endswith("_args") and key.isidentifier()):
        raise UsageError(f"{axis} is not a setting, env_args.KEY or network_args.KEY")
    return name + dot + key


def _typed(name: str, values: list[Any] | Range, preset: dict[str, Any]) -> list[Any] | Range:
    """A setting's range gives the setting's kind of number, and both its ends must be allowed."""
    fields = readable_fields(configs.config_class(preset["agent"]))
    if not isinstance(values, Range) or name not in fields:
        return values
    field, kind = fields[name]
    for end in (values.low, values.high):
        read(end, kind, field)
    return values._replace(whole=float not in (kind, *typing.get_args(kind)))


def _point(layers: list[dict[str, Any]], values: dict[str, Any], size: str) -> Point:
    preset, flags = layers[0], dict(layers[-1])
    for axis, value in values.items():
        name, _, key = axis.partition(".")
        if name in _PRESET:
            preset = configs.preset_settings(value, size)
        else:
            flags[name] = (flags.get(name) or {}) | {key: value} if key else value
    try:
        config = configs.merge(preset, *layers[1:-1], flags)
    except UsageError as error:
        place = ",".join(f"{axis}={yaml_io.spell(value)}" for axis, value in values.items())
        raise UsageError(f"at {place}: {error}") from None
    settings = configs.settings_of(config) | {x: values[x] for x in _PRESET if x in values}
    spelled = {axis: yaml_io.spell(settings.get(axis, value)) for axis, value in values.items()}
    return Point(config, spelled, preset)
