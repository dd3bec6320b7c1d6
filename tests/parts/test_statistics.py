import numpy as np
import pytest
import scipy.stats

from jaxrl import UsageError, statistics

OURS = np.array([[(7 * r + 11 * t * t + r * r * t) % 23 / 16 for t in range(5)] for r in range(8)])
THEIRS = np.array([[(5 * r + 3 * t + r * t) % 17 / 16 for t in range(5)] for r in range(6)])

# From rliable 1.2.0 on these tables: the estimate, and its interval from 5,000 or more resamples.
RLIABLE = {
    "iqm": (0.784375, 0.6125, 0.9625),
    "mean": (0.764062, 0.640625, 0.884375),
    "median": (0.757812, 0.609375, 0.921875),
    "optimality_gap": (0.30625, 0.2125, 0.40625),
    "profile": ([0.85, 0.35], [0.725, 0.2], [0.95, 0.5]),
    "better": (0.69375, 0.5625, 0.8125),
}


def assert_agrees(found, expected, tolerance=0.01):
    np.testing.assert_allclose(found.value, expected[0], atol=1e-6)
    np.testing.assert_allclose(found[1:], expected[1:], atol=tolerance)


@pytest.mark.parametrize("name", ["iqm", "mean", "median", "optimality_gap"])
def test_aggregates_equal_rliables(name):
    assert_agrees(statistics.aggregate(OURS, name, 50_000), RLIABLE[name])


def test_the_profile_and_the_probability_of_improvement_equal_rliables():
    profile = statistics.performance_profile(OURS, [0.25, 1.0], 50_000)
    assert_agrees(profile, RLIABLE["profile"], 1.01 / OURS.size)  # Its bounds move in such steps.
    assert_agrees(statistics.probability_of_improvement(OURS, THEIRS, 50_000), RLIABLE["better"])


def test_tasks_may_have_unequal_numbers_of_runs():
    ours, theirs = {"a": [1, 2, 2], "b": [5, 0]}, {"b": [1, 5, 7, 0], "a": [2]}
    chances = [
        scipy.stats.mannwhitneyu(ours[x], theirs[x]).statistic / len(ours[x]) / len(theirs[x])
        for x in "ab"
    ]
    found = statistics.probability_of_improvement(ours, theirs)
    assert found.value == pytest.approx(np.mean(chances))
    with pytest.raises(UsageError, match="has the task b"):
        statistics.probability_of_improvement(ours, {"a": [1], "c": [1]})
    assert statistics.aggregate(ours, "mean").value == pytest.approx((5 / 3 + 2.5) / 2)


@pytest.mark.parametrize("scores", [[], [1.0, 2.0], [[1.0, np.nan]], {"a": []}])
def test_what_is_no_table_is_refused(scores):
    with pytest.raises(UsageError, match="runs, tasks"):
        statistics.aggregate(scores)
