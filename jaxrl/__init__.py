"""Reinforcement learning as pure JAX functions."""

from jaxrl import genes
from jaxrl.agent import Agent
from jaxrl.agents.dqn import dqn
from jaxrl.agents.iqn import iqn
from jaxrl.agents.off_policy_config import DQNConfig, IQNConfig
from jaxrl.agents.ppo import ppo
from jaxrl.agents.ppo_config import PPOConfig
from jaxrl.agents.world_model.agent import world_model
from jaxrl.agents.world_model.config import WorldModelConfig
from jaxrl.evaluation import evaluate
from jaxrl.networks.code_network import CodeNetwork
from jaxrl.policy import Policy
from jaxrl.returns import gae
from jaxrl.runs.loading import load
from jaxrl.synthesis.solver import solve
from jaxrl.training import train
from jaxrl_envs import UsageError, make_env

__all__ = [
    "Agent",
    "CodeNetwork",
    "DQNConfig",
    "IQNConfig",
    "PPOConfig",
    "Policy",
    "UsageError",
    "WorldModelConfig",
    "dqn",
    "evaluate",
    "gae",
    "genes",
    "iqn",
    "load",
    "make_env",
    "ppo",
    "solve",
    "train",
    "world_model",
]
