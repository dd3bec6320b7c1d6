# /// script
# requires-python = ">=3.11"
# dependencies = ["memorax==1.0.1", "gymnax==0.0.9"]
#
# [tool.uv]
# override-dependencies = ["jax==0.10.2", "jaxlib==0.10.2"]
# ///
"""Memorax's recurrent PPO. PureJaxRL's and Stoix's are scripts, which no package holds."""

from importlib.metadata import version

import flax.linen as nn
import gymnax
import optax
import work
from memorax import networks
from memorax.algorithms import PPO, PPOConfig


def ppo_lstm(num_envs, steps):
    def network(head):
        torso = networks.FeatureExtractor(networks.MLP(work.LSTM_SIZE, nn.tanh))
        return networks.Network(torso, networks.RNN(nn.OptimizedLSTMCell(work.LSTM_SIZE)), head)

    config = PPOConfig(
        name="ppo",
        num_envs=num_envs,
        num_eval_envs=0,
        num_steps=work.ROLLOUT,
        gamma=0.99,
        gae_lambda=0.95,
        num_minibatches=work.MINIBATCHES,
        update_epochs=work.EPOCHS,
        normalize_advantage=True,
        clip_coef=0.2,
        clip_vloss=False,
        ent_coef=work.ENTROPY_COEF,
        vf_coef=0.5,
    )
    env, params = gymnax.make(work.ENV)
    heads = networks.heads.Categorical(env.num_actions), networks.heads.VNetwork()
    clip = optax.clip_by_global_norm(work.MAX_GRAD_NORM)
    optimizer = optax.chain(clip, optax.adam(work.LEARNING_RATE))
    agent = PPO(config, env, params, *map(network, heads), optimizer, optimizer)
    return work.compile_jax(lambda key: agent.train(*agent.init(key), steps)[1], steps)


work.serve(f"{version('memorax')} on jax {version('jax')}", ppo_lstm=ppo_lstm)
