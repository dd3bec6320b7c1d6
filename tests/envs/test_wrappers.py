import numpy as np
import pytest

from jaxrl_envs import UsageError, make_env
from jaxrl_envs.wrappers import FrameStack, keep_observations
from support import play
from worlds import Counter, Doors, Drift


@pytest.mark.parametrize("name", ["worlds:Counter", "gymnasium/worlds:Counter-v0"])
def test_a_stack_never_mixes_episodes(name):
    env = FrameStack(make_env(name), 3)
    first, steps = play(env, np.zeros((4, 1), int))
    assert env.observation_space.contains(first[0])
    assert steps.observation[:, 0].tolist() == [[0, 0, 1], [0, 1, 2], [0, 0, 0], [0, 0, 1]]
    assert steps.final_observation[2, 0].tolist() == [1, 2, 3]


def test_only_the_kept_entries_are_seen():
    actions = np.zeros((4, 2, 2))
    (first, steps), (seen_first, seen) = (
        play(env, actions) for env in (Drift(3), keep_observations(Drift(3), [1]))
    )
    assert (seen_first == first[:, 1:]).all()
    assert (seen.observation == steps.observation[..., 1:]).all()
    assert (seen.final_observation == steps.final_observation[..., 1:]).all()


def test_unsuitable_observations_are_named():
    with pytest.raises(UsageError, match=r"keep_observations \[1\].*Box\(\(1,\)\)"):
        keep_observations(Counter(), [1])
    with pytest.raises(UsageError, match=r"frame_stack.*Dict"):
        FrameStack(Doors(), 2)
