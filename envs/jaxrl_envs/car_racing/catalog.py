"""The ids of CarRacing, ours and others'."""

from typing import Any

from jaxrl_envs.car_racing.env import CarRacing, Rules
from jaxrl_envs.support.settings import check_names

NAME = "car-racing"
_TWINS = ("gymnasium/carracing-v3", "carracing-v3", "envpool/carracing-v3")


def names() -> list[str]:
    return [NAME]


def make(name: str, arguments: dict[str, Any]) -> CarRacing:
    """`arguments` are the fields of `Rules`, and `track`."""
    check_names(Rules, arguments, f"{NAME} argument", "track")
    rules = Rules(**{key: x for key, x in arguments.items() if key != "track"})
    return CarRacing(rules, arguments.get("track"))


def is_one(env_id: str) -> bool:
    return env_id.lower() in (NAME, *_TWINS)


def carry_over(old: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """What the `arguments` of the id `old` mean for all. Only ours has five actions by default."""
    shared = {key: x for key, x in arguments.items() if key in ("continuous", "max_episode_steps")}
    rules = Rules(**{"continuous": old.lower() != NAME} | shared)
    return {key: getattr(rules, key) for key in ("continuous", *shared)}
