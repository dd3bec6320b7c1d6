"""Reinforcement learning as pure JAX functions."""

from jaxrl.agent import Agent
from jaxrl.agents.dqn import dqn
from jaxrl.agents.iqn import iqn
from jaxrl.agents.off_policy_config import DQNConfig, IQNConfig
from jaxrl.agents.ppo import ppo
from jaxrl.agents.ppo_config import PPOConfig
from jaxrl.evaluation import evaluate
from jaxrl.policy import Policy
from jaxrl.returns import gae
from jaxrl.runs.loading import load
from jaxrl.training import train
from jaxrl_envs import UsageError, make_env

__all__ = [
    "Agent",
    "DQNConfig",
    "IQNConfig",
    "PPOConfig",
    "Policy",
    "UsageError",
    "dqn",
    "evaluate",
    "gae",
    "iqn",
    "load",
    "make_env",
    "ppo",
    "train",
]
