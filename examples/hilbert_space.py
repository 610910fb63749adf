"""Hold an SVM's function in your hands, test two kernels, and expand two others in features."""

import numpy as np
from sklearn.datasets import make_moons

from gramian import SVC
from gramian.kernels import RBF, Polynomial, Sigmoid
from gramian.rkhs import Function, check_mercer, mercer_expansion


def main() -> None:
    """Print each claim of the theory beside the numbers that bear it out."""
    X, y = make_moons(300, noise=0.1, random_state=0)
    kernel = RBF(0.7)

    model = SVC(kernel=kernel, C=100).fit(X, y)
    f = model.function_
    print(f"The SVM is {f}")
    print(f"Its margin is {model.margin_[0]:.6f}, and 1 / norm is {1 / f.norm():.6f}")
    section = Function(kernel, X[:1], [1])
    print(f"f(x) is {f(X[:1])[0]:.6f}, and <f, k(x, .)> is {f.inner(section):.6f}")

    for candidate in (kernel, Sigmoid()):
        check = check_mercer(candidate, X)
        verdict = "passes" if check else "fails"
        print(f"{candidate} {verdict} Mercer's test: least eigenvalue {check.min_eigenvalue:.2g}")

    for n_terms in (5, 20, 60):
        eigenvalues, eigenfunctions = mercer_expansion(kernel, X, n_terms)
        values = eigenfunctions(X)
        error = np.abs(values * eigenvalues @ values.T - kernel(X)).max()
        print(f"{n_terms} terms of Mercer's expansion give the kernel to {error:.1e}")

    cubic = Polynomial(degree=3)
    features = cubic.feature_map(X)
    error = np.abs(features @ features.T - cubic(X)).max()
    print(f"{features.shape[1]} explicit features give the cubic kernel to {error:.1e}")


if __name__ == "__main__":
    main()
