"""Reinforcement learning as pure JAX functions."""

from jaxrl import _aliases as _aliases
from jaxrl import core, distributions, genes, losses, networks, replay, returns, statistics
from jaxrl.agents.ppo.agent import ppo
from jaxrl.agents.ppo.config import PPOConfig
from jaxrl.agents.q_learning.config import DQNConfig, IQNConfig
from jaxrl.agents.q_learning.dqn import dqn
from jaxrl.agents.q_learning.iqn import iqn
from jaxrl.agents.q_learning.policy import IQNPolicy, QPolicy
from jaxrl.agents.q_learning.trainer import QMinibatch
from jaxrl.agents.world_model.agent import world_model
from jaxrl.agents.world_model.config import WorldModelConfig
from jaxrl.agents.world_model.dream.agent import dream
from jaxrl.agents.world_model.dream.config import DreamConfig
from jaxrl.agents.world_model.policy import WorldModelPolicy
from jaxrl.core.agent import Agent
from jaxrl.core.evaluation import evaluate
from jaxrl.core.policy import Policy
from jaxrl.core.training import train
from jaxrl.returns import gae
from jaxrl.runs.api import build, preset, run, save
from jaxrl.runs.store.loading import Run, load
from jaxrl.runs.store.sweep import Sweep
from jaxrl.synthesis.network import CodeNetwork
from jaxrl.synthesis.solver import solve
from jaxrl_envs import Env, UsageError, make_env

__all__ = [
    "Agent",
    "CodeNetwork",
    "DQNConfig",
    "DreamConfig",
    "Env",
    "IQNConfig",
    "IQNPolicy",
    "PPOConfig",
    "Policy",
    "QMinibatch",
    "QPolicy",
    "Run",
    "Sweep",
    "UsageError",
    "WorldModelConfig",
    "WorldModelPolicy",
    "build",
    "core",
    "distributions",
    "dqn",
    "dream",
    "evaluate",
    "gae",
    "genes",
    "iqn",
    "load",
    "losses",
    "make_env",
    "networks",
    "ppo",
    "preset",
    "replay",
    "returns",
    "run",
    "save",
    "solve",
    "statistics",
    "train",
    "world_model",
]
