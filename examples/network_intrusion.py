"""Find attacks among HTTP connections, having seen only normal traffic."""

import numpy as np
from detection import Example, draw_score_axis, fit_detector
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler


def stand_in() -> tuple[NDArray, NDArray]:
    """Return the logarithms of duration, bytes sent and bytes received, and 1 for an attack."""
    random = np.random.default_rng(0)
    pages = random.normal([-2, 5.4, 7], [0.3, 0.3, 1], size=(6000, 3))
    downloads = random.normal([1, 5.8, 11], [0.6, 0.3, 0.7], size=(1000, 3))
    attacks = random.normal([-1, 6.6, 8], [0.8, 0.6, 1], size=(100, 3))
    return np.vstack([pages, downloads, attacks]), np.repeat([0, 1], [7000, 100])


def main() -> None:
    """Train on a tenth of the normal connections, calibrate on another, and test on the rest."""
    example = Example(__doc__, "anomaly_http", stand_in)
    is_attack = example.y == 1
    tenth = np.random.default_rng(0).integers(10, size=len(is_attack))
    is_train, is_held_out = (tenth == 0) & ~is_attack, (tenth == 1) & ~is_attack
    X = StandardScaler().fit(example.X[is_train]).transform(example.X)
    test, is_attack = X[tenth > 1], is_attack[tenth > 1]

    detector = fit_detector(X[is_train], X[is_held_out])
    example.compare(detector, X[is_train], test, is_attack)

    scores = detector.anomaly_score(test)
    bins = np.geomspace(scores.min(), scores.max(), 60)
    for label, color, rows in [
        ("Normal", "tab:gray", ~is_attack),
        ("Attack", "tab:red", is_attack),
    ]:
        example.axes.hist(scores[rows], bins, log=True, alpha=0.7, color=color, label=label)
    draw_score_axis(example.axes, detector, X[is_held_out], vertical=True)
    example.axes.set(ylabel="Connections")
    example.axes.legend(fontsize="small")
    example.save("Network intrusion")


if __name__ == "__main__":
    main()
