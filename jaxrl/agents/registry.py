"""The only list of agents. A factory's config class is read from its annotation, as a user's is."""

from collections.abc import Callable

from jaxrl.agents.ppo.agent import ppo
from jaxrl.agents.q_learning.dqn import dqn
from jaxrl.agents.q_learning.iqn import iqn
from jaxrl.agents.world_model.agent import world_model
from jaxrl.agents.world_model.dream.agent import dream
from jaxrl.core.agent import Agent

AGENTS: dict[str, Callable[..., Agent]] = {
    "ppo": ppo,
    "dqn": dqn,
    "iqn": iqn,
    "world-model": world_model,
    "dream": dream,
}
