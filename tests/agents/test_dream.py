import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxrl
from jaxrl.agents.world_model.dream.exploration import novelty
from jaxrl.agents.world_model.patches import PatchDecoder
from jaxrl.agents.world_model.ranges import Range
from jaxrl_envs import JaxEnv
from support import assert_same
from worlds import Doors, Drift, Recall

pytestmark = pytest.mark.slow
KEY = jax.random.key(0)
SMALL = {"num_envs": 4, "num_steps": 8, "replay_size": 4096, "warmup_steps": 0, "depth": 1}
SMALL |= {"width": 8, "context_length": 2, "hidden_sizes": (16,), "dynamics_size": 32}
SMALL |= {"sequence_length": 4, "model_updates": 4, "model_batch_size": 16, "num_dreams": 32}
SMALL |= {"dream_length": 4, "num_epochs": 1, "num_minibatches": 2}
SMALL |= {"model_learning_rate": 1e-2, "learning_rate": 1e-2}


def build(env, hooks=(), **settings):
    return jaxrl.dream(env, jaxrl.DreamConfig(**SMALL | settings), **dict(hooks))


def trained(env, steps, **settings):
    agent = build(env, **settings)
    state, metrics = jax.jit(lambda key: jaxrl.train(agent, key, steps))(KEY)
    return agent.policy(state), state, metrics


class Gamble(JaxEnv):
    """A place that spreads by 0.5 a step, and a flag that is up 30% of the time.

    Action 0 pays 1. Action 1 pays 2, but half of the time ends the episode with nothing.
    """

    observation_space, action_space = spaces.Box(-99, 99, (2,)), spaces.Discrete(2)

    def reset(self, key, data):
        return (0.0, 0), jnp.zeros(2)

    def step(self, key, state, action, data):
        flag, end = jax.random.uniform(jax.random.fold_in(key, 1), (2,))
        place, lost = state[0] + 0.5 * jax.random.normal(key), (action == 1) & (end < 0.5)
        seen = jnp.stack([place, flag < 0.3])
        return (place, state[1] + 1), seen, ~lost * (1.0 + action), lost, state[1] == 19


@pytest.fixture(scope="module")
def gambler():
    steady = {"num_envs": 16, "model_batch_size": 64, "model_learning_rate": 4e-3}
    return trained(Gamble(), 32_000, gamma=0.8, entropy_coef=0.2, replay_size=32_000, **steady)


def test_sampled_dreams_have_the_worlds_spread_flags_and_risks(gambler):
    policy, actions = gambler[0], np.array([[0, 1]] * 4)
    now = np.zeros((2, 2)), policy.initial_memory(2)
    dreams = policy.imagine(*now, 4, start=[1, 1], actions=actions, key=KEY, samples=2000)
    np.testing.assert_allclose(dreams.spread[:, 0, 0], 0.5 * np.sqrt([1, 2, 3, 4]), rtol=0.2)
    flags = np.array(dreams.observations[:, :, 0, 1])
    assert set(flags.flat) == {0, 1} and flags.mean() == pytest.approx(0.3, abs=0.06)
    np.testing.assert_allclose(dreams.survival.mean(0)[:2], [[1, 0.5], [1, 0.25]], atol=0.1)
    np.testing.assert_allclose(dreams.rewards[:, :, 0].mean(0), 1, atol=0.05)
    np.testing.assert_allclose(dreams.rewards[0, 0, 1], 2 * dreams.survival[0, 0, 1], atol=0.1)

    with pytest.raises(jaxrl.UsageError, match="has a spread"):
        _ = policy.imagine(*now, 4).spread
    with pytest.raises(jaxrl.UsageError, match="needs a key"):
        policy.imagine(*now, 4, samples=2)


def test_the_actor_learns_in_dreams_that_survival_pays_and_the_critic_bootstraps(gambler):
    policy = gambler[0]
    risk = float(policy.distribution(np.zeros((1, 2))).probs[0, 1])
    assert risk < 0.1
    assert policy.value(np.zeros((1, 2)))[0] == pytest.approx(1 / (0.2 + 0.4 * risk), rel=0.15)


