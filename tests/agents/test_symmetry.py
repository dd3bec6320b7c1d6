"""PPO's mirror and imitation terms."""

import jax
import numpy as np
import pytest

import jaxrl
from jaxrl.agents.ppo.symmetry import mirror_of
from jaxrl_envs import Mirror, Reflection
from worlds import Beacon, Drift

KEY = jax.random.key(0)
SMALL = {"num_envs": 32, "num_steps": 4, "hidden_sizes": (16,), "learning_rate": 1e-2}
BOTH_SIDES = np.float32([[0.6, 0.4, -0.4], [-0.6, -0.4, 0.4]])


def trained(iterations, expert=None, env=None, **settings):
    agent = jaxrl.ppo(env or Beacon(), jaxrl.PPOConfig(**SMALL | settings), expert=expert)
    steps = iterations * agent.steps_per_iteration
    state, metrics = jax.jit(lambda key: jaxrl.train(agent, key, steps))(KEY)
    return agent.policy(state), metrics, state


def actions(policy):
    return policy.act(BOTH_SIDES, policy.initial_memory(2))[0]


@pytest.mark.parametrize("settings", [{"mirror_coef": 4}, {"mirror_augmentation": True}, {}])
def test_the_mirror_teaches_the_side_that_is_never_seen(settings):
    seen, unseen = actions(trained(60, **settings)[0])
    np.testing.assert_allclose(seen, [0.6, 0.5], atol=0.1)
    assert (abs(unseen - np.array([-0.6, 0.5])).max() < 0.1) == bool(settings)


@pytest.mark.usefixtures("full_precision")
def test_the_mirror_loss_of_an_lstm_follows_the_mirrored_episode_across_rollouts():
    settings = {"lstm_size": 8, "sequence_length": 2, "normalize_observations": False}
    agent = jaxrl.ppo(
        Beacon(), jaxrl.PPOConfig(**SMALL | settings | {"learning_rate": 0, "mirror_coef": 1})
    )
    state, _ = agent.step(agent.init(KEY, 1000))
    policy, (seen, time) = agent.policy(state), state.actors.env_state[0].world
    assert (time == 1).all()  # The next rollout has two steps of this episode, and two of another.
    state, metrics = agent.step(state)

    def losses(seen):
        memories = [policy.initial_memory(len(seen))] * 2
        for _ in range(3):
            views = seen, seen[:, [0, 2, 1]] * np.float32([-1, 1, 1])
            (a, b), memories = zip(*map(policy.act, views, memories), strict=True)
            yield np.square(a - b * np.float32([-1, 1])).mean()

    expected = [*losses(seen)][1:] + [*losses(state.actors.env_state[0].world[0])][:2]
    assert metrics["mirror_loss"] == pytest.approx(np.mean(expected), rel=1e-3)
    assert metrics["approx_kl"] < 1e-10


def test_ratios_of_both_images_count_as_clipped():
    metrics = trained(1, mirror_augmentation=True, clip_epsilon=1e-9)[1]
    assert metrics["clip_fraction"][0] > 0.9


@pytest.mark.usefixtures("full_precision")
def test_the_weights_of_the_mirror_and_the_expert_can_be_swept():
    teacher = jaxrl.ppo(Beacon())
    expert = teacher.policy(teacher.init(jax.random.key(1), 1))

    def first_metrics(weights):
        settings = {"mirror_coef": weights[0], "imitation_coef": weights[1], "learning_rate": 0}
        agent = jaxrl.ppo(Beacon(), jaxrl.PPOConfig(**SMALL | settings), expert=expert)
        return agent.step(agent.init(KEY, 1))[1]

    metrics = jax.jit(jax.vmap(first_metrics))(np.float32([[0, 0], [1e4, 0], [0, 1e4]]))
    terms = np.array([metrics["mirror_loss"][0], metrics["imitation_loss"][0]])
    assert terms.min() > 0
    np.testing.assert_allclose(metrics["loss"][1:] - metrics["loss"][0], 1e4 * terms, rtol=1e-3)


def test_preprocessing_is_mirrored_frame_by_frame():
    mirror = mirror_of(Beacon(), jaxrl.PPOConfig(keep_observations=(2, 0, 1), frame_stack=2))
    assert mirror.observation(np.arange(1, 7)).tolist() == [3, -2, 1, 6, -5, 4]
    with pytest.raises(jaxrl.UsageError, match="must keep 2"):
        mirror_of(Beacon(), jaxrl.PPOConfig(keep_observations=(0, 1)))


@pytest.mark.parametrize(
    ("reflection", "cause"),
    [(None, "no mirror"), (([0, 1], [1, 1]), "do not fit"), (([1, 2, 0], [1, 1, 1]), "twice")],
)
def test_a_false_mirror_is_refused(reflection, cause):
    env = Beacon()
    env.mirror = reflection and Mirror(Reflection(*reflection), env.mirror.action)
    with pytest.raises(jaxrl.UsageError, match=cause):
        jaxrl.ppo(env, jaxrl.PPOConfig(mirror_coef=1))


def test_measures_are_logged_and_a_fixed_deviation_stays():
    policy, metrics, _ = trained(2, num_steps=6, learn_std=False, initial_std=0.3)
    np.testing.assert_allclose(np.exp(policy.weights.params["log_std"]), 0.3, rtol=1e-6)
    assert metrics["env/time"].tolist() == [2, 2] and metrics["episode/steps"].tolist() == [3, 3]


def test_an_expert_is_imitated_without_rewards():
    class Unpaid(Beacon):
        def step(self, *arguments):
            state, seen, _, *ends = super().step(*arguments)
            return state, seen, 0, *ends

    expert = trained(60)[0]
    pupil = trained(40, expert, Unpaid(), imitation_coef=100, lstm_size=8)[0]
    np.testing.assert_allclose(actions(pupil)[0], actions(expert)[0], atol=0.05)
    for env, teacher, settings, cause in [
        (Drift(), expert, {}, "does not fit"),
        (Beacon(), pupil, {}, "feed-forward"),
        (Beacon(), expert, {"frame_stack": 2}, "preprocessing"),
    ]:
        with pytest.raises(jaxrl.UsageError, match=cause):
            jaxrl.ppo(env, jaxrl.PPOConfig(**settings), expert=teacher)
