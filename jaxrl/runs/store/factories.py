"""An agent's factory, ours or a user's, and what its signature says of it."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

from jaxrl.agents.registry import AGENTS
from jaxrl.core.agent import Agent
from jaxrl_envs import Env, UsageError
from jaxrl_envs.support import settings
from jaxrl_envs.support.errors import check_arguments, choose
from jaxrl_envs.support.imports import import_factory, reference_to

_NEEDED_BY = {"network": "--network", "axis_name": "--devices", "expert": "--imitate"}


@dataclasses.dataclass(frozen=True)
class Factory:
    """`function(env, config, network=None, axis_name=None)`. It may lack any but the first."""

    name: str
    function: Callable[..., Agent]

    @classmethod
    def named(cls, name: str) -> "Factory":
        """One in the registry, or `my_module:factory`, which is imported."""
        name = canonical_name(name)
        return cls(name, AGENTS.get(name) or import_factory(name))

    @functools.cached_property
    def config_class(self) -> Any:
        """The dataclass that the annotation of `config` names. None if there is no `config`."""
        if (parameter := self._parameters.get("config")) is None:
            return None
        function = inspect.unwrap(self.function)
        while isinstance(function, functools.partial):
            function = inspect.unwrap(function.func)
        namespace = getattr(function, "__globals__", None) or vars(inspect.getmodule(function))
        named = settings.alternatives(settings.evaluate(parameter.annotation, namespace))
        for cls in (type(parameter.default), *named):
            if dataclasses.is_dataclass(cls):
                return cls
        raise UsageError(
            f"annotate the config of {self.name} with a dataclass that its module defines or "
            "imports, as in `config: MyConfig`; its fields become the flags"
        )

    @property
    def default_config(self) -> Any:
        """The instance in a signature like `config=MyConfig(gamma=0.9)`, or None."""
        default = getattr(self._parameters.get("config"), "default", None)
        return default if dataclasses.is_dataclass(default) else None

    def check_takes(self, argument: str) -> None:
        """Refuses a factory that lacks `network`, `axis_name` or `expert`."""
        if self._takes(argument):
            return
        if self.name in AGENTS and argument == "expert":
            able = [name for name in AGENTS if Factory.named(name)._takes(argument)]
            raise UsageError(f"only {' and '.join(able)} can imitate, not {self.name}")
        raise UsageError(
            f"{_NEEDED_BY[argument]} needs a factory with the argument `{argument}`, "
            f"which {self.name} lacks"
        )

    def __call__(self, env: Env, config: Any, **parts: Any) -> Agent:
        """Of the `parts` that are None, it passes only those that the function insists on."""
        arguments = {} if config is None else {"config": config}
        for name, part in parts.items():
            if part is not None:
                self.check_takes(name)
            elif (
                getattr(self._parameters.get(name), "default", None) is not inspect.Parameter.empty
            ):
                continue
            arguments[name] = part
        try:
            inspect.signature(self.function).bind(env, **arguments)
        except TypeError as error:
            raise UsageError(
                f"{self.name} must take (env, config, network=None, axis_name=None): {error}"
            ) from None
        if not isinstance(agent := self.function(env, **arguments), Agent):
            raise UsageError(f"{self.name} must return a jaxrl.Agent, not {type(agent).__name__}")
        return agent

    @functools.cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        return _parameters(self.function)

    def _takes(self, argument: str) -> bool:
        takes_any = any(p.kind is p.VAR_KEYWORD for p in self._parameters.values())
        return takes_any or argument in self._parameters


def canonical_name(agent: Any) -> str:
    """As the registry spells it. A user's `my_module:factory` stays as it is."""
    if callable(agent):
        return next((name for name in AGENTS if AGENTS[name] is agent), None) or reference_to(agent)
    return str(agent).strip() if ":" in str(agent) else choose(str(agent), AGENTS, "agent")


def is_built_in(function: Any) -> bool:
    return any(function is own for own in AGENTS.values())


def make_network(reference: str, arguments: dict[str, Any]) -> Any:
    """What `my_module:factory` gives. With `rngs` it is NNX's, and each seed builds its own."""
    factory = import_factory(reference)
    if "rngs" in _parameters(factory.__init__ if isinstance(factory, type) else factory):
        from flax import nnx

        check_arguments(factory, arguments | {"rngs": None}, reference)
        return nnx.bridge.to_linen(factory, **arguments)
    check_arguments(factory, arguments, reference)
    if (network := factory(**arguments)) is None:
        raise UsageError(f"{reference} returned nothing; it must return a Flax module")
    return network


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # Functions written in C may have no signature.
        return {}
