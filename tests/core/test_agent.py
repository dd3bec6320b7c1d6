import jax.numpy as jnp
import numpy as np
import pytest

from jaxrl import UsageError
from jaxrl.core.agent import Clock, num_iterations


@pytest.mark.parametrize(
    ("steps", "expected"), [(1, 1), (128, 1), (129, 2), (1e6, 7813), (2**37 + 1, 2**30 + 1)]
)
def test_steps_round_up_to_whole_iterations(steps, expected):
    assert num_iterations(steps, 128) == expected


@pytest.mark.parametrize("steps", [0, -5, 1.5, float("nan"), float("inf"), "9", 2**38])
def test_impossible_step_counts_are_refused(steps):
    with pytest.raises(UsageError, match="total_steps"):
        num_iterations(steps, 128)


@pytest.mark.parametrize(("update", "rate"), [(32, 5e-4), (56, 1.25e-4), (63, 1e-3 / 64)])
def test_a_linear_schedule_over_eight_iterations_of_eight_updates(update, rate):
    clock = Clock.start(num_iterations(1024, 4 * 32))._replace(iteration=jnp.int32(update // 8))
    np.testing.assert_allclose(1e-3 * clock.remaining(update % 8 / 8), rate, rtol=1e-6)


def test_a_schedule_is_exact_at_the_end_of_the_longest_run():
    last = Clock(jnp.int32(2**31 - 2), jnp.int32(2**31 - 1))
    np.testing.assert_allclose(last.remaining(jnp.array([0, 0.75])), [2.0**-31, 2.0**-33], 1e-6)
    assert Clock(jnp.int32(9), jnp.int32(8)).remaining() == 0
