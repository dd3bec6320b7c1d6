"""The loop that DQN and IQN share."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxrl
from jaxrl.primitives import memory
from jaxrl_envs import JaxEnv
from support import assert_same
from worlds import Arms, Bandit, Counter, Doors, Drift, Fragile, Spot, Torso

KEY = jax.random.key(0)
SMALL = {"hidden_sizes": (16,), "replay_size": 1024, "warmup_steps": 64, "num_updates": 1}
QUICK = SMALL | {"learning_rate": 1e-2, "target_rate": 0.2, "normalize_observations": False}
EVERYTHING = SMALL | {"prioritized": True, "n_step": 2, "dueling": True, "munchausen": True}
EVERYTHING |= {"head_size": 8, "num_action_quantiles": 4}


def dqn(env, network=None, **settings):
    return jaxrl.dqn(env, jaxrl.DQNConfig(**QUICK | settings), network)


def train(agent, steps):
    return jax.jit(lambda key: jaxrl.train(agent, key, steps))(KEY)


def member(tree, index):
    return jax.tree.map(lambda x: np.asarray(x)[index], tree)


@pytest.mark.parametrize(
    ("terminate", "n_step", "value"),
    [(False, 1, 2), (False, 2, 2), (True, 2, (1.75 + 1.5 + 1) / 3)],
)
def test_values_bootstrap_through_a_time_limit_but_not_a_termination(terminate, n_step, value):
    class Blind(Counter):
        def step(self, *arguments):
            state, seen, *rest = super().step(*arguments)
            return state, seen * terminate, *rest

    agent = dqn(Blind(terminate=terminate), gamma=0.5, n_step=n_step, num_updates=4)
    _, metrics = train(agent, 8000)
    np.testing.assert_allclose(metrics["q_value"][-20:].mean(), value, atol=0.03)


@pytest.mark.parametrize(
    ("factory", "config"), [(jaxrl.dqn, jaxrl.DQNConfig), (jaxrl.iqn, jaxrl.IQNConfig)]
)
def test_masks_and_offsets_hold_in_exploring_and_learning(factory, config):
    agent = factory(Doors(), config(**QUICK, dueling=True), Torso(16))
    state, metrics = train(agent, 3000)
    assert not metrics["diverged"].any()  # An illegal action blows up.
    np.testing.assert_allclose(metrics["episode_return"][:20].mean(), 0.5, atol=0.1)
    assert (jaxrl.evaluate(agent.policy(state), Doors(), KEY, 30) == 1).all()


def test_images_go_through_convolutions_and_only_learning_sees_clipped_rewards():
    convolution = {"conv_channels": [8], "conv_sizes": [2], "conv_strides": [1]}
    agent = dqn(Spot(), **convolution, shrink_images=2, clip_rewards=True, epsilon_steps=2000)
    state, metrics = train(agent, 6000)
    assert state.replay.frames.dtype == np.uint8 and state.replay.reward.max() == 1
    assert metrics["episode_return"][-20:].mean() > 4.5
    assert (jaxrl.evaluate(agent.policy(state), Spot(), KEY, 50) == 5).all()


def test_blow_ups_never_reach_the_loss():
    state, metrics = train(dqn(Fragile(), prioritized=True, n_step=2, gamma=0.0), 4000)
    assert metrics["diverged"].sum() > 500
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(state))
    np.testing.assert_allclose(metrics["q_value"][-1], 1, atol=0.02)


def test_schedules_and_the_warm_up():
    settings = {"num_envs": 200, "epsilon_steps": 2000, "epsilon_end": 0.2, "warmup_steps": 601}
    agent = dqn(Bandit(spaces.Discrete(2), 1), **settings, replay_size=10_000)
    _, metrics = train(agent, 8000)
    expected = np.maximum(0.2, 1 - 0.8 * 200 * np.arange(40) / 2000)
    np.testing.assert_allclose(metrics["epsilon"], expected, rtol=1e-5)
    np.testing.assert_allclose(metrics["learning_rate"], 1e-2 * (1 - np.arange(40) / 40), rtol=1e-5)
    assert (metrics["loss"] > 0).tolist() == [False] * 3 + [True] * 37
    # Each environment tosses its own coin, so every iteration has some mistakes, and few.
    mistakes = -metrics["episode_return"][20:]
    assert (mistakes > 0.02).all() and (mistakes < 0.2).all()


def test_noisy_layers_explore_in_training_but_not_in_evaluation():
    agent = dqn(Arms(), noisy=True, initial_noise=5, warmup_steps=10**6)
    state, metrics = train(agent, 512)
    assert not metrics["epsilon"].any()
    actions = state.replay.action[:, :32]
    assert 0.3 < actions.mean() < 0.7 and (actions.std(0) > 0).all() and (actions.std(1) > 0).all()
    policy = agent.policy(state)
    assert np.ptp(policy.act(np.ones((50, 1)), policy.initial_memory(50), key=KEY)[0]) == 0


def test_training_draws_from_the_softmax_of_the_values():
    idle = {"epsilon_start": 0, "epsilon_end": 0, "warmup_steps": 10**6, "replay_size": 10**5}
    agent = dqn(Arms(), softmax_temperature=0.05, num_envs=20_000, **idle)
    state = jax.jit(agent.step)(agent.init(KEY, 10**6))[0]
    policy = agent.policy(state)
    values = policy.action_values(np.ones((1, 1)), policy.initial_memory(1))
    chance = float(jax.nn.softmax(values[0] / 0.05)[1])
    assert 0.02 < abs(chance - 0.5) < 0.48
    assert float(state.replay.action[:, 0].mean()) == pytest.approx(chance, abs=0.012)


@pytest.mark.parametrize("num_steps", [1, 3])
def test_a_random_action_is_held(num_steps):
    idle = {"epsilon_end": 1, "warmup_steps": 10**6, "replay_size": 10**4, "num_envs": 100}
    state, _ = train(dqn(Arms(), hold_steps=4, num_steps=num_steps, **idle), 1200)
    rows = np.asarray(state.replay.action[:, :12]).reshape(100, 3, 4)
    assert (rows == rows[..., :1]).all()
    assert 0.4 < (rows[:, 1:] == rows[:, :-1]).mean() < 0.6 and 0.4 < rows.mean() < 0.6


def test_evaluation_takes_random_actions_at_its_own_rate():
    env = Bandit(spaces.Discrete(2), 1)
    agent = dqn(env, eval_epsilon=0.2)
    policy = agent.policy(train(agent, 1000)[0])
    np.testing.assert_allclose(jaxrl.evaluate(policy, env, KEY, 4000).mean(), -0.1, atol=0.015)
    assert (policy.act(np.ones((99, 1)), policy.initial_memory(99))[0] == 1).all()


def test_a_thousand_soft_updates_close_most_of_the_gap():
    agent = dqn(Counter(), learning_rate=0, target_rate=1e-3, num_updates=1000, warmup_steps=0)
    state = agent.init(KEY, 100)
    behind = jax.tree.map(lambda x: x - 1, state.learner.target)
    learner = agent.step(state._replace(learner=state.learner._replace(target=behind)))[0].learner
    gaps = jax.tree.map(jnp.subtract, learner.weights.params, learner.target)
    assert_same(gaps, jax.tree.map(lambda x: jnp.full_like(x, 0.999**1000), gaps), 1e-4)


def test_periodic_targets_are_copies_that_wait_their_turn():
    agent = dqn(Counter(), target_period=3, warmup_steps=0)
    state = agent.init(KEY, 1000)
    copy = state.learner.weights.params
    for update in range(1, 8):
        state, _ = agent.step(state)
        copy = copy if update % 3 else state.learner.weights.params
        assert_same(state.learner.target, copy)


def test_importance_weights_undo_the_bias_of_priorities():
    class Lottery(Arms):
        action_space = spaces.Discrete(1)

        def step(self, key, state, action, data):
            return (), jnp.ones(1), 10.0 * jax.random.bernoulli(key, 0.1), True, False

    def value(beta):
        settings = {"priority_alpha": 1, "huber_threshold": 100, "replay_size": 16_000}
        agent = dqn(Lottery(), prioritized=True, priority_beta=beta, num_updates=4, **settings)
        return jaxrl.train(agent, KEY, 16_000)[1]["q_value"]

    weighted, annealed = jax.jit(jax.vmap(value))(jnp.array([1.0, 0.0]))
    np.testing.assert_allclose(weighted[20:].mean(), 1, atol=0.15)
    assert annealed[10:40].mean() > 1.8  # Drawn by their errors alone, the mean would be 2.5.
    np.testing.assert_allclose(annealed[-10:].mean(), 1, atol=0.2)


def score(key, axis_name=None, **settings):
    env = Counter()
    agent = jaxrl.iqn(env, jaxrl.IQNConfig(**EVERYTHING | settings), axis_name=axis_name)
    state, metrics = jaxrl.train(agent, key, total_steps=160)
    return state.learner, metrics, jaxrl.evaluate(agent.policy(state), env, key, episodes=3)


@pytest.mark.usefixtures("full_precision")
def test_vmap_over_seeds_and_every_float_equals_separate_runs():
    defaults = {k: v for k, v in vars(jaxrl.IQNConfig()).items() if isinstance(v, float)}
    floats = {name: jnp.array([value, 0.5 * value]) for name, value in defaults.items()}
    keys, run = jax.random.split(KEY), jax.jit(lambda key, x: score(key, **x))
    together = jax.vmap(run)(keys, floats)
    for i in range(2):
        assert_same(member(together, i), run(keys[i], member(floats, i)), 1e-3)


@pytest.mark.usefixtures("full_precision")
def test_devices_learn_as_one_from_their_own_replays(four_devices):
    four = jax.pmap(lambda key: score(key, "devices"), "devices")(jax.random.split(KEY, 4))
    assert_same(member(four, 0)[:2], member(four, 3)[:2])
    # Until learning starts, the same is played. Then gradients differ by sampling alone.
    one, metrics = jax.jit(score)(jax.random.split(KEY, 4)[0])[1], member(four[1], 0)
    np.testing.assert_array_equal(metrics["episodes"], one["episodes"])
    np.testing.assert_allclose(metrics["grad_norm"].mean(), one["grad_norm"].mean(), rtol=0.2)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_training_lowers_for_accelerators_with_their_own_convolution(platform):
    agent = jaxrl.iqn(Spot(), jaxrl.IQNConfig(**EVERYTHING, noisy=True, frame_stack=2))
    exported = jax.export.export(
        jax.jit(lambda key: jaxrl.train(agent, key, 99)), platforms=[platform]
    )
    text = exported(KEY).mlir_module()
    assert "stablehlo.convolution" in text and "callback" not in text


@pytest.mark.parametrize(
    "settings",
    [{}, {"prioritized": True, "num_envs": 1}, {"prioritized": True, "n_step": 3, "num_steps": 2}],
    ids=str,
)
def test_a_donated_replay_is_updated_in_place_and_nothing_compiles_twice(settings):
    agent = dqn(Spot(), replay_size=4_000_000, frame_stack=2, **settings)
    state = jax.eval_shape(lambda: agent.init(KEY, 1000))
    assert jax.eval_shape(agent.step, state)[0] == state

    def chunk(state):
        return jax.lax.fori_loop(0, 10, lambda _, state: agent.step(state)[0], state)

    used = jax.jit(chunk, donate_argnums=0).lower(state).compile().memory_analysis()
    assert used.temp_size_in_bytes < memory.size_of(state.replay.kind)  # Its smallest column.


def test_channels_that_come_first_are_moved_last():
    class Planes(Counter):
        observation_space = spaces.Box(0, 255, (3, 40, 36), np.uint8)

        def reset(self, key, data):
            return 0, jnp.broadcast_to(jnp.arange(3)[:, None, None], (3, 40, 36))

    seen = dqn(Planes(), shrink_images=2, frame_stack=2).init(KEY, 1).actors.observation
    np.testing.assert_array_equal(seen, np.broadcast_to([0, 1, 2, 0, 1, 2], (16, 20, 18, 6)))
    with pytest.raises(jaxrl.UsageError, match=r"needs an image \(height, width, channels\)"):
        jaxrl.ppo(Planes(), jaxrl.PPOConfig(shrink_images=2, image_layout="as-given"))


def test_minatar_frames_are_kept_as_bytes():
    agent = dqn(jaxrl.make_env("Breakout-MinAtar"))
    assert jax.eval_shape(lambda: agent.init(KEY, 1)).replay.frames.dtype == np.uint8


def test_envpools_stacked_frames_are_stored_once():
    pytest.importorskip("envpool")
    agent = dqn(jaxrl.make_env("envpool/Pong-v5"), num_envs=1)
    state = jax.eval_shape(lambda: agent.init(KEY, 1))
    assert state.replay.frames.shape == (1, 1024 + 4, 84 * 84)
    assert state.actors.observation.shape == (1, 84, 84, 4)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (Drift(), {}, r"Discrete actions, but this environment's are continuous: Box\(\(2,\)\)"),
        (Bandit(spaces.MultiDiscrete([2, 3]), 0), {}, r"are MultiDiscrete\(\[2, 3\]\); use ppo"),
        (Spot(), {"replay_size": 10**13}, r"replay needs 1,050,000\.0 GB, but there are only"),
        (Spot(), {"replay_size": 20}, r"at least num_envs x \(n_step \+ 1\) = 32"),
        (Spot(), {"conv_channels": [4]}, "equally long"),
        (Spot(), {"shrink_images": 3}, "whose sides it divides"),
        (Spot(), {"munchausen": True, "double": True}, "double must be off"),
        (Spot(), {"risk": "cvar:2"}, "at most 1"),
    ],
)
def test_refusals(env, settings, message):
    with pytest.raises(jaxrl.UsageError, match=message):
        jaxrl.iqn(env, jaxrl.IQNConfig(**settings)).init(KEY, 100)


class Taught(JaxEnv):
    """No action pays. Its teacher names the lit lamp, in episodes where it speaks at all."""

    observation_space = spaces.Dict(
        lamp=spaces.Discrete(4), teacher_action=spaces.Box(-1, 3, (), np.int32)
    )
    action_space = spaces.Discrete(4)

    def reset(self, key, data):
        lamp, silent = jax.random.randint(key, (2,), 0, jnp.array([4, 2]))
        return lamp, {"lamp": lamp, "teacher_action": jnp.where(silent, -1, lamp)}

    def step(self, key, lamp, action, data):
        return lamp - action, {"lamp": lamp, "teacher_action": -1}, 0.0, True, False

    def measure(self, miss):
        return {"right": miss == 0}


def test_a_teacher_is_followed_and_imitated_but_never_seen():
    agent = dqn(Taught(), teacher_rate=0.8, teacher_coef=1.0, epsilon_end=1.0)
    state, metrics = train(agent, 2000)
    policy, lamps = agent.policy(state), jnp.arange(4)
    actions, _ = policy.act({"lamp": lamps, "teacher_action": 3 - lamps}, policy.initial_memory(4))
    np.testing.assert_array_equal(actions, lamps)
    followed = 0.8 / 2
    assert metrics["env/right"].mean() == pytest.approx(followed + (1 - followed) / 4, abs=0.04)
