# /// script
# requires-python = ">=3.12,<3.14"
# dependencies = ["rejax==0.1.3", "gymnax==0.0.9", "jax[cuda13]==0.11.2"]
#
# [tool.uv]
# override-dependencies = ["jax[cuda13]==0.11.2", "jaxlib==0.11.2"]
# ///
"""One iteration of Rejax's PPO or DQN, for the settings of one of our runs."""

import types

import compiling
import jax
import rejax


def step(**settings):
    ours = types.SimpleNamespace(**settings)
    shared = ("env", "num_envs", "learning_rate", "gamma", "max_grad_norm")
    shared = {name: settings[name] for name in (*shared, "normalize_observations")}
    network = {"activation": ours.activation}
    if ours.agent == "ppo":
        algorithm = rejax.PPO.create(
            num_steps=ours.num_steps,
            num_epochs=ours.num_epochs,
            num_minibatches=ours.num_minibatches,
            agent_kwargs=network | {"hidden_layer_sizes": ours.hidden_sizes},
            **shared,
        )
    else:
        assert ours.num_steps == ours.n_step == 1 and ours.hidden_sizes == [64, 64], "Rejax's own"
        algorithm = rejax.DQN.create(
            agent="DuelingQNetwork" if ours.dueling else "QNetwork",
            num_epochs=ours.num_updates,
            batch_size=ours.batch_size,
            buffer_size=ours.replay_size,
            fill_buffer=ours.warmup_steps,
            ddqn=ours.double,
            polyak=1 - ours.target_rate,
            target_update_freq=1,
            agent_kwargs=network,
            **shared,
        )
    state = jax.eval_shape(algorithm.init_state, jax.random.PRNGKey(0))
    return jax.jit(lambda state: algorithm.train_iteration(state), donate_argnums=0), state


compiling.serve(step=step)
