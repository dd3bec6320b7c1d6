"""Flax Linen modules: torsos, memory cores and the heads on top of them."""

from jaxrl.networks.actor_critic import ActorCritic
from jaxrl.networks.bridge import as_linen
from jaxrl.networks.memories import LSTM, Memoryless
from jaxrl.networks.q_network import QNetwork
from jaxrl.networks.torsos import MLP, ConvMLP

__all__ = ["LSTM", "MLP", "ActorCritic", "ConvMLP", "Memoryless", "QNetwork", "as_linen"]
