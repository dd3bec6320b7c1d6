"""Small environments and networks, written as a user would write them."""

import time

import flax.linen as nn
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from jaxrl_envs import JaxEnv, Mirror, Reflection


class Counter(JaxEnv):
    """Counts from 0 and pays 1 a step, until it is truncated or terminated at `limit`."""

    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, limit=3, terminate=False, ballast=0):
        self.limit, self.terminate, self.ballast = limit, terminate, ballast

    def reset(self, key, data):
        return (0, jnp.zeros(self.ballast)), jnp.zeros(1)

    def step(self, key, state, action, data):
        count = state[0] + 1
        end = count >= self.limit
        return (count, state[1]), count[None], 1.0, end & self.terminate, end & (not self.terminate)


class GymCounter(gymnasium.Env):
    """`Counter` with no limit of its own. Action 1 gives NaN if `fragile`."""

    observation_space = spaces.Box(0, np.inf, (1,), np.float64)
    action_space = spaces.Discrete(2)

    def __init__(self, fragile=False):
        self.fragile, self.count = fragile, np.zeros(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count[:] = 0
        return self.count, {}  # The same array every time, as many environments do.

    def step(self, action):
        reward = np.nan if self.fragile and action == 1 else 1.0
        self.count += reward
        return self.count, reward, False, False, {}


gymnasium.register("Counter-v0", GymCounter, max_episode_steps=3, disable_env_checker=True)


class Fragile(Counter):
    """Action 1 makes the state and the reward `poison`."""

    def __init__(self, poison=np.nan):
        self.poison = poison

    def reset(self, key, data):
        return 0.0, jnp.zeros(1)

    def step(self, key, state, action, data):
        reward = jnp.where(action == 1, self.poison, 1.0)
        return state + reward, (state + reward)[None], reward, False, state >= 2


class Drift(JaxEnv):
    """A noisy point to steer to 0, with a typed key in its state. It blows up by `chance`."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Box(-1, 1, (2,))

    def __init__(self, length=10, scale=1.0, chance=0.0):
        self.length, self.scale, self.chance = length, scale, chance

    def reset(self, key, data):
        position = 3 + jax.random.normal(key, (2,))
        return {"position": position, "time": 0, "key": key, "empty": jnp.zeros(0)}, position

    def step(self, key, state, action, data):
        noise = jax.random.uniform(key, (3,))
        position = state["position"] + action + 0.2 * (noise[:2] - 0.5)
        position = jnp.where(noise[2] < self.chance, jnp.nan, position)
        state = state | {"position": position, "time": state["time"] + 1}
        reward = -self.scale * jnp.abs(position).sum()
        return state, position, reward, position[0] > 6, state["time"] >= self.length


class Decays(Drift):
    """Sound for the first half of a run. After it, all is NaN, or else the `network` is."""

    def __init__(self, network=False):
        super().__init__()
        self.network = network

    def make_data(self, key):
        return jnp.float32(0)

    def refresh(self, key, progress, data):
        return progress

    def step(self, key, state, action, data):
        state, position, *rest = super().step(key, state, action, data)
        return state, jnp.where(data >= 0.5, 1e6 if self.network else jnp.nan, position), *rest


class Brittle(nn.Module):
    """Gives NaN for the inputs of a decayed `Decays`."""

    @nn.compact
    def __call__(self, x):
        return nn.Dense(4)(jnp.sqrt(9.9 - x))


class Bandit(JaxEnv):
    """One-step episodes that pay the closeness of the action to `best`."""

    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, action_space, best):
        self.action_space, self.best = action_space, np.asarray(best)

    def reset(self, key, data):
        return (), jnp.ones(1)

    def step(self, key, state, action, data):
        assert action.shape == self.action_space.shape
        return (), jnp.ones(1), -jnp.abs(action - self.best).sum(), True, False


class Doors(JaxEnv):
    """Pays for the door after the `hint`. The door at the hint is masked, and blows up."""

    observation_space = spaces.Dict(
        hint=spaces.Discrete(3, start=-1),
        noise=spaces.Box(0, 1, (2,)),
        action_mask=spaces.MultiBinary(3),
    )
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, key, data):
        hint = jax.random.randint(key, (), -1, 2)
        mask = jnp.arange(-1, 2) != hint
        return hint, {"noise": jax.random.uniform(key, (2,)), "hint": hint, "action_mask": mask}

    def step(self, key, hint, action, data):
        reward = jnp.where(action == hint, jnp.nan, action + 1 == (hint + 2) % 3)
        return hint, self.reset(key, data)[1], reward, True, False


class Recall(JaxEnv):
    """Shows a sign on the first step, and pays for naming it on the fourth."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, key, data):
        bit = jax.random.randint(key, (), 0, 2)
        return (bit, 0), 2.0 * bit[None] - 1

    def step(self, key, state, action, data):
        bit, time = state
        return (bit, time + 1), jnp.zeros(1), (time == 3) & (action == bit), time == 3, False


class GymTarget(gymnasium.Env):
    """Pays `prize` for echoing a dict observation in a MultiDiscrete action."""

    observation_space = spaces.Dict(a=spaces.Discrete(2), b=spaces.Box(0, 2, (1,), np.float64))
    action_space = spaces.MultiDiscrete([2, 3])

    def __init__(self, prize, fail=False, sleep=0.0):
        print("a simulator's banner")
        self.prize, self.fail, self.sleep = prize, fail, sleep

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.goal = self.np_random.integers([2, 3])
        return {"b": self.goal[1:].astype(float), "a": self.goal[0]}, {}

    def step(self, action):
        assert self.action_space.contains(action)
        time.sleep(self.sleep)
        if self.fail:
            raise ZeroDivisionError("the user's own mistake")
        reward = self.prize * (action == self.goal).all()
        return self.reset()[0], reward, True, False, {}


class Torso(nn.Module):
    width: int

    @nn.compact
    def __call__(self, observation):
        x = jnp.concatenate(jax.tree.leaves(observation), axis=1)
        return nn.tanh(nn.Dense(self.width, name="mine")(x))


class Faulty(Counter):
    def step(self, key, state, action, data):
        raise ValueError("the user's own mistake")


class FaultyTorso(nn.Module):
    def __call__(self, x):
        raise ValueError("the user's own mistake")


class OldGymStep(GymCounter):
    def step(self, action):
        return self.count, 1.0, False, {}


class OldGymReset(GymCounter):
    def reset(self, **options):
        return self.count


class Arms(JaxEnv):
    """Arm 0 pays 1. Arm 1 pays about -2 or 6 on a fair coin: 2 on average."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)
    PEAKS, SPREAD = (-2.0, 6.0), 0.5

    def reset(self, key, data):
        return (), jnp.ones(1)

    def step(self, key, state, action, data):
        coin, noise = jax.random.normal(key, (2,))
        gamble = jnp.where(coin > 0, *self.PEAKS) + self.SPREAD * noise
        return (), jnp.ones(1), jnp.where(action == 1, gamble, 1.0), True, False


class Chain(JaxEnv):
    """Three steps that each pay N(1, 1)."""

    observation_space = spaces.Discrete(4)
    action_space = spaces.Discrete(1)

    def reset(self, key, data):
        return 0, 0

    def step(self, key, state, action, data):
        return state + 1, state + 1, 1 + jax.random.normal(key), state == 2, False


class Spot(JaxEnv):
    """Shows a bright pixel left or right in a picture, and pays 5 for naming the side."""

    observation_space = spaces.Box(0, 255, (8, 12, 1), np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, key, data):
        row, column = jax.random.randint(key, (2,), 0, jnp.array([8, 12]))
        return column >= 6, jnp.zeros((8, 12, 1)).at[row, column].set(255)

    def step(self, key, right, action, data):
        return right, jnp.zeros((8, 12, 1)), 5 * (action == right), True, False


class Beacon(JaxEnv):
    """Pays for the action (x, 0.5), where the observation is (x, y, -y). It starts with x > 0."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,))
    action_space = spaces.Box(-1, 1, (2,))
    mirror = Mirror(Reflection([0, 2, 1], [-1, 1, 1]), Reflection([0, 1], [-1, 1]))
    outcomes = ("steps",)

    def reset(self, key, data):
        x, y = jax.random.uniform(key, (2,), minval=0.2, maxval=0.8)
        seen = jnp.array([x, y, -y])
        return (seen, 0), seen

    def step(self, key, state, action, data):
        seen, time = state
        miss = jnp.square(action - jnp.array([seen[0], 0.5])).sum()
        return (seen, time + 1), seen, -miss, time == 2, False

    def measure(self, state):
        return {"steps": state[1], "time": state[1]}
