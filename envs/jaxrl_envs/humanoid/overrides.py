"""What a user may say of a robot, in place of what its file suggests."""

import dataclasses
import fnmatch
import math
from collections.abc import Iterable
from typing import Any

from jaxrl_envs.support.errors import UsageError, unknown
from jaxrl_envs.support.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class Overrides(Settings):
    """Joints go by name or by a pattern such as `*knee*`, in any letter case. Later ones win."""

    feet: tuple[str, ...] = setting((), "the left and the right body")
    joints: tuple[str, ...] = setting((), "those that the policy drives")
    keyframe: str | None = setting(None, "the file's standing pose")
    pose: dict[str, float] = setting({}, "standing angles, in radians")  # noqa: RUF009
    kp: dict[str, float] = setting({}, "N m/rad")  # noqa: RUF009
    kd: dict[str, float] = setting({}, "N m s/rad")  # noqa: RUF009
    torque_limits: dict[str, float] = setting({}, "N m")  # noqa: RUF009
    mirror: dict[str, str] = setting({}, "twins, as in `Joint`")  # noqa: RUF009
    height: float | None = setting(None, "of the root, as the rewards ask for it", above=0)
    fall_height: float | None = setting(None, "below which the root has fallen", above=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.feet) not in (0, 2):
            raise UsageError("feet takes two bodies: [left, right]")
        for field in ("pose", "kp", "kd", "torque_limits"):
            for name, x in getattr(self, field).items():
                if type(x) not in (int, float) or not math.isfinite(x):
                    raise UsageError(f"the {field} of {name} must be a number, not {x!r:.60}")


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """At least one."""
    names = list(names)
    found = [x for x in names if x == pattern or fnmatch.fnmatchcase(x.lower(), pattern.lower())]
    if not found:
        raise unknown(pattern, names, "joint")
    return found


def by_joint(values: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    names = list(names)
    return {name: x for pattern, x in values.items() for name in matching(pattern, names)}
