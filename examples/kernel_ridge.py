"""Fit a surface to 12,000 noisy points, exactly, by preconditioned conjugate gradients."""

import numpy as np
from numpy.typing import NDArray

from gramian import KernelRidge
from gramian.kernels import RBF

N_ROWS, NOISE = 12_000, 0.3


def surface(X: NDArray) -> NDArray:
    """Return the height of some ripples."""
    return np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1])


def main() -> None:
    """Fit, and compare the predictions with the surface itself."""
    random = np.random.default_rng(0)
    X, X_test = random.uniform(-2, 2, (N_ROWS, 2)), random.uniform(-2, 2, (1000, 2))
    y = surface(X) + NOISE * random.normal(size=N_ROWS)

    model = KernelRidge(alpha=0.1, kernel=RBF(0.7)).fit(X, y)
    error = np.sqrt(np.mean((model.predict(X_test) - surface(X_test)) ** 2))
    print(f"Solver {model.solver_}: {model.n_iter_} iterations, residual {model.residual_:.1e}")
    print(f"The noise is {NOISE}, and the error from the true surface is {error:.3f}")


if __name__ == "__main__":
    main()
