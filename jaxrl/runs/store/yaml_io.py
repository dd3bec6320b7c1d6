"""YAML as people write it: `1e-4` is a number, `010` is ten, and a repeated key is an error."""

import re
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import yaml

from jaxrl_envs import UsageError
from jaxrl_envs.support.files import read_at_most

_MAX_BYTES = 100_000


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"{key.value} is repeated", key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        if ":" in node.value:  # YAML 1.1 would read it in base 60.
            return node.value
        return int(node.value) if node.value.isdecimal() else self.construct_yaml_int(node)


class _Dumper(yaml.SafeDumper):
    def represent_tuple(self, items: tuple[Any, ...]) -> yaml.Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", list(items), flow_style=True)


_EXPONENT = re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
for _resolver in (_Loader, _Dumper):
    _resolver.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"))
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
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
    content = read_at_most(path, _MAX_BYTES, f"{_MAX_BYTES // 1000} kB for a config")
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
