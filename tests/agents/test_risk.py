import numpy as np
import pytest
from scipy.stats import norm

from jaxrl import UsageError
from jaxrl.agents.q_learning.risk import Risk


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("neutral", 0),
        ("CVaR: 0.25", -norm.pdf(norm.ppf(0.25)) / 0.25),
        ("cvar:1", 0),
        ("wang:-0.75", -0.75),
        ("wang:5e-1", 0.5),
        ("cpw:0.71", -0.092),
    ],
)
def test_the_worth_of_a_standard_normal_return(text, value):
    taus = np.asarray(Risk.parse(text).distort((np.arange(20_000, dtype="f") + 0.5) / 20_000))
    np.testing.assert_allclose(norm.ppf(taus).mean(), value, atol=2e-3)


@pytest.mark.parametrize("text", ["wang:10", "wang:-9", "cpw:0.3", "cpw:10", "cvar:1e-9"])
def test_levels_stay_levels(text):
    taus = np.asarray(Risk.parse(text).distort(np.array([0, 1e-8, 0.5, 1], "f")))
    assert ((taus >= 0) & (taus <= 1)).all()


@pytest.mark.parametrize(
    "text", ["cvar", "cvar:0", "cvar:1.5", "cvar:nan", "wang:x", "neutral:1", "var:0.1", "", 0.25]
)
def test_bad_text_is_refused(text):
    with pytest.raises(UsageError, match="risk"):
        Risk.parse(text)
