"""Draw an SVM's margins, SVDD's boundary, a Gaussian process and a grid search."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from gramian import SVC, SVCCV, SVDD, GaussianProcessRegressor, plot


def main() -> None:
    """Fit four models to generated data, and give each a panel."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default="plots.png", metavar="FILE")
    options = parser.parse_args()
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    margins, ball, process, grid = figure.subplots(2, 2).flat

    X, y = make_moons(200, noise=0.2, random_state=0)
    plot.decision_boundary(SVC(C=10, gamma=1).fit(X, y), X, y, ax=margins).set_title("SVC")
    plot.decision_boundary(SVDD(nu=0.1, gamma=1).fit(X), X, ax=ball).set_title("SVDD")
    plot.search_grid(SVCCV().fit(X, y), ax=grid).set_title("SVCCV")

    random = np.random.default_rng(0)
    times = np.concatenate([random.uniform(0, 4, 20), random.uniform(7, 10, 15)])[:, np.newaxis]
    heights = np.sin(times[:, 0]) + random.normal(0, 0.15, len(times))
    model = GaussianProcessRegressor().fit(times, heights)
    plot.gaussian_process(model, times, heights, ax=process).set_title("GaussianProcessRegressor")

    figure.savefig(options.plot, dpi=90)
    print(f"Wrote {options.plot}")


if __name__ == "__main__":
    main()
