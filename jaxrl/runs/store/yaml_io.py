"""YAML as people write it: `1e-4` is a number, `010` is ten, and a repeated key is an error."""

import itertools
import math
import re
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import yaml

from jaxrl_envs import UsageError
from jaxrl_envs.support.errors import THOUSANDS, AsWritten, ambiguous_list
from jaxrl_envs.support.files import read_at_most

_MAX_BYTES = _MAX_VALUES = 100_000


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value if node.id == "mapping" else ():
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _error(key, f"{key.value} is repeated")
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_document(self, node: yaml.Node) -> Any:
        _count(node, {})
        return super().construct_document(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (LookupError, AttributeError, TypeError, ValueError):  # A tag does not fit its text.
            kind = node.tag.rpartition(":")[2]
            raise _error(node, f"{node.value!r:.60} is not a valid {kind}") from None

    def construct_sequence(self, node: yaml.SequenceNode, deep: bool = False) -> list[Any]:
        for a, b in itertools.pairwise(node.value if isinstance(node.value, list) else ()):
            text = f"{a.value},{b.value}" if a.id == b.id == "scalar" else ""
            if a.end_mark.index + 1 == b.start_mark.index and re.fullmatch(r"\d{1,3},0\d\d", text):
                raise _error(a, ambiguous_list("the number", text))
        return super().construct_sequence(node, deep)

    def construct_real(self, node: yaml.ScalarNode) -> float:
        number = self.construct_yaml_float(node)
        return AsWritten(number) if THOUSANDS.fullmatch(node.value) else number

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        if ":" in node.value:  # YAML 1.1 would read it in base 60.
            return node.value
        return int(node.value) if node.value.isdecimal() else self.construct_yaml_int(node)


def _error(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(None, None, problem, node.start_mark)


def _count(node: Any, known: dict[int, float]) -> float:
    """The values in `node` with its aliases written out. A few lines can hold billions."""
    if id(node) not in known:
        known[id(node)] = math.inf  # That of a node which holds itself.
        inner = itertools.chain(*node.value) if node.id == "mapping" else node.value
        known[id(node)] = 1 + (0 if node.id == "scalar" else sum(_count(x, known) for x in inner))
    if known[id(node)] > _MAX_VALUES:
        raise _error(node, f"its aliases expand to more than the limit of {_MAX_VALUES:,} values")
    return known[id(node)]


class _Dumper(yaml.SafeDumper):
    def represent_tuple(self, items: tuple[Any, ...]) -> yaml.Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", list(items), flow_style=True)


_EXPONENT = re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
for _resolver in (_Loader, _Dumper):
    _resolver.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"))
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_real)
_Dumper.add_representer(AsWritten, lambda dumper, x: dumper.represent_float(float(x)))
_Dumper.add_representer(tuple, _Dumper.represent_tuple)
_Dumper.add_multi_representer(np.generic, lambda dumper, x: dumper.represent_data(x.item()))
_Dumper.add_multi_representer(PurePath, lambda dumper, x: dumper.represent_data(str(x)))


def parse(text: str | bytes, source: str) -> Any:
    """The plain data in `text`. `source` names it in errors."""
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = " ".join(filter(None, [error.context, error.problem]))
        raise UsageError(f"{source}{line}: {cause}") from None
    except yaml.YAMLError:
        raise UsageError(f"{source} is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source}: {error}") from None


def read_mapping(path: Path) -> dict[Any, Any]:
    return parse_mapping(read_bytes(path), path)


def read_bytes(path: Path) -> bytes:
    return read_at_most(path, _MAX_BYTES, f"{_MAX_BYTES // 1000} kB for a config")


def parse_mapping(content: bytes, path: Path) -> dict[Any, Any]:
    mapping = parse(content, str(path))
    if not isinstance(mapping, dict | None):
        raise UsageError(f"{path} must hold lines of the form `key: value`")
    return mapping or {}


def spell(value: Any) -> str:
    """`value` on one line, as it would stand in a file."""
    text = yaml.dump([value], Dumper=_Dumper, default_flow_style=True, width=_MAX_BYTES)
    return value if isinstance(value, str) else text.strip()[1:-1].replace(", ", ",")


def dump(mapping: dict[str, Any]) -> bytes:
    try:
        return yaml.dump(mapping, Dumper=_Dumper, sort_keys=False, allow_unicode=True).encode()
    except yaml.representer.RepresenterError as error:
        kind = type(error.args[-1]).__name__
        raise UsageError(f"a run's config holds only plain data and names, not {kind}") from None
