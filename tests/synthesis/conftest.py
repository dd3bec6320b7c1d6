import pytest

from jaxrl.synthesis import solver


@pytest.fixture(scope="session")
def guide():
    return solver.guide_of(solver.open_writer(solver.SHIPPED))
