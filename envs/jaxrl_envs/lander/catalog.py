"""The ids of LunarLander, ours and others'."""

from typing import Any

from jaxrl_envs.lander.env import Lander, Rules
from jaxrl_envs.support.settings import check_names

_TWINS = {
    f"{suite}lunarlander{kind}-v3"
    for suite in ("", "gymnasium/", "envpool/")
    for kind in ("", "continuous")
}


def names() -> list[str]:
    return ["lander", "lander-continuous"]


def make(name: str, arguments: dict[str, Any]) -> Lander:
    """`arguments` are the fields of `Rules`."""
    check_names(Rules, arguments, f"{name.lower()} argument")
    return Lander(Rules(**{"continuous": "continuous" in name.lower()} | arguments))


def is_one(env_id: str) -> bool:
    return env_id.lower() in (*names(), *_TWINS)


def carry_over(old: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of the `arguments` that are rules, which Gymnasium calls by the same names."""
    shared = {key: x for key, x in arguments.items() if key in vars(Rules())}
    return {key: getattr(Rules(**shared), key) for key in shared}