def test_dreamt_and_real_returns_agree_once_the_model_is_right(gambler):
    metrics = gambler[2]
    dreamt, real = (float(metrics[name][-100:].mean()) for name in ("dreamt_return", "real_return"))
    assert 3 < real < 4.2 and dreamt == pytest.approx(real, rel=0.05)
    # What is left is the noise itself, of the place and of the flag.
    assert metrics["held_out_state_error"][-100:].mean() == pytest.approx(0.75, rel=0.2)


class Noise(JaxEnv):
    """Episodes of five steps of noise."""

    observation_space, action_space = spaces.Box(-9, 9, (1,)), spaces.Discrete(2)

    def reset(self, key, data):
        return 0, jax.random.normal(key, (1,))

    def step(self, key, state, action, data):
        return state + 1, jax.random.normal(key, (1,)), 1.0 * action, state == 4, False


def test_held_out_episodes_change_the_test_and_nothing_that_learns():
    agent = build(Noise(), hold_out_every=3)
    state = agent.step(agent.step(agent.init(KEY, 999))[0])[0]
    rows = state.replay.data
    episode = np.arange(16) // 5 + np.arange(4)[:, None]
    np.testing.assert_array_equal(rows.held_out[:, :16], episode % 3 == 1)

    held = rows.held_out
    rows = rows._replace(
        observation=rows.observation + 3 * held[..., None], reward=rows.reward - held
    )
    (one, usual), (other, changed) = (
        agent.step(x) for x in (state, state._replace(replay=state.replay._replace(data=rows)))
    )
    assert_same(one.learner, other.learner, 1e-6)
    assert changed["held_out_reward_loss"] != usual["held_out_reward_loss"]


class Jackpot(Noise):
    """The last step pays a thousand times what the others do."""

    def step(self, key, state, action, data):
        reward = jnp.where(state == 4, 1000.0, 1.0 * action)
        return state + 1, jnp.full(1, state + 1.0), reward, state == 4, False


@pytest.mark.extended
def test_a_large_final_reward_does_not_drown_the_small_ones():
    policy, actions = trained(Jackpot(), 4000, entropy_coef=1)[0], [[0], [1], [1], [0], [0]]
    dream = policy.imagine(np.zeros((1, 1)), policy.initial_memory(1), 5, actions=actions)
    np.testing.assert_allclose(dream.rewards[:, 0], [0, 1, 1, 0, 1000], rtol=0.1, atol=0.3)


@pytest.mark.extended
def test_it_remembers_if_it_may_use_the_history():
    settings = {"context_length": 8, "sequence_length": 12, "dream_length": 6, "width": 16}
    policy, _, _ = trained(Recall(), 6000, use_history=True, **settings)
    assert jaxrl.evaluate(policy, Recall(), KEY, 50).mean() > 0.9


def test_continuous_actions_and_blow_ups():
    env = Drift(length=7, chance=0.02)
    _, state, metrics = trained(env, 3000)
    assert metrics["diverged"].sum() > 0
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(state.learner))
    first, last = (np.nanmean(x) for x in np.array_split(metrics["episode_return"], 10)[::9])
    assert first < 0 and last > first * 0.7


def test_a_host_environment_and_the_hooks():
    env = jaxrl.make_env("gymnasium/CartPole-v1")
    hooks = {"bonus": lambda steps: 0.5, "extra_loss": lambda batch: batch.value**2}
    _, state, metrics = trained(env, 64, hooks=hooks)
    assert (metrics["bonus"] == 0.5).all() and (metrics["extra_loss"] > 0).all()
    assert (state.replay.data.reward[:, :16] == 1.5).all()


class Dot(JaxEnv):
    """A dot goes round a board, to the right or downwards. The first column pays."""

    observation_space, action_space = spaces.Box(0, 1, (5, 5, 2)), spaces.Discrete(2)

    def reset(self, key, data):
        place = jax.random.randint(key, (2,), 0, 5)
        return (place, 0), self.board(place)

    def step(self, key, state, action, data):
        place = (state[0] + jnp.array([action, 1 - action])) % 5
        return (place, state[1] + 1), self.board(place), place[1] == 0, False, state[1] == 9

    def board(self, place):
        return jnp.zeros((5, 5, 2)).at[place[0], place[1], 0].set(1)


