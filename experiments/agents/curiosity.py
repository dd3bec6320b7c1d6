"""PPO with random network distillation (Burda et al. 2019, arXiv:1810.12894) as its bonus.

jaxrl train experiments.agents.curiosity:curious_ppo --env MountainCar-v0 --total-steps 1e6
"""

from typing import Any

import jax
import optax

import jaxrl
from jaxrl import core, networks


def curious_ppo(env: jaxrl.Env, config: jaxrl.PPOConfig, axis_name: Any = None) -> jaxrl.Agent:
    net, adam = networks.MLP((64, 64, 32), "tanh"), optax.adam(1e-3)
    space = config.preprocessing(env.observation_space).space

    def init(key: jax.Array, blank: Any) -> Any:
        target, weights = (net.init(k, core.encode(space, blank)) for k in jax.random.split(key))
        return target, weights, adam.init(weights), core.initial_moments(space)

    def update(state: Any, steps: core.Trajectory, key: jax.Array) -> tuple[jax.Array, Any]:
        (target, weights, opt_state, moments), seen = state, steps.timestep.final_observation
        moments = core.update_moments(space, moments, seen, axis_name)
        x = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), core.encode(space, seen, moments))

        def loss(weights: Any) -> tuple[jax.Array, jax.Array]:
            errors = optax.squared_error(net.apply(weights, x), net.apply(target, x)).mean(-1)  # pyright: ignore
            return errors.mean(), errors.reshape(steps.start.shape)

        grads, errors = jax.grad(loss, has_aux=True)(weights)
        updates, opt_state = adam.update(core.parallel.mean(grads, axis_name), opt_state)
        state = target, optax.apply_updates(weights, updates), opt_state, moments
        return 0.1 * core.standardize(errors, (0, 1), axis_name), state

    return jaxrl.ppo(env, config, axis_name=axis_name, bonus=core.Bonus(init, update))
