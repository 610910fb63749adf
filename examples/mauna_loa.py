"""Forecast the CO₂ at Mauna Loa with a sum of kernels for trend, seasons and irregularities."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gramian import GaussianProcessRegressor
from gramian.kernels import RBF, Periodic, RationalQuadratic

HELD_OUT_YEARS, FURTHER_YEARS = 8, 12

# The form is that of Rasmussen and Williams (2006), section 5.4.3. The numbers, in years and ppm²,
# are rough guesses for the optimiser to start from.
KERNEL = (
    50**2 * RBF(50)  # the long rise
    + 2**2 * RBF(100) * Periodic(1, period=1, fixed=("period",))  # seasons, which change slowly
    + 0.5**2 * RationalQuadratic(1)  # irregularities over a few years
    + 0.2**2 * RBF(0.1)  # weather
)


def stand_in() -> tuple[NDArray, NDArray]:
    """Return 25 years of months, and a rising, seasonal series with slow and fast noise."""
    random = np.random.default_rng(0)
    age = (np.arange(300) + 0.5) / 12
    seasons = 2.8 * np.sin(2 * np.pi * age) - 0.7 * np.sin(4 * np.pi * age)
    drift = np.convolve(random.normal(size=323), np.hanning(24), mode="valid") / 10
    series = 335 + 1.3 * age + 0.012 * age**2 + seasons + drift + 0.2 * random.normal(size=300)
    return 1979 + age[:, np.newaxis], series


def draw(model: GaussianProcessRegressor, X: NDArray, y: NDArray, is_past: NDArray) -> Figure:
    """Draw the whole record with the forecast, and beside it the held-out years."""
    years, split = X[:, 0], X[is_past].max()
    future = np.arange(split, years.max() + FURTHER_YEARS, 1 / 48)
    mean, std = model.predict(future[:, np.newaxis], return_std=True)
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    whole, detail = figure.subplots(1, 2)
    for axes, end, size in ((whole, future[-1], 1.5), (detail, years.max(), 3)):
        shown = future <= end
        low, high = (mean - 1.96 * std)[shown], (mean + 1.96 * std)[shown]
        axes.fill_between(future[shown], low, high, alpha=0.25, lw=0, label="95% interval")
        axes.plot(future[shown], mean[shown], lw=0.7, label="Forecast")
        axes.plot(years[~is_past], y[~is_past], ".", color="tab:red", ms=size, label="Held out")
        axes.set(xlabel="Year", ylabel="CO₂ (ppm)")
    whole.plot(years[is_past], y[is_past], ".", color="black", ms=1.5, label="Training")
    whole.legend(fontsize="small", markerscale=4, loc="upper left")
    return figure


def main() -> None:
    """Learn the kernel from all but the last years, and forecast those and more."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="holds mauna_loa.npz")
    parser.add_argument("--plot", type=Path, default="mauna_loa.png", metavar="FILE")
    options = parser.parse_args()
    if options.data is None:
        source, (X, y) = "a generated stand-in, not real data", stand_in()
        print(f"This is {source}. For mauna_loa.npz, pass --data FOLDER.")
    elif (path := options.data / "mauna_loa.npz").is_file():
        with np.load(path) as arrays:
            source, X, y = "mauna_loa", arrays["X"], arrays["y"]
    else:
        parser.error(f"{path} doesn't exist. Leave out --data to use a generated stand-in.")

    is_past = X[:, 0] <= X.max() - HELD_OUT_YEARS
    model = GaussianProcessRegressor(KERNEL).fit(X[is_past], y[is_past])
    mean, std = model.predict(X[~is_past], return_std=True)
    errors = y[~is_past] - mean
    print(
        f"Log marginal likelihood {model.log_marginal_likelihood_value_:.1f} on {is_past.sum()} "
        f"months, with noise of {np.sqrt(model.noise_):.2f} ppm.\n"
        f"On the next {len(errors)}: RMSE {np.sqrt(np.mean(errors**2)):.2f} ppm, and "
        f"{np.mean(np.abs(errors) <= 1.96 * std):.0%} inside the 95% interval."
    )

    figure = draw(model, X, y, is_past)
    figure.suptitle(f"Atmospheric CO₂ ({source})")
    figure.savefig(options.plot, dpi=90)
    print(f"Wrote {options.plot}")


if __name__ == "__main__":
    main()
