"""The points of a sweep: a config and a name for each combination of values."""

import itertools
import math
import re
import zlib
from typing import Any, NamedTuple

from jaxrl.runs.store import config as configs
from jaxrl.runs.store import yaml_io
from jaxrl.runs.store.config import RunConfig
from jaxrl_envs import UsageError
from jaxrl_envs.support.settings import readable_fields

MAX_POINTS = 1000
_MAX_NAME = 120

Axes = list[tuple[str, list[Any]]]
"""Each setting, or `env_args.KEY` or `network_args.KEY`, with its values."""


class Point(NamedTuple):
    config: RunConfig
    values: dict[str, str]
    """Its place on each axis, spelled as in `config.yaml`."""

    @property
    def name(self) -> str:
        """For its folder. Where characters are lost, a checksum keeps names apart."""
        full = ",".join(f"{axis}={value}" for axis, value in self.values.items())
        safe = re.sub(r"[^\w.+=,-]+", "_", full, flags=re.ASCII)[:_MAX_NAME]
        return full if safe == full else f"{safe.rstrip('_')}-{zlib.crc32(full.encode()):08x}"


def points(layers: list[dict[str, Any]], axes: Axes) -> list[Point]:
    """The grid over the settings in `layers`. The last axis varies fastest."""
    if not axes:
        raise UsageError("a sweep needs a --grid, such as --grid learning_rate=3e-4,1e-3")
    if (count := math.prod(len(values) for _, values in axes)) > MAX_POINTS:
        raise UsageError(f"the grid has {count:,} points; the limit is {MAX_POINTS:,}")
    names = [_canonical(name, layers[0]["agent"]) for name, _ in axes]
    for name in names:
        within = any(other.startswith(f"{name}.") for other in names)
        if names.count(name) > 1 or within or name in layers[-1]:
            raise UsageError(f"{name} is given twice")
    found: dict[str, Point] = {}
    for values in itertools.product(*(values for _, values in axes)):
        point = _point(layers, dict(zip(names, values, strict=True)))
        if found.setdefault(point.name.lower(), point) is not point:
            raise UsageError(f"the grid has {point.name} twice")
    return list(found.values())


def _canonical(axis: str, agent: str) -> str:
    name, dot, key = axis.partition(".")
    name = configs.canonical_key(name, list(readable_fields(configs.config_class(agent))))
    if name in ("agent", "seed", "seeds"):
        raise UsageError(
            f"{name} cannot be an axis: each point trains --seeds of the preset's agent"
        )
    if dot and not (name.endswith("_args") and key.isidentifier()):
        raise UsageError(f"{axis} is not a setting, env_args.KEY or network_args.KEY")
    return name + dot + key


def _point(layers: list[dict[str, Any]], values: dict[str, Any]) -> Point:
    flags = dict(layers[-1])
    for axis, value in values.items():
        name, _, key = axis.partition(".")
        flags[name] = (flags.get(name) or {}) | {key: value} if key else value
    config = configs.merge(*layers[:-1], flags)
    read = {axis: configs.settings_of(config).get(axis, value) for axis, value in values.items()}
    return Point(config, {axis: yaml_io.spell(value) for axis, value in read.items()})
