"""Fit counts on a map, and draw the rate, its uncertainty and the model's calibration."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from gramian import GaussianProcessRegressor, plot


def main() -> None:
    """Generate the counts of a survey that missed one region, and predict them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default="counts.png", metavar="FILE")
    options = parser.parse_args()

    random = np.random.default_rng(0)
    places = random.random((5000, 2))
    places = places[np.hypot(*(places - 0.65).T) > 0.2]
    hours = random.uniform(0.5, 4, len(places))
    counts = random.poisson(hours * np.exp(np.sin(9 * places[:, 0]) * np.cos(7 * places[:, 1])))
    train, test = slice(3000), slice(3000, None)

    model = GaussianProcessRegressor(likelihood="poisson")
    model.fit(places[train], counts[train], exposure=hours[train])
    density = model.log_predictive_density(places[test], counts[test], exposure=hours[test])
    print(f"{model.kernel_}\nMean log probability of the test counts: {density.mean():.3f}")

    figure = Figure(figsize=(12, 3.5), layout="constrained")
    *maps, curve = figure.subplots(1, 3)
    plot.process_map(model, places[train], axes=maps, latent=True, resolution=100)
    plot.calibration(model, places[test], counts[test], exposure=hours[test], ax=curve)
    figure.savefig(options.plot, dpi=80)
    print(f"Wrote {options.plot}")


if __name__ == "__main__":
    main()
