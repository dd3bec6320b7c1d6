import jax
import numpy as np
import scipy.optimize

from jaxrl_envs.humanoid import solver


def test_it_reaches_the_minimum_that_scipy_finds_and_balances_the_forces():
    rng, solve = np.random.default_rng(0), jax.jit(solver.solve, static_argnums=2)
    for _ in range(20):
        root, force, jacobian = rng.normal(size=(6, 6)), rng.normal(size=6), rng.normal(size=(9, 6))
        inertia, stiffness = (
            root @ root.T + np.eye(6),
            rng.uniform(0, 50, 9) * (rng.random(9) < 0.8),
        )
        system = solver.Matrices(inertia, jacobian)
        problem = solver.Problem(system, force, stiffness, rng.normal(size=9))

        def cost(a, p=problem):
            gaps = np.minimum(p.system.jacobian @ a - p.reference, 0)
            return a @ p.system.inertia @ a / 2 - a @ p.force + p.stiffness @ gaps**2 / 2

        costs = [cost(np.float64(solve(problem, np.zeros(6), n)[0])) for n in (0, 1, 2)]
        assert costs[2] <= costs[1] + 1e-4 and costs[1] < costs[0]
        found, pushes = solve(problem, np.zeros(6), 8)
        np.testing.assert_allclose(found, scipy.optimize.minimize(cost, np.zeros(6)).x, atol=1e-3)
        np.testing.assert_allclose(inertia @ found, force + pushes @ jacobian, atol=1e-3)
