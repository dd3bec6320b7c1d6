"""Actions that last several steps, in training and in the policy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrl
from jaxrl_envs import episodes
from support import play
from worlds import Counter, Drift, GymCounter

KEY = jax.random.key(0)


@pytest.mark.parametrize(
    "env",
    [
        Counter(7),
        Counter(7, terminate=True, ballast=100),
        jaxrl.make_env("gymnasium/worlds:Counter-v0", max_episode_steps=7),
    ],
)
def test_an_episodes_end_cuts_the_repeats_short(env):
    steps = play(env, np.zeros((4, 2), int), repeat=3)[1]
    assert steps.reward[:, 1].tolist() == [3, 3, 1, 3]
    assert steps.final_observation[:, 1, 0].tolist() == [3, 6, 7, 3]
    assert steps.observation[:, 1, 0].tolist() == [3, 6, 0, 3]
    assert steps.episode_length[:, 1].tolist() == [3, 6, 7, 3]
    assert steps.done[:, 1].tolist() == [False, False, True, False]


def test_a_host_simulator_that_stops_waits_for_the_others():
    steps = play(jaxrl.make_env(GymCounter, fragile=True), [[1, 0], [0, 0]], repeat=3)[1]
    assert steps.diverged.tolist() == [[True, False], [False, False]]
    assert steps.observation[..., 0].tolist() == [[0, 3], [3, 6]]


def test_envpool_repeats_as_single_steps_do():
    pytest.importorskip("envpool")
    env, actions = jaxrl.make_env("envpool/CartPole-v1"), np.tile([0, 1, 0, 1, 1], (15, 1))
    single, repeated = play(env, actions)[1], play(env, actions[:3], repeat=5)[1]
    ends, envs = (single.done.argmax(0), repeated.done.argmax(0)), np.arange(5)
    assert len(set(ends[0])) > 1
    for name in ("final_observation", "episode_length"):
        a, b = (
            getattr(x, name)[end, envs] for x, end in zip((single, repeated), ends, strict=True)
        )
        np.testing.assert_array_equal(a, b)


class Dice(Counter):
    """Each step rolls a number. It is paid, and ends the episode if it is low."""

    def step(self, key, state, action, data):
        roll = jax.random.uniform(key)
        return state, roll[None], roll, roll < 0.3, False


def test_repeated_steps_have_noise_of_their_own():
    steps = play(Dice(), np.zeros((1, 4000), int), repeat=3)[1]
    np.testing.assert_allclose(
        np.bincount(steps.episode_length[0]) / 4000, [0, 0.3, 0.21, 0.49], atol=0.03
    )
    assert (steps.terminated == (steps.final_observation[..., 0] < 0.3)).all()
    assert steps.terminated[steps.episode_length < 3].all()


def test_a_policy_holds_its_action_and_memory_between_decisions():
    def policy(repeat):
        config = jaxrl.PPOConfig(hidden_sizes=(), lstm_size=4, frame_stack=2, action_repeat=repeat)
        agent = jaxrl.ppo(Drift(), config)
        assert agent.steps_per_iteration == 16 * 128 * repeat
        return agent.policy(agent.init(KEY, 1))

    def act(policy, observations, starts):
        def step(memory, now):
            return policy.act(now[0], memory, start=now[1])[::-1]

        return jax.lax.scan(step, policy.initial_memory(1), (observations, starts))[1]

    seen, starts = jax.random.normal(KEY, (9, 1, 2)), jnp.arange(9)[:, None] == 4
    decisions = np.array([0, 3, 4, 7])
    expected = act(policy(1), seen[decisions], starts[decisions])
    np.testing.assert_allclose(
        act(policy(3), seen, starts), np.repeat(expected, [3, 1, 3, 2], 0), atol=1e-7
    )


def test_atari_refuses_to_repeat():
    with pytest.raises(jaxrl.UsageError, match="cannot repeat actions"):
        jaxrl.make_env("atari/Pong").vectorize(2)


@pytest.mark.parametrize("share", [0.0, 0.1, 1.0])
def test_redo_is_a_select(share):
    x, wanted = jnp.arange(74.0).reshape(37, 2), jax.random.bernoulli(KEY, share, (37,))
    found = episodes.redo(wanted, lambda x: {"y": x**2}, x, {"y": -x})
    np.testing.assert_array_equal(found["y"], np.where(wanted[:, None], x**2, -x))


def test_a_users_vectorize_need_not_know_of_repeats():
    class Mine(Counter):
        def vectorize(self):
            return super().vectorize()

    agent = jaxrl.ppo(Mine(), jaxrl.PPOConfig(num_envs=4, num_steps=4))
    assert agent.init(jax.random.key(0), 16).actors.start.shape == (4,)
    with pytest.raises(jaxrl.UsageError, match=r"Mine\.vectorize argument 'repeat'"):
        jaxrl.ppo(Mine(), jaxrl.PPOConfig(action_repeat=2))
