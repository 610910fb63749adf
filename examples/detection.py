"""What the three anomaly-detection examples share: options, data, the two detectors and a plot."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score, roc_curve

from gramian import SVDD

FALSE_ALARM_RATE = 0.01


class Example:
    """One run of an example: its samples `X`, their labels `y`, and a figure of two panels."""

    def __init__(
        self, description: str, data_set: str, stand_in: Callable[[], tuple[NDArray, NDArray]]
    ) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--data", type=Path, metavar="FOLDER", help=f"holds {data_set}.npz")
        parser.add_argument(
            "--plot", type=Path, default=f"{parser.prog.removesuffix('.py')}.png", metavar="FILE"
        )
        options = parser.parse_args()
        if options.data is None:
            self._source = "a generated stand-in, not real data"
            self.X, self.y = stand_in()
            print(f"This is {self._source}. For {data_set}.npz, pass --data FOLDER.")
        elif (path := options.data / f"{data_set}.npz").is_file():
            self._source = data_set
            with np.load(path) as arrays:
                self.X, self.y = arrays["X"].astype(np.float64), arrays["y"]
        else:
            parser.error(f"{path} doesn't exist. Leave out --data to use a generated stand-in.")
        self._plot = options.plot
        self._figure = Figure(figsize=(9, 3.6), layout="constrained")
        self.axes, self._roc_axes = self._figure.subplots(1, 2)

    def compare(self, detector: SVDD, train: NDArray, test: NDArray, is_anomaly: NDArray) -> None:
        """Print the detector's alarm rates, and its ROC AUC beside that of an isolation forest."""
        alarms = detector.predict(test) == -1
        print(
            f"SVDD keeps {len(detector.support_):,} of {len(train):,} training rows. It flags "
            f"{alarms[is_anomaly].mean():.1%} of {is_anomaly.sum():,} anomalies and "
            f"{alarms[~is_anomaly].mean():.1%} of {(~is_anomaly).sum():,} normal rows."
        )
        scores = {
            "SVDD": detector.anomaly_score(test),
            "IsolationForest": -IsolationForest(random_state=0).fit(train).score_samples(test),
        }
        for name, score in scores.items():
            result = f"{name}: ROC AUC {roc_auc_score(is_anomaly, score):.4f}"
            print(result)
            self._roc_axes.plot(*roc_curve(is_anomaly, score)[:2], label=result)
        self._roc_axes.set(xscale="log", xlim=(1e-4, 1), ylim=(-0.02, 1.02))
        self._roc_axes.set(
            xlabel="Share of normal rows flagged", ylabel="Share of anomalies flagged"
        )
        self._roc_axes.legend(loc="lower right", fontsize="small")

    def save(self, title: str) -> None:
        """Write the figure, with the origin of its data in the title."""
        self._figure.suptitle(f"{title} ({self._source})")
        self._figure.savefig(self._plot, dpi=90)
        print(f"Wrote {self._plot}")


def fit_detector(train: NDArray, held_out: NDArray) -> SVDD:
    """Fit and calibrate on normal rows. All examples use these settings, which need no labels."""
    return SVDD(nu=0.05).fit(train).calibrate(held_out, FALSE_ALARM_RATE)


def draw_score_axis(axes: Axes, detector: SVDD, held_out: NDArray, *, vertical: bool) -> None:
    """Put the anomaly score on a logarithmic axis, and draw where the alarms begin."""
    score = np.quantile(detector.anomaly_score(held_out), 1 - FALSE_ALARM_RATE)
    if vertical:
        axis, set_scale, draw = axes.xaxis, axes.set_xscale, axes.axvline
    else:
        axis, set_scale, draw = axes.yaxis, axes.set_yscale, axes.axhline
    set_scale("log", base=2)
    axis.set_major_formatter("{x:g}")
    axis.set_label_text("anomaly_score")
    draw(score, color="black", linestyle="--", label=f"{FALSE_ALARM_RATE:.0%} false alarms")
