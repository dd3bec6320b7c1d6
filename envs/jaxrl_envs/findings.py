"""What is wrong with an environment, said once, as a warning. `jaxrl check` gathers them."""

import logging
from typing import Any, NamedTuple

LOG = logging.getLogger("jaxrl.environment")

_LIBRARIES = ("ale_py", "gymnasium", "gymnax", "jaxrl_envs")


class Finding(NamedTuple):
    topic: str
    """Findings of one topic are reported once."""
    text: str
    serious: bool = False
    """Whether training or its scores would be wrong."""

    def report(self) -> None:
        LOG.warning("%s", self.text, extra={"finding": self})


class Reporter:
    """Reports the first finding of each topic, under the environment's `name`."""

    def __init__(self, name: str) -> None:
        self.name, self.topics = name, set()

    def __call__(self, finding: Finding) -> None:
        if finding.topic not in self.topics:
            self.topics.add(finding.topic)
            finding._replace(text=f"{self.name}: {finding.text}").report()


def is_users(thing: Any) -> bool:
    """Whether the class of `thing` is not one of those whose habits we know."""
    return type(thing).__module__.partition(".")[0] not in _LIBRARIES
