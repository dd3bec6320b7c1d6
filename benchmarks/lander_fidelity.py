"""`lander` against Gymnasium's LunarLander-v3: flights, touchdowns and whole episodes.

The tests make the same comparisons on fewer of them.
"""

import argparse
import copy
import functools
from types import SimpleNamespace

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic

import jaxrl
from jaxrl_envs.lander.craft import CENTRE, Craft, Leg, Motion
from jaxrl_envs.lander.env import Flight
from jaxrl_envs.plane import Vector

CONTROLLERS = {
    "heuristic": heuristic,
    "random": lambda env, observation: env.action_space.sample(),
    "no-op": lambda env, observation: 0,
}


def real(seed, **rules):
    env = gymnasium.make("LunarLander-v3", **rules)
    env.reset(seed=seed)
    return env.unwrapped


@functools.cache
def fly(**rules):
    return jax.jit(jaxrl.make_env("lander", **rules).fly)


def copy_of(env):
    """Our state for a real lander whose legs are out."""
    hull = env.lander
    centre = hull.GetWorldPoint((CENTRE.x, CENTRE.y))
    motion = Motion(Vector(*hull.GetLinearVelocityFromWorldPoint(centre)), hull.angularVelocity)
    craft = Craft(Vector(*centre), hull.angle, motion, (Leg(), Leg()))
    terrain = np.float32([env.sky_polys[0][0][1], *(sky[1][1] for sky in env.sky_polys)])
    gusts = np.int32([getattr(env, name, 0) for name in ("wind_idx", "torque_idx")])
    flight = Flight(terrain, craft, np.zeros(2, bool), gusts)
    return jax.tree.map(lambda x: jnp.asarray(x, jnp.asarray(x).dtype), flight)


def side_by_side(env, actions, **rules):
    """Both landers' `(observation, reward, terminated)` under the same actions and jitter."""
    flight = copy_of(env)
    for action in actions:
        jitter = copy.deepcopy(env.np_random).uniform(-1, 1, 2)
        flight, *ours, _ = fly(**rules)(flight, action, jitter)
        yield env.step(action)[:3], jax.device_get(ours)


def hover(env, steps=30):
    """Lets the legs unfold, with the lander held aloft."""
    for _ in range(steps):
        for body in (env.lander, *env.legs):
            body.linearVelocity, body.angularVelocity = (0, 0), 0
        env.step(np.zeros(2) if env.continuous else 0)


def flight_errors(seed, **rules):
    """The largest errors of observations and of rewards in 40 random steps."""
    hover(env := real(seed, **rules))
    env.action_space.seed(seed)
    actions = [env.action_space.sample() for _ in range(40)]
    errors = [
        (abs(a[0] - b[0]).max(), abs(a[1] - b[1])) for a, b in side_by_side(env, actions, **rules)
    ]
    return np.max(errors, axis=0)


def touchdown(speed):
    """For each lander, the last reward and the steps of a level, unpowered fall onto the pad."""
    hover(env := real(0))
    bodies, hull = (env.lander, *env.legs), env.lander
    turn, start = -hull.angle, Vector(*hull.position)
    for body in bodies:
        place = (Vector(*body.position) - start).from_frame(Vector(np.cos(turn), np.sin(turn)))
        body.position, body.angle = (10 + place.x, 3.935 + place.y), body.angle + turn
        body.linearVelocity, body.angularVelocity = (0, -speed), 0
    steps = list(side_by_side(env, [0] * 200))
    ends = [next((float(x[1]), i + 1) for i, x in enumerate(own) if x[2]) for own in zip(*steps)]  # noqa: B905
    return tuple(ends)


def real_returns(controller, episodes, **rules):
    env, totals = gymnasium.make("LunarLander-v3", **rules), np.zeros(episodes)
    env.action_space.seed(0)
    for seed in range(episodes):
        observation, ends = env.reset(seed=seed)[0], [False]
        while not any(ends):
            observation, reward, *ends, _ = env.step(controller(env.unwrapped, observation))
            totals[seed] += reward
    return totals


def our_returns(controller, episodes, **rules):
    env = jaxrl.make_env("lander", **rules)
    env.action_space.seed(0)
    facade = SimpleNamespace(continuous=env.rules.continuous, action_space=env.action_space)
    facade.unwrapped = facade
    envs, key = env.vectorize(), jax.random.key(0)

    @jax.jit
    def step(state, actions, time):
        keys = jax.random.split(jax.random.fold_in(key, time), (2, 1, episodes))
        return envs.step(state, actions, jax.tree.map(lambda x: x[0], envs.draw(*keys, None)), None)

    state, observations = jax.jit(envs.reset)(jax.random.split(key, episodes), None)
    totals, time = np.full(episodes, np.nan), 0
    actions = np.zeros((episodes, *env.action_space.shape), env.action_space.dtype)
    while len(playing := np.flatnonzero(np.isnan(totals))):
        actions[playing] = [controller(facade, x) for x in np.asarray(observations)[playing]]
        state, timestep = step(state, actions, time := time + 1)
        observations = timestep.observation
        totals = np.where(np.isnan(totals) & timestep.done, timestep.episode_return, totals)
    return totals


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=300)
    episodes = parser.parse_args().episodes
    errors = np.max([flight_errors(seed) for seed in range(200)], axis=0)
    print("200 flights of 40 steps: observations within {:.4f}, rewards {:.2f}\n".format(*errors))
    print("| | Gymnasium | Ours |\n|---|---|---|")
    for speed in (0.5, 1, 1.5, 1.8, 1.9, 2, 2.1, 2.2):
        cells = ["{:+.0f} after {} steps".format(*end) for end in touchdown(speed)]
        print(f"| Touchdown at {speed} m/s | {' | '.join(cells)} |")
    cases = [(name, {}) for name in CONTROLLERS]
    for name, rules in [*cases, *(("heuristic", {x: True}) for x in ("continuous", "enable_wind"))]:
        both = (play(CONTROLLERS[name], episodes, **rules) for play in (real_returns, our_returns))
        cells = [f"{x.mean():.0f} ± {x.std(ddof=1) / episodes**0.5:.0f}" for x in both]
        print(f"| {', '.join([name, *rules])} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
