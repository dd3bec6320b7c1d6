"""The id of the environment in which programs are written."""

from typing import Any

from jaxrl_envs.codegen.env import Codegen, Rules
from jaxrl_envs.support.settings import check_names

NAME = "codegen"
_OTHERS = ("reward", "problems", "eval_problems")


def names() -> list[str]:
    return [NAME]


def make(name: str, arguments: dict[str, Any]) -> Codegen:
    """`arguments` are the fields of `Rules`, and the others of `Codegen`."""
    check_names(Rules, arguments, f"{NAME} argument", *_OTHERS)
    rules = Rules(**{key: x for key, x in arguments.items() if key not in _OTHERS})
    return Codegen(rules, **{key: x for key, x in arguments.items() if key in _OTHERS})
