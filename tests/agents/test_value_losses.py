"""The losses of DQN and IQN, with tables for networks, against loops over their formulas."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces
from scipy.special import log_softmax, softmax

import jaxrl
from jaxrl.agents.q_learning.dqn import dqn_fit
from jaxrl.agents.q_learning.iqn import iqn_fit
from jaxrl.agents.q_learning.model import QModel
from jaxrl.agents.q_learning.risk import Risk
from jaxrl.replay.ring import Transitions
from jaxrl_envs.wrappers import Filter

pytestmark = pytest.mark.usefixtures("full_precision")
STATES, ACTIONS, BATCH = 6, 4, 7
N, M, K = 2, 3, 5
RNG = np.random.default_rng(0)
LEGAL = RNG.random((STATES, ACTIONS)) < 0.6
LEGAL[:, 0] = True
ONLINE, TARGET = RNG.normal(0, 0.5, (2, 2, STATES, ACTIONS)).astype("f")
BEFORE, AFTER = RNG.integers(STATES, size=(2, BATCH))
ACTION = np.array([RNG.choice(np.flatnonzero(LEGAL[s])) for s in BEFORE])
REWARD, DISCOUNT = RNG.normal(size=BATCH), RNG.choice([0, 0.81, 0.9], BATCH)


def z(table, state, taus):
    """Each action's return is a line in tau."""
    return table[0, state] + np.reshape(taus, (-1, 1)) * table[1, state]


def huber(x, kappa):
    return x**2 / 2 if abs(x) <= kappa else kappa * (abs(x) - kappa / 2)


def fit_of(name, config):
    """The agent's own loss on the batch, and the levels that it asked its networks for."""
    asked = []

    class Tables(QModel):
        def returns(self, table, observation, taus, key):
            taus = np.broadcast_to(
                0 if taus is None else taus, (BATCH, np.shape(taus)[-1] if name == "iqn" else 1)
            )
            asked.append(taus)
            return jnp.array([z(table, *x) for x in zip(observation["state"], taus, strict=True)])

    space = spaces.Dict(state=spaces.Discrete(STATES), action_mask=spaces.MultiBinary(ACTIONS))
    model = Tables(
        None,
        config,
        None,
        Filter.stateless(space),
        K,
        Risk.parse(getattr(config, "risk", "neutral")),
    )
    before, after = ({"state": s, "action_mask": LEGAL[s]} for s in (BEFORE, AFTER))
    batch = Transitions(before, ACTION, REWARD, DISCOUNT, after)
    keys = jax.random.split(jax.random.key(0), 4)
    return {"dqn": dqn_fit, "iqn": iqn_fit}[name](config, model, ONLINE, TARGET, batch, keys), asked


def values(table, state, taus):
    return np.where(LEGAL[state], z(table, state, taus).mean(0), -np.inf)


@pytest.mark.parametrize("double", [False, True])
def test_dqn(double):
    fit, _ = fit_of("dqn", jaxrl.DQNConfig(double=double, huber_threshold=0.7))
    for b in range(BATCH):
        best = values(ONLINE if double else TARGET, AFTER[b], 0).argmax()
        error = (
            REWARD[b] + DISCOUNT[b] * TARGET[0, AFTER[b], best] - ONLINE[0, BEFORE[b], ACTION[b]]
        )
        np.testing.assert_allclose(fit.loss[b], huber(error, 0.7), atol=1e-5)
        np.testing.assert_allclose(fit.td_error[b], abs(error), atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"double": True, "share_quantiles": False},
        {"risk": "cvar:0.25"},
        {"munchausen": True, "munchausen_temperature": 0.3, "munchausen_scale": 0.8},
    ],
    ids=str,
)
def test_iqn(settings):
    counts = {"num_quantiles": N, "num_target_quantiles": M, "num_action_quantiles": K}
    config = jaxrl.IQNConfig(huber_threshold=0.7, **counts | settings)
    fit, asked = fit_of("iqn", config)
    taus, next_taus = asked[-1], asked[0][:, :M]
    levels = asked[1] if config.double else asked[0][:, M:]
    for drawn in (taus, next_taus, levels * (4 if "risk" in settings else 1)):
        assert (np.floor(drawn * drawn.shape[1]) == np.arange(drawn.shape[1])).all()
        assert (drawn[0] == drawn[1]).all() == config.share_quantiles

    for b in range(BATCH):
        next_z = z(TARGET, AFTER[b], next_taus[b])
        next_q = values(ONLINE if config.double else TARGET, AFTER[b], levels[b])
        targets = REWARD[b] + DISCOUNT[b] * next_z[:, next_q.argmax()]
        if config.munchausen:
            legal, q = LEGAL[AFTER[b]], values(TARGET, BEFORE[b], levels[b])
            bonus = 0.8 * np.clip(0.3 * log_softmax(q / 0.3)[ACTION[b]], -1, 0)
            policy = softmax(next_q[legal] / 0.3)
            soft = (next_z[:, legal] - 0.3 * np.log(policy)) @ policy
            targets = REWARD[b] + bonus + DISCOUNT[b] * soft
        loss = error = 0.0
        for tau, quantile in zip(taus[b], z(ONLINE, BEFORE[b], taus[b])[:, ACTION[b]], strict=True):
            for target in targets:
                loss += abs(tau - (target < quantile)) * huber(target - quantile, 0.7) / 0.7 / M
                error += abs(target - quantile) / (N * M)
        np.testing.assert_allclose([fit.loss[b], fit.td_error[b]], [loss, error], atol=1e-5)
