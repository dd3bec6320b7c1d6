"""Flags made from a config's fields, and a parser whose errors are one line."""

import argparse
import dataclasses
import re
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn

from jaxrl.runs.execute.sampling import Range
from jaxrl.runs.store import yaml_io
from jaxrl_envs import UsageError
from jaxrl_envs.support.errors import check_separators, positive_integer, unknown
from jaxrl_envs.support.files import local_path
from jaxrl_envs.support.settings import Settings, alternatives, readable_fields

TRUST = "run whatever code the config of a run names, even a library's or its folder's"


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(prog=f"jaxrl {command}", description=description, allow_abbrev=False)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # So that -1e-3 is not a flag.
        self.register("type", Path, _path)

    @classmethod
    def for_script(cls, path: str, description: str) -> "Parser":
        """For a script in `experiments`. Its help shows each flag's default."""
        parser = cls("", description)
        parser.prog, parser.formatter_class = path, argparse.ArgumentDefaultsHelpFormatter
        return parser

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")

    def parse(self, arguments: Sequence[str]) -> dict[str, Any]:
        """The values of the flags. `--num_envs` is read as `--num-envs`."""
        options, spelled = self._option_string_actions, list(map(hyphenated, arguments))
        for flag in (argument.partition("=")[0] for argument in spelled if argument != "--"):
            if flag.startswith("--") and flag not in options:
                raise unknown(flag, options, "flag")
        return vars(self.parse_args(spelled))

    def take(self, arguments: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
        """The values of this parser's flags, and the other arguments, for a later parser."""
        asks_help = [x for x in arguments if x in ("-h", "--help")]
        others = [hyphenated(x) for x in arguments if x not in asks_help]
        flags, others = self.parse_known_args(others)
        return vars(flags), others + asks_help

    def add_trust(self) -> None:
        self.add_argument("--trust", action="store_true", help=TRUST)

    def add_baselines(self) -> None:
        help = "YAML lines like `CartPole-v1: [22, 500]`: the scores that count as 0 and 1"
        self.add_argument("--baselines", type=Path, metavar="FILE", help=help)

    def add_settings(self, cls: type[Settings], defaults: dict[str, Any]) -> None:
        """Adds a flag for each field named in `defaults`. Only flags that are given get a value."""
        for name, (field, kind) in readable_fields(cls).items():
            if name in defaults:
                help = f"{field.metadata.get('help', '')} ({_show(defaults[name])})".strip()
                try:
                    self._add_setting(name, alternatives(kind)[0], help.replace("%", "%%"))
                except argparse.ArgumentError as error:
                    raise UsageError(f"the setting {name} cannot be a flag: {error}") from None

    def _add_setting(self, name: str, kind: Any, help: str) -> None:
        flag, origin = name.replace("_", "-"), typing.get_origin(kind)
        common: dict[str, Any] = {"dest": name, "default": argparse.SUPPRESS}
        shape: dict[str, Any] = {"metavar": "X"}
        if kind is bool:
            shape = {"nargs": "?", "const": True, "metavar": "true|false"}
            self.add_argument(
                f"--no-{flag}", action="store_false", help=argparse.SUPPRESS, **common
            )
        elif origin in (tuple, list):
            shape = {"nargs": "+", "action": _Words, "metavar": "N"}
        elif origin is dict:
            shape = {"nargs": "+", "action": KeyValues, "metavar": "KEY=VALUE"}
        elif origin is Literal:
            shape = {"metavar": "|".join(map(str, typing.get_args(kind)))}
        self.add_argument(f"--{flag}", help=help, **common, **shape)


def hyphenated(argument: str) -> str:
    """`--num_envs=4` as `--num-envs=4`. Anything but a flag stays as it is."""
    flag, equals, value = argument.partition("=")
    return flag.replace("_", "-") + equals + value if flag.startswith("--") else argument


def whole_number(text: str) -> int:
    """An argument type for counts, which may be written like `1e3`."""
    try:
        check_separators(text, "it")
        return positive_integer(float(text), "it")
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be a positive whole number, not {text!r}") from None


def _path(text: str) -> Path:
    """Stands in for `type=Path`, which would hide a URL's two slashes."""
    try:
        return local_path(text)
    except UsageError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


class _Words(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, " ".join(values))


class KeyValues(argparse.Action):
    """Gathers `KEY=VALUE` words into a dict. Values are YAML."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        gathered = dict(getattr(namespace, self.dest, None) or {})
        for word in values:
            key, equals, text = word.partition("=")
            if not equals or not key.isidentifier():
                raise UsageError(f"{option_string} takes KEY=VALUE words, not {word!r}")
            gathered[key] = yaml_io.parse(text, f"{option_string} {key}")
        setattr(namespace, self.dest, gathered)


class Grid(argparse.Action):
    """Gathers `NAME=A,B,C` words into a list of names with their values, in YAML, or range."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        axes = list(getattr(namespace, self.dest))
        for word in values:
            name, _, text = word.partition("=")
            items = Range.parse(name, text) or yaml_io.parse(f"[{text}]", f"{option_string} {name}")
            if not items or not isinstance(items, list | Range):
                raise UsageError(
                    f"{option_string} takes words like learning_rate=3e-4,1e-3, not {word!r}"
                )
            axes.append((name, items))
        setattr(namespace, self.dest, axes)


def _show(value: Any) -> str:
    if value is dataclasses.MISSING:
        return "required"
    if isinstance(value, tuple | list | dict):
        return " ".join(map(str, value)) or "none"
    return str(value).lower() if isinstance(value, bool | None) else str(value)
