"""Gaussian-process classification by the textbook's dense formulas and by plain quadrature."""

import numpy as np
from scipy import integrate, optimize, special, stats

LABEL_NOISE = 0.05
LINKS = {
    "probit": special.ndtr,
    "logistic": special.expit,
    "threshold": lambda z: np.where(z > 0, 1 - LABEL_NOISE, LABEL_NOISE),
}
LOG_LINKS = {
    "probit": special.log_ndtr,
    "logistic": special.log_expit,
    "threshold": lambda z: np.log(LINKS["threshold"](z)),
}
PAIRS = [
    (link, inference)
    for link in LINKS
    for inference in ("laplace", "ep", "variational")
    if (link, inference) != ("threshold", "laplace")
]


def wavy(n_rows, seed=0, flipped=0.1):
    """Return points in the plane, and labels of ±1 of which a share is wrong."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    y = np.where(np.sin(2 * X[:, 0]) + X[:, 1] > 0, 1, -1)
    y[: int(flipped * n_rows)] *= -1
    return X, y


def expectation(function, mean, variance):
    """Integrate adaptively under a Gaussian, with breaks where the links bend."""
    deviation = np.sqrt(variance)
    low, high = mean - 14 * deviation, mean + 14 * deviation
    breaks = [point for point in (-40, -8, 0, 8, 40, mean) if low < point < high]

    def integrand(f):
        return function(f) * np.exp(-0.5 * (f - mean) ** 2 / variance)

    total = integrate.quad(integrand, low, high, points=breaks, epsabs=0, epsrel=1e-11, limit=200)
    return total[0] / np.sqrt(2 * np.pi * variance)


def evidence_by_quadrature(K, y, link):
    """Integrate over two or three latent values, by Gauss-Legendre on each side of every step."""
    t, w = np.polynomial.legendre.leggauss(40)
    reach = 3.5 * np.sqrt(K.max())
    nodes, weights = reach * np.r_[t - 1, t + 1], reach * np.r_[w, w]
    indices = np.indices([len(nodes)] * len(y)).reshape(len(y), -1).T
    density = stats.multivariate_normal(cov=K).pdf(nodes[indices])
    return np.log(density @ (weights[indices] * LINKS[link](y * nodes[indices])).prod(axis=1))


def sequential_probit_ep(K, y):
    """Return the posterior mean, covariance and log evidence (Rasmussen and Williams, 3.6)."""
    n = len(y)
    tau, nu, covariance = np.zeros(n), np.zeros(n), K.copy()
    cavities = np.empty((n, 2))
    for i in np.tile(np.arange(n), 30):
        v = 1 / (1 / covariance[i, i] - tau[i])
        m = v * (covariance[i] @ nu / covariance[i, i] - nu[i])
        z = y[i] * m / np.sqrt(1 + v)
        ratio = np.exp(-z * z / 2 - special.log_ndtr(z)) / np.sqrt(2 * np.pi)
        tilted_mean = m + y[i] * v * ratio / np.sqrt(1 + v)
        tilted_variance = v - v * v * ratio * (z + ratio) / (1 + v)
        tau[i], nu[i] = 1 / tilted_variance - 1 / v, tilted_mean / tilted_variance - m / v
        covariance = np.linalg.solve(np.eye(n) + K * tau, K)
        cavities[i] = m, v
    m, v = cavities.T
    log_evidence = (
        stats.multivariate_normal(cov=K + np.diag(1 / tau)).logpdf(nu / tau)
        + special.log_ndtr(y * m / np.sqrt(1 + v)).sum()
        - stats.norm(m, np.sqrt(v + 1 / tau)).logpdf(nu / tau).sum()
    )
    return covariance @ nu, covariance, log_evidence


def best_gaussian_bound(K, y, link):
    """Maximise the variational bound over a free mean and covariance, and return all three."""
    n, root = len(y), np.linalg.cholesky(K)
    t, w = np.polynomial.hermite_e.hermegauss(80)

    def unpack(parameters):
        factor = np.zeros((n, n))
        factor[np.tril_indices(n)] = parameters[n:]
        return parameters[:n], factor

    def loss(parameters):
        white, factor = unpack(parameters)
        nodes = root @ white + np.outer(t, np.linalg.norm(root @ factor, axis=1))
        divergence = (parameters @ parameters - n - np.log(factor.diagonal() ** 2).sum()) / 2
        return divergence - w @ LOG_LINKS[link](y * nodes).sum(axis=1) / w.sum()

    start = np.r_[np.zeros(n), 0.6 * np.eye(n)[np.tril_indices(n)]]
    best = optimize.minimize(loss, start, jac="3-point", tol=1e-8)
    white, factor = unpack(best.x)
    return root @ white, root @ factor @ factor.T @ root.T, -best.fun


def probit_laplace(K, y):
    """Return the mode, covariance and log evidence, with the mode from a generic optimiser."""
    root = np.linalg.cholesky(K)

    def loss(white):
        return white @ white / 2 - special.log_ndtr(y * (root @ white)).sum()

    best = optimize.minimize(loss, np.zeros(len(y)), jac="3-point", tol=1e-9)
    z = y * (root @ best.x)
    ratio = stats.norm.pdf(z) / special.ndtr(z)
    system = np.eye(len(y)) + K * ratio * (z + ratio)
    return y * z, np.linalg.solve(system, K), -best.fun - np.linalg.slogdet(system)[1] / 2
