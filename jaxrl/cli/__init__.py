"""The `jaxrl` command."""

from jaxrl.cli.entry import main

__all__ = ["main"]
