"""Writes docs/reference from the docstrings: `uv run python docs/make_reference.py`."""

import dataclasses
import importlib
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

HOME = Path(__file__).parent / "reference"
PUBLIC_MODULES = (
    *("jaxrl", "jaxrl.core", "jaxrl.core.parallel", "jaxrl.losses", "jaxrl.returns"),
    *("jaxrl.distributions", "jaxrl.replay", "jaxrl.networks", "jaxrl.genes"),
    "jaxrl.statistics",
    *("jaxrl_envs", "jaxrl_envs.humanoid"),
)


class Page(NamedTuple):
    title: str
    names: list[str]
    """Public names, or modules that stand for their introduction and what no other page has."""


def _top(names: str) -> list[str]:
    return [f"jaxrl.{name}" for name in names.split()]


PAGES = {
    "training": Page(
        "Train, score, save and open",
        _top("preset run build save load Run Sweep train evaluate Agent Policy UsageError"),
    ),
    "agents": Page(
        "Use and change the built-in agents",
        _top("ppo PPOConfig core.Minibatch core.ExtraLoss core.Prepared core.Bonus")
        + _top("dqn DQNConfig QPolicy QMinibatch iqn IQNConfig IQNPolicy")
        + _top("world_model WorldModelConfig dream DreamConfig WorldModelPolicy")
        + _top("solve CodeNetwork"),
    ),
    "core": Page("Write an agent", _top("core core.parallel")),
    "losses": Page("Losses and returns", _top("losses returns")),
    "distributions": Page("Choose actions", _top("distributions")),
    "replay": Page("Keep experience", _top("replay")),
    "networks": Page("Build networks", _top("networks")),
    "genes": Page("Evolve genes", _top("genes")),
    "statistics": Page("Compare methods", _top("statistics")),
    "environments": Page(
        "Make environments", ["jaxrl.make_env", "jaxrl_envs", "jaxrl_envs.humanoid"]
    ),
}


def find(name: str) -> Any:
    package, *path = name.split(".")
    found = importlib.import_module(package)
    for part in path:
        found = getattr(found, part, None) or importlib.import_module(f"{found.__name__}.{part}")
    return found


def public() -> dict[str, Any]:
    """Every function and class that a public module exports, under each of its names."""
    names = (f"{module}.{name}" for module in PUBLIC_MODULES for name in find(module).__all__)
    return {name: find(name) for name in names if not inspect.ismodule(find(name))}


def methods(cls: Any) -> Iterator[tuple[str, Any]]:
    """A class's documented methods and properties, with those of its private bases."""
    others = [x for x in public().values() if x is not cls]
    seen = set()
    for base in itertools.takewhile(lambda base: base not in others, getattr(cls, "__mro__", ())):
        for name, member in vars(base).items():
            member = getattr(member, "__func__", getattr(member, "func", member))
            code = inspect.unwrap(getattr(member, "fget", member))
            ours = inspect.isfunction(code) and code.__module__.startswith("jaxrl")
            if ours and code.__doc__ and name not in seen and not re.match("_(?!_call__)", name):
                seen.add(name)
                yield name, member


def render() -> dict[str, str]:
    """The text of each file."""
    placed = [find(name) for page in PAGES.values() for name in page.names]
    files, index = {}, ["# API reference", "", _PREFACE, "", "| To | Names |", "|---|---|"]
    for file, page in PAGES.items():
        parts, listed = [f"# {page.title}"], []
        for name in page.names:
            names = [name]
            if inspect.ismodule(module := find(name)):
                parts += [f"## `{name}`", _markdown(module.__doc__)]
                names = [f"{name}.{x}" for x in module.__all__ if getattr(module, x) not in placed]
            parts += [_entry(name) for name in names]
            listed += [f"`{name.rpartition('.')[2]}`" for name in names]
        files[f"{file}.md"] = "\n\n".join(parts) + "\n"
        index.append(f"| [{page.title}]({file}.md) | {', '.join(listed)} |")
    return files | {"README.md": "\n".join(index) + "\n"}


_PREFACE = """These names are public: later releases keep them working. Anything else may change.
`docs/make_reference.py` makes these pages from the docstrings. The tests run the examples, after
`import jax, jax.numpy as jnp, numpy as np, jaxrl`."""


def _entry(name: str) -> str:
    found = find(name)
    fields = dataclasses.fields(found) if dataclasses.is_dataclass(found) else ()
    settings = [field for field in fields if "help" in field.metadata]
    parts = [f"### `{name}{'(**settings)' if settings else _signature(found)}`"]
    parts.append(_markdown(found.__doc__))
    if settings:
        rows = (f"| `{x.name}` | `{_default(x)!r}` | {x.metadata['help']} |" for x in settings)
        parts.append("\n".join(["| Setting | Default | |", "|---|---|---|", *rows]))
    for method, member in methods(found):
        call = _signature(member) if callable(member) else ""
        parts += [f"#### `{found.__name__}.{method}{call}`", _markdown(member.__doc__)]
    return "\n\n".join(parts)


def _default(field: dataclasses.Field) -> Any:
    return field.default_factory() if callable(field.default_factory) else field.default


def _signature(function: Any) -> str:
    """Without annotations, whose shapes the docstring gives, and without Flax's own fields."""
    if inspect.isclass(function) and issubclass(function, BaseException):
        return ""
    shown = []
    for x in inspect.signature(function).parameters.values():
        flax = x.name in ("parent", "name") and hasattr(function, "setup")
        if x.name not in ("self", "cls") and not x.name.startswith("_") and not flax:
            plain = x.default is x.empty or "<" not in repr(x.default)
            shown.append(x.replace(annotation=x.empty, default=x.default if plain else ...))
    return str(inspect.Signature(shown)).replace("Ellipsis", "...")


def _markdown(docstring: str | None) -> str:
    prose, *sections = re.split(
        r"(?m)^(Args|Returns|Example):\n", inspect.cleandoc(docstring or "")
    )
    parts = [prose.strip()]
    for heading, body in zip(sections[::2], map(textwrap.dedent, sections[1::2]), strict=True):
        if heading == "Args":
            parts.append(re.sub(r"(?m)^([\w*]+):", r"- `\1`:", body).strip())
        elif heading == "Returns":
            parts.append(f"Returns: {body.strip()}")
        else:
            parts.append(re.sub(r"(?ms)^(>>> .*?)(?=\n\n|\Z)", r"```pycon\n\1\n```", body.strip()))
    return "\n\n".join(parts)


if __name__ == "__main__":
    HOME.mkdir(exist_ok=True)
    for file, text in render().items():
        (HOME / file).write_text(text, encoding="utf-8")
