"""The base of every agent's settings."""

import dataclasses
from typing import Any, ClassVar, Self

from jax.core import Tracer

from jaxrl.core.agent import State
from jaxrl_envs import Env
from jaxrl_envs.support.settings import Settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(Settings):
    """Settings that check themselves. Each field becomes a flag, a YAML key and an axis to sweep.

    It has no fields of its own. Values are read by their annotation, so `"1e3"` is an int and a
    list is a tuple. A float may be a tracer; anything else shapes the program and may not.

    Example:
        >>> import dataclasses
        >>> from jaxrl import core
        >>> @dataclasses.dataclass(frozen=True, kw_only=True)
        ... class MyConfig(core.Config):
        ...     batch_size: int = core.setting(64, "transitions in a gradient step", low=1)
        >>> MyConfig(batch_size="1e3")
        MyConfig(batch_size=1000)
    """

    POLICY_FIELDS: ClassVar[tuple[str, ...]] = ()
    """Those that change what a set of weights means. `--init-from` needs them to be equal."""

    OFF_AT_ZERO: ClassVar[tuple[str, ...]] = ()
    """Floats whose 0, unless it is traced, leaves a part out of the state."""

    def recipe(self, *others: str) -> list[Any]:
        """A `Behavior.recipe`: the values of the `POLICY_FIELDS` and of the `others` named."""
        values = (getattr(self, name) for name in (*self.POLICY_FIELDS, *others))
        # A traced one has no value to compare, and a policy does not outlive its trace.
        return [id(self) if isinstance(x, Tracer) else x for x in values]

    def for_acting(self) -> Self:
        """Settings with the same policy and the smallest replay, to open a run on any machine."""
        return self

    def unused(self, env: Env, own_network: bool) -> dict[str, str]:
        """Settings that have no effect with the others on `env`, each with the reason.

        A run warns of those that the user has changed. `own_network` is whether `--network` is set.
        """
        return {}

    def warnings(self, state: State, steps_left: int) -> list[str]:
        """What to tell the user before a run trains for `steps_left` from `state`."""
        return []


def unless(used: Any, names: str, reason: str) -> dict[str, str]:
    """A part of `Config.unused`."""
    return {} if used else dict.fromkeys(names.split(), reason)