def test_it_dreams_images():
    env = Dot()
    policy, _, _ = trained(env, 4000, width=16, entropy_coef=0.2)
    boards = [env.board(place) for place in [(1, 1), (1, 2), (2, 2), (2, 3)]]
    dream = policy.imagine(boards[0][None], policy.initial_memory(1), 3, actions=[[0], [1], [0]])
    np.testing.assert_array_equal(dream.observations[:, 0], boards[1:])
    assert jaxrl.evaluate(policy, env, KEY, 50).mean() > 7.5  # The best is 8.6, and chance 2.


@pytest.mark.parametrize(
    ("high", "dtype", "normalized"),
    [(1, bool, False), (255, np.uint8, False), (100, np.uint8, True), (9, np.float32, True)],
)
def test_pixels_reach_the_network_near_the_unit(high, dtype, normalized):
    class Board(Dot):
        observation_space = spaces.Box(0, high, (5, 5, 2), dtype)

        def board(self, place):
            return (high * super().board(place)).astype(dtype)

    agent = build(Board())
    state, _ = jax.eval_shape(lambda: agent.step(agent.init(KEY, 99)))
    assert (state.learner.weights.observation_moments is not None) == normalized


def test_each_patch_is_predicted_from_around_it():
    images, context, decoder = jnp.zeros((1, 35, 26, 3)), jnp.ones((1, 2)), PatchDecoder(16)
    variables = decoder.init(KEY, images, context)
    before, after = (
        decoder.apply(variables, x, context) for x in (images, images.at[0, 34, 7].set(1))
    )
    assert before.shape == (2, 1, 35, 26, 3)
    rows, columns = np.nonzero((before != after).any((0, 1, 4)))
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (30, 34, 3, 11)  # Sides of 3.


def test_a_range_knows_its_flags_and_bounds():
    x = jnp.array([[[0.0, 0, 1]], [[1, 0.5, 11]], [[7, 7, 99]]])
    seen = Range.empty(3).update(x, jnp.array([[True], [True], [False]]), None)
    assert seen.binary.tolist() == [True, False, False]
    clipped = seen.clip(jnp.array([[-9.0] * 3, [99.0] * 3]), spaces.Box(0, 10.5, (3,)))
    np.testing.assert_allclose(clipped, [[0, 0, 0], [1.1, 0.55, 11]], rtol=1e-6)


def test_novelty_is_the_distance_from_the_nearest_known_state():
    states, known = np.random.default_rng(0).normal(size=(2, 20, 3))
    expected = [min(np.sqrt(np.mean((x - y) ** 2)) for y in known) for x in states]
    np.testing.assert_allclose(novelty(states, known), expected, rtol=1e-2)


class Line(JaxEnv):
    """Going right pays."""

    observation_space, action_space = spaces.Box(-99, 99, (1,)), spaces.Discrete(2)

    def reset(self, key, data):
        return 0, jnp.zeros(1)

    def step(self, key, state, action, data):
        return state + 1, jnp.full(1, state + 1), 1.0 * action, False, state == 7


def test_genes_bred_in_dreams_earn_more_in_the_world_and_leave_the_other_environments_alone():
    settings = {"genes": "bred", "novelty_coef": 0, "fitness_length": 8, "evolve_every": 1}
    _, state, _ = trained(Line(), 32 * 40, learning_rate=0, **settings)  # The actor stays random.
    rewards = np.array(state.replay.data.reward[:, 160:320]).mean(1)
    assert (rewards[1::2] > 0.9).all() and (abs(rewards[::2] - 0.5) < 0.15).all()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"replay_size": 23}, "replay_size must be at least 24"),
        ({"hold_out_every": 1}, "hold_out_every"),
        ({"num_minibatches": 3}, "num_dreams x dream_length"),
        ({"genes": "bred", "num_envs": 1}, "at least 2"),
        ({}, "needs a vector or an image"),
    ],
)
def test_mistakes_are_named(settings, cause):
    with pytest.raises(jaxrl.UsageError, match=cause):
        build(Doors(), **settings)
