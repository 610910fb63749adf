"""Learn jet engines' early cycles, and watch the anomaly score rise as they near failure."""

import numpy as np
from detection import Example, draw_score_axis, fit_detector
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

TRAINING_CYCLES, CALIBRATION_CYCLES = 30, 10
# For the ROC curve, an engine is failing in its last 30 cycles, and sound before its last 100.
FAILING, SOUND = 30, 100


def stand_in() -> tuple[NDArray, NDArray]:
    """Return rows of engine, cycle, 3 settings and 21 sensors, and the cycles left to each."""
    random = np.random.default_rng(0)
    lives = random.integers(150, 300, size=40)
    engine = np.repeat(np.arange(1, 41), lives)
    cycle = np.concatenate([np.arange(1, life + 1) for life in lives])
    cycles_left = lives[engine - 1] - cycle
    wear = 4 * np.exp(-cycles_left / 35)
    sensors = np.outer(wear, random.normal(size=21)) + random.normal(size=(len(cycle), 21))
    return np.column_stack([engine, cycle, np.zeros((len(cycle), 3)), sensors]), cycles_left


def main() -> None:
    """Train on every engine's first cycles, calibrate on the next few, and test on the rest."""
    example = Example(__doc__, "cmapss_fd001", stand_in)
    engine, cycle, sensors, cycles_left = *example.X[:, :2].T, example.X[:, 5:], example.y
    is_early, is_late = cycle <= TRAINING_CYCLES, cycle > TRAINING_CYCLES + CALIBRATION_CYCLES
    sensors = sensors[:, np.ptp(sensors[is_early], axis=0) > 0]
    X = StandardScaler().fit(sensors[is_early]).transform(sensors)
    held_out = X[~is_early & ~is_late]
    is_test = is_late & ((cycles_left < FAILING) | (cycles_left >= SOUND))

    detector = fit_detector(X[is_early], held_out)
    example.compare(detector, X[is_early], X[is_test], cycles_left[is_test] < FAILING)

    scores, ages = detector.anomaly_score(X), np.arange(150)
    for number in range(1, 11):
        rows = is_late & (engine == number)
        label = "Ten engines" if number == 1 else None
        example.axes.plot(
            cycles_left[rows], scores[rows], "tab:gray", lw=0.5, alpha=0.5, label=label
        )
    medians = [np.median(scores[is_late & (cycles_left == left)]) for left in ages]
    example.axes.plot(ages, medians, "tab:red", label="Median of all engines")
    draw_score_axis(example.axes, detector, held_out, vertical=False)
    example.axes.set(xlim=(150, 0), xlabel="Cycles to failure")
    example.axes.legend(fontsize="small")
    example.save("Jet-engine wear")


if __name__ == "__main__":
    main()
