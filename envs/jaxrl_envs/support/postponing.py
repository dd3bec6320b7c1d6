"""Sparing the time of imports that a library makes for features that we do not use."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any


class _StandIn(ModuleType):
    """It imports the module at the first use of one of its names."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        _withdraw(self)
        return getattr(importlib.import_module(self.__name__), name)


@contextlib.contextmanager
def postponed(*names: str) -> Iterator[None]:
    """Within it, importing one of these modules gives a stand-in, unless it is already loaded."""
    stand_ins = [sys.modules.setdefault(name, _StandIn(name)) for name in names]
    try:
        yield
    finally:
        for module in stand_ins:
            _withdraw(module)


def _withdraw(module: ModuleType) -> None:
    if isinstance(module, _StandIn) and sys.modules.get(module.__name__) is module:
        del sys.modules[module.__name__]
