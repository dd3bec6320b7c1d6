import numpy as np
import pytest

from jaxrl.viewer.returns import CHOSEN, MEAN, PLAIN, TAUS, Chart


def where(image, colour):
    """The rows and columns of that colour, left of the column of means."""
    return np.nonzero((np.asarray(image)[:, 50:350] == colour).all(-1)) + np.array([[0], [50]])


def uniform(*bounds):
    return np.stack([low + (high - low) * TAUS for low, high in bounds], 1)


def test_hills_and_means_lie_where_the_quantiles_say():
    chart = Chart(first_action=-1)
    image = chart.draw(uniform((0, 4), (np.nan, np.nan), (6, 8)), 1, 400)
    (upper, plain), (lower, chosen) = where(image, PLAIN), where(image, CHOSEN)
    assert upper.max() < 400 / 3 + 10 < 2 * 400 / 3 - 10 < lower.min()
    for columns, values in ((plain, [1, 2, 3]), (chosen, [6.5, 7, 7.5])):
        quartiles = np.quantile(columns, [0.25, 0.5, 0.75])
        np.testing.assert_allclose(quartiles, chart.axis.pixel(np.array(values)), atol=2)
    marks = np.unique(where(image, MEAN)[1])
    np.testing.assert_allclose(marks, chart.axis.pixel(np.array([2, 2, 7, 7])), atol=1.5)


def test_the_mark_is_the_mean_and_not_the_median():
    chart = Chart()
    image = chart.draw(np.where(TAUS < 0.75, 0.0, 8.0)[:, None], 0, 400)
    assert abs(where(image, MEAN)[1].mean() - chart.axis.pixel(2)) < 1.5


def test_the_axis_only_widens():
    chart, axes = Chart(), []
    for bounds in [(10, 20), (14, 15), (10.1, 20.1), (90, 95), (14, 15)]:
        chart.draw(uniform(bounds), 0, 400)
        axes.append(chart.axis)
    assert axes[0] == axes[1] == axes[2] != axes[3] == axes[4]
    assert axes[4].ticks().tolist() == [0, 50, 100, 150]


@pytest.mark.parametrize("actions", [2, 18, 500])
@pytest.mark.parametrize("scale", [0, 1, 1e30])
def test_the_chosen_action_is_shown_however_bad_it_is(actions, scale):
    quantiles = scale * uniform(*((-k, 1 - k) for k in range(actions)))
    image = Chart().draw(quantiles, actions - 1, 210)
    assert image.height < 500
    assert where(image, CHOSEN)[0].min() > where(image, PLAIN)[0].max()


def test_a_state_without_legal_actions_is_drawn():
    assert not where(Chart().draw(np.full((64, 3), np.nan), 0, 400), MEAN).size
